package gcpaccount

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var (
	familyKeys = []string{"family", "vm_family", "gpu_family", "tpu_family"}
	quotaKeys  = append([]string{"metric", "region", "limit", "usage", "dimensions"}, familyKeys...)
)

type reader struct {
	*field.Reader
	*Project
}

// Read implements account.Account. It takes an account file that names no other cloud, and what gcloud prints.
func (p *Project) Read(fields *field.Reader, doc *source.Node) bool {
	if cloud := doc.Get("cloud"); cloud != nil && cloud.Text != catalog.Cloud {
		return false
	}
	r := reader{fields, p}
	if !r.gcloud(r.AsMap(doc, "an account file")) {
		r.accountFile(doc)
	}
	return true
}

func (r reader) accountFile(n *source.Node) {
	r.Keys(n, "an account file",
		"cloud", "project", "date", "billing", "apis", "permissions", "service_accounts", "policies", "subnets", "quotas", "unknown")
	r.setID(r.Name(n, "project"))
	r.Date = r.Name(n, "date").Else(r.Date)
	r.Billing = field.Get(r.Reader, n, "billing", unit.Bool).Else(r.Billing)
	r.APIs = r.list(n, "apis").Else(r.APIs)
	r.Permissions = r.list(n, "permissions").Else(r.Permissions)
	r.networkAndPolicies(n)
	for _, entry := range n.Get("quotas").List() {
		if r.AsMap(entry, "a quota") == nil {
			continue
		}
		faults := len(r.Remarks())
		r.Keys(entry, "a quota", quotaKeys...)
		if len(r.Remarks()) == faults && (entry.Get("metric") == nil || entry.Get("limit") == nil) {
			r.Fail(job.MissingField, entry.At, "a quota needs a metric and a limit", "leave out a quota that is not known")
		}
		dimensions := r.Map(entry, "dimensions")
		region := r.Name(entry, "region").Else(r.Name(dimensions, "region"))
		r.quota(entry, cmp.Or(family(entry), family(dimensions)), region.V)
	}
}

func (r reader) list(n *source.Node, key string) job.Value[[]string] {
	if n.Get(key) == nil {
		return job.Value[[]string]{}
	}
	names := prose.Names(r.Names(n, key), func(name job.Value[string]) string { return name.V })
	return job.Write(names, n.Field(key).Key.At)
}

// setID refuses to mix two projects. A number could be either's.
func (r reader) setID(name job.Value[string]) {
	if _, err := strconv.Atoi(name.V); err == nil || !name.Known() {
		return
	}
	if r.ID.Known() && r.ID.V != name.V {
		r.Fail(job.Contradiction, name.At, fmt.Sprintf("this is about project %s, but %s is about %s", name.V, r.ID.At.Position().File, r.ID.V),
			"give account files of one project")
	}
	r.ID = name
}

// quota reads a metric, a limit and a usage. Google leaves out a limit of zero.
func (r reader) quota(entry *source.Node, family, region string) {
	limit := field.Get(r.Reader, entry, "limit", parseLimit)
	if limit.Origin != job.Unknown {
		r.set(newKey(strings.TrimSpace(r.Text(entry, "metric").V), family, region), limit.V, field.Get(r.Reader, entry, "usage", parseLimit))
	}
}

func family(dimensions *source.Node) string {
	for _, key := range familyKeys {
		if n := dimensions.Get(key); n != nil {
			return n.Text
		}
	}
	return ""
}

func parseLimit(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case strings.EqualFold(text, "unlimited") || n == -1:
		return math.Inf(1), nil
	case err != nil || n < 0 || math.IsNaN(n):
		return 0, errors.New("a number from 0, or -1 for unlimited")
	}
	return n, nil
}

