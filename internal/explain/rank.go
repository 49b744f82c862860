package explain

import (
	"cmp"
	"slices"
)

// weight is a message's claim to be the root cause.
type weight int

const (
	ignored       weight = iota
	cured                // a fault that the text shows to have been overcome
	harmless             // a benign signature
	vague                // it only says that something failed
	outlived             // general words in a warning, or a fault that the job went on from
	unexplained          // an error that no signature knows
	classed              // a status code
	hinted               // loose words in a service's error
	consequent           // a symptom that points to a cause
	provenQuietly        // a sure signature, logged below the level of an error
	probable             // general words, or an exception of the user's code
	proven
)

// Signatures that the ranking treats in a way of their own.
const (
	anyErrorSignature = "unknown/error"
	wentOnSignature   = "benign/went-on"
	chainedSignature  = "unknown/chained"
)

// nearBytes is how far apart the parts of one error report lie at most.
const nearBytes = 4 << 10

func (s *signature) usualWeight() weight {
	switch {
	case s.Strength == sure:
		return proven
	case s.Strength == general:
		return probable
	case s.Strength == hint:
		return hinted
	case s.Strength == status && s.cause == Unknown:
		return unexplained
	case s.Strength == status:
		return classed
	case s.cause == Unknown:
		return vague
	}
	return consequent
}

// quiet returns the weight of the same words in a warning or a note.
func (w weight) quiet() weight {
	switch w {
	case proven:
		return provenQuietly
	case probable, consequent, classed:
		return outlived
	default:
		return ignored
	}
}

// quoted returns the weight of the same words in source code that a traceback shows.
func (w weight) quoted() weight {
	if w == proven {
		return outlived
	}
	return ignored
}

func (w weight) confidence() Confidence {
	switch w {
	case proven, harmless:
		return Certain
	case probable, provenQuietly:
		return Likely
	default:
		return Possible
	}
}

