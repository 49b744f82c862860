package forecast

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// play runs tasks in order on some slots, and returns when each starts and when the last ends.
func play(lengths []float64, slots int) (starts []float64, end float64) {
	free := make([]float64, slots)
	for _, length := range lengths {
		i := slices.Index(free, slices.Min(free))
		starts = append(starts, free[i])
		free[i] += length
	}
	return starts, slices.Max(free)
}

func at(now float64, lengths, starts []float64, slots int) Workload {
	j := Workload{Slots: slots}
	for i, start := range starts {
		switch {
		case start > now:
			j.Waiting++
		case start+lengths[i] > now:
			j.Running = append(j.Running, Running{Elapsed: now - start, Left: -1})
		default:
			j.Ended.Add(lengths[i])
		}
	}
	return j
}

// At each twentieth of the way from a quarter on, the foreseen length of the run is within 15% of the true one in nine runs of ten.
func TestTheEndIsForeseenFromAQuarterOfTheWay(t *testing.T) {
	const runs = 400
	for name, c := range map[string]struct {
		tasks, slots int
		length       func(*rand.Rand) float64
	}{
		"log-normal, 0.5":    {300, 8, func(r *rand.Rand) float64 { return 60 * math.Exp(0.5*r.NormFloat64()) }},
		"log-normal, 0.75":   {1000, 16, func(r *rand.Rand) float64 { return 60 * math.Exp(0.75*r.NormFloat64()) }},
		"log-normal, 1":      {2000, 32, func(r *rand.Rand) float64 { return 60 * math.Exp(r.NormFloat64()) }},
		"exponential":        {1000, 50, func(r *rand.Rand) float64 { return 60 * r.ExpFloat64() }},
		"a tenth 10x slower": {1000, 20, func(r *rand.Rand) float64 { return (50 + 20*r.Float64()) * (1 + 9*math.Floor(r.Float64()+0.1)) }},
	} {
		var hits [15]int
		var throughout, inRange int
		for seed := range uint64(runs) {
			random := rand.New(rand.NewPCG(seed, 1))
			lengths := make([]float64, c.tasks)
			for i := range lengths {
				lengths[i] = c.length(random)
			}
			starts, end := play(lengths, c.slots)
			missed := false
			for i := range hits {
				now := end * float64(i+5) / 20
				left, _ := at(now, lengths, starts, c.slots).Left()
				hit := math.Abs(now+left.Seconds-end) <= 0.15*end
				hits[i], missed = hits[i]+count(hit), missed || !hit
				inRange += count(i == 0 && math.Abs(math.Log((end-now)/left.Seconds)) <= math.Log(left.Spread))
			}
			throughout += count(!missed)
		}
		t.Logf("%s: of %d runs, %d hit at the worst point, %d at every point, and %d ended in the range given at a quarter", name, runs,
			slices.Min(hits[:]), throughout, inRange)
		if slices.Min(hits[:]) < runs*9/10 || inRange < runs*85/100 {
			t.Errorf("%s misses too often, want 90%% of runs hit and 85%% in range", name)
		}
	}
}

func count(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

func TestLeft(t *testing.T) {
	var ten Lengths
	ten.Add(10)
	for name, c := range map[string]struct {
		job           Workload
		seconds, work float64
	}{
		"whole rounds":        {Workload{Ended: ten, Waiting: 5, Slots: 2}, 30, 50},
		"a part of a round":   {Workload{Ended: ten, Running: []Running{{4, -1}}, Waiting: 1, Slots: 1}, 16, 16},
		"a task's own report": {Workload{Running: []Running{{5, 15}}, Waiting: 2, Slots: 1}, 55, 55},
	} {
		if left, ok := c.job.Left(); !ok || math.Abs(left.Seconds-c.seconds) > 0.01 || left.TaskSeconds != c.work || left.Spread <= 1 {
			t.Errorf("%s: got %+v, want %v s and %v task-seconds, with a spread", name, left, c.seconds, c.work)
		}
	}
	if _, ok := (Workload{Running: []Running{{5, -1}}, Slots: 1}).Left(); ok {
		t.Error("a job of which nothing is known has a forecast")
	}
}
