package check

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// placement is where the group would go, leaving out the pools that cannot be placed even alone.
type placement struct {
	pools   []plan.Pool
	planner *plan.Planner
	// chosen is the best placement, or the nearest if quota allows none.
	chosen plan.Placement
	lines  []quota.Line
	// certain is false if some pool has an alternative that the search could not weigh.
	certain bool
}

func (p *Pass) place() *placement {
	placed := &placement{certain: true}
	for _, pool := range p.pools {
		var requests plan.Pool
		hasUnknown := pool.hasWayOut()
		for _, a := range pool.alternatives {
			if a.works() && a.Complete() && a.hasOffer() {
				requests = append(requests, a.Request)
			} else {
				hasUnknown = hasUnknown || a.works()
				p.dropped = append(p.dropped, a.Request)
			}
		}
		if len(requests) > 0 {
			placed.pools = append(placed.pools, requests)
			placed.certain = placed.certain && !hasUnknown
		}
	}
	if len(placed.pools) == 0 {
		return nil
	}
	placed.planner = plan.New(p.Group, placed.pools, p.Account, nil)
	if best := placed.planner.Best(); len(best) > 0 {
		placed.chosen = best[0]
	} else if placed.planner.Offered() {
		placed.chosen = placed.planner.Nearest()
	}
	placed.certain = placed.certain && !placed.planner.GaveUp
	placed.lines = placed.planner.Assess(placed.chosen.Choices)
	return placed
}

func (a *alternative) hasOffer() bool {
	if a.MaxHourly.Known() {
		return len(a.Offers(a.Places, offer.Tally{})) > 0
	}
	return slices.ContainsFunc(a.Places, func(place offering.Place) bool { return a.presence(place).Any() != 0 })
}

// graded returns the lines of the chosen placement that have one of the grades.
func (p *Pass) graded(grades ...quota.Grade) []quota.Line {
	if p.placement == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.placement.lines), func(l quota.Line) bool { return !slices.Contains(grades, l.Grade) })
}

// Rank returns the placements that the check allows, best first, with the planner that found them, and why the others lost.
func (r Result) Rank() ([]plan.Placement, *plan.Planner, offer.Tally) {
	p, lost := r.pass, offer.Tally{}
	for _, request := range p.dropped {
		offers := request.Offers(request.Places, lost)
		lost[offer.Faulty] += len(offers)
	}
	if p.placement == nil {
		return nil, nil, lost
	}
	planner := p.placement.planner
	ranked := planner.Rank()
	for reason, count := range planner.Lost {
		lost[reason] += count
	}
	switch {
	case len(p.placement.pools) < len(p.pools):
		lost[offer.Alone] += len(ranked)
	case r.Blocked():
		lost[offer.Faulty] += len(ranked)
	default:
		return ranked, planner, lost
	}
	return nil, planner, lost
}

// Blocked reports whether an error rules out every placement. A job can be priced before its work is in order.
func (r Result) Blocked() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		ofTheWork := slices.Contains([]string{"input", "deps", "image"}, f.Area()) || f.Rule == noCommandRule || f.Rule == string(job.MissingField)
		return f.Severity == Error && !ofTheWork
	})
}

// Hourly returns the price of where the group would go, and false if that is not known.
func (r Result) Hourly() (float64, bool) {
	p := r.pass
	if p.placement == nil || len(p.placement.chosen.Choices) < len(p.pools) {
		return 0, false
	}
	return p.placement.chosen.Hourly()
}

// Shortfalls returns the quotas that are too low for the group, or for all the machines that it asks for.
func (r Result) Shortfalls() []quota.Line {
	return r.pass.graded(quota.Over, quota.Waits, quota.Narrow)
}
