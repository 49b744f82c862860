package quota

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Grade is how a demand stands against its quota, from best to worst.
type Grade uint8

// The grades.
const (
	Fits      Grade = iota
	Unknown         // the account does not say
	Narrow          // it starts, on fewer machines than it asks for
	MayWait         // it is over only if jobs happen to overlap
	Waits           // it is within the limit, but others are using the quota
	MaybeOver       // it is over a quota that may not apply
	Over
)

// Peak is the peak demand on one quota.
type Peak struct {
	MetricKey
	Grade         Grade
	Limit         offering.Limit
	Least, Wanted float64
	Uses          []Use // those that make up the peak
}

// Assess returns a line for each quota that the offerings draw on together, in the order of first use.
func (m *Meter) Assess(offerings []*offering.Offering) []Peak {
	var quotas []*entry
	uses := map[*entry][]Use{}
	for _, o := range offerings {
		for use := range m.uses(o) {
			if uses[use.quota] == nil {
				quotas = append(quotas, use.quota)
			}
			uses[use.quota] = append(uses[use.quota], use)
		}
	}
	lines := make([]Peak, len(quotas))
	for i, quota := range quotas {
		lines[i] = m.assess(quota, uses[quota])
	}
	return lines
}

func (m *Meter) assess(quota *entry, uses []Use) Peak {
	limit := quota.limit
	sure := m.peak(m.waves, slices.DeleteFunc(slices.Clone(uses), func(u Use) bool { return u.Doubt != "" }), (*Use).Least)
	together := m.peak(m.waves, uses, (*Use).Least)
	overlapping := m.peak(m.overlaps, uses, (*Use).Least)
	widest := m.peak(m.waves, uses, (*Use).Wanted)
	line, grade := together, Fits
	switch {
	case !quota.isKnown:
		grade = Unknown
	case exceeds(sure.Least, limit.Max):
		line, grade = sure, Over
	case exceeds(together.Least, limit.Max):
		grade = MaybeOver
	case exceeds(together.Least, limit.Free()):
		grade = Waits
	case exceeds(overlapping.Least, limit.Free()):
		line, grade = overlapping, MayWait
	case exceeds(widest.Wanted, limit.Free()):
		line, grade = widest, Narrow
	}
	line.MetricKey, line.Limit, line.Grade = quota.MetricKey, limit, grade
	return line
}

// peak returns the set of jobs whose uses add up to the most.
func (m *Meter) peak(sets map[*job.Job][]int, uses []Use, amount func(*Use) float64) (line Peak) {
	totals := make([]float64, m.sets)
	for _, use := range uses {
		for _, set := range sets[use.Job()] {
			totals[set] += amount(&use)
		}
	}
	fullest := slices.Index(totals, slices.Max(totals))
	for _, use := range uses {
		if slices.Contains(sets[use.Job()], fullest) {
			line.Uses = append(line.Uses, use)
			line.Least += use.Least()
			line.Wanted += use.Wanted()
		}
	}
	return line
}

// Doubt returns why going over this line may not block the jobs, or "".
func (l Peak) Doubt() (doubt string) {
	for _, use := range l.Uses {
		doubt = cmp.Or(doubt, use.Doubt)
	}
	return doubt
}

// Seller returns the cloud whose quota it is.
func (l Peak) Seller() offering.Seller { return l.Uses[0].Offering.Request.Seller }
