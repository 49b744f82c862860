package account

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// The organisation's policies that block launches.
const (
	ExternalIPPolicy    = "compute.vmExternalIpAccess"
	TrustedImagesPolicy = "compute.trustedImageProjects"
	LocationsPolicy     = "gcp.resourceLocations"
)

// File is an account file, as it is written. A part that is nil is not known.
type File struct {
	Project         string            `yaml:"project" json:"project"`
	Date            string            `yaml:"date" json:"date"`
	Billing         *bool             `yaml:"billing,omitempty" json:"billing"`
	APIs            *[]string         `yaml:"apis,omitempty" json:"apis"`
	Permissions     *[]string         `yaml:"permissions,omitempty" json:"permissions"`
	ServiceAccounts *[]string         `yaml:"service_accounts,omitempty" json:"service_accounts"`
	Policies        map[string]Policy `yaml:"policies,omitempty" json:"policies"`
	Subnets         *[]Subnet         `yaml:"subnets,omitempty" json:"subnets"`
	Quotas          []Quota           `yaml:"quotas,omitempty" json:"quotas"`
	// Unknown says why each part that is missing could not be read.
	Unknown []string `yaml:"unknown,omitempty" json:"unknown"`
}

// Quota is one entry of a file. Usage is nil where it is not known.
type Quota struct {
	Metric string   `yaml:"metric" json:"metric"`
	Region string   `yaml:"region,omitempty" json:"region,omitempty"`
	Family string   `yaml:"family,omitempty" json:"family,omitempty"`
	Limit  float64  `yaml:"limit" json:"limit"`
	Usage  *float64 `yaml:"usage,omitempty" json:"usage"`
}

// Policy is a list constraint. With no allowed values, it allows all that it does not deny.
type Policy struct {
	DenyAll bool     `yaml:"deny_all,omitempty" json:"deny_all,omitempty"`
	Allowed []string `yaml:"allowed,omitempty,flow" json:"allowed,omitempty"`
	Denied  []string `yaml:"denied,omitempty,flow" json:"denied,omitempty"`
}

// Subnet is one of the project's own.
type Subnet struct {
	Name          string `yaml:"name" json:"name"`
	Network       string `yaml:"network" json:"network"`
	Region        string `yaml:"region" json:"region"`
	PrivateAccess bool   `yaml:"private_access" json:"private_access"`
}

// Forbids is true only where that is certain. matches says whether one of the policy's values covers the thing, and whether it can tell.
func (p Policy) Forbids(matches func(value string) (covers, known bool)) bool {
	may := func(value string) bool {
		covers, known := matches(strings.TrimPrefix(value, "is:"))
		return covers || !known
	}
	does := func(value string) bool {
		covers, known := matches(strings.TrimPrefix(value, "is:"))
		return covers && known
	}
	return p.DenyAll || slices.ContainsFunc(p.Denied, does) || len(p.Allowed) > 0 && !slices.ContainsFunc(p.Allowed, may)
}

// ForbidsRegion knows a region, its zones, and the groups that are named after it. Of any other group it knows only those of other continents.
func (a *Account) ForbidsRegion(r *offering.Region) bool {
	return a.Policies[LocationsPolicy].Forbids(func(value string) (covers, known bool) {
		name, isGroup := strings.CutPrefix(strings.TrimSuffix(value, "-locations"), "in:")
		if name == r.Name || !isGroup || strings.ContainsAny(name, "0123456789") {
			return name == r.Name, !strings.HasPrefix(name, r.Name+"-")
		}
		area, _, _ := strings.Cut(r.Name, "-")
		continent, isContinent := map[string]string{"us": "north-america", "eu": "europe", "europe": "europe", "asia": "asia"}[name]
		return name == area, name == area || isContinent && continent != r.Continent && r.Continent != "middle-east" || name == "us"
	})
}

func (r reader) surroundings(n *source.Node) {
	r.ServiceAccounts = r.list(n, "service_accounts").Else(r.ServiceAccounts)
	for _, f := range r.Map(n, "policies").Entries() {
		if r.Keys(r.AsMap(f.Value, "a policy"), "a policy", "deny_all", "allowed", "denied"); r.Policies == nil {
			r.Policies = map[string]Policy{}
		}
		r.Policies[strings.TrimPrefix(f.Key.Text, "constraints/")] = Policy{
			field.Get(r.Reader, f.Value, "deny_all", unit.Bool).V, r.list(f.Value, "allowed").V, r.list(f.Value, "denied").V,
		}
	}
	if n.Get("subnets") != nil {
		r.Subnets = job.Write([]Subnet(nil), n.Field("subnets").Key.At)
	}
	for _, entry := range n.Get("subnets").List() {
		r.Keys(r.AsMap(entry, "a subnet"), "a subnet", "name", "network", "region", "private_access")
		r.Subnets.V = append(r.Subnets.V, Subnet{
			r.Name(entry, "name").V, r.Name(entry, "network").V, r.Name(entry, "region").V, field.Get(r.Reader, entry, "private_access", unit.Bool).V,
		})
	}
}

// Named is what a group names outside its file.
type Named struct {
	Inputs, Images []string
	Buckets        map[string][]string // by job
}

// Live is what was just looked up of the things that a job names. What is in none of its maps was not asked about.
type Live struct {
	Named   Named
	Inputs  map[string]Lookup[bool] // whether each URL has anything
	Buckets map[string]Lookup[Bucket]
	Images  map[string]Lookup[Image]
}

// Lookup is an answer, or why there is none.
type Lookup[T any] struct {
	Value T
	Err   error
}

// Bucket is what is known of one.
type Bucket struct {
	Exists   bool
	Location string // in lower case: a region, or a group of them such as us
	// Readers are the members of its own policy that may read its objects. The project's policy may add others.
	Readers []string
}

// Image is what a registry says of one.
type Image struct {
	Exists bool
	// Pinned is its name with its digest.
	Pinned        string
	Architectures []string
}

// Holds reports whether a region is within the bucket's location.
func (b Bucket) Holds(r *offering.Region) bool {
	regions := map[string]string{
		"nam4": "us-central1 us-east1", "eur4": "europe-north1 europe-west4", "eur5": "europe-west1 europe-west2",
		"eur7": "europe-west2 europe-west3", "eur8": "europe-west3 europe-west6", "asia1": "asia-northeast1 asia-northeast2",
	}[b.Location]
	area := strings.Replace(b.Location, "eu", "europe", 1)
	return b.Location == r.Name || slices.Contains(strings.Fields(regions), r.Name) || len(b.Location) <= len("asia") && strings.HasPrefix(r.Name, area+"-")
}
