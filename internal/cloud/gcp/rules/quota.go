package rules

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

func quotaRules() []check.Rule {
	return []check.Rule{{
		ID: "quota/spot", Summary: "Spot VMs are assumed to draw on standard quota",
		Detail: "They do until a project asks for preemptible quota, and never after. A preemptible limit of 0 does not say which is the case.",
		Group:  spotGuess,
	}}
}

func spotGuess(p *check.Pass) {
	for _, line := range p.Quotas(catalog.Cloud, quota.Fits, quota.Narrow, quota.Waits, quota.MayWait) {
		for _, use := range line.Uses {
			if use.Guess != "" {
				f := p.Report(check.Note, use.Offering.Request.Mode.At,
					"%s, so this counts on %s; that is a guess, and wrong if the project has ever asked for preemptible quota", use.Guess, line.Metric)
				f.Job = use.Job().Name
			}
		}
	}
}

func uncheckedQuota(p *check.Pass, first *job.Job) {
	apis := entryTo(first).apis
	command := "gcloud beta quotas info list --service=" + apis[len(apis)-1] + " --format=json"
	if p.Ignores(check.QuotaLimitRule) {
		p.NotChecked("quota", "all of it, as %s is ignored", check.QuotaLimitRule)
		return
	}
	if !projectOf(p).HasQuotas() {
		p.NotChecked("quota", "no quotas are known; run `gonogo account pull`, or pass --account with the output of `%s`", command)
		return
	}
	var regions []string
	unknown := map[string][]string{}
	for _, line := range p.Quotas(catalog.Cloud, quota.Unknown) {
		if line.Metric.Name == "" {
			p.NotChecked("quota", "that for %ss on %s, which has no name in the catalog", line.Uses[0].Resource, line.Uses[0].Offering.Machine.Name)
			continue
		}
		region := line.Uses[0].Offering.Region.Name
		if unknown[region] == nil {
			regions = append(regions, region)
		}
		unknown[region] = append(unknown[region], strings.TrimPrefix(line.Metric.String(), catalog.VertexMetricPrefix))
	}
	for _, region := range regions {
		p.NotChecked("quota", "%s for %s, which the account does not hold; add the output of `%s`", prose.And(unknown[region]), region, command)
	}
	for a := range p.Alternatives(catalog.Cloud) {
		if _, isPlaced := p.Chosen(a.Pool); !isPlaced {
			p.NotChecked("quota", "that of %s, whose machine is not settled", a.Job.Name)
		}
	}
}
