package plan

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Shortage is what an existing machine lacks for a task.
type Shortage uint8

// The shortages.
const (
	Enough Shortage = iota
	FewCPUs
	LittleMemory
	FewAccelerators
	OtherArch
)

// Lacks judges one task on a host. count is the accelerators asked for; their model is the caller's to judge.
func Lacks(host account.Host, res *job.Resources, count float64) Shortage {
	switch {
	case count > host.Count && !host.AcceleratorUnsure:
		return FewAccelerators
	case res.CPUs.Origin == job.Written && res.CPUs.V.N > host.CPUs:
		return FewCPUs
	case res.Memory.Origin == job.Written && host.MemoryGiB > 0 && res.Memory.V.For(res.CPUs.V.N) > host.MemoryGiB:
		return LittleMemory
	case res.Arch.Known() && res.Arch.V != host.Arch:
		return OtherArch
	}
	return Enough
}

// Slots returns how many of a job's tasks run at once on a host.
// An explicit parallelism may exceed the CPUs, but not what the tasks reserve.
func Slots(host account.Host, j *job.Job) int {
	options := j.Pools[0].Options
	res := options[max(slices.IndexFunc(options, func(o *job.Resources) bool { return Lacks(host, o, accelerators(o)) == Enough }), 0)]
	slots := float64(j.Width())
	if res.CPUs.Known() {
		slots = min(slots, host.CPUs/res.CPUs.V.N)
	} else if !j.Parallelism.Known() {
		slots = min(slots, host.CPUs)
	}
	if res.Memory.Known() && host.MemoryGiB > 0 {
		slots = min(slots, host.MemoryGiB/res.Memory.V.N)
	}
	if count := accelerators(res); count > 0 {
		slots = min(slots, host.Count/count)
	}
	return max(int(slots+1e-9), 1)
}

func accelerators(res *job.Resources) float64 {
	if !res.Accelerator.Known() {
		return 0
	}
	return res.Count.Or(1)
}
