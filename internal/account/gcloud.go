package account

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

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
		r.project(r.Name(n, "name"))
		r.computeQuotas(n, global)
	case kind == "compute#region" || n.Has("name") && n.Has("quotas", "zones", "quotaStatusWarning") && !n.Has("project"):
		if _, rest, ok := strings.Cut(n.Get("selfLink").String(), "/projects/"); ok {
			project, _, _ := strings.Cut(rest, "/")
			r.project(job.Write(project, n.Get("selfLink").At))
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
