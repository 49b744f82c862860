package plan

import (
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/quota"
)

// maxSteps bounds one search. Fitting many jobs into shared quotas is a knapsack problem.
const maxSteps = 20_000

// solve returns the cheapest placement of the best tier that has one.
func (p *Planner) solve(in arena) (Placement, bool) {
	for _, tier := range []Tier{Ready, Waiting, Doubtful} {
		s := search{load: p.Schedule.Possible(), bestCost: math.Inf(1)}
		if tier == Ready {
			s.load = p.Schedule.AtOnce()
		}
		if !s.prepare(in, tier) {
			continue
		}
		s.extend(0)
		if s.best != nil {
			return Placement{Choices: s.best, Tier: tier}, true
		}
		p.GaveUp = p.GaveUp || s.steps > maxSteps
	}
	return Placement{}, false
}

// search is a branch and bound over the pools' choices, which are sorted by price.
type search struct {
	load     *quota.Load
	choices  arena
	floor    []float64 // the least that the pools from each on can cost
	current  []Choice
	best     []Choice
	bestCost float64
	steps    int
}

// prepare keeps the choices of the tier that fit alone, and reports whether the pools may fit together.
func (s *search) prepare(in arena, tier Tier) bool {
	s.choices, s.floor = make(arena, len(in)), make([]float64, len(in)+1)
	for i, all := range slices.Backward(in) {
		for _, choice := range all {
			if (choice.Doubt == "" || tier == Doubtful) && s.load.Add(choice.Uses) {
				s.load.Remove(choice.Uses)
				s.choices[i] = append(s.choices[i], choice)
				// No dearer choice can be better than one that draws on no known quota.
				if choice.unknown == len(choice.Uses) {
					break
				}
			}
		}
		if len(s.choices[i]) == 0 {
			return false
		}
		s.floor[i] = s.floor[i+1] + s.choices[i][0].cost
	}
	return len(in) == 1 || s.unavoidableFits()
}

// unavoidableFits adds up what each pool draws whichever choice it takes, which settles most hopeless searches at once.
func (s *search) unavoidableFits() bool {
	var all []quota.Use
	for _, choices := range s.choices {
		common := slices.Clone(choices[0].Uses)
		for _, choice := range choices[1:] {
			common = lesser(common, choice.Uses)
		}
		all = append(all, common...)
	}
	fits := s.load.Add(all)
	if fits {
		s.load.Remove(all)
	}
	return fits
}

// lesser returns, for each quota that both draw on, the smaller use.
func lesser(a, b []quota.Use) []quota.Use {
	var both []quota.Use
	for _, x := range a {
		i := slices.IndexFunc(b, func(y quota.Use) bool { return y.Key == x.Key && y.Doubt == x.Doubt })
		if i < 0 || slices.ContainsFunc(both, func(y quota.Use) bool { return y.Key == x.Key }) {
			continue
		}
		if b[i].Least() < x.Least() {
			x = b[i]
		}
		both = append(both, x)
	}
	return both
}

func (s *search) extend(cost float64) {
	depth := len(s.current)
	if depth == len(s.choices) {
		s.best, s.bestCost = slices.Clone(s.current), cost
		return
	}
	for _, choice := range s.choices[depth] {
		if s.steps++; s.steps > maxSteps || cost+choice.cost+s.floor[depth+1] >= s.bestCost-1e-9 {
			return
		}
		if s.load.Add(choice.Uses) {
			s.current = append(s.current, choice)
			s.extend(cost + choice.cost)
			s.current = s.current[:depth]
			s.load.Remove(choice.Uses)
		}
	}
}
