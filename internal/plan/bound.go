package plan

import (
	"math"

	"github.com/gonogo-run/gonogo/internal/source"
)

// BoundKind is how a limit holds a task.
type BoundKind uint8

// The kinds of bound.
const (
	Shared   BoundKind = iota // all that runs at once counts
	Most                      // each task counts alone
	Least                     // likewise, and must not be below it
	Unstated                  // the pod does not state an amount that the limit counts
)

// Bound is one of a cluster's limits, and what a task draws on it.
type Bound struct {
	Kind BoundKind
	// Owner sets it ("QOS small"), for each Per ("user") unless that is "".
	Owner, Per string
	// Resource is the cluster's own key. Memory and storage are in GiB, and time in minutes.
	Resource          string
	Limit, Used, Need float64
	// Once means that a job draws on it once, however many tasks it has.
	Once bool
	At   source.Span
}

// Broken reports whether not even one task can start.
func (b Bound) Broken() bool {
	if b.Kind == Least {
		return b.Need < b.Limit-slack
	}
	return b.Kind == Unstated || b.Need > b.Limit+slack
}

// Times returns how many tasks it lets run at once.
func (b Bound) Times() float64 {
	if b.Kind != Shared || b.Need == 0 || b.Once {
		return math.Inf(1)
	}
	return math.Floor(b.Limit/b.Need + slack)
}
