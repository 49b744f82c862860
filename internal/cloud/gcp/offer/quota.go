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
	u := uses{Query: r, offering: o, limits: limits, all: all, onVertex: r.Job.Service == catalog.Vertex || r.Job.Service == catalog.MLEngine}
	// A reservation drew on the quota for its processors when it was made.
	if r.Purchase() != job.Reservation {
		u.accelerators()
		u.processors()
	}
	u.disks()
	if !u.onVertex && o.Machine != catalog.CloudTPU {
		u.add(s.Quota(catalog.Instances).Standard, amount(1, offering.VM, r.Pool.Nodes.At), "")
		if r.Group.PublicIP.Or(!r.Group.PublicIP.Given()) {
			u.add(s.Quota(catalog.ExternalIP).Standard, amount(1, offering.Address, r.Pool.Nodes.At), "")
		}
	}
	return u.all
}

// uses collects what one offering draws on.
type uses struct {
	Query
	offering *offering.Offering
	limits   offering.Limits
	onVertex bool
	all      []offering.QuotaUse
}

// amount returns a use that has no metric yet.
func amount(each float64, resource offering.Resource, at source.Span) offering.QuotaUse {
	return offering.QuotaUse{Resource: resource, Each: job.Write(each, at)}
}

func (u *uses) accelerators() {
	o, c, at := u.offering, u.Catalog, u.Accelerator.At
	switch {
	case o.Accelerator == nil:
	case !o.Accelerator.TPU:
		u.draw(c.Quota(o.Accelerator.Name), amount(o.Count, offering.GPU, at))
	case o.Machine == catalog.CloudTPU:
		u.draw(c.Quota(o.Accelerator.Name), amount(o.Count*c.CoresPerChip(o.Accelerator), offering.Core, at))
	case u.Type == nil && u.Job.Service == catalog.Compute:
		// A slice asked for by name goes through the Cloud TPU API, whose quota is its own.
		u.add(offering.Metric{}, amount(o.Count, offering.Chip, at), "")
	case c.Quota(o.Machine.Family).Standard.Name != "":
		u.draw(c.Quota(o.Machine.Family), amount(o.Count, offering.Chip, at))
	default:
		u.draw(c.Quota(o.Accelerator.Name), amount(o.Count, offering.Chip, at))
	}
}

func (u *uses) processors() {
	o := u.offering
	q := u.Catalog.Quota(o.Machine.Family)
	vcpus := amount(float64(o.Machine.VCPUs), offering.VCPU, u.Machine.At.Or(u.CPUs.At))
	switch {
	case o.Accelerator != nil && o.Accelerator.TPU:
	case !u.onVertex && q.Standard.Name == "":
		u.addIfKnown(u.Catalog.Quota(catalog.AllCPUs).Standard, vcpus, "it is not confirmed that this family's vCPUs count against it")
	case o.Machine.CoreShare > 0:
		vcpus.Each.V = 1 // sources differ on whether a shared core counts as one or two
		u.draw(q, vcpus)
	default:
		u.draw(q, vcpus)
	}
}

func (u *uses) disks() {
	for _, disk := range Disks(u.offering) {
		q, size := u.Catalog.Quota(disk.Type.V), amount(disk.GiB.V, offering.Disk, disk.GiB.At)
		size.Each.Because = disk.GiB.Because
		switch {
		case disk.GiB.V <= 0:
		case u.onVertex:
			u.add(q.Vertex, size, "")
		default:
			u.add(q.Standard, size, "")
		}
	}
	gib := max(u.offering.Machine.LocalSSDGiB, u.LocalSSDs()*catalog.LocalSSDGiB)
	if q := u.Catalog.LocalSSDQuota(u.offering.Machine); gib > 0 && q.Standard.Name != "" && !u.onVertex {
		u.draw(q, amount(gib, offering.Disk, u.Machine.At))
	}
}

// draw picks the metrics of a quota that the service and the purchase mode use.
func (u *uses) draw(q catalog.QuotaMetrics, use offering.QuotaUse) {
	isPreemptible := u.Purchase() == job.Spot || u.Purchase() == job.FlexStart
	switch {
	case u.onVertex && isPreemptible:
		u.add(q.VertexSpot, use, "")
	case u.onVertex:
		u.add(q.Vertex, use, "")
	case isPreemptible:
		u.spot(q, use)
	default:
		u.add(q.Standard, use, "")
		u.addIfKnown(q.Disputed, use, "Google's documentation counts these vCPUs under "+q.Standard.Name+" instead")
	}
	switch {
	case u.onVertex:
	case use.Resource == offering.VCPU: // only some projects have the global quota
		u.addIfKnown(q.Global, use, "")
	case q.Global.Name != "":
		u.add(q.Global, use, "")
	}
}

// spot follows Google's rule: standard quota serves Spot VMs until a project has asked for preemptible quota.
func (u *uses) spot(q catalog.QuotaMetrics, use offering.QuotaUse) {
	spot, isKnown := u.limits.Limit(q.Spot, u.offering.Region.Name)
	switch {
	case spot.Max > 0 || q.Standard.Name == "" || q.Spot.Name == "":
		u.add(q.Spot, use, "")
	case isKnown:
		use.Guess = q.Spot.Name + " is 0"
		u.add(q.Standard, use, "")
	default:
		u.add(q.Standard, use, "Spot VMs use "+q.Spot.Name+" instead if the project has any, which is not known")
		u.add(q.Spot, use, "")
	}
}

func (u *uses) addIfKnown(m offering.Metric, use offering.QuotaUse, doubt string) {
	if _, isKnown := u.limits.Limit(m, u.offering.Region.Name); isKnown {
		u.add(m, use, doubt)
	}
}

func (u *uses) add(m offering.Metric, use offering.QuotaUse, doubt string) {
	use.Metric, use.Doubt = m, doubt
	u.all = append(u.all, use)
}
