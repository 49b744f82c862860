package explain

import (
	"cmp"
	"slices"
)

// weight is a message's claim to be the root cause.
type weight int

const (
	ignored         weight = iota
	cured                  // a fault that the text shows to have been overcome
	harmless               // a benign signature
	vague                  // it only says that something failed
	outlived               // general words in a warning, or a fault that the job went on from
	unexplained            // an error that no signature knows
	statusOnly             // a status code
	hinted                 // loose words in a service's error
	symptomatic            // a symptom that points to a cause
	provenInWarning        // a sure signature, logged below the level of an error
	probable               // general words, or an exception of the user's code
	proven
)

// Signatures that are treated in a way of their own.
const (
	anyErrorSignature  = "unknown/error"
	wentOnSignature    = "benign/went-on"
	chainedSignature   = "unknown/chained"
	noErrorSignature   = "unknown/no-error"
	gpuMemorySignature = "memory/gpu"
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
		return statusOnly
	case s.cause == Unknown:
		return vague
	}
	return symptomatic
}

// quiet returns the weight of the same words in a warning or a note.
func (w weight) quiet() weight {
	switch w {
	case proven:
		return provenInWarning
	case probable, symptomatic, statusOnly:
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
	case probable, provenInWarning:
		return Likely
	default:
		return Possible
	}
}

// prefer compares two candidates by a quality, and is above 0 if only the first has it.
func prefer(first, second bool) int {
	switch {
	case first == second:
		return 0
	case first:
		return 1
	}
	return -1
}

// outweighs decides between two readings of one line, of which this fixed more letters. A service's own code comes before its wording.
func (c *matcher) outweighs(other *matcher, moreLetters int) bool {
	if c.signature != other.signature && c.explains(other.signature) != other.explains(c.signature) {
		return c.explains(other.signature)
	}
	// Words of recovery only soften whatever else their line says.
	isTelling := func(c *matcher) bool { return c.cause != Unknown || c.weight >= probable }
	if c.isRecovery() != other.isRecovery() && isTelling(c) && isTelling(other) {
		return other.isRecovery()
	}
	if c.weight != other.weight {
		return c.weight > other.weight
	}
	return cmp.Or(
		prefer(c.cause != Unknown, other.cause != Unknown),
		prefer(c.code, other.code),
		prefer(!c.isLastResort(), !other.isLastResort()),
		moreLetters,
	) > 0
}

func (s *signature) isRecovery() bool { return s.ID == wentOnSignature || len(s.Cures) > 0 }

// isLastResort marks loose words that fit nearly any refusal.
func (s *signature) isLastResort() bool { return s.Strength == hint && s.cause == Spec }

// restates reports whether two hits are other words of one message.
func (s *hit) restates(other *hit) bool {
	return s.signature == other.signature && s.pattern != other.pattern && s.isNear(other)
}

func (s *hit) isNear(other *hit) bool {
	return s.first < other.last+nearBytes && other.first < s.last+nearBytes
}

// order puts the best claim to be the root cause first.
func (s *digest) order() {
	if s.newestFirst {
		for _, seen := range s.hits {
			seen.first, seen.last = -seen.last, -seen.first
		}
	}
	weights := make([]weight, len(s.hits))
	for i, seen := range s.hits {
		weights[i] = s.weighAmongOthers(seen)
	}
	for i, seen := range s.hits {
		seen.weight = weights[i]
	}
	slices.SortStableFunc(s.hits, func(a, b *hit) int {
		// What a service states, it states first. Of a program's general errors, the last is the one that ended it.
		byTime := cmp.Compare(b.last, a.last)
		if a.weight >= provenInWarning && a.weight != probable || a.weight == harmless {
			byTime = cmp.Or(len(b.Cures)-len(a.Cures), cmp.Compare(a.first, b.first))
		}
		byCode := 0
		if a.signature != b.signature && a.isNear(b) {
			byCode = prefer(b.code, a.code)
		}
		return cmp.Or(cmp.Compare(b.weight, a.weight), prefer(a.isLastResort(), b.isLastResort()), byCode, byTime)
	})
}

// weighAmongOthers raises what explains a heavier message, and lowers what the job went on from until something else failed.
func (s *digest) weighAmongOthers(seen *hit) weight {
	if slices.ContainsFunc(s.hits, func(other *hit) bool { return other.cures(seen.signature) && other.last > seen.last }) {
		return cured
	}
	// In any other text, the lines that follow may be another process's.
	if seen.weight > outlived && (s.exited && s.survived(seen) || seen.Optional && s.isLeftForAnother(seen)) {
		return outlived
	}
	w, explains := seen.weight, false
	for _, other := range s.hits {
		if seen.weight > harmless && seen.explains(other.signature) && (seen.weight >= provenInWarning || seen.isNear(other)) {
			w = max(w, other.weight)
			explains = true
		}
	}
	if explains || w <= outlived {
		return w
	}
	for _, other := range s.hits {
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
func (s *digest) isLeftForAnother(seen *hit) bool {
	return !s.newestFirst && s.tail.wentOnFrom(seen) && slices.ContainsFunc(s.hits, func(other *hit) bool {
		return other.last > seen.last && other.weight >= probable && other.cause != seen.cause
	})
}

// group is a root cause with what follows from it.
type group struct {
	root     *hit
	followed []*hit
}

// groups folds ordered hits under their root causes.
func (s *digest) groups() []*group {
	var groups []*group
	var explained []*hit
	for i, seen := range s.hits {
		if i > 0 && len(seen.Cures) > 0 {
			continue // a recovery is worth showing only where it is the answer
		}
		explainsIt := func(other *hit) bool { return other.weight >= seen.weight && other.explains(seen.signature) }
		if slices.ContainsFunc(s.hits, explainsIt) {
			explained = append(explained, seen)
		} else if i := slices.IndexFunc(groups, func(g *group) bool { return g.includes(seen) }); i >= 0 {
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

func (g *group) includes(seen *hit) bool {
	switch {
	case seen.signature == g.root.signature:
		// Two quotas, or two missing packages, are two things to fix.
		return seen.restates(g.root) || seen.weight < g.root.weight || seen.weight < provenInWarning || seen.cause == Unknown
	case seen.weight <= harmless || g.root.weight <= harmless:
		return false
	case seen.weight == vague || seen.Strength == symptom || seen.Strength == hint:
		return true
	case seen.cause == g.root.cause:
		return seen.cause == Unknown || seen.isNear(g.root)
	}
	isWeaker := seen.weight == statusOnly || seen.weight == unexplained || seen.weight == probable && g.root.weight == proven
	return isWeaker && seen.isNear(g.root)
}