func (r reader) networkAndPolicies(n *source.Node) {
	r.ServiceAccounts = r.list(n, "service_accounts").Else(r.ServiceAccounts)
	for _, f := range r.Map(n, "policies").Entries() {
		r.Keys(r.AsMap(f.Value, "a policy"), "a policy", "deny_all", "allowed", "denied")
		if r.Policies == nil {
			r.Policies = map[string]OrgPolicy{}
		}
		r.Policies[strings.TrimPrefix(f.Key.Text, "constraints/")] = OrgPolicy{
			field.Get(r.Reader, f.Value, "deny_all", unit.Bool).V, r.list(f.Value, "allowed").V, r.list(f.Value, "denied").V,
		}
	}
	if n.Get("subnets") != nil {
		r.Subnets = job.Write([]Subnet(nil), n.Field("subnets").Key.At)
	}
	for _, entry := range n.Get("subnets").List() {
		r.Keys(r.AsMap(entry, "a subnet"), "a subnet", "name", "network", "region", "private_access")
		subnet := Subnet{Name: r.Name(entry, "name").V, Network: r.Name(entry, "network").V, Region: r.Name(entry, "region").V}
		subnet.PrivateAccess = field.Get(r.Reader, entry, "private_access", unit.Bool).V
		r.Subnets.V = append(r.Subnets.V, subnet)
	}
}

// gcloud reads a resource, or a page of them, as gcloud or the API prints it. It returns false for anything else.
func (r reader) gcloud(n *source.Node) bool {
	kind := n.Get("kind").String()
	switch {
	case n.Has("items", "quotaInfos"):
		for _, item := range slices.Concat(n.Get("items").List(), n.Get("quotaInfos").List()) {
			if !r.gcloud(item) {
				r.Fail(job.BadValue, item.At, "this is not a region, a project or a quota info", "")
			}
		}
	case n.Has("quotaId", "dimensionsInfos"):
		r.quotaInfo(n)
	case kind == "compute#project" || n.Has("commonInstanceMetadata", "defaultServiceAccount"):
		r.setID(r.Name(n, "name"))
		r.computeQuotas(n, global)
	case kind == "compute#region" || n.Has("name") && n.Has("quotas", "zones", "quotaStatusWarning") && !n.Has("project"):
		if _, rest, ok := strings.Cut(n.Get("selfLink").String(), "/projects/"); ok {
			project, _, _ := strings.Cut(rest, "/")
			r.setID(job.Write(project, n.Get("selfLink").At))
		}
		r.computeQuotas(n, r.Name(n, "name").V)
	default:
		return false
	}
	return true
}

func (r reader) computeQuotas(n *source.Node, region string) {
	for _, entry := range n.Get("quotas").List() {
		if strings.HasSuffix(entry.Get("metric").String(), "_ALL_REGIONS") {
			r.quota(entry, "", global)
		} else {
			r.quota(entry, "", region)
		}
	}
}

// quotaInfo reads Cloud Quotas' limits, which run from the most specific to the least.
func (r reader) quotaInfo(n *source.Node) {
	// Rates, and quotas by zone, share their metric's name with the regional one.
	if n.Get("refreshInterval").String() != "" || strings.Contains(n.Get("quotaId").String(), "-zone") {
		return
	}
	for _, dimension := range n.Get("dimensions").List() {
		if dimension.Text != "region" && !slices.Contains(familyKeys, dimension.Text) {
			return
		}
	}
	metric := r.Text(n, "metric").V
	taken := map[key]bool{}
	for _, info := range n.Get("dimensionsInfos").List() {
		dimensions := info.Get("dimensions")
		limit := field.Get(r.Reader, info.Get("details"), "value", parseLimit)
		regions := r.Names(dimensions, "region")
		if len(regions) == 0 {
			regions = r.Names(info, "applicableLocations")
		}
		if len(regions) == 0 {
			regions = []job.Value[string]{{V: everyRegion}}
		}
		for _, region := range regions {
			k := newKey(metric, family(dimensions), region.V)
			if !taken[k] && !taken[key{k.metric, "", k.region}] {
				r.set(k, limit.V, job.Value[float64]{})
			}
			taken[k] = true
		}
	}
}
