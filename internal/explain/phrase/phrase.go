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

// part is what stands between a pattern's gaps. A pattern's parts are neighbours in Set.parts.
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
