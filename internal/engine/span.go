package engine

import (
	"slices"
	"time"
)

// Span is when one try of an attempt ran, or one of its nodes.
type Span struct{ From, To time.Time }

// Join makes one span of several, which is as long as the time that they cover and ends with the last.
// That is how an Observation leaves out the waits between two tries.
func Join(spans []Span) (all Span) {
	var length time.Duration
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return a.From.Compare(b.From) }) {
		if s.From.Before(all.To) {
			s.From = all.To
		}
		if !s.To.Before(s.From) {
			length += s.To.Sub(s.From)
			all.To = s.To
		}
	}
	return Span{all.To.Add(-length), all.To}
}
