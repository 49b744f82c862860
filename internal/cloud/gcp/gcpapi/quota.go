package gcpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/monitoring/v3"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
)

const computePrefix = "compute.googleapis.com/"

// QuotaInfo is one quota in the Cloud Quotas API, which has no generated client of this kind.
type QuotaInfo struct {
	QuotaID, Metric, RefreshInterval string
	IsFixed                          bool
	Dimensions                       []string
	QuotaIncreaseEligibility         struct{ IneligibilityReason string }
	DimensionsInfos                  []struct {
		Dimensions          map[string]string
		Details             struct{ Value string }
		ApplicableLocations []string
	}
}

// Name returns the metric as an account file has it.
func (q QuotaInfo) Name() string { return metricName(q.Metric) }

func metricName(metric string) string {
	if name, ok := strings.CutPrefix(metric, computePrefix); ok {
		return strings.ToUpper(name)
	}
	return metric
}

// FamilyKey returns the dimension that tells the families of one quota apart, or "".
func (q QuotaInfo) FamilyKey() string {
	for _, key := range q.Dimensions {
		if strings.HasSuffix(key, "_family") {
			return key
		}
	}
	return ""
}

func (c *Client) quotasURL(project string) string {
	return c.Endpoint("cloudquotas", "cloudquotas.googleapis.com") + "v1/projects/" + project + "/locations/global/"
}

// QuotaInfos returns a service's quotas of things that exist at once, in a region or everywhere.
// Rates, and those by zone, share their names.
func (c *Client) QuotaInfos(ctx context.Context, project, service string) (all []QuotaInfo, err error) {
	for query := (url.Values{"pageSize": {"500"}}); ; {
		var page struct {
			QuotaInfos    []QuotaInfo
			NextPageToken string
		}
		if err := c.Call(ctx, http.MethodGet, c.quotasURL(project)+"services/"+service+"/quotaInfos?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		for _, q := range page.QuotaInfos {
			if q.RefreshInterval == "" &&
				!slices.ContainsFunc(q.Dimensions, func(key string) bool { return key != "region" && key != q.FamilyKey() }) {
				all = append(all, q)
			}
		}
		query.Set("pageToken", page.NextPageToken)
		if page.NextPageToken == "" {
			return all, nil
		}
	}
}

// limits lists each quota's entries from the least specific to the most, which is the reverse of the API's order.
func (p puller) limits(ctx context.Context, service string) (all []gcpaccount.Quota, err error) {
	infos, err := p.QuotaInfos(ctx, p.project, service)
	for _, q := range infos {
		for _, entry := range slices.Backward(q.DimensionsInfos) {
			limit, _ := strconv.ParseFloat(entry.Details.Value, 64) // zero is left out
			regions := entry.ApplicableLocations
			if region := entry.Dimensions["region"]; region != "" || len(regions) == 0 || !slices.Contains(q.Dimensions, "region") {
				regions = []string{region}
			}
			for _, region := range regions {
				all = append(all, gcpaccount.Quota{Metric: q.Name(), Region: region, Family: entry.Dimensions[q.FamilyKey()], Limit: limit})
			}
		}
	}
	return all, err
}

func inUse(quotas []*compute.Quota, region string) (all []gcpaccount.Quota) {
	for _, q := range quotas {
		if strings.HasSuffix(q.Metric, "_ALL_REGIONS") == (region == "") {
			all = append(all, gcpaccount.Quota{Metric: q.Metric, Region: region, Limit: q.Limit, Usage: &q.Usage})
		}
	}
	return all
}

func (p puller) globalQuotas(ctx context.Context) ([]gcpaccount.Quota, error) {
	project, err := p.compute().Projects.Get(p.project).Fields("quotas").Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	return inUse(project.Quotas, ""), nil
}

// regionalQuotas leaves unknown a region that comes without any.
func (p puller) regionalQuotas(ctx context.Context) (all []gcpaccount.Quota, err error) {
	err = p.compute().Regions.List(p.project).Pages(ctx, func(page *compute.RegionList) error {
		for _, region := range page.Items {
			all = append(all, inUse(region.Quotas, region.Name)...)
		}
		return nil
	})
	return all, err
}

