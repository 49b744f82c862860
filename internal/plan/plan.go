// Package plan ranks the placements of a whole group by price, within an account's quota.
package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// Pool is the alternatives for one pool of machines.
type Pool []*offer.Request

// Pools resolves every pool whose machines are created by a service of Google Cloud.
func Pools(c *catalog.Catalog, day time.Time, g *job.Group) []Pool {
	var pools []Pool
	for _, j := range g.Jobs {
		for _, pool := range j.Pools {
			if j.Service == "" {
				continue
			}
			requests := make(Pool, len(pool.Options))
			for i, option := range pool.Options {
				requests[i] = offer.Resolve(c, day, g, j, pool, option)
			}
			pools = append(pools, requests)
		}
	}
	return pools
}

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

// Choice is an offer with what it draws on.
type Choice struct {
	*offer.Offer

	cost   float64
	demand *quota.Demand
}

// Hourly returns the price of running every machine for an hour, and false if a part is not known.
func (p Placement) Hourly() (usd float64, known bool) {
	known = true
	for _, choice := range p.Choices {
		usd += choice.Hourly()
		known = known && choice.Doubt != offer.Unpriced
	}
	return usd, known
}

// Planner holds the offers for a group's pools.
type Planner struct {
	// Lost counts why candidates are in no placement.
	Lost offer.Tally
	// GaveUp is set when a search was cut short, so that finding nothing proves nothing.
	GaveUp bool

	meter  *quota.Meter
	load   quota.Load
	arenas []arena
}

// arena is the choices of each pool that can be combined: those of one region, or of all for a spread group.
type arena [][]Choice

// New gathers the offers for some pools of a group. With places, those stand in for each request's own.
func New(g *job.Group, pools []Pool, a *account.Account, places []offering.Place) *Planner {
	p := &Planner{meter: quota.NewMeter(g, a), Lost: offer.Tally{}}
	byRegion := map[*offering.Region]int{}
	for i, pool := range pools {
		// A request's offers come region by region, so most arenas can take theirs as they lie.
		for choices := p.choices(pool, places); len(choices) > 0; {
			region, n := choices[0].Region, 1
			for n < len(choices) && choices[n].Region == region {
				n++
			}
			if g.Spread && len(pools) > 1 {
				region = nil
			}
			if _, ok := byRegion[region]; !ok {
				byRegion[region] = len(p.arenas)
				p.arenas = append(p.arenas, make(arena, len(pools)))
			}
			if in := p.arenas[byRegion[region]]; in[i] == nil {
				in[i] = choices[:n:n]
			} else {
				in[i] = append(in[i], choices[:n]...)
			}
			choices = choices[n:]
		}
	}
	p.arenas = slices.DeleteFunc(p.arenas, func(in arena) bool {
		incomplete := slices.ContainsFunc(in, func(choices []Choice) bool { return len(choices) == 0 })
		for _, choices := range in {
			if incomplete {
				p.Lost[offer.Alone] += len(choices)
			}
			slices.SortStableFunc(choices, compareChoices)
		}
		return incomplete
	})
	return p
}

func (p *Planner) choices(pool Pool, places []offering.Place) []Choice {
	var choices []Choice
	for _, request := range pool {
		where := places
		if where == nil {
			where = request.Places
		}
		offers := request.Offers(where, p.Lost)
		choices = slices.Grow(choices, len(offers))
		demands := make([]quota.Demand, len(offers))
		for i, o := range offers {
			demands[i] = p.meter.Demand(o)
			choices = append(choices, Choice{o, offer.Cost(o.Hourly()), &demands[i]})
		}
	}
	return choices
}

// Assess returns how some choices stand, together, against each quota.
func (p *Planner) Assess(choices []Choice) []quota.Line {
	offers := make([]*offer.Offer, len(choices))
	for i, choice := range choices {
		offers[i] = choice.Offer
	}
	return p.meter.Assess(offers)
}

// Offered reports whether the pools can be placed together at all, whatever the quota.
func (p *Planner) Offered() bool { return len(p.arenas) > 0 }

// compareChoices puts the unpriced last. Of equal prices, known quota wins, then a predefined type.
func compareChoices(a, b Choice) int {
	if order := cmp.Or(compareBool(a.Doubt == offer.Unpriced, b.Doubt == offer.Unpriced), cmp.Compare(a.cost, b.cost)); order != 0 {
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
