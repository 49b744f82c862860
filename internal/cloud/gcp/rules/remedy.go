package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// cheapest returns the best plain machine for the request after a change, or nil. It prefers the request's own regions and family.
func (a *alternative) cheapest(change func(*job.Resources)) *offering.Offering {
	changed := a.With(change)
	for _, places := range [][]offering.Place{changed.Places, offering.Everywhere(a.Catalog)} {
		offers := slices.DeleteFunc(changed.Offerings(places, offering.Tally{}), func(o *offering.Offering) bool { return !o.IsPlain() })
		isOtherFamily := func(o *offering.Offering) bool { return a.Type == nil || o.Machine.Family != a.Type.Family }
		if ofFamily := slices.DeleteFunc(slices.Clone(offers), isOtherFamily); len(ofFamily) > 0 {
			offers = ofFamily
		}
		if len(offers) > 0 {
			return slices.MinFunc(offers, func(x, y *offering.Offering) int { return cmp.Compare(x.Price.Hourly, y.Price.Hourly) })
		}
	}
	return nil
}

// replacement returns a machine for the request in place of the one named: as large as that if there is one, and else as near as it can be.
func (a *alternative) replacement() *offering.Offering {
	for vcpus := a.Type.VCPUs; vcpus > 1; vcpus /= 2 {
		if o := a.noSmaller(vcpus); o != nil {
			return o
		}
	}
	return cmp.Or(a.noSmaller(1), a.cheapest(a.unname))
}

// noSmaller returns a machine with at least some vCPUs, and the named one's memory.
// The hosts of accelerators come in few sizes, so for those it settles for as much of the memory as it can get.
func (a *alternative) noSmaller(vcpus int) *offering.Offering {
	if o := a.withAtLeast(vcpus, a.Type.MemoryGiB); o != nil || a.Model == nil || a.CPUs.V.Exact || a.Memory.V.Exact {
		return o
	}
	// A search costs much, so it is made only for a size that some host has.
	const rounding = 1 // GiB
	hosts, _, _ := a.with(a.unname).Builds(offering.Tally{})
	for _, share := range []float64{0.9, 0.75, 0.5, 0.25, 0} {
		memory := share * a.Type.MemoryGiB
		holds := func(b offer.Build) bool { return b.Machine.VCPUs >= vcpus && b.Machine.MemoryGiB+rounding >= memory }
		if !slices.ContainsFunc(hosts, holds) {
			continue
		}
		if o := a.withAtLeast(vcpus, memory); o != nil {
			return o
		}
	}
	return nil
}

func (a *alternative) withAtLeast(vcpus int, memoryGiB float64) *offering.Offering {
	return a.cheapest(func(res *job.Resources) {
		a.unname(res)
		if !res.CPUs.V.Exact {
			res.CPUs = job.Write(job.Amount{N: max(float64(vcpus), res.CPUs.V.N)}, res.At)
		}
		if !res.Memory.V.Exact && !res.CPUs.V.Exact {
			res.Memory = job.Write(job.Amount{N: max(memoryGiB, res.Memory.V.For(res.CPUs.V.N))}, res.At)
		}
	})
}

// unname leaves the machine open, and keeps what its name implied.
func (a *alternative) unname(res *job.Resources) {
	res.Machine = job.Value[string]{}
	if a.Type != nil && a.Model == nil {
		res.Arch = res.Arch.Else(job.Write(a.Type.Arch, res.At))
	}
	if res.Mode.Origin == job.Unknown {
		res.Mode = job.Value[job.Mode]{}
	}
	if a.Model != nil && !res.Accelerator.Given() {
		res.Accelerator, res.Count = job.Write(a.Model.Name, res.At), job.Write(a.Number, res.At)
	}
}

// suggestMachine gives a finding the remedy of another machine type.
func (a *alternative) suggestMachine(f *check.Finding) {
	a.fixHardware(f, a.Model)
	switch o := a.replacement(); {
	case o == nil:
		f.WithRemedy("choose a type from `gonogo machines`")
	case len(f.Fixes) > 0 && a.Model != nil && !a.Model.TPU && a.Type != nil && o.Machine.VCPUs < a.Type.VCPUs && !a.CPUs.V.Exact:
		// A fix never gives fewer vCPUs, so it will differ from the remedy.
		f.WithRemedy("use %s; keeping all %d vCPUs takes more GPUs", o.WithSize(), a.Type.VCPUs)
	default:
		f.WithRemedy("use %s", o.WithSize())
	}
}

// fixHardware offers the request with a model of accelerator on other machines, never with fewer GPUs or vCPUs than it has.
// It tries the named machine first, then others, and then more GPUs. Last comes a machine with less memory.
func (a *alternative) fixHardware(f *check.Finding, model *offering.Accelerator) {
	counts := []float64{a.Number}
	if model != nil && !model.TPU {
		counts = slices.DeleteFunc(slices.Clone(model.Counts), func(n float64) bool { return n < a.Number })
	}
	var lessMemory []*offering.Offering
	for _, count := range counts {
		changed := a.with(func(res *job.Resources) {
			if model != nil {
				res.Accelerator, res.Count = job.Write(model.Name, res.At), job.Write(count, res.At)
			}
		})
		o := changed.cheapest(func(*job.Resources) {})
		if o == nil && a.Type != nil {
			o = changed.noSmaller(a.Type.VCPUs)
		}
		switch {
		case o == nil:
		case a.Type != nil && o.Machine.MemoryGiB < a.Type.MemoryGiB:
			lessMemory = append(lessMemory, o)
		default:
			a.fixTo(f, o)
		}
	}
	if len(lessMemory) > 0 {
		a.fixTo(f, slices.MaxFunc(lessMemory, func(x, y *offering.Offering) int { return cmp.Compare(x.Machine.MemoryGiB, y.Machine.MemoryGiB) }))
	}
}

func (a *alternative) fixTo(f *check.Finding, o *offering.Offering) {
	var edits []source.Edit
	var changes []string
	if a.Type != nil && o.Machine.Name != a.Type.Name {
		edits = append(edits, check.SetText(a.Machine, o.Machine.Name))
		changes = append(changes, a.Type.Name+" becomes "+o.Machine.Name)
	}
	if a.Accelerator.Known() && o.Accelerator != nil && (o.Accelerator != a.Model || o.Count != a.Number) {
		name, count := a.Accelerator.V, prose.Number(o.Count)
		if o.Accelerator != a.Model {
			name = a.Spelling(o.Accelerator)
		}
		switch countEdit := check.SetNumber(a.Count, o.Count); {
		case a.Count.At == a.Accelerator.At && strings.Contains(a.Accelerator.At.Text(), ":"):
			edits = append(edits, a.Accelerator.At.Replace(a.Accelerator.V+":"+prose.Number(a.Number), name+":"+count))
		case o.Count == a.Number:
			edits = append(edits, check.SetText(a.Accelerator, name))
		case a.Naming == job.AnyName && (a.Count.At == a.Accelerator.At || !a.Count.Given()):
			edits = append(edits, check.SetText(a.Accelerator, name+":"+count))
		default:
			edits = append(edits, check.SetText(a.Accelerator, name), countEdit)
		}
		changes = append(changes, a.Accelerators()+" becomes "+count+" "+o.Accelerator.String())
	}
	f.AddFix(strings.Join(changes, ", and "), edits...)
}
