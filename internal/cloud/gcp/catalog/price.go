package catalog

import (
	"cmp"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

const hoursPerMonth = 730

type rate struct {
	onDemand, spot, flexStart float64 // 0: not known
	asOf, flexAsOf            string
	withHost, approximate     bool
}

func (r rate) in(mode job.Mode) float64 {
	switch mode {
	case job.Spot:
		return r.spot
	case job.FlexStart:
		return r.flexStart
	default:
		return r.onDemand
	}
}

type familyRate struct {
	vcpu, gib    rate
	assumedSplit bool
}

// bill adds up a price, which is unknown as soon as one of its rates is.
type bill struct {
	offering.Price
	mode    job.Mode
	unknown bool
}

func (b *bill) add(quantity float64, r rate) {
	b.Hourly += quantity * r.in(b.mode)
	b.unknown = b.unknown || r.in(b.mode) == 0
	b.Estimated = b.Estimated || r.approximate
	if b.mode == job.FlexStart {
		r.asOf = cmp.Or(r.flexAsOf, r.asOf)
	}
	if r.asOf != "" {
		b.AsOf = min(cmp.Or(b.AsOf, r.asOf), r.asOf)
	}
}

// Price returns false if a rate is not known, or the machine is not sold that way.
func (c *Catalog) Price(s offering.Shape, region *offering.Region, mode job.Mode) (offering.Price, bool) {
	b := bill{Price: offering.Price{Estimated: mode == job.Spot}, mode: mode}
	var accelerator rate
	if s.Accelerator != nil {
		accelerator = c.acceleratorRates.get(s.Accelerator.Name, region)
	}
	if own := c.machineRates.get(s.Machine.Name, region); own.in(mode) > 0 {
		b.add(1, own)
	} else if accelerator.withHost || s.Accelerator != nil && mode == job.FlexStart {
		b.add(s.Count, accelerator)
	} else {
		c.addHost(&b, c.current(s.Machine), region)
		if s.Accelerator != nil {
			b.add(s.Count, accelerator)
			// The one quotation for a fraction of a GPU is 16% above this sum.
			b.Estimated = b.Estimated || s.Count < 1
		}
	}
	if b.unknown || !s.Machine.Sold(mode) {
		return offering.Price{}, false
	}
	return b.Price, true
}

func (c *Catalog) addHost(b *bill, m *offering.Machine, region *offering.Region) {
	rates := c.familyRates.get(cmp.Or(m.Family, "n1"), region) // GPUs attach to N1
	premium := 1.0
	if b.mode != job.Spot {
		premium += m.Premium
	}
	b.add(premium*cmp.Or(m.CoreShare, float64(m.VCPUs)), rates.vcpu)
	b.add(premium*m.MemoryGiB, rates.gib)
	b.Estimated = b.Estimated || m.Custom && rates.assumedSplit
	b.unknown = b.unknown || m.Unpriced
	if m.LocalSSDGiB > 0 {
		ssd := c.diskRates.get(LocalSSD+"-"+m.Family, region)
		if ssd.onDemand == 0 {
			ssd = c.diskRates.get(LocalSSD, region)
		}
		b.add(m.LocalSSDGiB/hoursPerMonth, ssd)
	}
}

// DiskHourly returns the price of a disk that is not bundled with its machine, or false if it is not known.
func (c *Catalog) DiskHourly(diskType string, gib float64, region *offering.Region, mode job.Mode) (float64, bool) {
	r := c.diskRates.get(diskType, region)
	monthly := cmp.Or(r.in(mode), r.onDemand)
	return gib * monthly / hoursPerMonth, monthly > 0
}

func readRate(r *row, _ *offering.Region) rate {
	return rate{
		onDemand: r.number("on_demand"), spot: r.number("spot"), flexStart: r.number("flex_start"),
		asOf: r.text("as_of"), flexAsOf: r.text("flex_as_of"), withHost: r.flag("with_host"), approximate: r.flag("approximate"),
	}
}

func readFamilyRate(r *row, _ *offering.Region) familyRate {
	return familyRate{
		vcpu:         rate{onDemand: r.number("vcpu"), spot: r.number("spot_vcpu"), asOf: r.text("as_of"), approximate: r.flag("unconfirmed")},
		gib:          rate{onDemand: r.number("gib"), spot: r.number("spot_gib")},
		assumedSplit: r.flag("assumed_split"),
	}
}
