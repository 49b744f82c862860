package offer

import (
	"cmp"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Offer is a build in a region, at a price.
type Offer struct {
	Build
	Request *Request
	Region  *offering.Region
	Zones   offering.ZoneSet
	Price   offering.Price // of one machine; zero if it is not known
	// Doubt is why the offer is a last resort, or "".
	Doubt Reason
}

// Machines returns how many machines the job cannot do without, and how many its parallelism asks for.
func (o *Offer) Machines() (least, wanted int) {
	r := o.Request
	perTask := r.Pool.NodeCount() * o.Hosts
	share := r.TasksPerMachine(o.Machine)
	wanted = perTask * ((r.Job.Width() + share - 1) / share)
	if r.Job.Gang {
		return wanted, wanted
	}
	// A pipeline's nodes are the most workers that it scales to.
	if r.Job.Engine == job.Dataflow {
		return o.Hosts, wanted
	}
	return perTask, wanted
}

// Hourly returns the price of all the machines that the pool asks for.
func (o *Offer) Hourly() float64 {
	_, wanted := o.Machines()
	return o.Price.Hourly * float64(wanted)
}

// Disks returns the network disks of one machine, with their types and the service's default filled in.
func (o *Offer) Disks() []job.Disk {
	r := o.Request
	usualType, usualGiB := "pd-balanced", 30.0
	if r.Job.Service == catalog.Vertex {
		usualType, usualGiB = "pd-ssd", 100
	}
	disks := slices.DeleteFunc(slices.Clone(r.Disks), func(d job.Disk) bool { return d.Type.V == catalog.LocalSSD })
	if len(disks) == 0 {
		disks = []job.Disk{{}}
	}
	for i, disk := range disks {
		if !disk.Type.Given() || disk.Type.Origin == job.Implied {
			disks[i].Type = job.Imply(r.Catalog.UsualDisk(o.Machine, disk.Type.Or(usualType)), disk.Type.At, disk.Type.Because)
		}
		disks[i].GiB = disk.GiB.Else(job.Imply(usualGiB, r.At, "the default boot disk"))
	}
	return disks
}

// Cost orders prices. Regions that charge the same differ in the last digits of their rates, so those are dropped.
func Cost(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }

// Offers returns what the request can be given in some places.
func (r *Request) Offers(places []offering.Place, lost Tally) []*Offer {
	switch {
	case !r.OnGoogleCloud():
		lost[OtherCloud]++
		return nil
	case !r.Resolved():
		lost[Unresolved]++
		return nil
	case !r.Complete():
		lost[Incomplete]++
		return nil
	}
	builds, _, _ := r.Builds(lost)
	slices.SortStableFunc(builds, func(a, b Build) int {
		x, y := a.Machine, b.Machine
		return cmp.Or(cmp.Compare(x.Family, y.Family), cmp.Compare(x.VCPUs, y.VCPUs), cmp.Compare(x.MemoryGiB, y.MemoryGiB))
	})
	var offers []*Offer
	var slab []Offer // one allocation for many offers
	var oversized, missing int
	families := byFamily(builds)
	for _, place := range places {
	families:
		for _, builds := range families {
			first := len(offers)
			for i, b := range builds {
				if slices.ContainsFunc(offers[first:], func(o *Offer) bool { return o.beats(b.Machine) }) {
					oversized++
					continue
				}
				if len(slab) == 0 {
					slab = make([]Offer, min(len(places)*len(families), 256))
				}
				switch o := &slab[0]; {
				case !r.offer(o, b, place):
					// Most families are in few regions, and their other sizes need no look.
					if missing++; i == 0 && r.lacksFamily(builds, place) {
						missing += len(builds) - 1
						continue families
					}
				case r.MaxHourly.Known() && o.Price.Hourly > r.MaxHourly.V:
					lost[TooDear]++
				default:
					offers, slab = append(offers, o), slab[1:]
				}
			}
		}
	}
	lost[Oversized] += oversized
	lost[NotOffered] += missing
	return offers
}

// byFamily cuts sorted builds into runs.
func byFamily(builds []Build) (families [][]Build) {
	for len(builds) > 0 {
		n := 1
		for n < len(builds) && builds[n].Machine.Family == builds[0].Machine.Family {
			n++
		}
		families, builds = append(families, builds[:n]), builds[n:]
	}
	return families
}

// lacksFamily reports whether a place certainly has none of some builds of one family.
func (r *Request) lacksFamily(builds []Build, place offering.Place) bool {
	return r.Job.Service != catalog.Vertex && r.Catalog.LacksFamily(builds[0].Machine, place.Region) &&
		!slices.ContainsFunc(builds, func(b Build) bool { return b.Accelerator != nil || b.Machine.Successor != "" })
}

// beats reports whether a machine of the offer's family could only cost more, and need more quota.
func (o *Offer) beats(m *offering.Machine) bool {
	own := o.Machine
	alike := own.CoreShare == 0 && m.CoreShare == 0 || own.CoreShare > 0 && own.CoreShare <= m.CoreShare
	return o.Doubt == "" && alike && own != m && (!own.Custom || m.Custom) &&
		own.VCPUs <= m.VCPUs && own.MemoryGiB <= m.MemoryGiB && own.LocalSSDGiB <= m.LocalSSDGiB && own.Count <= m.Count
}

// offer fills one in, and returns false if the place does not have the build.
func (r *Request) offer(o *Offer, b Build, place offering.Place) bool {
	p := r.Presence(b, place)
	if p.Any() == 0 {
		return false
	}
	*o = Offer{Build: b, Request: r, Region: place.Region, Zones: cmp.Or(p.Sure, p.Maybe)}
	price, priced := r.Catalog.Price(b.Shape, place.Region, r.Purchase())
	o.Price = price
	o.Price.Estimated = priced && (price.Estimated || r.Job.Service == catalog.Vertex)
	doubtfulDisk := slices.ContainsFunc(r.Disks, func(disk job.Disk) bool {
		takes, _ := r.TakesDisk(b.Machine, disk)
		return !takes
	})
	switch {
	case !priced:
		o.Doubt = Unpriced
	case p.Sure == 0 || doubtfulDisk || b.Machine.Status == offering.Unlisted:
		o.Doubt = Unconfirmed
	}
	return true
}
