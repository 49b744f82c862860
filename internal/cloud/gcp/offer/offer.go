package offer

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Unconfirmed is the doubt on an offering where Google's sources disagree.
const Unconfirmed offering.Reason = "offers are not confirmed by Google's documentation"

// Disks returns the network disks of one machine, with their types and the service's default filled in.
func Disks(o *offering.Offering) []job.Disk {
	r := NewQuery(o.Request)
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

// Offerings implements offering.Seller.
func (s Seller) Offerings(request *offering.Request, places []offering.Place, lost offering.Tally) []*offering.Offering {
	r := Query{request, s.Catalog}
	builds, _, _ := r.Builds(lost)
	slices.SortStableFunc(builds, func(a, b Build) int {
		x, y := a.Machine, b.Machine
		return cmp.Or(cmp.Compare(x.Family, y.Family), cmp.Compare(x.VCPUs, y.VCPUs), cmp.Compare(x.MemoryGiB, y.MemoryGiB))
	})
	var offers []*offering.Offering
	var slab []offering.Offering // one allocation for many offers
	var oversized, missing int
	families := byFamily(builds)
	for _, place := range places {
	families:
		for _, builds := range families {
			first := len(offers)
			for i, b := range builds {
				if slices.ContainsFunc(offers[first:], func(o *offering.Offering) bool { return isNoLarger(o, b.Machine) }) {
					oversized++
					continue
				}
				if len(slab) == 0 {
					slab = make([]offering.Offering, min(len(places)*len(families), 256))
				}
				switch o := &slab[0]; {
				case !r.offer(o, b, place):
					// Most families are in few regions, and their other sizes need no look.
					missing++
					if i == 0 && r.lacksFamily(builds, place) {
						missing += len(builds) - 1
						continue families
					}
				case r.MaxHourly.Known() && o.Price.Hourly > r.MaxHourly.V:
					lost[offering.TooExpensive]++
				default:
					offers, slab = append(offers, o), slab[1:]
				}
			}
		}
	}
	lost[offering.Oversized] += oversized
	lost[offering.NotOffered] += missing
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
func (r Query) lacksFamily(builds []Build, place offering.Place) bool {
	return r.Job.Service != catalog.Vertex && r.Catalog.LacksFamily(builds[0].Machine, place.Region) &&
		!slices.ContainsFunc(builds, func(b Build) bool { return b.Accelerator != nil || b.Machine.Successor != "" })
}

// isNoLarger reports whether an offer will do for another machine of its family, which could only cost more and need more quota.
func isNoLarger(o *offering.Offering, m *offering.Machine) bool {
	own := o.Machine
	alike := own.CoreShare == 0 && m.CoreShare == 0 || own.CoreShare > 0 && own.CoreShare <= m.CoreShare
	return o.Doubt == "" && alike && own != m && (!own.Custom || m.Custom) &&
		own.VCPUs <= m.VCPUs && own.MemoryGiB <= m.MemoryGiB && own.LocalSSDGiB <= m.LocalSSDGiB && own.Count <= m.Count
}

// offer fills one in, and returns false if the place does not have the build.
func (r Query) offer(o *offering.Offering, b Build, place offering.Place) bool {
	p := r.Presence(b, place)
	if p.Any() == 0 {
		return false
	}
	*o = offering.Offering{Shape: b.Shape, Hosts: b.Hosts, Request: r.Request, Region: place.Region, Zones: cmp.Or(p.Sure, p.Maybe)}
	o.MinMachines, o.Machines = r.machines(b)
	price, priced := r.Catalog.Price(b.Shape, place.Region, r.Purchase())
	o.Price = price
	o.Price.Estimated = priced && (price.Estimated || r.Job.Service == catalog.Vertex)
	doubtfulDisk := slices.ContainsFunc(r.Disks, func(disk job.Disk) bool {
		takes, _ := r.TakesDisk(b.Machine, disk)
		return !takes
	})
	switch {
	case !priced:
		o.Doubt = offering.Unpriced
	case p.Sure == 0 || doubtfulDisk || b.Machine.Status == offering.Unlisted:
		o.Doubt = Unconfirmed
	}
	return true
}

// machines returns how many the pool cannot do without, and how many the job's parallelism asks for.
func (r Query) machines(b Build) (least, wanted int) {
	perTask := r.Pool.NodeCount() * b.Hosts
	share := r.TasksPerMachine(b.Machine)
	wanted = perTask * ((r.Job.Width() + share - 1) / share)
	switch {
	case r.Job.Gang:
		return wanted, wanted
	case r.Job.Supports.Pipelines: // its nodes are the most workers that it scales to
		return b.Hosts, wanted
	}
	return perTask, wanted
}
