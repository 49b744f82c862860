package plan

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// Rank returns, for each offering of the first pool, the cheapest placement that has it: by tier, then by price.
// Doubtful placements are returned only when there is no other.
func (p *Planner) Rank() []Placement {
	var placements []Placement
	for _, in := range p.scopes {
		s := solver{Planner: p, in: in}
		for i := range in[0] {
			if placement, ok := s.solve(in[0][i : i+1]); ok {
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
	if first := slices.IndexFunc(placements, func(p Placement) bool { return p.Tier == Doubtful }); first > 0 {
		for _, placement := range placements[first:] {
			p.Lost[placement.doubt()]++
		}
		placements = placements[:first]
	}
	return placements
}

// Best returns the best placement of each region, ranked. Its first costs the same as Rank's.
func (p *Planner) Best() []Placement {
	var placements []Placement
	for _, in := range p.scopes {
		s := solver{Planner: p, in: in}
		if placement, ok := s.solve(in[0]); ok {
			placements = append(placements, placement)
		}
	}
	sortPlacements(placements)
	return placements
}

// Nearest returns the placement that is over the fewest quotas, to explain why there is none. The pools must be Offered.
func (p *Planner) Nearest() Placement {
	over := func(placement Placement) int {
		return len(slices.DeleteFunc(p.Assess(placement), func(l quota.Line) bool { return l.Grade != quota.Over }))
	}
	placements := make([]Placement, len(p.scopes))
	for i, in := range p.scopes {
		for _, choices := range in {
			placements[i].Choices = append(placements[i].Choices, slices.MinFunc(choices, func(a, b Choice) int {
				return cmp.Or(compareBool(a.Doubt != "", b.Doubt != ""), compareBool(!a.demand.Possible.Fit(), !b.demand.Possible.Fit()))
			}))
		}
	}
	sortPlacements(placements)
	return slices.MinFunc(placements, func(a, b Placement) int { return cmp.Compare(over(a), over(b)) })
}

func (p Placement) doubt() offering.Reason {
	var doubt offering.Reason
	for _, choice := range p.Choices {
		if doubt != offering.Unpriced {
			doubt = cmp.Or(choice.Doubt, doubt)
		}
	}
	return doubt
}

// sortPlacements breaks ties in price by known quota, then by the order in which the file names its regions.
func sortPlacements(placements []Placement) {
	sum := func(p Placement) (cost float64, unknown int) {
		for _, choice := range p.Choices {
			cost, unknown = cost+choice.cost, unknown+choice.demand.Unknown
		}
		return offering.Cost(cost), unknown
	}
	slices.SortStableFunc(placements, func(a, b Placement) int {
		costA, unknownA := sum(a)
		costB, unknownB := sum(b)
		return cmp.Or(
			cmp.Compare(a.Tier, b.Tier),
			compareBool(a.doubt() == offering.Unpriced, b.doubt() == offering.Unpriced),
			cmp.Compare(costA, costB),
			cmp.Compare(unknownA, unknownB),
		)
	})
}
