package check

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// alternative is one way of getting a pool's machines, under check.
type alternative struct {
	*offer.Request
	Reporter

	builds  []offer.Build // that pass every predicate
	nearest []offer.Build // that got the furthest, if none does
	why     offer.Reason
}

// pool is a pool's alternatives, after their rules have run.
type pool struct {
	alternatives []*alternative
}

func (p *Pass) checkPool(requests plan.Pool, rules []Rule) *pool {
	checked := &pool{}
	for _, request := range requests {
		a := &alternative{Request: request, Reporter: Reporter{job: request.Job.Name}}
		checked.alternatives = append(checked.alternatives, a)
		onGoogle := a.OnGoogleCloud()
		if onGoogle && a.Resolved() {
			a.builds, a.nearest, a.why = a.Builds(offer.Tally{})
		}
		for _, rule := range rules {
			if a.rule = rule.ID; onGoogle && rule.alternative != nil {
				rule.alternative(a)
			} else if !onGoogle && rule.elsewhere != nil {
				rule.elsewhere(a)
			}
		}
	}
	p.findings = append(p.findings, checked.findings()...)
	return checked
}

// findings keeps an error only if it leaves the job no way to run.
func (p *pool) findings() []Finding {
	works := slices.ContainsFunc(p.alternatives, (*alternative).works)
	clean := slices.ContainsFunc(p.alternatives, (*alternative).clean)
	elsewhere := slices.ContainsFunc(p.alternatives, (*alternative).mayGoElsewhere)
	var all []Finding
	for _, a := range p.alternatives {
		// Of alternatives that were never spelled out and all fail, the first speaks for the rest.
		if !works && len(all) > 0 && a.Job.Engine == job.Kubernetes {
			break
		}
		// An alternative that was never spelled out, or is meant for another cloud, is not worth a word while another works.
		outdone := works && !a.works() || clean && !a.clean()
		if outdone && (a.Cloud == job.AnyCloud || a.Accelerator.Origin == job.Implied) {
			continue
		}
		for _, f := range a.findings {
			switch {
			case f.Severity != Error:
			case works:
				f.Severity, f.Message = Warning, f.Message+"; another alternative will be used"
			case elsewhere:
				f.Severity, f.Message = Warning, f.Message+"; only another cloud can run the task"
			}
			f.At = f.At.Or(a.Span())
			all = append(all, f)
		}
	}
	return all
}

func (p *pool) job() *job.Job { return p.alternatives[0].Job }

func (p *pool) mayUseGoogleCloud() bool {
	return slices.ContainsFunc(p.alternatives, (*alternative).OnGoogleCloud)
}

// hasWayOut reports whether the pool could be served by another cloud.
func (p *pool) hasWayOut() bool {
	return slices.ContainsFunc(p.alternatives, (*alternative).mayGoElsewhere)
}

func (a *alternative) works() bool { return a.OnGoogleCloud() && !HasError(a.findings) }

func (a *alternative) clean() bool {
	return a.OnGoogleCloud() && !slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Severity != Note })
}

func (a *alternative) mayGoElsewhere() bool {
	return a.Cloud == job.AnyCloud || a.Cloud != job.GoogleCloud && !HasError(a.findings)
}

// refused reports whether a predicate rules the request out, for that reason.
// A named machine is judged by each predicate alone, so that all its faults show at once.
func (a *alternative) refused(predicate func(offer.Build) offer.Reason, reason offer.Reason) bool {
	if a.Type == nil {
		return a.why == reason
	}
	return a.why != "" && !slices.ContainsFunc(a.Candidates(), func(b offer.Build) bool { return predicate(b) != reason })
}

// accelerators words what is asked for: "2 A100".
func (a *alternative) accelerators() string {
	switch {
	case a.Number == 0:
		return a.Model.String()
	case a.Model.TPU:
		return prose.Count(a.Number, a.Model.String()+" chip")
	}
	return prose.Number(a.Number) + " " + a.Model.String()
}

// from says where a value that the user never wrote comes from.
func from[T any](v job.Value[T]) string {
	if v.Because == "" {
		return ""
	}
	return " (from " + v.Because + ")"
}
