package offering

import (
	"cmp"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Request is one alternative of a pool, with its names looked up as of a day. A value that is not known constrains nothing.
type Request struct {
	*job.Resources
	Day   time.Time
	Group *job.Group
	Job   *job.Job
	Pool  *job.Pool

	// Seller is nil unless the request can go to one of the program's clouds. Catalog is where its names were looked up.
	Seller  Seller
	Catalog Catalog

	// Type is the machine type named, or nil; TypeErr says why a name is none.
	Type    *Machine
	TypeErr error
	// Model is the accelerator named or built in, or nil.
	Model *Accelerator
	// Number is of GPUs on one machine, or of chips in a TPU slice. It is 0 where any will do.
	Number float64
	// Extra names anything else that only some zones have, such as local SSD.
	Extra string
	// ServiceChooses means that a machine which the request leaves open is the service's to choose, and not gonogo's.
	ServiceChooses bool

	// Named are the locations that hold for this request, and Places the zones that they allow.
	Named  []job.Value[string]
	Places []Place
}

// Requests returns an alternative as a request to each cloud that it can go to.
// If there is none, it returns one request without a Seller, which still has the names that some cloud knows.
func (all Sellers) Requests(day time.Time, g *job.Group, j *job.Job, pool *job.Pool, res *job.Resources) []*Request {
	bare := Request{Resources: res, Day: day, Group: g, Job: j, Pool: pool, Catalog: all, Named: res.Locations}
	if len(bare.Named) == 0 && g.Endpoint.Given() {
		bare.Named = []job.Value[string]{g.Endpoint}
	}
	var requests []*Request
	var unsold *Request
	cloud := j.CloudOf(res)
	for _, seller := range all {
		r := bare
		r.Catalog = seller
		isOwn := seller.Resolve(&r)
		r.Narrow(r.Named)
		switch {
		case cloud == seller.Name() || cloud == job.AnyCloud && isOwn && len(r.Places) > 0:
			r.Seller = seller
			requests = append(requests, &r)
		case unsold == nil || r.Resolved() && !unsold.Resolved():
			unsold = &r
		}
	}
	if len(requests) == 0 {
		return []*Request{cmp.Or(unsold, &bare)}
	}
	return requests
}

// Resolve returns the first of an alternative's Requests.
func (all Sellers) Resolve(day time.Time, g *job.Group, j *job.Job, pool *job.Pool, res *job.Resources) *Request {
	return all.Requests(day, g, j, pool, res)[0]
}

// With returns the request as it would be after a change of its hardware.
func (r *Request) With(change func(*job.Resources)) *Request {
	changed := &Request{
		Resources: r.Clone(), Day: r.Day, Group: r.Group, Job: r.Job, Pool: r.Pool,
		Seller: r.Seller, Catalog: r.Catalog, Named: r.Named, Places: r.Places,
	}
	change(changed.Resources)
	if seller, ok := r.Catalog.(Seller); ok {
		seller.Resolve(changed)
	}
	return changed
}

// Narrow sets the locations that hold for the request.
func (r *Request) Narrow(named []job.Value[string]) {
	r.Named, r.Places = named, nil
	if r.Anywhere() {
		r.Places = Everywhere(r.Catalog)
		return
	}
	for _, name := range named {
		region, zones := r.Catalog.Locate(name.V)
		if zones == 0 {
			continue
		}
		if i := slices.IndexFunc(r.Places, func(p Place) bool { return p.Region == region }); i >= 0 {
			r.Places[i].Zones |= zones
		} else {
			r.Places = append(r.Places, Place{region, zones})
		}
	}
}

// SellerName returns "" for a request that can go to none of the program's clouds.
func (r *Request) SellerName() string {
	if r.Seller == nil {
		return ""
	}
	return r.Seller.Name()
}

// Anywhere reports whether the request leaves the region open, or to a placeholder.
func (r *Request) Anywhere() bool {
	return len(r.Named) == 0 || slices.ContainsFunc(r.Named, func(name job.Value[string]) bool { return !name.Known() })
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

// Offerings returns what the request can be given in some places, and counts why the rest lost.
func (r *Request) Offerings(places []Place, lost Tally) []*Offering {
	switch {
	case r.Seller == nil:
		lost[OtherCloud]++
	case !r.Resolved():
		lost[Unresolved]++
	case !r.Complete():
		lost[Incomplete]++
	default:
		return r.Seller.Offerings(r, places, lost)
	}
	return nil
}

// Accelerators words those that are asked for: "2 A100".
func (r *Request) Accelerators() string {
	switch {
	case r.Number == 0:
		return r.Model.String()
	case r.Model.TPU:
		return prose.Count(r.Number, r.Model.String()+" chip")
	}
	return prose.Number(r.Number) + " " + r.Model.String()
}

// Hardware words what decides where the request can go.
func (r *Request) Hardware() string {
	var machine string
	switch {
	case r.Type != nil && r.Model != nil:
		machine = r.Type.Name + " with " + r.Accelerators() + r.Accelerator.Provenance()
	case r.Type != nil:
		machine = r.Type.Name + r.Machine.Provenance()
	case r.Model != nil && r.Number == 1:
		machine = r.Model.String()
	case r.Model != nil:
		machine = "a machine with " + r.Accelerators()
	default:
		machine = "a machine with " + cmp.Or(r.Size(), "these disks")
	}
	if r.Extra != "" {
		return machine + " and " + r.Extra
	}
	return machine
}

// Spelling returns a model's name as the request's format writes it.
func (r *Request) Spelling(model *Accelerator) string {
	if r.Naming == job.AnyName {
		return model.String()
	}
	return cmp.Or(model.Names[r.Naming], model.Name)
}

// MaxNearby is how many other places a remedy offers.
const MaxNearby = 4

// LocationNames names the first few places, as zones if the request names zones.
func (r *Request) LocationNames(places []Place) []string {
	var names []string
	for _, place := range places {
		if own := r.Places[0]; own.Zones == own.Region.Usual {
			names = append(names, place.Region.Name)
		} else {
			names = append(names, place.Region.ZoneNames(place.Zones)...)
		}
	}
	return names[:min(len(names), MaxNearby)]
}

// RefusesCustomTypes names the command that would launch the request and refuse a custom machine type, or returns "".
func (r *Request) RefusesCustomTypes() string {
	if r.Job.Service == r.Job.Supports.Service { // the engine creates the machines itself
		return ""
	}
	return r.Group.Traits.NoCustomTypes
}
