package check

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// cheapest returns the best plain machine for the request after a change, or nil. It prefers the request's own regions and family.
func (a *alternative) cheapest(change func(*job.Resources)) *offer.Offer {
	changed := a.With(change)
	for _, places := range [][]offering.Place{changed.Places, offering.Everywhere(a.Catalog)} {
		offers := slices.DeleteFunc(changed.Offers(places, offer.Tally{}), func(o *offer.Offer) bool { return !isPlain(o) })
		if kin := slices.DeleteFunc(slices.Clone(offers), func(o *offer.Offer) bool { return a.Type == nil || o.Machine.Family != a.Type.Family }); len(kin) > 0 {
			offers = kin
		}
		if len(offers) > 0 {
			return slices.MinFunc(offers, func(x, y *offer.Offer) int { return cmp.Compare(x.Price.Hourly, y.Price.Hourly) })
		}
	}
	return nil
}

// isPlain reports whether an offer can be recommended without a caveat.
func isPlain(o *offer.Offer) bool {
	return o.Doubt == "" && !o.Machine.Custom && o.Machine.CoreShare == 0
}

// replacement returns a machine for the request in place of the one named: as large as that if there is one, and else as near as it can be.
func (a *alternative) replacement() *offer.Offer {
	for vcpus := a.Type.VCPUs; vcpus > 1; vcpus /= 2 {
		if o := a.noSmaller(vcpus); o != nil {
			return o
		}
	}
	return cmp.Or(a.noSmaller(1), a.cheapest(a.unname))
}

// noSmaller returns a machine with at least some vCPUs, and the named one's memory.
// The hosts of accelerators come in few sizes, so for those it settles for as much of the memory as it can get.
func (a *alternative) noSmaller(vcpus int) *offer.Offer {
	if o := a.withAtLeast(vcpus, a.Type.MemoryGiB); o != nil || a.Model == nil || a.CPUs.V.Exact || a.Memory.V.Exact {
		return o
	}
	// A search costs much, so it is made only for a size that some host has.
	const rounding = 1 // GiB
	hosts, _, _ := a.With(a.unname).Builds(offer.Tally{})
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

func (a *alternative) withAtLeast(vcpus int, memoryGiB float64) *offer.Offer {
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
func (a *alternative) suggestMachine(f *Finding) {
	a.fixHardware(f, a.Model)
	switch o := a.replacement(); {
	case o == nil:
		f.WithRemedy("choose a type from `gonogo machines`")
	case len(f.Fixes) > 0 && a.Model != nil && !a.Model.TPU && a.Type != nil && o.Machine.VCPUs < a.Type.VCPUs && !a.CPUs.V.Exact:
		// A fix never gives fewer vCPUs, so it will differ from the remedy.
		f.WithRemedy("use %s; keeping all %d vCPUs takes more GPUs", sized(o), a.Type.VCPUs)
	default:
		f.WithRemedy("use %s", sized(o))
	}
}

// sized words an offer's machine: "g2-standard-8 (8 vCPUs, 32 GiB)".
func sized(o *offer.Offer) string {
	m := o.Machine
	if m.VCPUs == 0 {
		return m.Name
	}
	return m.Name + " (" + prose.Count(m.VCPUs, "vCPU") + ", " + prose.Number(m.MemoryGiB) + " GiB)"
}
