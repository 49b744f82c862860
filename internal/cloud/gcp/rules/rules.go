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
	"github.com/gonogo-run/gonogo/internal/source"
)

// All returns Google's rules, in the order in which they run.
func All() []check.Rule {
	return slices.Concat(
		[]check.Rule{{Alternative: func(a *check.Alternative) { narrow(a.Pass, a.Request) }}}, // before any rule searches the regions
		shapeRules(), acceleratorRules(), diskRules(), retiredRules(), fitRules(), locationRules(),
		projectRules(), liveRules(), nameRules(),
		[]check.Rule{{Group: listUnchecked}},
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

// mayBeNewer reports a name that the catalog lacks, though Google may have added it since.
func (a *alternative) mayBeNewer(name job.Value[string], catalogDate string) *check.Finding {
	return a.Warn(name.At, "%s is not in the catalog of %s, so it is mistyped or newer, and was not checked", name.V, catalogDate)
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

// chosen returns what a job's primary pool would get, and false unless that is from Google.
func chosen(p *check.Pass, j *job.Job) (*offering.Offering, bool) {
	o, isPlaced := p.Chosen(j.Pools[0])
	return o, isPlaced && o.Request.SellerName() == catalog.Cloud
}

// chosenRegion returns where a job would go, or nil.
func chosenRegion(p *check.Pass, j *job.Job) (*offering.Region, source.Span) {
	if choice, ok := chosen(p, j); ok && len(choice.Request.Named) > 0 {
		return choice.Region, choice.Request.Named[0].At
	}
	region, _ := catalog.In(p.Catalog).Locate(p.Group.Endpoint.V)
	return region, p.Group.Endpoint.At
}

func listUnchecked(p *check.Pass) {
	var first *job.Job
	for _, a := range p.Alternatives(catalog.Cloud) {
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
