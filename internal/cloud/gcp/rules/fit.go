package rules

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func fitRules() []check.Rule {
	return []check.Rule{{
		ID: "fit/task", Summary: "a task asks for more than its machine type has",
		Detail:      "All the tasks that share a machine count together. SkyPilot's cpus and memory are exact unless they end in +.",
		Alternative: onAlternative(taskFit),
	}, {
		ID: "fit/packing", Summary: "Batch's default task size puts several tasks on each machine",
		Detail:      "computeResource is no cap: it only decides how many tasks share a machine, and assumes 2 vCPUs and 2000 MiB. A lone task has the whole machine.",
		Alternative: onAlternative(packing),
	}, {
		ID: "cost/max-hourly", Summary: "nothing is as cheap as max_hourly_cost",
		Detail:      "SkyPilot then has no candidate. It is a warning, as its prices may differ from the catalog's.",
		Alternative: onAlternative(maxHourly),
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
	if a.Type == nil || a.why != "" || !a.Resolved() || a.Job.TasksPerMachine.Given() || a.CPUs.Origin != job.Implied ||
		a.Memory.Origin != job.Implied {
		return
	}
	tasks := a.TasksPerMachine(a.Type)
	if tasks == 1 {
		return
	}
	shared := ""
	if a.Model != nil {
		shared = ", and share its " + a.Accelerators()
	}
	a.Warn(a.Machine.At, "without computeResource, Batch counts 2 vCPUs and 2000 MiB for a task, so %d tasks run on each %s with about %s GiB apiece%s",
		tasks, a.Type.Name, prose.Number(a.Type.MemoryGiB/float64(tasks)), shared).
		WithRemedy("set computeResource to what a task needs, or taskCountPerNode to 1; both decide the packing, and neither is a cap")
}

func maxHourly(a *alternative) {
	if a.MaxHourly.Known() && len(a.builds) > 0 && len(a.Offerings(a.Places, offering.Tally{})) == 0 {
		if o := a.cheapest(func(res *job.Resources) { res.MaxHourly = job.Value[float64]{} }); o != nil && o.Price.Hourly > a.MaxHourly.V {
			a.Warn(a.MaxHourly.At, "nothing on Google Cloud costs %s an hour or less, so the launch finds no machine there",
				prose.Dollars(a.MaxHourly.V)).
				WithRemedy("allow %s, for %s", prose.Dollars(o.Price.Hourly), o.Shape)
		}
	}
}
