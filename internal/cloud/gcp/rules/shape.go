package rules

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

func shapeRules() []check.Rule {
	return []check.Rule{{
		ID: "shape/unknown-machine", Summary: "the machine type does not exist",
		Detail:      "A name that looks like a family or a variant newer than the catalog is only a warning.",
		Alternative: onAlternative(unknownMachine),
	}, {
		ID: "shape/custom-machine", Summary: "a custom machine type breaks its family's limits",
		Detail:      "Each family allows certain numbers of vCPUs, and a range of memory for each. SkyPilot itself takes no custom type.",
		Alternative: onAlternative(customMachine),
	}, {
		ID: "shape/service-machine", Summary: "the service does not accept the machine type",
		Detail:      "Batch takes some of Compute Engine's families. Vertex AI takes a short list of types, each with its own GPU counts.",
		Alternative: onAlternative(serviceMachine),
	}, {
		ID: "shape/arch", Summary: "no such machine has the architecture asked for",
		Detail:      "The architecture is amd64 unless arch, or the machine type, says otherwise.",
		Alternative: onAlternative(architecture),
	}, {
		ID: "shape/no-machine", Summary: "no machine has the vCPUs and memory asked for",
		Detail:      "Every predefined and custom type with the accelerator asked for is tried. The number of GPUs limits the size of their host.",
		Alternative: onAlternative(noMachine),
	}, {
		ID: "shape/provisioning", Summary: "the machine is not sold that way",
		Detail:      "The largest GPU machines are not sold on demand, and M2 not as Spot. Where a reservation could serve the request, it is a warning.",
		Alternative: onAlternative(provisioning),
	}}
}

func unknownMachine(a *alternative) {
	if errors.Is(a.TypeErr, offering.ErrMaybeNewer) {
		a.mayBeNewer(a.Machine, a.Catalog.Dates().Machines).Remedy = machineHint(a)
	} else if errors.Is(a.TypeErr, offering.ErrNoSuchMachine) {
		f := a.Fail(a.Machine.At, "Google Cloud has no machine type %q, so the request is refused", a.Machine.V)
		f.Remedy = machineHint(a)
		for _, name := range intendedMachines(a) {
			f.Change(a.Machine, name)
		}
	}
}

// intendedMachines returns the smallest types that hold what the name describes, the name that was mistyped,
// or the cheapest fit for a family's pattern.
func intendedMachines(a *alternative) []string {
	name := strings.ToLower(a.Machine.V)
	prefix := strings.TrimRight(name, "*-") + "-"
	var matching []string
	for _, m := range a.Catalog.Machines() {
		isUsual := strings.Contains(m.Name, "-standard-") || strings.Count(prefix, "-") > 1
		if cpus, memory := a.Fits(m); cpus && memory && strings.HasPrefix(m.Name, prefix) && m.CoreShare == 0 && isUsual {
			matching = append(matching, m.Name)
		}
	}
	if meant := a.Catalog.MeantMachine(name); meant != nil && a.Catalog.HasFamily(meant.Family) && (meant.Name != "" || meant.Count > 0) {
		return holders(a.Catalog, meant)
	}
	return append(matching[:min(len(matching), 2)], suggest.Closest(name, offering.MachineNames(a.Catalog.Machines())))
}

// holders names the two smallest types of a family that are no smaller than a machine, those of its own class first.
func holders(c *catalog.Catalog, meant *offering.Machine) []string {
	holding := slices.DeleteFunc(c.Family(meant.Family), func(m *offering.Machine) bool {
		isSmaller := m.VCPUs < meant.VCPUs || m.MemoryGiB < math.Floor(meant.MemoryGiB) || m.Count < meant.Count
		return m.Accelerator != meant.Accelerator || isSmaller
	})
	slices.SortStableFunc(holding, func(x, y *offering.Machine) int {
		byClass := offering.FalseFirst(!strings.HasPrefix(x.Name, meant.Name), !strings.HasPrefix(y.Name, meant.Name))
		return cmp.Or(byClass, cmp.Compare(x.VCPUs, y.VCPUs), cmp.Compare(x.MemoryGiB, y.MemoryGiB))
	})
	return offering.MachineNames(holding[:min(len(holding), 2)])
}