// usage reads Monitoring, whose points are sparse. It cannot tell families apart, so their use stays unknown.
func (p puller) usage(ctx context.Context) (map[gcpaccount.Quota]float64, error) {
	now, usage := time.Now().UTC(), map[gcpaccount.Quota]float64{}
	list := Open(p.Client, monitoring.NewService, "monitoring", "").Projects.TimeSeries.List(p.resource).
		Filter(`metric.type="serviceruntime.googleapis.com/quota/allocation/usage" resource.type="consumer_quota"`).
		IntervalStartTime(now.Add(-25 * time.Hour).Format(time.RFC3339)).IntervalEndTime(now.Format(time.RFC3339))
	err := list.Pages(ctx, func(page *monitoring.ListTimeSeriesResponse) error {
		for _, series := range page.TimeSeries {
			if len(series.Points) > 0 && series.Points[0].Value != nil && series.Points[0].Value.Int64Value != nil &&
				series.Metric != nil && series.Resource != nil {
				key := gcpaccount.Quota{Metric: metricName(series.Metric.Labels["quota_metric"]), Region: series.Resource.Labels["location"]}
				usage[key] = float64(*series.Points[0].Value.Int64Value)
			}
		}
		return nil
	})
	return usage, err
}

// merge keeps the last entry for each quota.
func merge(quotas []gcpaccount.Quota, usage map[gcpaccount.Quota]float64, wanted func(metric string) bool) []gcpaccount.Quota {
	last := map[gcpaccount.Quota]gcpaccount.Quota{}
	for _, q := range quotas {
		key := gcpaccount.Quota{Metric: q.Metric, Region: q.Region, Family: q.Family}
		if used, ok := usage[key]; ok && q.Usage == nil {
			q.Usage = &used
		}
		if wanted(q.Metric) {
			last[key] = q
		}
	}
	return slices.SortedFunc(maps.Values(last), func(a, b gcpaccount.Quota) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Family, b.Family), cmp.Compare(a.Region, b.Region))
	})
}

// Preference is a request for a quota's limit.
type Preference struct {
	Service       string            `json:"service"`
	QuotaID       string            `json:"quotaId"`
	Dimensions    map[string]string `json:"dimensions,omitempty"`
	Justification string            `json:"justification"`
	ContactEmail  string            `json:"contactEmail"`
	Name          string            `json:"name,omitempty"`
	Reconciling   bool              `json:"reconciling,omitempty"`
	QuotaConfig   struct {
		PreferredValue string `json:"preferredValue"`
		GrantedValue   string `json:"grantedValue,omitempty"`
		StateDetail    string `json:"stateDetail,omitempty"`
	} `json:"quotaConfig"`
}

// RequestQuota files a preference. A quota has only one, so one that exists is changed.
func (c *Client) RequestQuota(ctx context.Context, project string, p Preference) (reply Preference, err error) {
	id := "gonogo-" + strings.ToLower(strings.Join(append([]string{p.QuotaID}, slices.Sorted(maps.Values(p.Dimensions))...), "-"))
	for query := (url.Values{}); ; {
		var page struct {
			QuotaPreferences []Preference
			NextPageToken    string
		}
		if err := c.Call(ctx, http.MethodGet, c.quotasURL(project)+"quotaPreferences?"+query.Encode(), nil, &page); err != nil {
			return reply, err
		}
		for _, old := range page.QuotaPreferences {
			if old.Service == p.Service && old.QuotaID == p.QuotaID && maps.Equal(old.Dimensions, p.Dimensions) {
				id = path.Base(old.Name)
			}
		}
		query.Set("pageToken", page.NextPageToken)
		if page.NextPageToken == "" {
			break
		}
	}
	body, err := json.Marshal(p)
	if err == nil {
		err = c.Call(Repeatable(ctx), http.MethodPatch, fmt.Sprintf("%squotaPreferences/%s?allowMissing=true", c.quotasURL(project), id),
			body, &reply)
	}
	return reply, err
}
