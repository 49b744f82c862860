package offer

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Shapes implements cloud.Lister.
func (s Seller) Shapes(machines []*offering.Machine, model *offering.Accelerator) (shapes []offering.Shape) {
	if machines == nil {
		return s.hosts(model)
	}
	for _, m := range machines {
		if shape, ok := s.withFewest(m, model); ok {
			shapes = append(shapes, shape)
		}
	}
	return shapes
}

// hosts returns the machines with at least a whole one of a model, those with the fewest first.
func (s Seller) hosts(model *offering.Accelerator) []offering.Shape {
	shapes := slices.DeleteFunc(s.Shapes(s.Machines(), model), func(shape offering.Shape) bool { return shape.Count < 1 })
	for _, slice := range s.Slices(model) {
		if slice.ViaCloudTPU() && slice.Accelerator == model.Name {
			shapes = append(shapes, offering.Shape{Machine: catalog.CloudTPU, Accelerator: model, Count: float64(slice.Chips)})
		}
	}
	slices.SortStableFunc(shapes, func(x, y offering.Shape) int { return cmp.Compare(x.Count, y.Count) })
	return shapes
}

// withFewest returns a machine with the least number of an accelerator that it can have.
func (s Seller) withFewest(m *offering.Machine, model *offering.Accelerator) (offering.Shape, bool) {
	if model == nil || !model.Attachable || !slices.Contains(model.Families, m.Family) {
		return s.Bare(m), model == nil || m.Accelerator == model.Name
	}
	for _, count := range model.Counts {
		if limit, _ := s.HostLimit(model, count); limit.Allows(m) {
			return offering.Shape{Machine: m, Accelerator: model, Count: count}, true
		}
	}
	return offering.Shape{}, false
}

// Services implements cloud.Lister.
func (Seller) Services() []job.Service { return []job.Service{catalog.Batch, catalog.Vertex} }

// OfferedBy implements cloud.Lister.
func (s Seller) OfferedBy(service job.Service, shape offering.Shape, region *offering.Region) offering.Presence {
	if service == catalog.Vertex && shape.Accelerator != nil {
		if gpu, listed := s.VertexGPU(shape.Accelerator); listed && !slices.Contains(gpu.Regions, region.Name) {
			return offering.Presence{}
		}
	}
	if !s.Accepts(service, shape.Machine) {
		return offering.Presence{}
	}
	return s.Presence(shape, region)
}

// AcceleratorQuotas implements cloud.Lister.
func (s Seller) AcceleratorQuotas(model string) map[job.Service]offering.Metric {
	q := s.Quota(model)
	return map[job.Service]offering.Metric{catalog.Compute: q.Standard, catalog.Vertex: q.Vertex}
}

// PriceNotes implements cloud.Lister.
func (s Seller) PriceNotes(placed []*offering.Offering) (first, last []string) {
	first = []string{
		"Compute Engine list prices, for every job's machines at once; they leave out storage, addresses, egress, NAT and discounts, and say nothing of free capacity",
	}
	if slices.ContainsFunc(placed, func(o *offering.Offering) bool { return o.Request.Job.Service == catalog.Vertex }) {
		first = append(first, "Vertex AI has prices of its own, which are reported to be about 15% higher")
	}
	var disks float64
	for _, o := range placed {
		for _, disk := range Disks(o) {
			usd, isKnown := s.DiskHourly(disk.Type.V, disk.GiB.V, o.Region, o.Request.Purchase())
			if !isKnown {
				return first, nil
			}
			disks += usd * float64(o.Machines)
		}
	}
	return first, []string{"the first placement's network disks add " + prose.Dollars(disks) + " an hour"}
}
