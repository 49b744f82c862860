// Package plan ranks the placements of a whole group by price, within the accounts' quotas. It knows no cloud.
package plan

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// Candidates is the offerings for one pool of machines, from all its alternatives and clouds.
type Candidates []*offering.Offering

// Tier is how safe a placement is to recommend, from best to worst.
type Tier uint8

// The tiers.
const (
	Ready    Tier = iota
	Waiting       // it may have to wait for quota
	Doubtful      // some part is unconfirmed or unpriced
)

// Assignment gives each pool an offer.
type Assignment struct {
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
func (p Assignment) Offerings() []*offering.Offering {
	offerings := make([]*offering.Offering, len(p.Choices))
	for i, choice := range p.Choices {
		offerings[i] = choice.Offering
	}
	return offerings
}

// Hourly returns the price of running every machine for an hour, and false if a part is not known.
func (p Assignment) Hourly() (usd float64, known bool) {
	for _, choice := range p.Choices {
		usd += choice.Hourly()
	}
	return usd, p.doubt() != offering.Unpriced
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
func New(g *job.Group, pools []Candidates, accounts quota.LimitsByCloud) *Planner {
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

func (p *Planner) choices(pool Candidates) []Choice {
	choices := make([]Choice, len(pool))
	demands := make([]quota.Demand, len(pool))
	for i, o := range pool {
		demands[i] = p.meter.Demand(o)
		choices[i] = Choice{o, offering.Cost(o.Hourly()), &demands[i]}
	}
	return choices
}

// Assess returns how a placement stands against each quota.
func (p *Planner) Assess(placement Assignment) []quota.Peak {
	return p.meter.Assess(placement.Offerings())
}

// Offered reports whether the pools can be placed together at all, whatever the quota.
func (p *Planner) Offered() bool { return len(p.scopes) > 0 }

// compareChoices puts the unpriced last. Of equal prices, known quota wins, then a predefined type.
func compareChoices(a, b Choice) int {
	pricedFirst := offering.FalseFirst(a.Doubt == offering.Unpriced, b.Doubt == offering.Unpriced)
	if order := cmp.Or(pricedFirst, cmp.Compare(a.cost, b.cost)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.demand.Unknown, b.demand.Unknown), offering.FalseFirst(a.Machine.Custom, b.Machine.Custom))
}

// Rank returns, for each offering of the first pool, the cheapest placement that has it: by tier, then by price.
// Doubtful placements are returned only when there is no other.
func (p *Planner) Rank() []Assignment {
	var placements []Assignment
	for _, in := range p.scopes {
		solve := p.solver(in)
		for i := range in[0] {
			if placement, ok := solve(in[0][i : i+1]); ok {
				placements = append(placements, placement)
			} else {
				p.Lost[offering.OverQuota]++
			}
		}
		for _, choice := range slices.Concat(in[1:]...) {
			if !choice.demand.Possible.Fit() {
				p.Lost[offering.OverQuota]++
			}
		}
	}
	sortPlacements(placements)
	if first := slices.IndexFunc(placements, func(p Assignment) bool { return p.Tier == Doubtful }); first > 0 {
		for _, placement := range placements[first:] {
			p.Lost[placement.doubt()]++
		}
		placements = placements[:first]
	}
	return placements
}

// Best returns the best placement of each region, ranked. Its first costs the same as Rank's.
func (p *Planner) Best() []Assignment {
	var placements []Assignment
	for _, in := range p.scopes {
		if placement, ok := p.solver(in)(in[0]); ok {
			placements = append(placements, placement)
		}
	}
	sortPlacements(placements)
	return placements
}

// Nearest returns the placement that is over the fewest quotas, to explain why there is none. The pools must be Offered.
func (p *Planner) Nearest() Assignment {
	over := func(placement Assignment) int {
		return len(slices.DeleteFunc(p.Assess(placement), func(l quota.Peak) bool { return l.Grade != quota.Over }))
	}
	placements := make([]Assignment, len(p.scopes))
	for i, in := range p.scopes {
		for _, choices := range in {
			placements[i].Choices = append(placements[i].Choices, slices.MinFunc(choices, func(a, b Choice) int {
				byDoubt := offering.FalseFirst(a.Doubt != "", b.Doubt != "")
				return cmp.Or(byDoubt, offering.FalseFirst(!a.demand.Possible.Fit(), !b.demand.Possible.Fit()))
			}))
		}
	}
	sortPlacements(placements)
	return slices.MinFunc(placements, func(a, b Assignment) int { return cmp.Compare(over(a), over(b)) })
}

func (p Assignment) doubt() (doubt offering.Reason) {
	for _, choice := range p.Choices {
		if doubt != offering.Unpriced {
			doubt = cmp.Or(choice.Doubt, doubt)
		}
	}
	return doubt
}

// sortPlacements breaks ties in price by known quota, then by the order in which the file names its regions.
func sortPlacements(placements []Assignment) {
	sum := func(p Assignment) (cost float64, unknown int) {
		for _, choice := range p.Choices {
			cost, unknown = cost+choice.cost, unknown+choice.demand.Unknown
		}
		return offering.Cost(cost), unknown
	}
	slices.SortStableFunc(placements, func(a, b Assignment) int {
		costA, unknownA := sum(a)
		costB, unknownB := sum(b)
		return cmp.Or(
			cmp.Compare(a.Tier, b.Tier),
			offering.FalseFirst(a.doubt() == offering.Unpriced, b.doubt() == offering.Unpriced),
			cmp.Compare(costA, costB),
			cmp.Compare(unknownA, unknownB),
		)
	})
}
