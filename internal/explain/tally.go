package explain

import (
	"bytes"

	"github.com/gonogo-run/gonogo/internal/explain/phrase"
)

// maxVariants is how many different messages are kept for one signature: the first few, and the last.
const maxVariants = 4

// sighting is one message, with its repeats.
type sighting struct {
	*clue
	weight      weight
	line, count int
	first, last int64 // offsets in the input
	fingerprint uint64

	// A sighting is placed in its window until that has been read, and only then given a copy of its surroundings.
	match        phrase.Match
	surroundings *surroundings
	audit        []byte
}

// tally counts messages by signature, in bounded memory.
type tally struct {
	sightings []*sighting
	variants  map[kind][]*sighting

	previous sighting // the last line that had a match
	wrapped  bool     // Python said that the next exception came of handling a failure
}

type kind struct {
	*signature
	weight weight
}

func newTally() *tally { return &tally{variants: map[kind][]*sighting{}} }

func (t *tally) read(w *window) {
	for i := range w.messages {
		if s := &w.messages[i]; !t.isCovered(w, s) {
			t.weighInChain(w, s)
			t.count(w, s)
		}
	}
	for _, s := range t.sightings {
		if s.surroundings == nil {
			s.surroundings, s.audit = surround(w.text, s.match.Start, s.match.End), auditEntry(w.raw, s.match.Start)
		}
	}
}

// isCovered reports whether a match is part of the harmless message before it: its wrapped rest, or its traceback.
func (t *tally) isCovered(w *window, s *sighting) bool {
	const wrapReach, tracebackReach = 300, 4 << 10
	before := &t.previous
	if before.weight != harmless || before.isGoodNews() || s.weight == harmless {
		return false
	}
	distance := int(s.first - before.first)
	if before.Traceback && distance < tracebackReach && distance <= s.match.Start && bytes.Count(w.text[s.match.Start-distance:s.match.Start], []byte("Traceback")) == 1 {
		t.previous = sighting{} // this is the traceback's last line
		return true
	}
	if s.weight == proven || distance >= wrapReach || distance > s.match.Start || !isOneMessage(w.text, s.match.Start-distance, s.match.Start) {
		return false
	}
	line := unindent(w.text[lineStart(w.text, s.match.Start):])
	return line[0] < 'A' || line[0] > 'Z'
}

// weighInChain makes a mere symptom of an exception that was raised in handling a known failure.
func (t *tally) weighInChain(w *window, s *sighting) {
	switch {
	case s.ID == chainedSignature:
		t.wrapped = t.wrapped || t.previous.weight > unexplained && t.previous.cause != Unknown
	case s.weight >= unexplained:
		if t.wrapped && s.cause == Unknown && !t.isOfFallback(w, s) {
			s.weight = vague
		}
		t.wrapped = false
	}
	if s.weight != vague {
		t.previous = *s
	}
}

// isOfFallback reports whether an exception came of the work that a program did without something optional, and not of its lack.
func (t *tally) isOfFallback(w *window, s *sighting) bool {
	message := w.text[s.match.Start:lineEnd(w.text, s.match.End)]
	return t.previous.Optional && !compile(lackPattern).Match(message)
}

func (t *tally) count(w *window, s *sighting) {
	key := kind{s.signature, s.weight}
	variants := t.variants[key]
	for _, seen := range variants {
		if seen.fingerprint == s.fingerprint {
			seen.count, seen.last = seen.count+1, s.first
			return
		}
	}
	s.line, s.count, s.last = w.lineAt(s.match.Start), 1, s.first
	if len(variants) == maxVariants {
		variants[0].count += variants[maxVariants-1].count
		*variants[maxVariants-1] = *s
		return
	}
	kept := new(*s)
	t.variants[key], t.sightings = append(variants, kept), append(t.sightings, kept)
}
