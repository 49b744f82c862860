package supervise

import (
	"cmp"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// slack absorbs the rounding of fractions that add up to a whole.
const slack = 1e-6

// machine is what is free of an engine's one machine while starts are chosen. A nil machine has room for anything.
type machine struct {
	*engine.Capacity
	cpus, memory float64
	gpus         []float64 // the free share of each
	working      bool      // a task that is no companion runs
}

func newMachine(r *run) *machine {
	capacity := r.traits.Capacity
	if capacity == nil {
		return nil
	}
	m := &machine{Capacity: capacity, cpus: capacity.CPUs, memory: capacity.MemoryGiB}
	m.gpus = slices.Repeat([]float64{1}, len(capacity.GPUs))
	for _, j := range r.jobs {
		for _, a := range j.active {
			m.reserve(j, a.Devices)
		}
	}
	return m
}

func (m *machine) reserve(j *jobState, devices []string) {
	needs := j.Job.Needs
	m.cpus -= needs.CPUs
	m.memory -= needs.MemoryGiB
	m.working = m.working || !j.Companion
	for _, device := range devices {
		if i := slices.Index(m.GPUs, device); i >= 0 {
			m.gpus[i] -= needs.GPUs / float64(len(devices))
		}
	}
}

// take reserves room for one more task of a job. Companions, and one other task, start even without room, or the run could never end.
func (m *machine) take(j *jobState) (devices []string, fits bool) {
	if m == nil {
		return nil, true
	}
	needs := j.Job.Needs
	devices, hasGPUs := m.choose(needs.GPUs)
	hasCPUs := needs.CPUs == 0 || needs.CPUs <= m.cpus+slack
	hasMemory := needs.MemoryGiB == 0 || m.MemoryGiB == 0 || needs.MemoryGiB <= m.memory+slack
	fits = hasGPUs && hasCPUs && hasMemory || j.Companion || !m.working
	if fits {
		m.reserve(j, devices)
	}
	return devices, fits
}

// choose fills the fullest GPUs that still have room, which keeps whole ones free. Failing that, it names the emptiest.
func (m *machine) choose(gpus float64) (devices []string, fits bool) {
	count := min(int(math.Ceil(gpus)), len(m.gpus))
	if count == 0 {
		return nil, true
	}
	share := gpus / math.Ceil(gpus)
	misfit := func(i int) float64 {
		if m.gpus[i]+slack >= share {
			return m.gpus[i]
		}
		return 2 - m.gpus[i]
	}
	order := make([]int, len(m.gpus))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(misfit(a), misfit(b)) })
	for _, i := range slices.Sorted(slices.Values(order[:count])) {
		devices = append(devices, m.GPUs[i])
	}
	return devices, m.gpus[order[count-1]]+slack >= share
}
