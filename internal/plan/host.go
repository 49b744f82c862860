package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Lacks words what a host lacks for one task, and says where that is asked for. It returns "" if the task fits.
// count is the accelerators asked for; their model is the caller's to check.
func Lacks(host account.Host, res *job.Resources, count float64) (shortage string, at source.Span) {
	cpus, memory := res.CPUs.V.N, res.Memory.V.For(res.CPUs.V.N)
	switch {
	case count > host.Count && !host.AcceleratorUnsure:
		return fmt.Sprintf("a task asks for %s %s, and %s has %s",
			prose.Number(count), res.Accelerator.V, host.Name, prose.Count(host.Count, "accelerator")), res.Count.At.Or(res.Accelerator.At)
	case res.CPUs.Stated() && cpus > host.CPUs:
		return fmt.Sprintf("a task asks for %s, and %s has %s", prose.Count(cpus, "CPU"), host.Name, prose.Number(host.CPUs)), res.CPUs.At
	case res.Memory.Stated() && host.MemoryGiB > 0 && memory > host.MemoryGiB:
		return fmt.Sprintf("a task asks for %s GiB, and %s has %s", prose.Number(memory), host.Name, prose.Number(host.MemoryGiB)), res.Memory.At
	case res.Arch.Known() && res.Arch.V != host.Arch:
		return fmt.Sprintf("the job asks for %s, and %s is %s", res.Arch.V, host.Name, host.Arch), res.Arch.At
	}
	return "", source.Span{}
}

// Reserve returns what one of a job's tasks holds of a host while it runs. What only a cloud's default implies is not held,
// and nor is anything by tasks that wait for each other.
func Reserve(host account.Host, j *job.Job) (cpus, memoryGiB, gpus float64) {
	if j.Gang {
		return 0, 0, 0
	}
	options := j.Pools[0].Options
	fitting := slices.IndexFunc(options, func(o *job.Resources) bool {
		shortage, _ := Lacks(host, o, accelerators(o))
		return shortage == ""
	})
	res := options[max(fitting, 0)]
	if res.CPUs.Stated() {
		cpus = res.CPUs.V.N
	}
	if res.Memory.Stated() {
		memoryGiB = res.Memory.V.For(max(cpus, 1))
	}
	return cpus, memoryGiB, accelerators(res)
}

// Slots returns how many of a job's tasks run at once on a host.
// An explicit parallelism may exceed the CPUs, but not what the tasks reserve.
func Slots(host account.Host, j *job.Job) int {
	cpus, memory, gpus := Reserve(host, j)
	slots := float64(j.Width())
	if cpus > 0 {
		slots = min(slots, host.CPUs/cpus)
	} else if !j.Parallelism.Stated() && !j.Gang && gpus == 0 {
		slots = min(slots, host.CPUs)
	}
	if memory > 0 && host.MemoryGiB > 0 {
		slots = min(slots, host.MemoryGiB/memory)
	}
	if gpus >= 1 {
		slots = min(slots, host.Count/gpus)
	} else if gpus > 0 {
		slots = min(slots, host.Count*math.Floor(1/gpus+1e-9))
	}
	return max(int(slots+1e-9), 1)
}

func accelerators(res *job.Resources) float64 {
	if !res.Accelerator.Known() {
		return 0
	}
	return res.Count.Or(1)
}
