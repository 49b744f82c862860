package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Adviser adds what one cloud knows to a diagnosis. It leaves alone those that are not about its cloud.
type Adviser interface {
	// Complete completes the facts that were read from a message, before they are put into words.
	Complete(d *Diagnosis, message string)
	// Advise adds to the signature's own remedy, or replaces it.
	Advise(d *Diagnosis, known check.Facts)
}

// gpuMemorySignature is that of a GPU that is too small.
const gpuMemorySignature = "memory/gpu"

// completeFacts completes the facts before they are put into words.
func (e *Explainer) completeFacts(d *Diagnosis, message string, request *Request) {
	for _, adviser := range e.Advisers {
		adviser.Complete(d, message)
	}
	if d.Cause != Quota && d.Cause != Access {
		return
	}
	f := &d.Facts
	if request != nil {
		j := request.Jobs[0]
		f.Project, f.Region = cmp.Or(f.Project, request.project), cmp.Or(f.Region, j.Region)
		if f.Requested == "" && j.Count > 0 && strings.Contains(strings.ToUpper(f.Metric), "GPUS") {
			f.Requested = Number(j.Count * float64(j.Nodes))
		}
	}
	f.Project = cmp.Or(f.Project, e.Project)
	for _, seller := range e.Catalog {
		f.Project = cmp.Or(f.Project, e.Accounts.ID(seller.Name()))
	}
}

// advise adds what the catalogs and the accounts know to a signature's own remedy.
func (e *Explainer) advise(d *Diagnosis) {
	if d.Signature == gpuMemorySignature {
		e.adviseLargerGPU(d)
		return
	}
	for _, adviser := range e.Advisers {
		adviser.Advise(d, e.Facts)
	}
}

// Also adds a clause to the remedy.
func (d *Diagnosis) Also(format string, args ...any) { d.Remedy += "; " + fmt.Sprintf(format, args...) }

func (e *Explainer) adviseLargerGPU(d *Diagnosis) {
	// A driver reports a little less than the GPU's nominal memory.
	const reported = 0.88
	has, err := d.Facts.Limit.Float64()
	if err != nil {
		return
	}
	if wanted, _ := d.Facts.Requested.Float64(); wanted > has {
		d.Remedy = "one allocation is larger than the whole GPU, so allocator settings cannot help: shrink the input or the batch"
		has = wanted
	}
	models := slices.DeleteFunc(slices.Clone(e.Catalog.Accelerators()), func(a *offering.Accelerator) bool {
		return a.TPU || a.End.Passed(e.Day) || a.MemoryGiB*reported <= has
	})
	slices.SortStableFunc(models, func(a, b *offering.Accelerator) int { return cmp.Compare(a.MemoryGiB, b.MemoryGiB) })
	var larger []string
	for _, model := range models[:min(3, len(models))] {
		larger = append(larger, fmt.Sprintf("%s (%s GiB)", model, prose.Number(model.MemoryGiB)))
	}
	if len(larger) > 0 {
		d.Also("or move to %s", prose.Or(larger))
	}
}
