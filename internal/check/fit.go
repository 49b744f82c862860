package check

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func fitRules() []Rule {
	return []Rule{{
		ID: "fit/task", Summary: "a task asks for more than its machine type has",
		Detail:      "All the tasks that share a machine count together. SkyPilot's cpus and memory are exact unless they end in +.",
		alternative: taskFit,
	}, {
		ID: "fit/packing", Summary: "Batch's default task size puts several tasks on each machine",
		Detail:      "computeResource is no cap: it only decides how many tasks share a machine, and assumes 2 vCPUs and 2000 MiB. A lone task has the whole machine.",
		alternative: packing,
	}, {
		ID: "fit/pod", Summary: "a pod cannot start on the node that it selects",
		Detail: "A node keeps part of its machine for itself. A memory limit of 400m is less than one byte.",
		Job:    podFit,
	}, {
		ID: "fit/host", Summary: "a task does not fit the machine that exists",
		Detail: "That is this machine for the local engine, or the one given with --on. Only the fit counts there, and a share of a GPU is fine.",
		Job:    hostFit,
	}}
}

func taskFit(a *alternative) {
	m := a.Type
	if m == nil || !a.Resolved() {
		return
	}
	has := m.Name + " has " + prose.Count(m.VCPUs, "vCPU") + " and " + prose.Number(m.MemoryGiB) + " GiB"
	cpus, memory := a.Fits(m)
	at := a.Memory.At
	if !cpus {
		at = a.CPUs.At
	}
	assumed := func(want job.Value[job.Amount], have float64) bool {
		return want.Origin == job.Implied && want.V.N*float64(a.Job.Sharing()) > have
	}
	switch {
	case !cpus || !memory:
		a.suggestMachine(a.Fail(at, "the job asks for %s%s, and %s, so the request is refused", a.Size(), eachTask(a.Job), has))
	case m != catalog.CloudTPU && (assumed(a.CPUs, float64(m.VCPUs)) || assumed(a.Memory, m.MemoryGiB)):
		a.Warn(a.Machine.At, "with its defaults, Batch counts %s%s, and %s, so it may refuse the job", a.Size(), eachTask(a.Job), has).
			WithRemedy("set cpuMilli and memoryMib under computeResource")
	}
}

func packing(a *alternative) {
	if a.Type == nil || a.why != "" || !a.Resolved() || a.Job.TasksPerMachine.Given() || a.CPUs.Origin != job.Implied || a.Memory.Origin != job.Implied {
		return
	}
	tasks := a.TasksPerMachine(a.Type)
	if tasks == 1 {
		return
	}
	shared := ""
	if a.Model != nil {
		shared = ", and share its " + a.accelerators()
	}
	a.Warn(a.Machine.At, "without computeResource, Batch counts 2 vCPUs and 2000 MiB for a task, so %d tasks run on each %s with about %s GiB apiece%s",
		tasks, a.Type.Name, prose.Number(a.Type.MemoryGiB/float64(tasks)), shared).
		WithRemedy("set computeResource to what a task needs, or taskCountPerNode to 1; both decide the packing, and neither is a cap")
}

// host returns the existing machine on which a job runs.
func (p *Pass) host(j *job.Job) (account.Host, bool) {
	switch {
	case p.On != nil:
		return *p.On, true
	case j.Engine == job.Local:
		return p.Local(), true
	}
	return account.Host{}, false
}

func hostFit(p *Pass, j *job.Job) {
	host, ok := p.host(j)
	if !ok {
		return
	}
	for _, pool := range j.Pools {
		var mildest []Finding
		for i, option := range pool.Options {
			a := &alternative{Request: offer.Resolve(p.Catalog, p.Day, p.Group, j, pool, option), Reporter: Reporter{rule: p.rule, job: p.job}}
			a.fitOn(host, p.On == nil)
			if i == 0 || len(a.findings) == 0 || HasError(mildest) && !HasError(a.findings) {
				mildest = a.findings
			}
		}
		p.findings = append(p.findings, mildest...)
	}
}

func (a *alternative) fitOn(host account.Host, isLocal bool) {
	var count float64
	if (a.Accelerator.Known() || a.Count.Known()) && a.Count.Origin != job.Unknown {
		count = a.Count.Or(1)
	}
	if a.Model != nil && a.Model.TPU && a.Accelerator.Known() {
		count = a.Number
	}
	var f *Finding
	switch plan.Lacks(host, a.Resources, count) {
	case plan.FewAccelerators:
		f = a.Fail(a.Count.At.Or(a.Accelerator.At), "a task asks for %s %s, and %s has %s", prose.Number(count), a.Accelerator.V, host.Name, prose.Count(host.Count, "accelerator"))
	case plan.FewCPUs:
		f = a.Fail(a.CPUs.At, "a task asks for %s, and %s has %s", prose.Count(a.CPUs.V.N, "CPU"), host.Name, prose.Number(host.CPUs))
	case plan.LittleMemory:
		f = a.Fail(a.Memory.At, "a task asks for %s GiB, and %s has %s", prose.Number(a.Memory.V.For(a.CPUs.V.N)), host.Name, prose.Number(host.MemoryGiB))
	case plan.OtherArch:
		f = a.Fail(a.Arch.At, "the job asks for %s, and %s is %s", a.Arch.V, host.Name, host.Arch)
	case plan.Enough:
		if count == 0 || !a.Accelerator.Known() || host.AcceleratorUnsure || a.isModel(host.Accelerator) {
			return
		}
		// A rehearsal on whatever GPU is here is the local engine's purpose.
		f = a.Report(ErrorIf(!isLocal), a.Accelerator.At, "the job asks for %s, and %s has %s", a.Accelerator.V, host.Name, host.Accelerator)
	}
	if f.WithRemedy("ask for what it has, or use another machine"); isLocal {
		f.WithRemedy("ask for less, choose a cloud with --engine, or run it here all the same with --ignore fit/host")
	}
}

// isModel compares with the catalog's name, or with a driver's such as "NVIDIA A100-SXM4-40GB".
func (a *alternative) isModel(name string) bool {
	if known := a.Catalog.Accelerator(name); known != nil && a.Model != nil {
		return catalog.SameModel(known, a.Model)
	}
	wanted, _, _ := strings.Cut(strings.ToLower(a.Accelerator.V), "-")
	return strings.Contains(strings.ReplaceAll(strings.ToLower(name), " ", ""), wanted)
}
