package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

// Increases are the requests for quota that a job file calls for.
type Increases struct {
	Project  string     `json:"project"`
	Requests []Increase `json:"requests"`
}

// IncreaseState is how far a request has got.
type IncreaseState string

// The states of a request.
const (
	Proposed   IncreaseState = "proposed"
	Ineligible IncreaseState = "ineligible"
	Pending    IncreaseState = "pending"
	Granted    IncreaseState = "granted"
	Refused    IncreaseState = "refused"
)

// Increase is one quota's new limit.
type Increase struct {
	Metric string        `json:"metric"`
	Region string        `json:"region"`
	Limit  float64       `json:"limit"`
	Wanted float64       `json:"wanted"`
	State  IncreaseState `json:"state"`
	Detail string        `json:"detail,omitempty"`

	preference gcpapi.Preference
}

// Has reports whether any request is in one of the states.
func (all Increases) Has(states ...IncreaseState) bool {
	return slices.ContainsFunc(all.Requests, func(i Increase) bool { return slices.Contains(states, i.State) })
}

// ineligibility words Cloud Quotas' reasons.
var ineligibility = map[string]string{
	"NO_VALID_BILLING_ACCOUNT": "the project has no paid billing account; a free trial cannot ask for quota",
	"NOT_ENOUGH_USAGE_HISTORY": "the project has too little history of use; try again after some paid use, or ask Google's sales team",
	"NOT_SUPPORTED":            "Google takes no requests for this quota",
}

// Increases reads the project anew, and proposes a request for each quota that holds a file back. It files none.
func (c Checker) Increases(ctx context.Context, cfg *config.Config, path string) (Increases, error) {
	checked := c.Live(ctx, cfg).Check(path)
	g, err := checked.Only()
	if err = cmp.Or(err, checked.liveErr); err != nil {
		return Increases{}, err
	}
	if !snapshot.OnGoogleCloud(g) {
		return Increases{}, errors.New(path + " uses no quota of Google Cloud; --engine batch or --engine vertex puts it there")
	}
	all, infos := Increases{Project: checked.Account.Project, Requests: []Increase{}}, map[string][]gcpapi.QuotaInfo{}
	for _, line := range checked.checked[0].Shortfalls(catalog.Cloud) {
		service := "compute.googleapis.com"
		if strings.HasPrefix(line.Metric.Name, catalog.VertexMetricPrefix) {
			service = strings.TrimSuffix(catalog.VertexMetricPrefix, "/")
		}
		if infos[service] == nil {
			if infos[service], err = cfg.Google().QuotaInfos(ctx, all.Project, service); err != nil {
				reason, _ := gcpapi.Refused(err)
				return all, errors.New("the Cloud Quotas API cannot be read: " + cmp.Or(reason, err.Error()))
			}
		}
		all.Requests = append(all.Requests, propose(line, service, infos[service]))
	}
	return all, nil
}

func propose(line quota.Line, service string, infos []gcpapi.QuotaInfo) Increase {
	i := Increase{Metric: line.Metric.String(), Region: line.Region, Limit: line.Limit.Max, Wanted: math.Ceil(max(line.Wanted, line.Least) + line.Limit.Used), State: Ineligible}
	at := slices.IndexFunc(infos, func(q gcpapi.QuotaInfo) bool { return q.Name() == line.Metric.Name })
	if at < 0 {
		at = slices.IndexFunc(infos, func(q gcpapi.QuotaInfo) bool { return q.Name() == line.Metric.AlsoNamed })
	}
	if at < 0 {
		i.Detail = "the Cloud Quotas API does not list it; ask in the console, under IAM & Admin > Quotas"
		return i
	}
	info := infos[at]
	if reason := info.QuotaIncreaseEligibility.IneligibilityReason; info.IsFixed || reason != "" && !strings.HasSuffix(reason, "UNSPECIFIED") {
		i.Detail = cmp.Or(ineligibility[reason], "Google does not let this project raise it")
		return i
	}
	i.State, i.preference = Proposed, gcpapi.Preference{Service: service, QuotaID: info.QuotaID, Dimensions: map[string]string{}}
	if i.preference.QuotaConfig.PreferredValue = fmt.Sprintf("%.0f", i.Wanted); slices.Contains(info.Dimensions, "region") {
		i.preference.Dimensions["region"] = line.Region
	}
	if key := info.FamilyKey(); key != "" {
		i.preference.Dimensions[key] = line.Metric.Family
	}
	i.preference.Justification = fmt.Sprintf("Batch job %s needs %s at once.", line.Uses[0].Offering.Request.Job.Name, prose.Number(i.Wanted))
	return i
}

// FileIncreases sends the proposed requests, and writes Google's answer into each.
func FileIncreases(ctx context.Context, cfg *config.Config, all Increases, email, reason string) error {
	for n := range all.Requests {
		i := &all.Requests[n]
		if i.State != Proposed {
			continue
		}
		i.preference.ContactEmail, i.preference.Justification = email, cmp.Or(reason, i.preference.Justification)
		reply, err := cfg.Google().RequestQuota(ctx, all.Project, i.preference)
		switch words, refused := gcpapi.Refused(err); {
		case refused:
			i.State, i.Detail = Refused, words
		case err != nil:
			return err
		case reply.QuotaConfig.GrantedValue == i.preference.QuotaConfig.PreferredValue:
			i.State = Granted
		case reply.Reconciling:
			i.State, i.Detail = Pending, "Google answers by email, and often refuses a new project"
		default:
			i.State, i.Detail = Refused, reply.QuotaConfig.StateDetail
		}
	}
	return nil
}
