// Package phrase finds many patterns of words in one pass over a text, whatever its case, punctuation and line breaks.
//
// A pattern is words, with these marks:
//
//	(a|b|)   either, or nothing
//	a ~ b    b starts at most 100 bytes after a
//	a * b    at most 400 bytes
//	`Text:`  a part that must stand exactly so, with its case and punctuation
package phrase

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// MaxLength is more than any match can span.
const MaxLength = 2 << 10

var gaps = map[string]int{"~": 100, "*": 400}

// Searcher is patterns that are ready to be found. It is safe for concurrent use.
type Searcher struct {
	automaton *automaton
	parts     []part
}

// part is what stands between a pattern's gaps. A pattern's parts are neighbours in Searcher.parts.
type part struct {
	pattern int
	gap     int // to the part before; 0 for the first
	last    bool
}

// words is one spelling, which may serve many parts.
type words struct {
	text     string
	length   int // in letters and digits
	verbatim bool
	parts    []int
}

// Occurrence is a place where a pattern stands.
type Occurrence struct {
	Pattern    int // its index, as compiled
	Start, End int
	Letters    int // how many it fixed, which tells a specific pattern from a loose one
}

// Compile prepares patterns.
func Compile(patterns []string) (*Searcher, error) {
	set := &Searcher{}
	var all []*words
	known := map[string]*words{}
	for i, pattern := range patterns {
		for gap, text := range split(pattern) {
			set.parts = append(set.parts, part{pattern: i, gap: gap})
			for _, spelling := range spellings(text) {
				if known[spelling] == nil {
					w, err := newWords(spelling)
					if err != nil {
						return nil, fmt.Errorf("pattern %q: %w", pattern, err)
					}
					known[spelling] = w
					all = append(all, w)
				}
				known[spelling].parts = append(known[spelling].parts, len(set.parts)-1)
			}
		}
		set.parts[len(set.parts)-1].last = true
	}
	set.automaton = newAutomaton(all)
	return set, nil
}

// split yields a pattern's parts, each with the gap before it.
func split(pattern string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var gap int
		var text []string
		for word := range strings.FieldsSeq(pattern) {
			if gaps[word] == 0 {
				text = append(text, word)
				continue
			}
			if !yield(gap, strings.Join(text, " ")) {
				return
			}
			gap, text = gaps[word], nil
		}
		yield(gap, strings.Join(text, " "))
	}
}

// spellings multiplies out the choices in a part.
func spellings(text string) []string {
	before, rest, opens := strings.Cut(text, "(")
	choices, after, closes := strings.Cut(rest, ")")
	if !opens || !closes || strings.HasPrefix(text, "`") {
		return []string{text}
	}
	var all []string
	for choice := range strings.SplitSeq(choices, "|") {
		for _, ending := range spellings(after) {
			all = append(all, before+choice+ending)
		}
	}
	return all
}

func newWords(spelling string) (*words, error) {
	w := &words{text: strings.Trim(spelling, "`"), verbatim: strings.HasPrefix(spelling, "`")}
	for i := range len(w.text) {
		if symbolOf[w.text[i]] != 0 {
			w.length++
		}
	}
	if w.length == 0 || strings.Contains(w.text, "`") || !w.verbatim && strings.ContainsAny(w.text, "()|") {
		return nil, fmt.Errorf("%q is empty, or its marks do not pair up", spelling)
	}
	return w, nil
}

// Each visits the matches in a text in the order of their ends. They start and end at the edges of words.
func (s *Searcher) Each(text []byte, visit func(Occurrence)) {
	// reached holds, for each part, the latest match of its pattern up to and with that part.
	reached := make([]Occurrence, len(s.parts))
	var state uint32
	for end := 0; ; {
		next, n, found := s.automaton.advance(state, text[end:])
		if !found {
			return
		}
		state = next
		end += n
		if !isEdge(text, end) {
			continue
		}
		// Words of one length, such as error, ERROR and `Error:`, follow each other and start at the same place.
		start, length := -1, 0
		for _, w := range s.automaton.ends[state/symbols] {
			if !s.isAwaited(reached, w, end) {
				continue
			}
			if w.length != length {
				start, length = w.startBefore(text, end), w.length
			}
			if start >= 0 && (!w.verbatim || w.standsAt(text, start)) {
				s.extend(reached, w, start, end, visit)
			}
		}
	}
}

// isAwaited reports whether words that end at a place may start or continue a pattern. It saves looking for their start.
func (s *Searcher) isAwaited(reached []Occurrence, w *words, end int) bool {
	for _, i := range w.parts {
		if gap := s.parts[i].gap; gap == 0 || reached[i-1].End > 0 && end-reached[i-1].End <= gap+w.mostBytes() {
			return true
		}
	}
	return false
}

// mostBytes is how much text the words may take, with the separators in them.
func (w *words) mostBytes() int { return 3*w.length + 40 }

// extend takes words as the next part of each pattern that has them. Later parts go first, so that the words serve once.
func (s *Searcher) extend(reached []Occurrence, w *words, start, end int, visit func(Occurrence)) {
	for _, i := range slices.Backward(w.parts) {
		p := &s.parts[i]
		m := Occurrence{p.pattern, start, end, w.length}
		if p.gap > 0 {
			before := &reached[i-1]
			if before.End == 0 || before.End > start || start-before.End > p.gap {
				continue
			}
			m.Start, m.Letters = before.Start, before.Letters+w.length
		}
		reached[i] = m
		if p.last {
			visit(m)
		}
	}
}

// startBefore finds the start of words whose last letter comes just before end. It returns -1 unless that is the edge of a word.
func (w *words) startBefore(text []byte, end int) int {
	start := end
	for left := w.length; left > 0; {
		start--
		if symbolOf[text[start]] != 0 {
			left--
		} else if end-start >= w.mostBytes() {
			return -1
		}
	}
	if end-start > w.mostBytes() || !isEdge(text, start) {
		return -1
	}
	return start
}

// standsAt compares verbatim words, whose first letter is at start. A wrap or a zero byte may come between any two bytes.
func (w *words) standsAt(text []byte, start int) bool {
	for i := 0; symbolOf[w.text[i]] == 0; i++ {
		start--
	}
	for i := 0; i < len(w.text); start++ {
		switch {
		case start < 0 || start >= len(text):
			return false
		case text[start] == w.text[i]:
			i++
		case text[start] == '\n' && w.text[i] == ' ':
			i++
		case text[start] != 0 && text[start] != '\n' && text[start] != '\r':
			return false
		}
	}
	return true
}

// isEdge reports whether a word starts or ends at i. The humps of camelCase count.
func isEdge(text []byte, i int) bool {
	if i == 0 || i == len(text) || symbolOf[text[i-1]] == 0 || symbolOf[text[i]] == 0 {
		return true
	}
	return isUpper(text[i]) && (!isUpper(text[i-1]) || i+1 < len(text) && isLower(text[i+1]))
}

func isUpper(b byte) bool { return 'A' <= b && b <= 'Z' }
func isLower(b byte) bool { return 'a' <= b && b <= 'z' }
