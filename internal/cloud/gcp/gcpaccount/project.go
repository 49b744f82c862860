// Package gcpaccount is a dated snapshot of what one Google Cloud project allows. What it does not hold is unknown.
package gcpaccount

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Project is what is known of a project. The zero Project knows nothing.
type Project struct {
	ID, Date job.Value[string]
	Billing  job.Value[bool]
	// APIs and Permissions are complete where they are given.
	APIs, Permissions job.Value[[]string]

	// ServiceAccounts, of which a disabled one is none, and Subnets are complete too.
	ServiceAccounts job.Value[[]string]
	Subnets         job.Value[[]Subnet]
	Policies        map[string]OrgPolicy

	quotas map[key]offering.Limit
}

// In returns the project among some accounts, which may be nil.
func In(accounts *account.Inventory) *Project {
	if p, ok := accounts.Of(catalog.Cloud).(*Project); ok {
		return p
	}
	return &Project{}
}

// Identity implements account.Account.
func (p *Project) Identity() (id, date string) { return p.ID.V, p.Date.V }

// Is returns false only if a name is certain to be another project's. A number could be any project's.
func (p *Project) Is(name string) bool {
	return p.ID.V == "" || name == p.ID.V || strings.Trim(name, "0123456789") == ""
}

// Limits implements account.Account.
func (p *Project) Limits(named string) offering.Limits {
	if !p.HasQuotas() || !p.Is(named) {
		return nil
	}
	return p
}

// The places of a quota that belongs to no one region.
const (
	everyRegion = ""
	global      = "global"
)

type key struct{ metric, family, region string }

// newKey gives a quota one name, whichever of Google's APIs it was read from.
func newKey(metric, family, region string) key {
	metric = strings.ToUpper(metric)
	metric = strings.TrimPrefix(strings.TrimPrefix(metric, "COMPUTE.GOOGLEAPIS.COM/"), "AIPLATFORM.GOOGLEAPIS.COM/")
	return key{metric, strings.ToUpper(family), strings.ToLower(region)}
}

// HasQuotas reports whether any quota is known.
func (p *Project) HasQuotas() bool { return len(p.quotas) > 0 }

// Limit returns false for a quota that is not known. Of two names for one quota, the more generous counts.
func (p *Project) Limit(m offering.Metric, region string) (offering.Limit, bool) {
	if !p.HasQuotas() || m.Name == "" {
		return offering.Limit{}, false
	}
	if m.Global {
		region = global
	}
	limit, known := p.find(newKey(m.Name, m.Family, region))
	for _, name := range otherNames(m) {
		if other, ok := p.find(newKey(name, "", region)); ok && (!known || other.Max >= limit.Max) {
			limit, known = other, true
		}
	}
	return limit, known
}

// otherNames includes what people write by analogy with the older metrics: NVIDIA_H100_GPUS, N4_CPUS.
func otherNames(m offering.Metric) []string {
	if m.AlsoNamed != "" {
		return []string{m.AlsoNamed}
	}
	if resource, _, ok := strings.Cut(m.Name, "_PER_"); ok {
		return []string{m.Family + "_" + resource}
	}
	return nil
}

func (p *Project) find(k key) (offering.Limit, bool) {
	for _, k := range []key{k, {k.metric, "", k.region}, {k.metric, k.family, everyRegion}, {k.metric, "", everyRegion}} {
		if limit, ok := p.quotas[k]; ok {
			return limit, true
		}
	}
	return offering.Limit{}, false
}

// set lets a later limit replace an earlier one, and keeps the usage if the later source has none.
func (p *Project) set(k key, limit float64, usage job.Value[float64]) {
	if p.quotas == nil {
		p.quotas = map[key]offering.Limit{}
	}
	p.quotas[k] = offering.Limit{Max: limit, Used: usage.Or(p.quotas[k].Used)}
}

// The organisation's policies that block launches.
const (
	ExternalIPPolicy    = "compute.vmExternalIpAccess"
	TrustedImagesPolicy = "compute.trustedImageProjects"
	LocationsPolicy     = "gcp.resourceLocations"
)

// ProjectFile is an account file, as it is written. A part that is nil is not known.
type ProjectFile struct {
	Project         string               `json:"project"`
	Date            string               `json:"date"`
	Billing         *bool                `json:"billing"`
	APIs            *[]string            `json:"apis"`
	Permissions     *[]string            `json:"permissions"`
	ServiceAccounts *[]string            `json:"service_accounts"`
	Policies        map[string]OrgPolicy `json:"policies"`
	Subnets         *[]Subnet            `json:"subnets"`
	Quotas          []Quota              `json:"quotas"`
	// Unknown says why each part that is missing could not be read.
	Unknown []string `json:"unknown"`
}

