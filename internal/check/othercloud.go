package check

import (
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// otherCloud checks the instance type and the GPUs of a request to AWS or Azure, and nothing else of it.
func otherCloud(a *alternative) {
	all := a.Catalog.OtherMachines(a.Cloud)
	if len(all) == 0 {
		return
	}
	if a.Machine.Known() {
		i := slices.IndexFunc(all, func(m catalog.OtherMachine) bool { return strings.EqualFold(m.Name, a.Machine.V) })
		if i < 0 {
			names := make([]string, len(all))
			for i, m := range all {
				names[i] = m.Name
			}
			_, notGoogles := a.Catalog.Machine(a.Machine.V)
			a.Report(ErrorIf(notGoogles == nil), a.Machine.At, "the catalog has no instance type %s on %s", a.Machine.V, a.Cloud).Remedy = suggest.Hint(a.Machine.V, names)
			return
		}
		all = all[i : i+1]
	}
	// The tables give no memory size, and list neither the makers' own chips nor models that have left the price lists.
	wanted := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(a.Accelerator.V), "-80gb"), "-32gb")
	isListed := slices.ContainsFunc(slices.Concat(a.Catalog.OtherMachines("aws"), a.Catalog.OtherMachines("azure")), func(m catalog.OtherMachine) bool { return m.GPU == wanted })
	if !a.Accelerator.Known() || a.Accelerator.Origin == job.Implied || !isListed && a.Model == nil {
		return
	}
	var counts []float64
	for _, m := range all {
		if m.GPU == wanted || m.GPU == "gpu" && len(all) == 1 {
			counts = append(counts, m.Count)
		}
	}
	slices.Sort(counts)
	counts, count := slices.Compact(counts), a.Count.Or(1)
	switch {
	case count < 1 || slices.Contains(counts, count) || a.Count.Origin == job.Unknown || len(counts) == 1 && counts[0] < 1:
	case len(all) == 1:
		has := "no GPU"
		if all[0].GPU != "" {
			has = prose.Number(all[0].Count) + " " + strings.ToUpper(all[0].GPU)
		}
		a.Fail(a.Machine.At, "%s has %s, not %s %s, so the request is refused", all[0].Name, has, prose.Number(count), a.Accelerator.V).WithRemedy("remove instance_type, and let SkyPilot choose")
	case len(counts) == 0:
		a.Warn(a.Accelerator.At, "no instance type of %s in the catalog has %s", a.Cloud, a.Accelerator.V).WithRemedy("`sky show-gpus --cloud %s` lists what it has", a.Cloud)
	default:
		// An older type may have had that number, but none has one that is no power of two.
		a.Report(ErrorIf(math.Log2(count) != math.Trunc(math.Log2(count))), a.Accelerator.At, "on %s a machine has %s %s, not %s", a.Cloud, prose.Choices(counts), a.Accelerator.V, prose.Number(count)).
			WithRemedy("ask for one of those")
	}
}
