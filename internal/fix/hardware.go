package fix

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// The numbers in the names of machines and accelerators.
var (
	machineSize = lazyregexp.New(`(?i)[a-z]{3}[-_ ]*(\d+)[gt]?$`)
	modelNumber = lazyregexp.New(`(\d+)`)
	modelMemory = lazyregexp.New(`(?i)[-_](\d+)g?b?$`)
)

// hardware is what a request asks for or plainly means, whether or not that can be built. What it leaves open is zero.
type hardware struct {
	machine                       *offering.Machine
	model                         *offering.Accelerator
	gpus, gpuMemory, cpus, memory float64
}

func askedBy(r *offering.Request) hardware {
	h := hardware{machine: r.Type, model: r.Model, gpus: r.Number, cpus: r.CPUs.V.N}
	if r.TypeErr != nil {
		h.machine = r.Catalog.MeantMachine(r.Machine.V)
	}
	if h.model != nil {
		h.gpuMemory = h.model.MemoryGiB
	} else if size := modelMemory().FindStringSubmatch(r.Accelerator.V); size != nil {
		h.gpuMemory, _ = strconv.ParseFloat(size[1], 64)
	}
	// Where a machine type and the rest of the request disagree, either may be what was meant.
	if m := h.machine; m != nil {
		h.cpus, h.memory, h.gpus = max(h.cpus, float64(m.VCPUs)), m.MemoryGiB, max(h.gpus, m.Count)
		if builtIn := r.Catalog.Accelerator(m.Accelerator); builtIn != nil {
			h.model, h.gpuMemory = cmp.Or(h.model, builtIn), max(h.gpuMemory, builtIn.MemoryGiB)
		}
	}
	h.memory = max(h.memory, r.Memory.V.For(h.cpus))
	return h
}

func hardwareHarms(was, is *offering.Request) (harms []string) {
	before, after := askedBy(was), askedBy(is)
	compare := func(what string, before, after float64) {
		if after < before*0.995 { // the catalog rounds sizes
			harms = append(harms, fmt.Sprintf("cuts %s from %s to %s", what, prose.Number(before), prose.Number(after)))
		}
	}
	compare("the GPUs", before.gpus, after.gpus)
	compare("each GPU's GiB of memory", before.gpuMemory, after.gpuMemory)
	compare("the vCPUs", before.cpus, after.cpus)
	compare("the GiB of memory", before.memory, after.memory)
	if before.machine == nil && isRenumbered(machineSize, was.Machine.V, is.Machine.V) {
		harms = append(harms, "guesses the size of "+was.Machine.V)
	}
	if was.Model == nil && isRenumbered(modelNumber, was.Accelerator.V, is.Accelerator.V) {
		harms = append(harms, "guesses which accelerator "+was.Accelerator.V+" is")
	}
	if times, isKnown := growth(is, before, after); !isKnown {
		harms = append(harms, "changes the hardware at a price that is not known")
	} else if times > maxGrowth*1.005 {
		harms = append(harms, fmt.Sprintf("makes the hardware %.1f times as costly", times))
	}
	return harms
}

// isRenumbered tells another number from a slip in spelling. A name that the catalog lacks says nothing else of size or price.
func isRenumbered(number func() *regexp.Regexp, was, is string) bool {
	before, after := number().FindStringSubmatch(was), number().FindStringSubmatch(is)
	return before != nil && (after == nil || before[1] != after[1])
}

// growth compares prices. Without them, only hardware of one kind can be compared.
func growth(r *offering.Request, before, after hardware) (times float64, isKnown bool) {
	// A misspelt name is taken to have meant what replaces it.
	if before.machine == nil {
		before.machine = after.machine
	}
	if before.model == nil && (r.Accelerator.Given() || before.machine == after.machine) {
		before.model, before.gpus = after.model, cmp.Or(before.gpus, after.gpus)
	}
	times, isKnown = priceRatio(r, before, after)
	if isKnown {
		return times, true
	}
	// Where only the old host has no price, its accelerators are the least that it cost.
	times, isKnown = priceRatio(r, hardware{model: before.model, gpus: before.gpus}, after)
	if isKnown && times <= maxGrowth {
		return times, true
	}
	times = 1
	if before.gpus > 0 {
		times = after.gpus / before.gpus
	}
	if before.cpus > 0 && before.machine != nil {
		times = max(times, after.cpus/before.cpus)
	}
	return times, before.model == after.model && before.family() == after.family()
}

// priceRatio takes the request's own region if that has both prices.
func priceRatio(r *offering.Request, before, after hardware) (times float64, isKnown bool) {
	for _, place := range slices.Concat(r.Places, offering.Everywhere(r.Catalog)) {
		for _, mode := range []job.Mode{job.OnDemand, job.Spot} {
			was, wasKnown := before.price(r.Catalog, place.Region, mode)
			is, isKnown := after.price(r.Catalog, place.Region, mode)
			if wasKnown && isKnown {
				return is / was, true
			}
		}
	}
	return 0, false
}

func (h hardware) family() string {
	if h.machine == nil {
		return ""
	}
	return h.machine.Family
}

// price adds up the parts, since no such machine may be sold.
func (h hardware) price(c offering.Catalog, region *offering.Region, mode job.Mode) (float64, bool) {
	if h.model == nil && (h.machine == nil || h.gpus > 0) {
		return 0, false
	}
	var host offering.Machine // the usual one, where none is named
	if h.machine != nil {
		host = *h.machine
	}
	isAsSold := h.cpus <= float64(host.VCPUs) && h.memory <= host.MemoryGiB && (h.model == nil || h.gpus == host.Count)
	if !isAsSold {
		host.Name = "" // so that its family's rates apply, and not a price of its own
	}
	host.VCPUs, host.MemoryGiB, host.Modes = max(host.VCPUs, int(h.cpus)), max(host.MemoryGiB, h.memory), nil
	price, known := c.Price(offering.Shape{Machine: &host, Accelerator: h.model, Count: h.gpus}, region, mode)
	return price.Hourly, known && price.Hourly > 0
}
