// Package offer matches one request for machines against the catalog.
//
// Its predicates alone decide what can be built and where: plan filters with them, and check words what they refuse.
package offer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Seller is Google Cloud.
type Seller struct{ *catalog.Catalog }

// Name implements offering.Seller.
func (Seller) Name() string { return catalog.Cloud }

// Vendor implements offering.Seller.
func (Seller) Vendor() string { return "Google" }

// Query is a request, with the catalog that it is matched against.
type Query struct {
	*offering.Request
	Catalog *catalog.Catalog
}

// NewQuery takes a request that Google's catalog has resolved.
func NewQuery(r *offering.Request) Query { return Query{r, catalog.In(r.Catalog)} }

// Resolve implements offering.Seller.
func (s Seller) Resolve(request *offering.Request) bool {
	r := Query{request, s.Catalog}
	if r.Machine.Known() {
		r.Type, r.TypeErr = s.Machine(r.Machine.V)
	}
	r.resolveAccelerator()
	if r.Model != nil && r.Model.Attachable && r.LocalSSDs() > 0 {
		r.Extra = "local SSD"
	}
	r.ServiceChooses = r.IsBatchRequest() || r.Job.Supports.Pipelines && !r.Sized()

	family, _, _ := strings.Cut(r.Machine.V, "-")
	isForeignMachine := r.TypeErr != nil && !s.HasFamily(family)
	isForeignModel := r.Model == nil && r.Accelerator.Known() && s.SoldElsewhere(r.Accelerator.V)
	return !isForeignMachine && !isForeignModel
}

// IsBatchRequest reports whether the request is Batch's own, for which Batch chooses the machines and packs the tasks.
func (r Query) IsBatchRequest() bool {
	return r.Job.Service == catalog.Batch && r.Group.Format == r.Job.Supports.Format
}

func (r Query) resolveAccelerator() {
	c := r.Catalog
	r.Number = r.Count.Or(0)
	if r.Accelerator.Known() {
		if model, chips, ok := c.SliceName(r.Accelerator.V); ok {
			r.Model, r.Number = model, chips*r.Count.Or(1)
			return
		}
		r.Model = c.Accelerator(r.Accelerator.V)
	} else if r.Type != nil && r.Type.Accelerator != "" {
		r.Model = c.Accelerator(r.Type.Accelerator)
	}
	chips, hasTopology := catalog.TopologyChips(r.Topology.V)
	switch {
	case r.Model == nil:
	case r.Model.TPU && hasTopology:
		r.Number = float64(chips)
	case r.Model.TPU && r.Naming == catalog.VertexName && r.Type == catalog.CloudTPU && r.Count.Known():
		r.Number /= c.CoresPerChip(r.Model)
	case r.Count.Given():
	case r.Type != nil && r.Type.Accelerator == r.Model.Name:
		r.Number = r.Type.Count
	case r.Model.TPU:
		r.Number = float64(c.Slices(r.Model)[0].Chips)
	case r.Type == nil && !slices.Contains(r.Model.Counts, 1):
		r.Number = r.Model.Counts[0]
	default:
		r.Number = 1
	}
}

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
	if !s.Accepts(service, shape.Machine) || service == catalog.Vertex && s.VertexLacks(shape.Accelerator, region) {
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
