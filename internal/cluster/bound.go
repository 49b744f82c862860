package cluster

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// slack keeps a sum of fractions from passing a limit that it only meets.
const slack = 1e-9

// BoundKind is how a limit holds a task.
type BoundKind uint8

// The kinds of bound.
const (
	Shared   BoundKind = iota // all that runs at once counts
	Most                      // each role of a task counts alone
	Least                     // likewise, and must not be below it
	Unstated                  // the request does not state an amount that the limit counts
)

// Bound is one of a cluster's limits, and what a task draws on it.
type Bound struct {
	Kind BoundKind
	// Owner sets it ("QOS small"), for each Per ("user") unless that is "". Key is its name there ("limits.cpu").
	Owner, Per, Key string
	// Resource is what it counts.
	Resource          BoundResource
	Limit, Used, Need float64
	// Once means that a job draws on it once, however many tasks and roles it has.
	Once bool
	// Doubtful means that the cluster may bring the request within it.
	Doubtful bool
	At       source.Span
	// Remedy is set where asking for another amount is not the best one. Note follows each amount in brackets.
	Remedy, Note string
}

// BoundResource is one of these, or else a name of the cluster's own.
type BoundResource string

// The resources that have words of their own.
const (
	CPU      BoundResource = "CPU"
	WholeGPU BoundResource = "GPU"
	Nodes    BoundResource = "node"
	Pods     BoundResource = "pod"
	Jobs     BoundResource = "job"
	Memory   BoundResource = "memory" // in GiB
	Disk     BoundResource = "disk"   // in GiB
	Time     BoundResource = "time"   // in minutes
)

// Amount words some of the resource.
func (r BoundResource) Amount(n float64) string {
	switch r {
	case CPU, WholeGPU, Nodes, Pods, Jobs:
		return prose.Count(n, string(r))
	case Memory, Disk:
		return prose.Number(n) + " GiB of " + string(r)
	case Time:
		if math.IsInf(n, 1) {
			return "unlimited time"
		}
		return prose.Duration(time.Duration(n * float64(time.Minute)))
	}
	return prose.Number(n) + " of " + string(r)
}

// Amount words some of what the bound counts.
func (b Bound) Amount(n float64) string {
	return strings.TrimSuffix(b.Resource.Amount(n)+" ("+b.Note+")", " ()")
}

// String says what the bound allows.
func (b Bound) String() string {
	text := b.Owner + " allows " + b.Amount(b.Limit)
	if b.Kind == Least {
		text = b.Owner + " demands at least " + b.Amount(b.Limit)
	}
	if b.Per != "" {
		text += " for each " + b.Per
	}
	return text
}

// Is reports whether both draw on the same limit.
func (b Bound) Is(other Bound) bool {
	return b.Kind == other.Kind && b.Owner == other.Owner && b.Per == other.Per && b.Key == other.Key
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

// Tightest returns one broken bound of some kinds for each resource, as several limits on it are one fault.
func Tightest(bounds []Bound, kinds ...BoundKind) (all []Bound) {
	byLimit := func(a, b Bound) int { return cmp.Compare(a.Limit, b.Limit) }
	for _, b := range slices.SortedStableFunc(slices.Values(bounds), byLimit) {
		isRepeated := slices.ContainsFunc(all, func(other Bound) bool { return other.Resource == b.Resource })
		if b.Broken() && slices.Contains(kinds, b.Kind) && !isRepeated {
			all = append(all, b)
		}
	}
	return all
}
