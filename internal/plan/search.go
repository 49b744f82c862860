package plan

import (
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/quota"
)

// maxSteps bounds one search. Fitting many jobs into shared quotas is a knapsack problem.
const maxSteps = 20_000

// solver returns a function that finds, for any choices of a scope's first pool, the cheapest placement of the best tier that has one.
func (p *Planner) solver(in scope) func(first []Choice) (Assignment, bool) {
	var searches [Doubtful + 1]*search // for each tier, built on first use
	return func(first []Choice) (Assignment, bool) {
		for tier := Ready; tier <= Doubtful; tier++ {
			if searches[tier] == nil {
				searches[tier] = newSearch(in[1:], tier, &p.load)
			}
			best, complete := searches[tier].run(first)
			p.GaveUp = p.GaveUp || !complete
			if best != nil {
				return Assignment{Choices: best, Tier: tier}, true
			}
		}
		return Assignment{}, false
	}
}

// search is a branch and bound over the pools' choices, which are sorted by price.
type search struct {
	tier    Tier
	load    *quota.Load
	choices scope
	// floor is the least that the pools from each on can cost, and unavoidable what each draws whatever it gets.
	floor       []float64
	unavoidable []quota.Draws

	current, best []Choice
	bestCost      float64
	steps         int
}

func newSearch(rest scope, tier Tier, load *quota.Load) *search {
	pools := len(rest) + 1
	s := &search{tier: tier, load: load, choices: make(scope, pools), floor: make([]float64, pools+1), unavoidable: make([]quota.Draws, pools)}
	for i, choices := range slices.Backward(rest) {
		s.admit(i+1, choices)
	}
	return s
}

func (s *search) draws(c Choice) quota.Draws {
	if s.tier == Ready {
		return c.demand.AtOnce
	}
	return c.demand.Possible
}

// admit keeps a pool's choices that are of the tier and fit alone.
func (s *search) admit(pool int, choices []Choice) {
	kept := s.choices[pool][:0]
	for _, choice := range choices {
		draws := s.draws(choice)
		if choice.Doubt != "" && s.tier != Doubtful || !draws.Fit() {
			continue
		}
		kept = append(kept, choice)
		if len(kept) == 1 {
			s.floor[pool], s.unavoidable[pool] = s.floor[pool+1]+choice.cost, draws
		} else {
			s.unavoidable[pool] = s.unavoidable[pool].Common(draws)
		}
		// No costlier choice can be better than one that draws on no known quota.
		if len(draws) == 0 {
			break
		}
	}
	s.choices[pool] = kept
}

func (s *search) run(first []Choice) (best []Choice, complete bool) {
	s.admit(0, first)
	s.best, s.bestCost, s.steps = nil, math.Inf(1), 0
	if s.hasHope(0) {
		s.extend(0)
	}
	return s.best, s.steps <= maxSteps
}

// hasHope adds up what cannot be avoided, which settles most hopeless searches at once.
func (s *search) hasHope(pool int) bool {
	if pool == len(s.choices) {
		return true
	}
	if len(s.choices[pool]) == 0 || !s.load.Add(s.unavoidable[pool]) {
		return false
	}
	defer s.load.Remove(s.unavoidable[pool])
	return s.hasHope(pool + 1)
}

func (s *search) extend(cost float64) {
	depth := len(s.current)
	if depth == len(s.choices) {
		s.best, s.bestCost = slices.Clone(s.current), cost
		return
	}
	for _, choice := range s.choices[depth] {
		s.steps++
		if s.steps > maxSteps || cost+choice.cost+s.floor[depth+1] >= s.bestCost-1e-9 {
			return
		}
		if s.load.Add(s.draws(choice)) {
			s.current = append(s.current, choice)
			s.extend(cost + choice.cost)
			s.current = s.current[:depth]
			s.load.Remove(s.draws(choice))
		}
	}
}
