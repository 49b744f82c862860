// Package quota works out what placed jobs draw on an account's quotas, and whether they fit.
package quota

import (
	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Resource is what a quota counts, as the noun for one of it.
type Resource string

// The resources.
const (
	GPU     Resource = "GPU"
	Chip    Resource = "TPU chip"
	Core    Resource = "TPU core"
	VCPU    Resource = "vCPU"
	Disk    Resource = "disk GB"
	VM      Resource = "VM"
	Address Resource = "external IP"
)

// Key is one quota in one place. A global quota has no region.
type Key struct {
	Metric offering.Metric
	Region string
}

// Use is what one pool draws on one quota. A Metric with no name stands for a quota that the catalog cannot name.
type Use struct {
	Key
	Offer    *offer.Offer
	Resource Resource
	Each     float64 // for one machine
	At       source.Span

	Limit account.Limit
	Known bool
	// Doubt says why going over may not block the job. Guess says why this metric was taken for Spot.
	Doubt, Guess string

	index int // of the quota in its Meter
}

// Least returns the amount that the job cannot start without.
func (u *Use) Least() float64 {
	least, _ := u.Offer.Machines()
	return u.Each * float64(least)
}

// Wanted returns the amount that the job's parallelism asks for.
func (u *Use) Wanted() float64 {
	_, wanted := u.Offer.Machines()
	return u.Each * float64(wanted)
}

// IsMain reports whether the use is of what the machine is chosen for: its accelerators, or else its vCPUs.
func (u *Use) IsMain() bool {
	return u.Resource == GPU || u.Resource == Chip || u.Resource == Core || u.Resource == VCPU && u.Offer.Accelerator == nil
}

// appendUses adds everything that an offer draws on, or nothing if no quota at all is known.
func (m *Meter) appendUses(all []Use, o *offer.Offer) []Use {
	if !m.account.HasQuotas() {
		return all
	}
	r := o.Request
	u := uses{meter: m, offer: o, all: all}
	// A reservation drew on the quota for its processors when it was made.
	if r.Purchase() != job.Reservation {
		u.accelerators()
		u.processors()
	}
	u.disks()
	if !u.onVertex() && o.Machine != catalog.CloudTPU {
		u.add(r.Catalog.Quota(catalog.Instances).Standard, VM, 1, r.Pool.Nodes.At, "")
		if r.Group.PublicIP.Or(!r.Group.PublicIP.Given()) {
			u.add(r.Catalog.Quota(catalog.ExternalIP).Standard, Address, 1, r.Pool.Nodes.At, "")
		}
	}
	return u.all
}

type uses struct {
	meter *Meter
	offer *offer.Offer
	all   []Use
}

func (u *uses) onVertex() bool {
	service := u.offer.Request.Job.Service
	return service == catalog.Vertex || service == catalog.MLEngine
}

func (u *uses) preemptible() bool {
	mode := u.offer.Request.Purchase()
	return mode == job.Spot || mode == job.FlexStart
}

func (u *uses) accelerators() {
	o, r := u.offer, u.offer.Request
	if o.Accelerator == nil {
		return
	}
	q, at := r.Catalog.Quota(o.Accelerator.Name), r.Accelerator.At
	switch {
	case !o.Accelerator.TPU:
		u.draw(q, GPU, o.Count, at)
	case o.Machine == catalog.CloudTPU:
		u.draw(q, Core, o.Count*r.Catalog.CoresPerChip(o.Accelerator), at)
	case r.Type == nil && r.Job.Service == catalog.Compute:
		// A slice asked for by name goes through the Cloud TPU API, whose quota is its own.
		u.add(offering.Metric{}, Chip, o.Count, at, "")
	default:
		if own := r.Catalog.Quota(o.Machine.Family); own.Standard.Name != "" {
			q = own
		}
		u.draw(q, Chip, o.Count, at)
	}
}

func (u *uses) processors() {
	o, r := u.offer, u.offer.Request
	if o.Accelerator != nil && o.Accelerator.TPU {
		return
	}
	q, vcpus, at := r.Catalog.Quota(o.Machine.Family), float64(o.Machine.VCPUs), r.Machine.At.Or(r.CPUs.At)
	if !u.onVertex() && q.Standard.Name == "" {
		u.addIfKnown(r.Catalog.Quota(catalog.AllCPUs).Standard, VCPU, vcpus, at, "it is not confirmed that this family's vCPUs count against it")
		return
	}
	if o.Machine.CoreShare > 0 {
		vcpus = 1 // sources differ on whether a shared core counts as one or two
	}
	u.draw(q, VCPU, vcpus, at)
}

func (u *uses) disks() {
	o, r := u.offer, u.offer.Request
	for _, disk := range o.Disks() {
		q := r.Catalog.Quota(disk.Type.V)
		metric := q.Standard
		if u.onVertex() {
			metric = q.Vertex
		}
		if disk.GiB.V > 0 {
			u.add(metric, Disk, disk.GiB.V, disk.GiB.At, "")
		}
	}
	gib := max(o.Machine.LocalSSDGiB, r.LocalSSDs()*catalog.LocalSSDGiB)
	if q := r.Catalog.LocalSSDQuota(o.Machine); gib > 0 && q.Standard.Name != "" && !u.onVertex() {
		u.draw(q, Disk, gib, r.Machine.At)
	}
}

// draw picks the metrics of a quota that the service and the purchase mode use.
func (u *uses) draw(q catalog.Quota, resource Resource, each float64, at source.Span) {
	switch {
	case u.onVertex() && u.preemptible():
		u.add(q.VertexSpot, resource, each, at, "")
		return
	case u.onVertex():
		u.add(q.Vertex, resource, each, at, "")
		return
	case u.preemptible():
		u.spot(q, resource, each, at)
	default:
		u.add(q.Standard, resource, each, at, "")
		u.addIfKnown(q.Disputed, resource, each, at, "Google's documentation counts these vCPUs under "+q.Standard.Name+" instead")
	}
	switch {
	case resource == VCPU: // only some projects have the global quota
		u.addIfKnown(q.Global, resource, each, at, "")
	case q.Global.Name != "":
		u.add(q.Global, resource, each, at, "")
	}
}

// spot follows Google's rule: standard quota serves Spot VMs until a project has asked for preemptible quota.
func (u *uses) spot(q catalog.Quota, resource Resource, each float64, at source.Span) {
	spot := u.meter.lookUp(u.key(q.Spot))
	switch {
	case spot.limit.Max > 0 || q.Standard.Name == "" || q.Spot.Name == "":
		u.add(q.Spot, resource, each, at, "")
	case spot.held:
		u.add(q.Standard, resource, each, at, "")
		u.all[len(u.all)-1].Guess = q.Spot.Name + " is 0"
	default:
		u.add(q.Standard, resource, each, at, "Spot VMs use "+q.Spot.Name+" instead if the project has any, which is not known")
		u.add(q.Spot, resource, each, at, "")
	}
}

func (u *uses) addIfKnown(m offering.Metric, resource Resource, each float64, at source.Span, doubt string) {
	if m.Name != "" && u.meter.lookUp(u.key(m)).held {
		u.add(m, resource, each, at, doubt)
	}
}

func (u *uses) add(m offering.Metric, resource Resource, each float64, at source.Span, doubt string) {
	if m.Unverified && doubt == "" {
		doubt = "no source confirms that this is the quota drawn on"
	}
	key := u.key(m)
	quota := u.meter.lookUp(key)
	u.all = append(u.all, Use{
		Key: key, Offer: u.offer, Resource: resource, Each: each, At: at.Or(u.offer.Request.Span()),
		Limit: quota.limit, Known: quota.held, Doubt: doubt, index: quota.index,
	})
}

func (u *uses) key(m offering.Metric) Key {
	// Two families may reach one quota by rows that are not equally well confirmed.
	if m.Unverified = false; m.Global {
		return Key{Metric: m}
	}
	return Key{m, u.offer.Region.Name}
}
