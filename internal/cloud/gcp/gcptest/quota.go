package gcptest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/monitoring/v3"
)

const computeService = "compute.googleapis.com"

type quotaState struct {
	quotas      []quota
	ineligible  string
	preferences []*preference
}

type quota struct {
	service, name, family, region string
	limit, usage                  float64
}

// Cloud Quotas has no generated types in google.golang.org/api. These follow google/api/cloudquotas/v1.
type (
	quotaInfo struct {
		QuotaID         string           `json:"quotaId"`
		Metric          string           `json:"metric"`
		RefreshInterval string           `json:"refreshInterval,omitempty"`
		Dimensions      []string         `json:"dimensions,omitempty"`
		Eligibility     eligibility      `json:"quotaIncreaseEligibility"`
		DimensionsInfos []dimensionsInfo `json:"dimensionsInfos"`
	}
	eligibility struct {
		IsEligible bool   `json:"isEligible,omitempty"`
		Reason     string `json:"ineligibilityReason,omitempty"`
	}
	dimensionsInfo struct {
		Dimensions map[string]string `json:"dimensions,omitempty"`
		Details    struct {
			Value int64 `json:"value,omitempty,string"`
		} `json:"details"`
		ApplicableLocations []string `json:"applicableLocations"`
	}
	preference struct {
		Name          string            `json:"name,omitempty"`
		Service       string            `json:"service,omitempty"`
		QuotaID       string            `json:"quotaId,omitempty"`
		Dimensions    map[string]string `json:"dimensions,omitempty"`
		Justification string            `json:"justification,omitempty"`
		ContactEmail  string            `json:"contactEmail,omitempty"`
		Reconciling   bool              `json:"reconciling,omitempty"`
		QuotaConfig   struct {
			PreferredValue int64 `json:"preferredValue,omitempty,string"`
		} `json:"quotaConfig,omitzero"`
	}
)

// SetQuota lists a quota, which the fake does not enforce. The metric is Compute Engine's, such as NVIDIA_L4_GPUS or, with the region "",
// GPUS_ALL_REGIONS; one with a family, such as GPUS_PER_GPU_FAMILY:NVIDIA_H100;
// or a full one, such as aiplatform.googleapis.com/custom_model_training_cpus.
func (g *Google) SetQuota(metric, region string, limit, usage float64) {
	q := quota{service: computeService, region: region, limit: limit, usage: usage}
	q.name, q.family, _ = strings.Cut(metric, ":")
	if strings.Contains(metric, "/") {
		q.service, q.name = path.Dir(metric), path.Base(metric)
	}
	g.locked(func() {
		g.quota.quotas = append(slices.DeleteFunc(g.quota.quotas, func(old quota) bool {
			return old.metric() == q.metric() && old.region == region && old.family == q.family
		}), q)
	})
}

// Ineligible has increases refused for a reason such as NOT_ENOUGH_USAGE_HISTORY.
func (g *Google) Ineligible(reason string) { g.locked(func() { g.quota.ineligible = reason }) }

// Preferences returns "QUOTAID REGION=VALUE" for each that was filed. The region of a global quota is "".
func (g *Google) Preferences() (all []string) {
	g.locked(func() {
		for _, p := range g.quota.preferences {
			all = append(all, fmt.Sprintf("%s %s=%d", p.QuotaID, p.Dimensions["region"], p.QuotaConfig.PreferredValue))
		}
	})
	return all
}

func (q quota) metric() string { return q.service + "/" + strings.ToLower(q.name) }

