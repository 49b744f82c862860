// Package plan ranks the placements of a whole group by price, within the accounts' quotas. It knows no cloud.
package plan

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// Pool is the offerings for one pool of machines, from all its alternatives and clouds.
type Pool []*offering.Offering

// Tier is how safe a placement is to recommend, from best to worst.
type Tier uint8

// The tiers.
const (
	Ready    Tier = iota
	Waiting       // it may have to wait for quota
	Doubtful      // some part is unconfirmed or unpriced
)

// Placement gives each pool an offer.
type Placement struct {
	Choices []Choice // in the order of the pools
	Tier    Tier
}

// Choice is an offering with what it draws on.
type Choice struct {
	*offering.Offering

	cost   float64
	demand *quota.Demand
}

// Offerings returns that of each pool.
func (p Placement) Offerings() []*offering.Offering {
	offerings := make([]*offering.Offering, len(p.Choices))
	for i, choice := range p.Choices {
		offerings[i] = choice.Offering
	}
	return offerings
}

// Hourly returns the price of running every machine for an hour, and false if a part is not known.
func (p Placement) Hourly() (usd float64, known bool) {
	known = true
	for _, choice := range p.Choices {
		usd += choice.Hourly()
		known = known && choice.Doubt != offering.Unpriced
	}
	return usd, known
}

// Planner holds the offerings for a group's pools.
type Planner struct {
	// Lost counts why candidates are in no placement.
	Lost offering.Tally
	// GaveUp is set when a search was cut short, so that finding nothing proves nothing.
	GaveUp bool

	meter  *quota.Meter
	load   quota.Load
	scopes []scope
}

// scope is the choices of each pool that can be combined: those of one region, or of all for a spread group.
type scope [][]Choice

// New takes the offerings for some pools of a group.
func New(g *job.Group, pools []Pool, accounts quota.Accounts) *Planner {
	p := &Planner{meter: quota.NewMeter(g, accounts), Lost: offering.Tally{}}
	byRegion := map[*offering.Region]int{}
	for i, pool := range pools {
		// A request's offerings come region by region, so most scopes can take theirs as they lie.
		for choices := p.choices(pool); len(choices) > 0; {
			region, n := choices[0].Region, 1
			for n < len(choices) && choices[n].Region == region {
				n++
			}
			if g.Spread && len(pools) > 1 {
				region = nil
			}
			if _, ok := byRegion[region]; !ok {
				byRegion[region] = len(p.scopes)
				p.scopes = append(p.scopes, make(scope, len(pools)))
			}
			if in := p.scopes[byRegion[region]]; in[i] == nil {
				in[i] = choices[:n:n]
			} else {
				in[i] = append(in[i], choices[:n]...)
			}
			choices = choices[n:]
		}
	}
	p.scopes = slices.DeleteFunc(p.scopes, func(in scope) bool {
		incomplete := slices.ContainsFunc(in, func(choices []Choice) bool { return len(choices) == 0 })
		for _, choices := range in {
			if incomplete {
				p.Lost[offering.Alone] += len(choices)
			}
			slices.SortStableFunc(choices, compareChoices)
		}
		return incomplete
	})
	return p
}

func (p *Planner) choices(pool Pool) []Choice {
	choices := make([]Choice, len(pool))
	demands := make([]quota.Demand, len(pool))
	for i, o := range pool {
		demands[i] = p.meter.Demand(o)
		choices[i] = Choice{o, offering.Cost(o.Hourly()), &demands[i]}
	}
	return choices
}

// Assess returns how a placement stands against each quota.
func (p *Planner) Assess(placement Placement) []quota.Line {
	return p.meter.Assess(placement.Offerings())
}

// Offered reports whether the pools can be placed together at all, whatever the quota.
func (p *Planner) Offered() bool { return len(p.scopes) > 0 }

// compareChoices puts the unpriced last. Of equal prices, known quota wins, then a predefined type.
func compareChoices(a, b Choice) int {
	if order := cmp.Or(compareBool(a.Doubt == offering.Unpriced, b.Doubt == offering.Unpriced), cmp.Compare(a.cost, b.cost)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.demand.Unknown, b.demand.Unknown), compareBool(a.Machine.Custom, b.Machine.Custom))
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
