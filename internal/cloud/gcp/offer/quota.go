package offer

import (
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// AppendQuotaUses implements offering.Seller.
func (s Seller) AppendQuotaUses(all []offering.QuotaUse, o *offering.Offering, limits offering.Limits) []offering.QuotaUse {
	r := Query{o.Request, s.Catalog}
	u := uses{query: r, offering: o, limits: limits, all: all}
	// A reservation drew on the quota for its processors when it was made.
	if r.Purchase() != job.Reservation {
		u.accelerators()
		u.processors()
	}
	u.disks()
	if !u.onVertex() && o.Machine != catalog.CloudTPU {
		u.add(s.Quota(catalog.Instances).Standard, offering.VM, 1, r.Pool.Nodes.At, "")
		if r.Group.PublicIP.Or(!r.Group.PublicIP.Given()) {
			u.add(s.Quota(catalog.ExternalIP).Standard, offering.Address, 1, r.Pool.Nodes.At, "")
		}
	}
	return u.all
}

// uses collects what one offering draws on.
type uses struct {
	query    Query
	offering *offering.Offering
	limits   offering.Limits
	all      []offering.QuotaUse
}

func (u *uses) onVertex() bool {
	service := u.query.Job.Service
	return service == catalog.Vertex || service == catalog.MLEngine
}

func (u *uses) preemptible() bool {
	mode := u.query.Purchase()
	return mode == job.Spot || mode == job.FlexStart
}

func (u *uses) accelerators() {
	o, r := u.offering, u.query
	if o.Accelerator == nil {
		return
	}
	q, at := r.Catalog.Quota(o.Accelerator.Name), r.Accelerator.At
	switch {
	case !o.Accelerator.TPU:
		u.draw(q, offering.GPU, o.Count, at)
	case o.Machine == catalog.CloudTPU:
		u.draw(q, offering.Core, o.Count*r.Catalog.CoresPerChip(o.Accelerator), at)
	case r.Type == nil && r.Job.Service == catalog.Compute:
		// A slice asked for by name goes through the Cloud TPU API, whose quota is its own.
		u.add(offering.Metric{}, offering.Chip, o.Count, at, "")
	default:
		if own := r.Catalog.Quota(o.Machine.Family); own.Standard.Name != "" {
			q = own
		}
		u.draw(q, offering.Chip, o.Count, at)
	}
}

func (u *uses) processors() {
	o, r := u.offering, u.query
	if o.Accelerator != nil && o.Accelerator.TPU {
		return
	}
	q, vcpus, at := r.Catalog.Quota(o.Machine.Family), float64(o.Machine.VCPUs), r.Machine.At.Or(r.CPUs.At)
	if !u.onVertex() && q.Standard.Name == "" {
		u.addIfKnown(r.Catalog.Quota(catalog.AllCPUs).Standard, offering.VCPU, vcpus, at,
			"it is not confirmed that this family's vCPUs count against it")
		return
	}
	if o.Machine.CoreShare > 0 {
		vcpus = 1 // sources differ on whether a shared core counts as one or two
	}
	u.draw(q, offering.VCPU, vcpus, at)
}

func (u *uses) disks() {
	o, r := u.offering, u.query
	for _, disk := range Disks(o) {
		q := r.Catalog.Quota(disk.Type.V)
		metric := q.Standard
		if u.onVertex() {
			metric = q.Vertex
		}
		if disk.GiB.V > 0 {
			u.add(metric, offering.Disk, disk.GiB.V, disk.GiB.At, "")
			u.all[len(u.all)-1].Each.Because = disk.GiB.Because
		}
	}
	gib := max(o.Machine.LocalSSDGiB, r.LocalSSDs()*catalog.LocalSSDGiB)
	if q := r.Catalog.LocalSSDQuota(o.Machine); gib > 0 && q.Standard.Name != "" && !u.onVertex() {
		u.draw(q, offering.Disk, gib, r.Machine.At)
	}
}

// draw picks the metrics of a quota that the service and the purchase mode use.
func (u *uses) draw(q catalog.Quota, resource offering.Resource, each float64, at source.Span) {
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
	case resource == offering.VCPU: // only some projects have the global quota
		u.addIfKnown(q.Global, resource, each, at, "")
	case q.Global.Name != "":
		u.add(q.Global, resource, each, at, "")
	}
}

// spot follows Google's rule: standard quota serves Spot VMs until a project has asked for preemptible quota.
func (u *uses) spot(q catalog.Quota, resource offering.Resource, each float64, at source.Span) {
	spot, isKnown := u.limits.Limit(q.Spot, u.offering.Region.Name)
	switch {
	case spot.Max > 0 || q.Standard.Name == "" || q.Spot.Name == "":
		u.add(q.Spot, resource, each, at, "")
	case isKnown:
		u.add(q.Standard, resource, each, at, "")
		u.all[len(u.all)-1].Guess = q.Spot.Name + " is 0"
	default:
		u.add(q.Standard, resource, each, at, "Spot VMs use "+q.Spot.Name+" instead if the project has any, which is not known")
		u.add(q.Spot, resource, each, at, "")
	}
}

func (u *uses) addIfKnown(m offering.Metric, resource offering.Resource, each float64, at source.Span, doubt string) {
	if _, isKnown := u.limits.Limit(m, u.offering.Region.Name); isKnown {
		u.add(m, resource, each, at, doubt)
	}
}

func (u *uses) add(m offering.Metric, resource offering.Resource, each float64, at source.Span, doubt string) {
	u.all = append(u.all, offering.QuotaUse{Metric: m, Resource: resource, Each: job.Write(each, at), Doubt: doubt})
}
