// Package offer matches one request for machines against the catalog.
//
// Its predicates alone decide what can be built and where: plan filters with them, and check words what they refuse.
package offer

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/offering"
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