func machineHint(a *alternative) string {
	name := strings.ToLower(a.Machine.V)
	class := name[:strings.LastIndex(name, "-")+1]
	all := offering.MachineNames(a.Catalog.Machines())
	var sizes []string
	for _, known := range all {
		if size, ok := strings.CutPrefix(known, class); ok && strings.Count(class, "-") == 2 && !strings.Contains(size, "-") {
			sizes = append(sizes, size)
		}
	}
	var smallest []string
	if meant := a.Catalog.MeantMachine(name); meant != nil && meant.Count > 0 {
		smallest = holders(a.Catalog, meant)
	}
	family, _, _ := strings.Cut(name, "-")
	switch {
	case len(smallest) > 0 && !strings.HasPrefix(smallest[0], class):
		return fmt.Sprintf("did you mean %q?", smallest[0])
	case len(sizes) > 0:
		return class + "N comes in the sizes " + prose.And(sizes)
	case a.Catalog.HasFamily(family):
		return cmp.Or(suggest.Hint(name, all), "name one type in full: `gonogo machines --family "+family+"` lists them")
	}
	return cmp.Or(suggest.Hint(name, all), "`gonogo machines` lists the types")
}

func customMachine(a *alternative) {
	var fault *catalog.CustomError
	refuser := a.RefusesCustomTypes()
	isPredefined := func(b offer.Build) bool { return !b.Machine.Custom }
	switch {
	case errors.As(a.TypeErr, &fault):
		f := a.Fail(a.Machine.At, "%s cannot be built: %s", a.Machine.V, fault.Reason)
		f.WithRemedy("choose a type from `gonogo machines --family %s`", fault.Family)
		for _, m := range a.Catalog.CustomMachines(fault.VCPUs, func(float64) float64 { return fault.MemoryGiB }) {
			if m.Family == fault.Family && m.CoreShare == 0 && fault.VCPUs > 0 {
				f.WithRemedy("use %s, the smallest that is no smaller", m.Name)
				f.Change(a.Machine, m.Name)
				break
			}
		}
	case a.Type == nil && refuser != "" && len(a.builds) > 0 && !slices.ContainsFunc(a.builds, isPredefined):
		a.Warn(a.CPUs.At.Or(a.Memory.At), "only a custom type has %s, and `%s` refuses those", a.Size(), refuser).
			WithRemedy("add + to allow a larger machine")
	case a.Type == nil || !a.Type.Custom:
	case a.Type.Status == offering.Unlisted:
		a.suggestMachine(a.Warn(a.Machine.At, "Google's pages disagree on whether a custom %s may have %d vCPUs",
			strings.ToUpper(a.Type.Family), a.Type.VCPUs))
	case refuser != "":
		a.suggestMachine(a.Warn(a.Machine.At, "Compute Engine can build %s, but `%s` refuses custom types", a.Type.Name, refuser))
	}
}

func serviceMachine(a *alternative) {
	service := catalog.Title(a.Job.Service)
	switch {
	case a.Type == catalog.CloudTPU && a.Model != nil && !a.Model.TPU: // shape/gpu-host's to report
	case !a.refused(a.Service, offering.NotAccepted):
	case a.Type == nil:
		a.Fail(a.Accelerator.At, "%s has no machine type with %s, so the request is refused", service, a.Accelerators()).
			WithRemedy("choose another accelerator, or another engine")
	case !a.Catalog.Accepts(a.Job.Service, a.Type):
		a.suggestMachine(a.Fail(a.Machine.At, "%s does not accept %s%s, though Compute Engine has it",
			service, a.Type.Name, a.Machine.Provenance()))
	case a.why == offering.NotAccepted:
		a.suggestMachine(a.Fail(a.Count.At.Or(a.Accelerator.At), "%s does not put %s on %s, so the request is refused",
			service, a.Accelerators(), a.Type.Name))
	}
}

