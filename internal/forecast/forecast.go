// Package forecast estimates how long a job's tasks will still take, from those that have ended and those that run.
//
// The tasks that end first are the short ones, so their mean alone is too low. Each running task therefore counts too,
// with the mean length of the tasks that are known to be longer than it has run: Efron's form of the Kaplan-Meier estimate.
package forecast

import (
	"cmp"
	"math"
	"slices"
)

// Lengths are kept in buckets that are an eighth of a doubling wide, from a millisecond to a year.
const (
	perDoubling = 8
	shortest    = 0.001
	buckets     = 35 * perDoubling
)

// Lengths is how long some tasks took, in constant memory. The zero value has none.
type Lengths struct {
	count, seconds [buckets]float64
	n              int
	sum, squares   float64
}

func bucket(seconds float64) int {
	return min(int(perDoubling*math.Log2(max(seconds, shortest)/shortest)), buckets-1)
}

// Add takes the length of one task.
func (l *Lengths) Add(seconds float64) {
	i := bucket(seconds)
	l.count[i]++
	l.seconds[i] += seconds
	l.n++
	l.sum += seconds
	l.squares += seconds * seconds
}

// meanAbove returns the mean of the lengths beyond one, or false if there are none.
func (l *Lengths) meanAbove(seconds float64) (float64, bool) {
	var count, sum float64
	for i := bucket(seconds); i < buckets; i++ {
		if l.seconds[i] > seconds*l.count[i] {
			count, sum = count+l.count[i], sum+l.seconds[i]
		}
	}
	return sum / count, count > 0
}

// longestOf returns the expected longest length among n more tasks.
func (l *Lengths) longestOf(n int) (longest float64) {
	var count, chance float64 // of lengths up to a bucket, and that all n are such
	for i := range buckets {
		if l.count[i] > 0 {
			count += l.count[i]
			next := math.Pow(count/float64(l.n), float64(n))
			longest += (next - chance) * l.seconds[i] / l.count[i]
			chance = next
		}
	}
	return longest
}

// Running is a task under way.
type Running struct {
	Elapsed float64
	// Left is what its own reports say, or below zero if it gives none.
	Left float64
}

// Workload is how a job stands.
type Workload struct {
	Ended   Lengths
	Running []Running
	Waiting int
	Slots   int
}

// Left is the rest of a job.
type Left struct {
	Seconds     float64 // until its last task ends
	TaskSeconds float64 // of all its tasks together
	// Spread is the factor by which either may be too low or too high, one time in ten.
	Spread float64
}

// Left returns false while no task has ended or reported.
func (j Workload) Left() (Left, bool) {
	known := j.Ended
	var left []float64
	for _, r := range j.Running {
		if r.Left >= 0 {
			known.Add(r.Elapsed + r.Left)
			left = append(left, r.Left)
		}
	}
	seen, reporting := known.n, len(left)
	if seen == 0 {
		return Left{}, false
	}
	silent := slices.DeleteFunc(slices.Clone(j.Running), func(r Running) bool { return r.Left >= 0 })
	slices.SortFunc(silent, func(a, b Running) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	for _, r := range silent {
		length, ok := known.meanAbove(r.Elapsed)
		if !ok {
			// It has outlasted all the others. The more they differ, the longer it may go on.
			length = r.Elapsed * (1 + min(max(known.variation()/2, 0.1), 0.5))
		}
		known.Add(length)
		left = append(left, length-r.Elapsed)
	}

	mean := max(known.sum/float64(known.n), shortest)
	l := Left{TaskSeconds: mean * float64(j.Waiting), Seconds: lastEnd(left, j.Waiting, j.Slots, mean)}
	for _, seconds := range left {
		l.TaskSeconds += seconds
	}
	// The longest of the last round sets the end. It rarely starts last, which matters less the more the lengths vary.
	var tail float64
	if unknown := min(j.Waiting+len(silent), j.Slots); unknown > 1 {
		tail = max(known.longestOf(unknown)-mean, 0) * min(known.variation(), 1.1)
	}
	l.Seconds += tail
	l.Spread = spread(known.variation(), seen, j.Waiting+len(silent), reporting, tail/max(l.Seconds, shortest))
	return l, true
}

// variation is the standard deviation over the mean.
func (l *Lengths) variation() float64 {
	mean := l.sum / float64(l.n)
	if mean == 0 {
		return 0
	}
	return math.Sqrt(max(l.squares/float64(l.n)-mean*mean, 0)) / mean
}

// lastEnd returns when the last task ends, if each waiting one goes to the slot that is free first.
func lastEnd(running []float64, waiting, slots int, length float64) float64 {
	free := append(make([]float64, max(slots-len(running), 0)), running...)
	slices.Sort(free)
	latest := free[len(free)-1]
	if waiting == 0 {
		return latest
	}
	// By the time t, a slot that is free at f has finished (t - f) / length tasks.
	finished := func(t float64) (n float64) {
		for _, f := range free {
			n += math.Floor(max(t-f, 0) / length)
		}
		return n
	}
	low, high := 0.0, latest+length*float64(waiting/len(free)+2)
	for range 40 {
		if middle := (low + high) / 2; finished(middle) >= float64(waiting) {
			high = middle
		} else {
			low = middle
		}
	}
	return max(high, latest)
}

// spread joins the error of the mean, the luck of the tasks that are left and of the last, and a floor for all that is not modelled.
func spread(variation float64, seen, unknown, reporting int, tailShare float64) float64 {
	const normal90, floor, assumed = 1.65, 0.05, 0.5
	// A few lengths say little of how much lengths vary.
	variation += assumed / math.Sqrt(float64(seen))
	variance := floor*floor + tailShare*tailShare/2
	if unknown > 0 {
		variance += variation * variation * (1/float64(seen) + 1/float64(unknown+reporting))
	}
	return math.Exp(normal90 * min(math.Sqrt(variance), 1))
}
