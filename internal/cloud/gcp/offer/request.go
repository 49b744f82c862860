// Package offer matches one request for machines against the catalog.
//
// Its predicates are the only judges of what can be built and where: plan filters with them, and check words what they refuse.
package offer

import (
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Request is one alternative of a pool, with its names looked up.
type Request struct {
	*job.Resources
	Catalog *catalog.Catalog
	Day     time.Time
	Group   *job.Group
	Job     *job.Job
	Pool    *job.Pool

	// Type is the machine type named, or nil; TypeErr says why a name is none.
	Type    *offering.Machine
	TypeErr error
	// Model is the accelerator named or built in, or nil.
	Model *offering.Accelerator
	// Number is of GPUs on one machine, or of chips in a TPU slice. It is 0 where any will do.
	Number float64

	// Named are the locations that hold for this request, and Places the zones that they allow.
	Named  []job.Value[string]
	Places []offering.Place
}

// Resolve looks up an alternative as of a day. A value that is not known constrains nothing.
func Resolve(c *catalog.Catalog, day time.Time, g *job.Group, j *job.Job, pool *job.Pool, res *job.Resources) *Request {
	r := &Request{Resources: res, Catalog: c, Day: day, Group: g, Job: j, Pool: pool, Named: res.Locations}
	if res.Machine.Known() {
		r.Type, r.TypeErr = c.Machine(res.Machine.V)
	}
	r.resolveAccelerator()
	if len(r.Named) == 0 && g.Endpoint.Given() {
		r.Named = []job.Value[string]{g.Endpoint}
	}
	r.resolvePlaces()
	return r
}

func (r *Request) resolveAccelerator() {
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

func (r *Request) resolvePlaces() {
	if r.Anywhere() {
		r.Places = offering.Everywhere(r.Catalog)
		return
	}
	for _, name := range r.Named {
		region, zones := r.Catalog.Locate(name.V)
		if zones == 0 {
			continue
		}
		if i := slices.IndexFunc(r.Places, func(p offering.Place) bool { return p.Region == region }); i >= 0 {
			r.Places[i].Zones |= zones
		} else {
			r.Places = append(r.Places, offering.Place{region, zones})
		}
	}
}

// Anywhere reports whether the request leaves the region open, or to a placeholder.
func (r *Request) Anywhere() bool {
	return len(r.Named) == 0 || slices.ContainsFunc(r.Named, func(name job.Value[string]) bool { return !name.Known() })
}

// OnGoogleCloud reports whether the request can go to Google Cloud. One that names no cloud can, unless its names are another's.
func (r *Request) OnGoogleCloud() bool {
	if r.Cloud != job.AnyCloud {
		return r.Cloud == job.GoogleCloud
	}
	family, _, _ := strings.Cut(r.Machine.V, "-")
	foreignMachine := r.TypeErr != nil && !r.Catalog.HasFamily(family)
	return !foreignMachine && len(r.Places) > 0 && !r.Catalog.SoldElsewhere(r.Accelerator.V)
}

// With returns the request as it would be after a change.
func (r *Request) With(change func(*job.Resources)) *Request {
	changed := r.Clone()
	change(changed)
	return Resolve(r.Catalog, r.Day, r.Group, r.Job, r.Pool, changed)
}

// Resolved reports whether the catalog has everything that the request names.
func (r *Request) Resolved() bool {
	return r.TypeErr == nil && (r.Model != nil || !r.Accelerator.Known()) && !r.Elsewhere.Given()
}

// Complete reports whether no placeholder hides what the machine is, or how it is bought.
func (r *Request) Complete() bool {
	origins := []job.Origin{r.Machine.Origin, r.Accelerator.Origin, r.Count.Origin, r.Topology.Origin, r.Mode.Origin}
	if !r.Machine.Given() {
		origins = append(origins, r.CPUs.Origin, r.Memory.Origin, r.Arch.Origin)
	}
	return !slices.Contains(origins, job.Unknown)
}
