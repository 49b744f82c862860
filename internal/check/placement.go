package check

import (
	"maps"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// staleCatalog is the age at which a catalog draws a note.
const staleCatalog = 90 * 24 * time.Hour

// placement is where the group would go, leaving out the pools that cannot be placed even alone.
type placement struct {
	// pools are the alternatives that were searched, and dropped are the rest.
	pools   [][]*offering.Request
	dropped []*offering.Request
	// planner is nil if there was nothing to search.
	planner *plan.Planner
	lost    offering.Tally
	// chosen is the best placement, or the nearest if quota allows none.
	chosen plan.Assignment
	lines  []quota.Peak
	// certain is false if some pool has an alternative that the search could not weigh.
	certain bool
}

func (p *Pass) place() {
	for _, seller := range p.Catalog {
		if limits := p.Accounts.Limits(seller.Name(), p.Group.Project.Or("")); limits != nil && !p.Ignores(QuotaLimitRule) {
			p.limits[seller.Name()] = limits
		}
	}
	p.placement = placement{certain: true, lost: offering.Tally{}}
	placed := &p.placement
	var pools []plan.Candidates
	for _, pool := range p.pools {
		if offerings := placed.gather(pool); len(offerings) > 0 {
			pools = append(pools, offerings)
		}
	}
	if len(pools) == 0 {
		return
	}
	placed.planner = plan.New(p.Group, pools, p.limits)
	if best := placed.planner.Best(); len(best) > 0 {
		placed.chosen = best[0]
	} else if placed.planner.Offered() {
		placed.chosen = placed.planner.Nearest()
	}
	placed.certain = placed.certain && !placed.planner.GaveUp
	placed.lines = placed.planner.Assess(placed.chosen)
}

// gather returns the offerings of a pool's alternatives that work.
func (placed *placement) gather(alternatives pool) (all plan.Candidates) {
	var requests []*offering.Request
	hasUnknown := slices.ContainsFunc(alternatives, (*Alternative).mayGoElsewhere)
	for _, a := range alternatives {
		if !a.Works() {
			placed.dropped = append(placed.dropped, a.Request)
		} else if offerings := a.Offerings(a.Places, placed.lost); len(offerings) > 0 {
			requests = append(requests, a.Request)
			all = append(all, offerings...)
		} else {
			hasUnknown = true
		}
	}
	if len(requests) > 0 {
		placed.pools = append(placed.pools, requests)
		placed.certain = placed.certain && !hasUnknown
	}
	return all
}

// Chosen returns what a pool would get, and false if it cannot be placed.
func (p *Pass) Chosen(pool *job.Pool) (*offering.Offering, bool) {
	for _, choice := range p.placement.chosen.Choices {
		if choice.Request.Pool == pool {
			return choice.Offering, true
		}
	}
	return nil, false
}

// graded returns the lines of the chosen placement that have one of the grades.
func (p *Pass) graded(grades ...quota.Grade) []quota.Peak {
	return slices.DeleteFunc(slices.Clone(p.placement.lines), func(l quota.Peak) bool { return !slices.Contains(grades, l.Grade) })
}

// Quotas returns those of one cloud that the chosen placement draws on, and that have one of the grades.
func (p *Pass) Quotas(cloud string, grades ...quota.Grade) []quota.Peak {
	return slices.DeleteFunc(p.graded(grades...), func(l quota.Peak) bool { return l.Seller().Name() != cloud })
}

func noCommonRegion(p *Pass) {
	placed := p.placement
	if placed.planner == nil || placed.planner.Offered() {
		return
	}
	needs := prose.Names(placed.pools, func(requests []*offering.Request) string { return requests[0].Hardware() })
	last := placed.pools[len(placed.pools)-1][0]
	p.job = last.Job.Name
	p.Report(ErrorIf(placed.certain), last.Span(),
		"no allowed region offers all of %s, so the group cannot be placed", prose.And(slices.Compact(needs))).
		WithRemedy("choose hardware that shares a region, which `gonogo gpus NAME` shows, or split the jobs into two files")
}

func oldCatalog(p *Pass) {
	for _, seller := range p.Catalog {
		if len(p.Alternatives(seller.Name())) == 0 {
			continue // and its catalog need not be loaded
		}
		date := seller.Dates().Compiled
		if compiled, err := time.Parse(time.DateOnly, date); err == nil && p.Day.Sub(compiled) > staleCatalog {
			p.Report(Note, p.Group.Jobs[0].At, "the catalog is from %s, so its prices and zones may have changed", date).
				WithRemedy("gonogo catalog refresh")
		}
	}
}

// Rank returns the placements that the check allows, best first, with the planner that found them, and why the others lost.
func (r Evaluation) Rank() ([]plan.Assignment, *plan.Planner, offering.Tally) {
	placed := r.pass.placement
	lost := maps.Clone(placed.lost)
	for _, request := range placed.dropped {
		offerings := request.Offerings(request.Places, lost)
		lost[offering.Faulty] += len(offerings)
	}
	if placed.planner == nil {
		return nil, nil, lost
	}
	ranked := placed.planner.Rank()
	for reason, count := range placed.planner.Lost {
		lost[reason] += count
	}
	switch {
	case len(placed.pools) < len(r.pass.pools):
		lost[offering.Alone] += len(ranked)
	case r.Blocked():
		lost[offering.Faulty] += len(ranked)
	default:
		return ranked, placed.planner, lost
	}
	return nil, placed.planner, lost
}

// Blocked reports whether an error rules out every placement. A job can be priced before its work is in order.
func (r Evaluation) Blocked() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		ofTheWork := slices.Contains([]string{"input", "deps", "image"}, f.Area()) ||
			f.Rule == NoCommandRule || f.Rule == string(job.MissingField)
		return f.Severity == Error && !ofTheWork
	})
}

// Hourly returns the price of where the group would go, and false if that is not known.
func (r Evaluation) Hourly() (float64, bool) {
	p := r.pass
	if p.placement.planner == nil || len(p.placement.chosen.Choices) < len(p.pools) {
		return 0, false
	}
	return p.placement.chosen.Hourly()
}

// Shortfalls returns the quotas of a cloud that are too low for the group, or for all the machines that it asks for.
func (r Evaluation) Shortfalls(cloud string) []quota.Peak {
	return r.pass.Quotas(cloud, quota.Over, quota.Waits, quota.Narrow)
}
