package quota

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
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

// Line is the peak demand on one quota.
type Line struct {
	Key
	Grade         Grade
	Limit         account.Limit
	Least, Wanted float64
	Uses          []Use // those that make up the peak
}

// Assess returns a line for each quota that the offers draw on together, in the order of first use.
func (m *Meter) Assess(offers []*offer.Offer) []Line {
	var uses []Use
	for _, o := range offers {
		uses = m.appendUses(uses, o)
	}
	var keys []Key
	byKey := map[Key][]Use{}
	for _, use := range uses {
		if byKey[use.Key] == nil {
			keys = append(keys, use.Key)
		}
		byKey[use.Key] = append(byKey[use.Key], use)
	}
	lines := make([]Line, len(keys))
	for i, key := range keys {
		lines[i] = m.assess(byKey[key])
	}
	return lines
}

func (m *Meter) assess(uses []Use) Line {
	limit := uses[0].Limit
	sure := peak(m.waves, slices.DeleteFunc(slices.Clone(uses), func(u Use) bool { return u.Doubt != "" }), (*Use).Least)
	together, overlapping, widest := peak(m.waves, uses, (*Use).Least), peak(m.overlaps, uses, (*Use).Least), peak(m.waves, uses, (*Use).Wanted)
	line, grade := together, Fits
	switch {
	case !uses[0].Known:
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
	line.Key, line.Limit, line.Grade = uses[0].Key, limit, grade
	return line
}

// peak returns the set of jobs whose uses add up to the most.
func peak(sets map[*job.Job][]int, uses []Use, amount func(*Use) float64) Line {
	var totals []float64
	for _, use := range uses {
		for _, set := range sets[use.Offer.Request.Job] {
			totals = append(totals, make([]float64, max(set+1-len(totals), 0))...)
			totals[set] += amount(&use)
		}
	}
	var line Line
	if len(totals) == 0 {
		return line
	}
	fullest := slices.Index(totals, slices.Max(totals))
	for _, use := range uses {
		if slices.Contains(sets[use.Offer.Request.Job], fullest) {
			line.Uses = append(line.Uses, use)
			line.Least += use.Least()
			line.Wanted += use.Wanted()
		}
	}
	return line
}

// Doubt returns why going over this line may not block the jobs, or "".
func (l Line) Doubt() string {
	var doubt string
	for _, use := range l.Uses {
		doubt = cmp.Or(doubt, use.Doubt)
	}
	return doubt
}