func rank(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

// outweighs decides between two readings of one line, of which this fixed more letters. A service's own code comes before its wording.
func (c *clue) outweighs(other *clue, moreLetters int) bool {
	if c.signature != other.signature && c.explains(other.signature) != other.explains(c.signature) {
		return c.explains(other.signature)
	}
	// Words of recovery only soften whatever else their line says.
	if soft := rank(other.isGoodNews()) - rank(c.isGoodNews()); soft != 0 && (c.cause != Unknown || c.weight >= probable) && (other.cause != Unknown || other.weight >= probable) {
		return soft > 0
	}
	if c.weight != other.weight {
		return c.weight > other.weight
	}
	return cmp.Or(rank(c.cause != Unknown)-rank(other.cause != Unknown), rank(c.code)-rank(other.code), rank(other.isLastResort())-rank(c.isLastResort()), moreLetters) > 0
}

func (s *signature) isGoodNews() bool { return s.ID == wentOnSignature || len(s.Cures) > 0 }

// isLastResort marks loose words that fit nearly any refusal.
func (s *signature) isLastResort() bool { return s.Strength == hint && s.cause == Spec }

// restates reports whether two sightings are other words of one message.
func (s *sighting) restates(other *sighting) bool {
	return s.signature == other.signature && s.pattern != other.pattern && s.isNear(other)
}

func (s *sighting) isNear(other *sighting) bool {
	return s.first < other.last+nearBytes && other.first < s.last+nearBytes
}

// order puts the best claim to be the root cause first.
func (s *survey) order() {
	if s.newestFirst {
		for _, seen := range s.sightings {
			seen.first, seen.last = -seen.last, -seen.first
		}
	}
	weights := make([]weight, len(s.sightings))
	for i, seen := range s.sightings {
		weights[i] = s.weighAmongOthers(seen)
	}
	for i, seen := range s.sightings {
		seen.weight = weights[i]
	}
	slices.SortStableFunc(s.sightings, func(a, b *sighting) int {
		// What a service states, it states first. Of a program's general errors, the last is the one that ended it.
		byTime := cmp.Compare(b.last, a.last)
		if a.weight >= provenQuietly && a.weight != probable || a.weight == harmless {
			byTime = cmp.Or(len(b.Cures)-len(a.Cures), cmp.Compare(a.first, b.first))
		}
		byCode := 0
		if a.signature != b.signature && a.isNear(b) {
			byCode = rank(b.code) - rank(a.code)
		}
		return cmp.Or(cmp.Compare(b.weight, a.weight), rank(a.isLastResort())-rank(b.isLastResort()), byCode, byTime)
	})
}

// weighAmongOthers raises what explains a heavier message, and lowers what the job went on from until something else failed.
func (s *survey) weighAmongOthers(seen *sighting) weight {
	if slices.ContainsFunc(s.sightings, func(other *sighting) bool { return other.cures(seen.signature) && other.last > seen.last }) {
		return cured
	}
	// In any other text, the lines that follow may be another process's.
	if seen.weight > outlived && (s.exited && s.survived(seen) || seen.Optional && s.isLeftForAnother(seen)) {
		return outlived
	}
	w, explains := seen.weight, false
	for _, other := range s.sightings {
		if seen.weight > harmless && seen.explains(other.signature) && (seen.weight >= provenQuietly || seen.isNear(other)) {
			w, explains = max(w, other.weight), true
		}
	}
	if explains || w <= outlived {
		return w
	}
	for _, other := range s.sightings {
		ends := other.weight >= probable || other.weight == unexplained && w < proven
		// What cannot pass by itself yields only to what plainly ended the job.
		if w == proven && !seen.Passing {
			ends = other.weight == proven || other.weight == probable && other.cause == Unknown
		}
		if ends && other.cause != seen.cause && other.first > seen.last+nearBytes {
			return outlived
		}
	}
	return w
}

// isLeftForAnother reports whether a program says that it goes on after a fault, and then meets a second one.
func (s *survey) isLeftForAnother(seen *sighting) bool {
	return !s.newestFirst && s.closing.wentOnFrom(seen) && slices.ContainsFunc(s.sightings, func(other *sighting) bool {
		return other.last > seen.last && other.weight >= probable && other.cause != seen.cause
	})
}

// group is a root cause with what follows from it.
type group struct {
	root     *sighting
	followed []*sighting
}

// groups folds ordered sightings under their root causes.
func (s *survey) groups() []*group {
	var groups []*group
	var explained []*sighting
	for i, seen := range s.sightings {
		if i > 0 && len(seen.Cures) > 0 {
			continue // good news is worth showing only where it is the answer
		}
		if slices.ContainsFunc(s.sightings, func(other *sighting) bool { return other.weight >= seen.weight && other.explains(seen.signature) }) {
			explained = append(explained, seen)
		} else if i := slices.IndexFunc(groups, func(g *group) bool { return g.takes(seen) }); i >= 0 {
			groups[i].followed = append(groups[i].followed, seen)
		} else {
			groups = append(groups, &group{root: seen})
		}
	}
	for _, seen := range explained {
		if len(groups) == 0 {
			groups = append(groups, &group{root: seen})
			continue
		}
		g := groups[max(slices.IndexFunc(groups, func(g *group) bool { return g.root.explains(seen.signature) }), 0)]
		g.followed = append(g.followed, seen)
	}
	return groups
}

func (g *group) takes(seen *sighting) bool {
	switch {
	case seen.signature == g.root.signature:
		// Two quotas, or two missing packages, are two things to mend.
		return seen.restates(g.root) || seen.weight < g.root.weight || seen.weight < provenQuietly || seen.cause == Unknown
	case seen.weight <= harmless || g.root.weight <= harmless:
		return false
	case seen.weight == vague || seen.Strength == symptom || seen.Strength == hint:
		return true
	case seen.cause == g.root.cause:
		return seen.cause == Unknown || seen.isNear(g.root)
	}
	return (seen.weight == classed || seen.weight == unexplained || seen.weight == probable && g.root.weight == proven) && seen.isNear(g.root)
}
