package offer

import (
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Build is a shape that a request could be given.
type Build struct {
	offering.Shape
	Hosts int // machines for each node: above 1 only in a TPU slice
}

// Candidates returns every build to consider: of the named machine type, or else of each, custom ones too.
func (r Query) Candidates() []Build {
	if r.Model != nil && r.Model.TPU {
		if builds := r.slices(); len(builds) > 0 {
			return builds
		}
	}
	const customFamilies = 32 // or fewer
	machines, room := slices.Values([]*offering.Machine{r.Type}), 1
	if r.Type == nil {
		machines, room = r.allMachines, len(r.Catalog.Machines())+customFamilies
	}
	builds := make([]Build, 0, room)
	for m := range machines {
		if r.Model == nil || !r.Model.Attachable || m.Accelerator != "" {
			builds = append(builds, Build{r.Catalog.Bare(m), 1})
			continue
		}
		counts := []float64{r.WholeNumber()}
		if r.Number == 0 {
			counts = r.Model.Counts
		}
		for _, count := range counts {
			builds = append(builds, Build{offering.Shape{Machine: m, Accelerator: r.Model, Count: count}, 1})
		}
	}
	return builds
}

func (r Query) allMachines(yield func(*offering.Machine) bool) {
	for _, m := range r.Catalog.Machines() {
		if !yield(m) {
			return
		}
	}
	tasks := float64(r.Job.Sharing())
	memory := func(vcpus float64) float64 { return r.Memory.V.For(vcpus) * tasks }
	r.Catalog.CustomMachines(r.CPUs.V.N*tasks, memory)(yield)
}

// WholeNumber returns the GPUs that a new machine needs: a share of one takes a whole one, unless it is sold.
func (r Query) WholeNumber() float64 {
	if r.Model == nil || slices.Contains(r.Model.Counts, r.Number) {
		return r.Number
	}
	return math.Ceil(r.Number)
}

func (r Query) slices() []Build {
	c := r.Catalog
	sizes := c.SlicesOf(r.Model, int(r.Number))
	if r.Number == 0 {
		sizes = c.Slices(r.Model)
	}
	var builds []Build
	for _, size := range sizes {
		m, _ := c.Machine(size.Machine)
		hosts := size.Machines
		viaVertex := r.Type == catalog.CloudTPU || r.Type == nil && r.Job.Service == catalog.Vertex
		if viaVertex && size.ViaCloudTPU() {
			m, hosts = catalog.CloudTPU, 1
		}
		if (r.Type == nil || r.Type == m) && (r.Number == 0 || r.Number == float64(size.Chips)) {
			builds = append(builds, Build{
				offering.Shape{Machine: m, Accelerator: c.Accelerator(size.Accelerator), Count: float64(size.Chips / hosts)},
				hosts,
			})
		}
	}
	return builds
}

// stages are the predicates that a build must pass. Each returns "" for a build that does.
func (r Query) stages() []func(Build) offering.Reason {
	return []func(Build) offering.Reason{r.Host, r.Lifecycle, r.Service, r.Architecture, r.Room, r.Storage, r.Sale}
}

// Builds returns the candidates that can be built. Where none can, nearest are those that got the furthest, and why is their reason.
func (r Query) Builds(lost offering.Tally) (builds, nearest []Build, why offering.Reason) {
	builds = r.Candidates()
	for _, stage := range r.stages() {
		// Filtering in place leaves builds untouched exactly when none passes.
		passed := 0
		for i, b := range builds {
			if reason := stage(b); reason != "" {
				lost[reason]++
				why = reason
			} else if passed++; passed <= i {
				builds[passed-1] = b
			}
		}
		if passed == 0 {
			return nil, builds, why
		}
		builds = builds[:passed]
	}
	return builds, nil, ""
}