// id is like NVIDIA-L4-GPUS-per-project-region, or CustomModelTrainingL4GPUsPerProjectPerRegion.
func (q quota) id() (id string) {
	if q.service == computeService {
		id = strings.ReplaceAll(q.name, "_", "-") + "-per-project"
		if q.region != "" {
			id += "-region"
		}
		return id
	}
	for word := range strings.SplitSeq(q.name, "_") {
		id += strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.NewReplacer("Nvidia", "", "Gpus", "GPUs", "Cpus", "CPUs").Replace(id) + "PerProjectPerRegion"
}

func (q quota) dimensions() map[string]string {
	_, familyKey, _ := strings.Cut(strings.ToLower(q.name), "_per_")
	all := map[string]string{"region": q.region, familyKey: q.family}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// computeQuotas returns the older metrics, which are all that Compute Engine's own API has.
func (g *Google) computeQuotas(region string) (all []*compute.Quota) {
	for _, q := range g.quota.quotas {
		if q.service == computeService && q.family == "" && q.region == region {
			all = append(all, &compute.Quota{Metric: q.name, Limit: q.limit, Usage: q.usage})
		}
	}
	return all
}

func (g *Google) serveQuota() {
	const quotas = " /cloudquotas/v1/projects/{project}/locations/global/"
	g.route("GET /compute/v1/projects/{project}", "compute.projects.get", func(request) (any, *apiError) {
		return &compute.Project{Name: Project, DefaultServiceAccount: ComputeAccount, Quotas: g.computeQuotas("")}, nil
	})
	g.route("GET /compute/v1/projects/{project}/regions", "compute.regions.list", g.listRegions)
	g.route("GET /monitoring/v3/projects/{project}/timeSeries", "monitoring.timeSeries.list", g.listUsage)
	g.route("GET"+quotas+"services/{service}/quotaInfos", "cloudquotas.quotas.get", func(r request) (any, *apiError) {
		infos, next := page(g.quotaInfos(r.PathValue("service")), r.query("pageToken"), 2)
		return map[string]any{"quotaInfos": infos, "nextPageToken": next}, nil
	})
	g.route("GET"+quotas+"quotaPreferences", "cloudquotas.quotas.get", func(r request) (any, *apiError) {
		preferences, next := page(g.quota.preferences, r.query("pageToken"), 1)
		return map[string]any{"quotaPreferences": preferences, "nextPageToken": next}, nil
	})
	g.route("POST"+quotas+"quotaPreferences", "cloudquotas.quotas.update", g.filePreference)
	g.route("PATCH"+quotas+"quotaPreferences/{id}", "cloudquotas.quotas.update", g.filePreference)
}

func (g *Google) listRegions(r request) (any, *apiError) {
	names := slices.Clone(usualRegions)
	for _, q := range g.quota.quotas {
		if q.region != "" && !slices.Contains(names, q.region) {
			names = append(names, q.region)
		}
	}
	reply := &compute.RegionList{}
	names, reply.NextPageToken = page(names, r.query("pageToken"), 4)
	for _, name := range names {
		reply.Items = append(reply.Items, &compute.Region{Name: name, Status: "UP", Quotas: g.computeQuotas(name)})
	}
	return reply, nil
}

// listUsage has no series for a quota that is not in use.
func (g *Google) listUsage(r request) (any, *apiError) {
	var all []*monitoring.TimeSeries
	for _, q := range g.quota.quotas {
		if q.usage > 0 && strings.Contains(r.query("filter"), "serviceruntime.googleapis.com/quota/allocation/usage") {
			all = append(all, &monitoring.TimeSeries{
				Metric: &monitoring.Metric{Labels: map[string]string{"quota_metric": q.metric()}},
				Resource: &monitoring.MonitoredResource{
					Type:   "consumer_quota",
					Labels: map[string]string{"service": q.service, "location": cmp.Or(q.region, "global")},
				},
				Points: []*monitoring.Point{
					{Interval: &monitoring.TimeInterval{EndTime: now()}, Value: &monitoring.TypedValue{Int64Value: new(int64(q.usage))}},
				},
			})
		}
	}
	reply := &monitoring.ListTimeSeriesResponse{}
	reply.TimeSeries, reply.NextPageToken = page(all, r.query("pageToken"), 2)
	return reply, require(r.query("filter") != "" && r.query("interval.endTime") != "", "filter and interval.end_time are required")
}

// quotaInfos starts with a rate, as a real list has many.
func (g *Google) quotaInfos(service string) []*quotaInfo {
	all := []*quotaInfo{
		{
			QuotaID: "ReadRequestsPerMinutePerProject", Metric: service + "/read_requests", RefreshInterval: "minute",
			DimensionsInfos: []dimensionsInfo{{}},
		},
	}
	for _, q := range g.quota.quotas {
		if q.service != service {
			continue
		}
		i := slices.IndexFunc(all, func(info *quotaInfo) bool { return info.QuotaID == q.id() })
		if i < 0 {
			i, all = len(all), append(all, &quotaInfo{
				QuotaID: q.id(), Metric: q.metric(), Dimensions: slices.Sorted(maps.Keys(q.dimensions())),
				Eligibility: eligibility{g.quota.ineligible == "", g.quota.ineligible},
			})
		}
		info := dimensionsInfo{Dimensions: q.dimensions(), ApplicableLocations: []string{cmp.Or(q.region, "global")}}
		info.Details.Value = int64(q.limit)
		all[i].DimensionsInfos = append(all[i].DimensionsInfos, info)
	}
	return all
}

func (g *Google) filePreference(r request) (any, *apiError) {
	p := &preference{}
	if err := decode(r.body, p); err != nil {
		return nil, err
	}
	p.Name, p.Reconciling = "projects/"+ProjectNumber+"/locations/global/quotaPreferences/"+cmp.Or(r.PathValue("id"),
		r.query("quotaPreferenceId")), true
	exists := slices.ContainsFunc(g.quotaInfos(p.Service), func(info *quotaInfo) bool {
		return info.QuotaID == p.QuotaID && slices.Equal(info.Dimensions, slices.Sorted(maps.Keys(p.Dimensions)))
	})
	old := slices.IndexFunc(g.quota.preferences, func(o *preference) bool {
		return o.QuotaID == p.QuotaID && maps.Equal(o.Dimensions, p.Dimensions)
	})
	switch patch := r.Method == http.MethodPatch; {
	case !exists:
		return nil, invalid("The service %q has no quota %q with the dimensions %v.", p.Service, p.QuotaID, p.Dimensions)
	case p.ContactEmail == "":
		return nil, invalid("contact_email is required for a quota increase.")
	case g.quota.ineligible != "":
		return nil, failedPrecondition("The project is not eligible for a quota increase: %s", g.quota.ineligible)
	case old >= 0 && (!patch || g.quota.preferences[old].Name != p.Name):
		return nil, errorf(http.StatusConflict, "A quota preference with these dimensions already exists: %s", g.quota.preferences[old].Name)
	case old < 0 && patch && r.query("allowMissing") != "true":
		return nil, notFound(p.Name)
	case r.query("validateOnly") == "true":
	case old >= 0:
		g.quota.preferences[old] = p
	default:
		g.quota.preferences = append(g.quota.preferences, p)
	}
	return p, nil
}
