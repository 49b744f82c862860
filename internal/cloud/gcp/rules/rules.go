// Package rules finds what Google Cloud would refuse, and words it. It does no I/O.
package rules

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// All returns Google's rules, in the order in which they run.
func All() []check.Rule {
	return slices.Concat(
		shapeRules(), acceleratorRules(), diskRules(), retiredRules(), fitRules(), locationRules(),
		quotaRules(), accessRules(), projectRules(), liveRules(), nameRules(),
		[]check.Rule{{Narrow: narrow, Unchecked: listUnchecked}},
	)
}

// alternative is a request to Google, with what can be built for it.
type alternative struct {
	offer.Query
	*check.Reporter

	builds  []offer.Build // that pass every predicate
	nearest []offer.Build // that got the furthest, if none does
	why     offering.Reason
}

// onAlternative gives every rule the same search of the catalog.
func onAlternative(rule func(*alternative)) func(*check.Alternative) {
	return func(checked *check.Alternative) {
		a, ok := checked.Memo.(*alternative)
		if !ok {
			a = &alternative{Query: offer.NewQuery(checked.Request), Reporter: &checked.Reporter}
			if a.Resolved() {
				a.builds, a.nearest, a.why = a.Builds(offering.Tally{})
			}
			checked.Memo = a
		}
		rule(a)
	}
}

// with returns the request as it would be after a change.
func (a *alternative) with(change func(*job.Resources)) *alternative {
	return &alternative{Query: offer.Query{Request: a.With(change), Catalog: a.Catalog}}
}

// refused reports whether a predicate rules the request out, for that reason.
// A named machine is tested by each predicate alone, so that all its faults show at once.
func (a *alternative) refused(predicate func(offer.Build) offering.Reason, reason offering.Reason) bool {
	if a.Type == nil {
		return a.why == reason
	}
	return a.why != "" && !slices.ContainsFunc(a.Candidates(), func(b offer.Build) bool { return predicate(b) != reason })
}

// usesProject reports whether a job may have machines created for it in the user's project, and whether it has no other way to run.
// A cluster's nodes are there already.
func usesProject(p *check.Pass, j *job.Job) (may, must bool) {
	if j.Supports.OnCluster() {
		return false, false
	}
	return p.UsesCloud(j, catalog.Cloud)
}

func listUnchecked(p *check.Pass) {
	var first *job.Job
	for a := range p.Alternatives(catalog.Cloud) {
		if !a.Job.Supports.OnCluster() {
			first = cmp.Or(first, a.Job)
		}
		if a.Job.Service == catalog.Vertex && a.Model == nil && !a.Anywhere() && (len(a.Places) > 0 || !a.Works()) {
			p.NotChecked("location", "which regions Vertex AI has its CPU machines in; Compute Engine's list stood in for that")
		}
	}
	if first != nil {
		uncheckedQuota(p, first)
		uncheckedAccess(p)
	}
}