// Quota is one entry of a file. Usage is nil where it is not known.
type Quota struct {
	Metric string   `json:"metric"`
	Region string   `json:"region,omitempty"`
	Family string   `json:"family,omitempty"`
	Limit  float64  `json:"limit"`
	Usage  *float64 `json:"usage"`
}

// OrgPolicy is a list constraint. With no allowed values, it allows all that it does not deny.
type OrgPolicy struct {
	DenyAll bool     `json:"deny_all,omitempty"`
	Allowed []string `json:"allowed,omitempty"`
	Denied  []string `json:"denied,omitempty"`
}

// Subnet is one of the project's own.
type Subnet struct {
	Name          string `json:"name"`
	Network       string `json:"network"`
	Region        string `json:"region"`
	PrivateAccess bool   `json:"private_access"`
}

// Forbids is true only where that is certain. matches says whether one of the policy's values covers the thing, and whether it can tell.
func (p OrgPolicy) Forbids(matches func(value string) (covers, known bool)) bool {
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

// ForbidsRegion knows a region, its zones, and the groups that are named after it.
// Of any other group it knows only those of other continents.
func (p *Project) ForbidsRegion(r *offering.Region) bool {
	return p.Policies[LocationsPolicy].Forbids(func(value string) (covers, known bool) {
		name, isGroup := strings.CutPrefix(strings.TrimSuffix(value, "-locations"), "in:")
		if name == r.Name || !isGroup || strings.ContainsAny(name, "0123456789") {
			return name == r.Name, !strings.HasPrefix(name, r.Name+"-")
		}
		area, _, _ := strings.Cut(r.Name, "-")
		continent, isContinent := map[string]string{"us": "north-america", "eu": "europe", "europe": "europe", "asia": "asia"}[name]
		return name == area, name == area || isContinent && continent != r.Continent && r.Continent != "middle-east" || name == "us"
	})
}

// Describe implements account.Pulled.
func (f *ProjectFile) Describe() account.Description {
	billing := "not known"
	if f.Billing != nil {
		billing = map[bool]string{true: "on", false: "off"}[*f.Billing]
	}
	d := account.Description{Kind: "Project", ID: f.Project, Date: f.Date, Unknown: f.Unknown, Summary: []string{
		"billing: " + billing,
		"APIs: " + counted(f.APIs, "enabled API"),
		"permissions: " + counted(f.Permissions, "permission"),
		"service accounts: " + counted(f.ServiceAccounts, "account"),
		"subnets: " + counted(f.Subnets, "subnet"),
		"quotas: " + counted(&f.Quotas, "limit"),
	}}
	for _, name := range slices.Sorted(maps.Keys(f.Policies)) {
		d.Summary = append(d.Summary, "policy "+name+": "+f.Policies[name].describe())
	}
	subnets := account.RegionalTable{Head: []string{"SUBNET", "NETWORK", "GOOGLE ACCESS"}}
	for _, s := range *cmp.Or(f.Subnets, &[]Subnet{}) {
		subnets.Add(s.Region, s.Name, s.Network, map[bool]string{true: "private", false: "by address"}[s.PrivateAccess])
	}
	quotas := account.RegionalTable{Head: []string{"QUOTA", ">LIMIT", ">USED"}}
	for _, q := range f.Quotas {
		quotas.Add(cmp.Or(q.Region, "all"), q.cells()...)
	}
	d.Tables = []account.RegionalTable{subnets, quotas}
	return d
}

func (p OrgPolicy) describe() string {
	if p.DenyAll {
		p.Denied = []string{"all"}
	}
	return "allows " + cmp.Or(prose.And(p.Allowed), "the rest") + "; denies " + cmp.Or(prose.And(p.Denied), "the rest")
}

func counted[T any](items *[]T, noun string) string {
	if items == nil {
		return "not known"
	}
	return prose.Count(len(*items), noun)
}

func (q Quota) cells() []string {
	cells := []string{strings.TrimSpace(strings.TrimPrefix(q.Metric, catalog.VertexMetricPrefix) + " " + q.Family), prose.Number(q.Limit), "?"}
	if q.Limit < 0 {
		cells[1] = "none"
	}
	if q.Usage != nil {
		cells[2] = prose.Number(*q.Usage)
	}
	return cells
}
