package explain

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/gonogo-run/gonogo/internal/explain/phrase"
)

// digest is all that is kept of an input, whatever its size.
type digest struct {
	hits        []*hit
	ending      []Excerpt
	tail        tail
	exited      bool // it is the log of one process, which has ended with a status other than 0
	newestFirst bool
	onlyWarns   bool   // it is a few lines, all logged below the level of an error
	whole       []byte // the input, if it is small
	lines       int
	bytes       int64
	cutShort    error
}

// scan reads an input to its end. One that breaks off is read as far as it goes.
func scan(r io.Reader, pasted bool) (s digest, err error) {
	t := &tally{variants: map[kind][]*hit{}}
	var first []byte
	eachWindow(r, pasted, func(w *window) {
		if w.offset == 0 && (bytes.Contains(w.text, []byte("insertId")) || bytes.Contains(w.text, []byte("textPayload"))) {
			first, _ = timestamps(w.text[:min(len(w.text), 2*nearBytes)])
		}
		t.read(w)
		if w.end == nil {
			return
		}
		s = digest{
			hits: t.hits, bytes: w.offset + int64(len(w.raw)), lines: w.lineAt(max(len(w.raw)-1, 0)),
			ending: lastLines(w), tail: readTail(w), onlyWarns: w.pasted && onlyWarns(w.text),
		}
		if !errors.Is(w.end, io.EOF) {
			s.cutShort = w.end
		}
		if w.offset == 0 && len(s.ending) == 0 {
			err = cmp.Or(s.cutShort, ErrEmpty)
		}
		if s.bytes <= 4*marginBytes {
			s.whole = w.raw
		}
		// Cloud Logging's exports put the newest entry first.
		_, last := timestamps(w.text[max(len(w.text)-2*nearBytes, 0):])
		s.newestFirst = last != nil && bytes.Compare(last, first) < 0
	})
	return s, err
}

func timestamps(text []byte) (first, last []byte) {
	const shape = "9999-99-99T99:99:99"
	for i := range text {
		if hasShape(text[i:], shape) {
			last = text[i : i+len(shape)]
			if first == nil {
				first = slices.Clone(last)
			}
		}
	}
	return first, last
}

// maxVariants is how many different messages are kept for one signature: the first few, and the last.
const maxVariants = 4

// hit is one message, with its repeats.
type hit struct {
	*matcher
	weight      weight
	line, count int
	first, last int64 // offsets in the input
	fingerprint uint64

	// A hit is placed in its window until that has been read, and only then given a snippet.
	match   phrase.Occurrence
	snippet *snippet
	audit   []byte
}

// tally counts messages by signature, in bounded memory.
type tally struct {
	hits     []*hit
	variants map[kind][]*hit

	previous hit  // the last line that had a match
	wrapped  bool // Python said that the next exception came of handling a failure
}

type kind struct {
	*signature
	weight weight
}

func (t *tally) read(w *window) {
	for i := range w.messages {
		if s := &w.messages[i]; !t.isCovered(w, s) {
			t.weighInChain(w, s)
			t.count(w, s)
		}
	}
	for _, s := range t.hits {
		if s.snippet == nil {
			s.snippet = newSnippet(w.text, s.match.Start, s.match.End)
			s.audit = auditEntry(w.raw, s.match.Start)
		}
	}
}

// isCovered reports whether a match is part of the harmless message before it: its wrapped rest, or its traceback.
func (t *tally) isCovered(w *window, s *hit) bool {
	const wrapReach, tracebackReach = 300, 4 << 10
	before := &t.previous
	if before.weight != harmless || before.isRecovery() || s.weight == harmless {
		return false
	}
	distance := int(s.first - before.first)
	if distance > s.match.Start {
		return false // that message is in an earlier window
	}
	from, to := s.match.Start-distance, s.match.Start
	if before.Traceback && distance < tracebackReach && bytes.Count(w.text[from:to], []byte("Traceback")) == 1 {
		t.previous = hit{} // this is the traceback's last line
		return true
	}
	if s.weight == proven || distance >= wrapReach || !isOneMessage(w.text, from, to) {
		return false
	}
	line := unindent(w.text[lineStart(w.text, s.match.Start):])
	return line[0] < 'A' || line[0] > 'Z'
}

// weighInChain makes a mere symptom of an exception that was raised in handling a known failure.
func (t *tally) weighInChain(w *window, s *hit) {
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
func (t *tally) isOfFallback(w *window, s *hit) bool {
	message := w.text[s.match.Start:lineEnd(w.text, s.match.End)]
	return t.previous.Optional && !lackPattern().Match(message)
}

func (t *tally) count(w *window, s *hit) {
	key := kind{s.signature, s.weight}
	variants := t.variants[key]
	for _, seen := range variants {
		if seen.fingerprint == s.fingerprint {
			seen.count++
			seen.last = s.first
			return
		}
	}
	s.line = w.lineAt(s.match.Start)
	s.count, s.last = 1, s.first
	if len(variants) == maxVariants {
		variants[0].count += variants[maxVariants-1].count
		*variants[maxVariants-1] = *s
		return
	}
	kept := new(*s)
	t.variants[key] = append(variants, kept)
	t.hits = append(t.hits, kept)
}
