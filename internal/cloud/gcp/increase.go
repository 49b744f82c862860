package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// ineligibility words Cloud Quotas' reasons.
var ineligibility = map[string]string{
	"NO_VALID_BILLING_ACCOUNT": "the project has no paid billing account; a free trial cannot ask for quota",
	"NOT_ENOUGH_USAGE_HISTORY": "the project has too little history of use; try again after some paid use, or ask Google's sales team",
	"NOT_SUPPORTED":            "Google takes no requests for this quota",
}

func (a api) ProposeIncreases(ctx context.Context, id string, shortfalls []quota.Line) (all []cloud.Increase, err error) {
	infos := map[string][]gcpapi.QuotaInfo{}
	for _, line := range shortfalls {
		service := "compute.googleapis.com"
		if strings.HasPrefix(line.Metric.Name, catalog.VertexMetricPrefix) {
			service = strings.TrimSuffix(catalog.VertexMetricPrefix, "/")
		}
		if infos[service] == nil {
			if infos[service], err = a.client().QuotaInfos(ctx, id, service); err != nil {
				reason, _ := gcpapi.Refused(err)
				return all, errors.New("the Cloud Quotas API cannot be read: " + cmp.Or(reason, err.Error()))
			}
		}
		all = append(all, a.propose(id, service, line, infos[service]))
	}
	return all, nil
}

func (a api) propose(id, service string, line quota.Line, infos []gcpapi.QuotaInfo) cloud.Increase {
	wanted := math.Ceil(max(line.Wanted, line.Least) + line.Limit.Used)
	i := cloud.Increase{Metric: line.Metric.String(), Region: line.Region, Limit: line.Limit.Max, Wanted: wanted, State: cloud.Ineligible}
	at := slices.IndexFunc(infos, func(q gcpapi.QuotaInfo) bool { return q.Name() == line.Metric.Name })
	if at < 0 {
		at = slices.IndexFunc(infos, func(q gcpapi.QuotaInfo) bool { return q.Name() == line.Metric.AlsoNamed })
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
	preference := gcpapi.Preference{Service: service, QuotaID: info.QuotaID, Dimensions: map[string]string{}}
	preference.QuotaConfig.PreferredValue = fmt.Sprintf("%.0f", wanted)
	if slices.Contains(info.Dimensions, "region") {
		preference.Dimensions["region"] = line.Region
	}
	if key := info.FamilyKey(); key != "" {
		preference.Dimensions[key] = line.Metric.Family
	}
	usualReason := fmt.Sprintf("Batch job %s needs %s at once.", line.Uses[0].Job().Name, prose.Number(wanted))
	i.State = cloud.Proposed
	i.File = func(ctx context.Context, email, reason string) (cloud.IncreaseState, string, error) {
		preference.ContactEmail, preference.Justification = email, cmp.Or(reason, usualReason)
		return a.file(ctx, id, preference)
	}
	return i
}

func (a api) file(ctx context.Context, id string, preference gcpapi.Preference) (state cloud.IncreaseState, detail string, err error) {
	reply, err := a.client().RequestQuota(ctx, id, preference)
	switch words, refused := gcpapi.Refused(err); {
	case refused:
		return cloud.Refused, words, nil
	case err != nil:
		return cloud.Proposed, "", err
	case reply.QuotaConfig.GrantedValue == preference.QuotaConfig.PreferredValue:
		return cloud.Granted, "", nil
	case reply.Reconciling:
		return cloud.Pending, "Google answers by email, and often refuses a new project", nil
	}
	return cloud.Refused, reply.QuotaConfig.StateDetail, nil
}
