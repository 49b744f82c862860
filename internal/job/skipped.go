package job

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Skipped is a launch that a reader saw and did not read.
type Skipped struct {
	At           source.Span
	What, Reason string
}

// SkipList collects the skipped launches of one file.
type SkipList []Skipped

// Add notes each launch once, though a loop or a function may reach it again. A nil list is one that nobody asked for.
func (l *SkipList) Add(launches ...Skipped) {
	if l == nil {
		return
	}
	for _, launch := range launches {
		if !slices.Contains(*l, launch) {
			*l = append(*l, launch)
		}
	}
}