func architecture(a *alternative) {
	switch {
	case !a.refused(a.Architecture, offering.WrongArch):
	case a.Type != nil:
		a.suggestMachine(a.Fail(a.Arch.At, "%s is %s, so %s code cannot run on it", a.Type.Name, a.Type.Arch, a.Arch.V))
	default:
		a.Fail(a.Arch.At, "%s has no %s machine for this request", catalog.Title(a.Job.Service), a.Arch.V).
			WithRemedy("build for %s, and remove arch", a.nearest[0].Machine.Arch)
	}
}

func noMachine(a *alternative) {
	if a.Type != nil || a.why != offering.WrongSize {
		return
	}
	var most catalog.Size
	for _, b := range a.nearest {
		most = catalog.Size{VCPUs: max(most.VCPUs, b.Machine.VCPUs), MemoryGiB: max(most.MemoryGiB, b.Machine.MemoryGiB)}
	}
	machines := "machine"
	if a.Model != nil {
		machines += " with " + a.Accelerators()
		if limit, ok := a.Catalog.HostLimit(a.Model, a.WholeNumber()); ok && a.Job.Service != catalog.Vertex {
			most = limit.Size
		}
	}
	at := a.CPUs.At
	if a.Memory.V.N > most.MemoryGiB || at.IsZero() {
		at = a.Memory.At
	}
	f := a.Fail(at, "no %s on %s has %s%s, so the job would never start", machines, catalog.Title(a.Job.Service), a.Size(), eachTask(a.Job))
	f.WithRemedy("ask for at most %s and %s GiB", prose.Count(most.VCPUs, "vCPU"), prose.Number(most.MemoryGiB))
	relaxed := a.cheapest(func(res *job.Resources) { res.CPUs.V.Exact, res.Memory.V.Exact = false, false })
	if relaxed != nil {
		f.WithRemedy("add + to allow a larger machine, such as %s", relaxed.WithSize())
	} else if o := a.withMoreAccelerators(); o != nil {
		f.Remedy += ", or for " + prose.Number(o.Count) + " " + o.Accelerator.String() + " on " + o.WithSize()
	}
}

func eachTask(j *job.Job) string {
	if tasks := j.Sharing(); tasks > 1 {
		return " for each of " + prose.Count(tasks, "task")
	}
	return ""
}

// withMoreAccelerators returns the request's offer with the next count that works, or nil.
func (a *alternative) withMoreAccelerators() *offering.Offering {
	if a.Model == nil || a.Model.TPU {
		return nil
	}
	for _, count := range a.Model.Counts {
		if count <= a.Number {
			continue
		}
		if o := a.cheapest(func(res *job.Resources) { res.Count = job.Write(count, res.At) }); o != nil {
			return o
		}
	}
	return nil
}

func provisioning(a *alternative) {
	if !a.refused(a.Sale, offering.NotSold) {
		return
	}
	b, mode := a.nearest[0], a.Purchase()
	var modes []string
	for _, other := range []job.Mode{job.OnDemand, job.Spot, job.FlexStart, job.Reservation} {
		isSold := a.with(func(res *job.Resources) { res.Mode = job.Write(other, res.At) }).Sale(b) == ""
		if isSold && (b.Accelerator == nil || !b.Accelerator.TPU || other != job.FlexStart) {
			modes = append(modes, string(other))
		}
	}
	// A reservation that matches is used without being named, and only Batch says what it does without one.
	certain := mode != job.OnDemand || a.Job.Service == catalog.Batch && !slices.Contains(b.Machine.Modes, job.Reservation)
	outcome := "so the request is refused"
	if !certain {
		outcome = "so the job is unlikely to get one"
	}
	a.Report(check.ErrorIf(certain), a.Mode.At, "%s does not sell %s as %s%s, %s",
		catalog.Title(a.Job.Service), b.Shape, mode, a.Mode.Provenance(), outcome).
		WithRemedy("buy it as %s", prose.Or(modes))
}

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
	isDefaultSize := a.CPUs.Origin == job.Implied && a.Memory.Origin == job.Implied && !a.Job.TasksPerMachine.Given()
	if a.Type == nil || len(a.builds) == 0 || !isDefaultSize || a.TasksPerMachine(a.Type) == 1 {
		return
	}
	tasks, shared := a.TasksPerMachine(a.Type), ""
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
