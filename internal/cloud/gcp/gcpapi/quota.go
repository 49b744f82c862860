package gcpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

const (
	computeService = "compute.googleapis.com"
	vertexService  = "aiplatform.googleapis.com"
)

// quotaInfo is one quota in the Cloud Quotas API, which has no generated client of this kind.
type quotaInfo struct {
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

// preference is a request for a quota's limit.
type preference struct {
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

// metricName returns a metric as an account file has it.
func metricName(metric string) string {
	if name, ok := strings.CutPrefix(metric, computeService+"/"); ok {
		return strings.ToUpper(name)
	}
	return metric
}

// familyKey returns the dimension that tells the families of one quota apart, or "".
func (q quotaInfo) familyKey() string {
	for _, key := range q.Dimensions {
		if strings.HasSuffix(key, "_family") {
			return key
		}
	}
	return ""
}

func (c *Client) quotasURL(project, resource string) string {
	return c.Endpoint("cloudquotas", "cloudquotas.googleapis.com") + "v1/projects/" + project + "/locations/global/" + resource
}

// quotaInfos returns a service's quotas of things that exist at once, in a region or everywhere.
// Rates, and those by zone, share their names.
func (c *Client) quotaInfos(ctx context.Context, project, service string) ([]quotaInfo, error) {
	all, err := List[quotaInfo](ctx, c, c.quotasURL(project, "services/"+service+"/quotaInfos"), url.Values{"pageSize": {"500"}})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(q quotaInfo) bool {
		isOther := func(dimension string) bool { return dimension != "region" && dimension != q.familyKey() }
		return q.RefreshInterval != "" || slices.ContainsFunc(q.Dimensions, isOther)
	}), nil
}

// ineligibility words Cloud Quotas' reasons.
var ineligibility = map[string]string{
	"NO_VALID_BILLING_ACCOUNT": "the project has no paid billing account; a free trial cannot ask for quota",
	"NOT_ENOUGH_USAGE_HISTORY": "the project has too little history of use; try again after some paid use, or ask Google's sales team",
	"NOT_SUPPORTED":            "Google takes no requests for this quota",
}

// ProposeIncreases returns a request for each quota that is too low. It files none.
func (c *Client) ProposeIncreases(ctx context.Context, project string, shortfalls []quota.Peak) (all []cloud.Increase, err error) {
	infos := map[string][]quotaInfo{}
	for _, line := range shortfalls {
		service := computeService
		if strings.HasPrefix(line.Metric.Name, vertexService+"/") {
			service = vertexService
		}
		if infos[service] == nil {
			if infos[service], err = c.quotaInfos(ctx, project, service); err != nil {
				return all, errors.New("the Cloud Quotas API cannot be read: " + plain(err).Error())
			}
		}
		all = append(all, c.propose(project, service, line, infos[service]))
	}
	return all, nil
}

func (c *Client) propose(project, service string, line quota.Peak, infos []quotaInfo) cloud.Increase {
	wanted := math.Ceil(max(line.Wanted, line.Least) + line.Limit.Used)
	i := cloud.Increase{Metric: line.Metric.String(), Region: line.Region, Limit: line.Limit.Max, Wanted: wanted, State: cloud.Ineligible}
	names := prose.Names(infos, func(q quotaInfo) string { return metricName(q.Metric) })
	at := slices.Index(names, line.Metric.Name)
	if at < 0 {
		at = slices.Index(names, line.Metric.AlsoNamed)
	}
	if at < 0 {
		i.Detail = "the Cloud Quotas API does not list it; ask in the console, under IAM & Admin > Quotas"
		return i
	}
	info := infos[at]
	obstacle := info.QuotaIncreaseEligibility.IneligibilityReason
	if info.IsFixed || obstacle != "" && !strings.HasSuffix(obstacle, "UNSPECIFIED") {
		i.Detail = cmp.Or(ineligibility[obstacle], "Google does not let this project raise it")
		return i
	}
	p := preference{Service: service, QuotaID: info.QuotaID, Dimensions: map[string]string{}}
	p.QuotaConfig.PreferredValue = fmt.Sprintf("%.0f", wanted)
	if slices.Contains(info.Dimensions, "region") {
		p.Dimensions["region"] = line.Region
	}
	if key := info.familyKey(); key != "" {
		p.Dimensions[key] = line.Metric.Family
	}
	usualReason := fmt.Sprintf("Batch job %s needs %s at once.", line.Uses[0].Job().Name, prose.Number(wanted))
	i.State = cloud.Proposed
	i.File = func(ctx context.Context, email, reason string) (cloud.IncreaseState, string, error) {
		p.ContactEmail, p.Justification = email, cmp.Or(reason, usualReason)
		return c.file(ctx, project, p)
	}
	return i
}

// file sends a preference. A quota has only one, so one that exists is changed.
func (c *Client) file(ctx context.Context, project string, p preference) (state cloud.IncreaseState, detail string, err error) {
	id := "gonogo-" + strings.ToLower(strings.Join(append([]string{p.QuotaID}, slices.Sorted(maps.Values(p.Dimensions))...), "-"))
	existing, err := List[preference](ctx, c, c.quotasURL(project, "quotaPreferences"), url.Values{})
	for _, old := range existing {
		if old.Service == p.Service && old.QuotaID == p.QuotaID && maps.Equal(old.Dimensions, p.Dimensions) {
			id = path.Base(old.Name)
		}
	}
	var reply preference
	if err == nil {
		body, _ := json.Marshal(p) // it holds only text
		err = c.Call(Repeatable(ctx), http.MethodPatch, c.quotasURL(project, "quotaPreferences/"+id+"?allowMissing=true"), body, &reply)
	}
	switch words, refused := Refused(err); {
	case refused:
		return cloud.Refused, words, nil
	case err != nil:
		return cloud.Proposed, "", err
	case reply.QuotaConfig.GrantedValue == p.QuotaConfig.PreferredValue:
		return cloud.Granted, "", nil
	case reply.Reconciling:
		return cloud.Pending, "Google answers by email, and often refuses a new project", nil
	}
	return cloud.Refused, reply.QuotaConfig.StateDetail, nil
}
