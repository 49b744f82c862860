// Package offeringtest has a made-up cloud that shares nothing with Google's: other names for zones, quota by code, and no project.
package offeringtest

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// GPUQuota counts the toy's GPUs in each region.
const GPUQuota = "Q-1234"

// Toy sells one machine with an L4 in two regions: for $0.10 an hour in north-1, and $5 in south-1.
type Toy struct {
	// The empty catalog knows none of what the toy does not answer itself.
	offering.Sellers

	name    string
	shape   offering.Shape
	regions []*offering.Region
}

// NewToy returns one that requests call by a name.
func NewToy(name string) *Toy {
	machine := &offering.Machine{Name: "toy.large", Family: "toy", Arch: offering.AMD64, VCPUs: 4, MemoryGiB: 16, Accelerator: "l4", Count: 1}
	toy := &Toy{name: name, shape: offering.Shape{Machine: machine, Accelerator: &offering.Accelerator{Name: "l4"}, Count: 1}}
	for i, region := range []string{"north-1", "south-1"} {
		toy.regions = append(toy.regions, &offering.Region{Name: region, Country: "US", Zones: []string{region + "a"}, Usual: 1, Index: i})
	}
	return toy
}

// Name implements offering.Seller.
func (t *Toy) Name() string { return t.name }

// Vendor implements offering.Seller.
func (*Toy) Vendor() string { return "Toyco" }

// Dates implements offering.Seller.
func (*Toy) Dates() offering.Dates { return offering.Dates{} }

// Machines implements cloud.Lister.
func (t *Toy) Machines() []*offering.Machine { return []*offering.Machine{t.shape.Machine} }

// Regions implements offering.Catalog.
func (t *Toy) Regions() []*offering.Region { return t.regions }

// Locate implements offering.Catalog.
func (t *Toy) Locate(name string) (*offering.Region, offering.ZoneSet) {
	for _, region := range t.regions {
		if name == region.Name || name == region.Zones[0] {
			return region, region.Usual
		}
	}
	return nil, 0
}

// Resolve implements offering.Seller.
func (t *Toy) Resolve(r *offering.Request) bool {
	if r.Machine.V == t.shape.Machine.Name {
		r.Type = t.shape.Machine
	} else if r.Machine.Known() {
		r.TypeErr = offering.ErrNoSuchMachine
	}
	if strings.EqualFold(r.Accelerator.V, t.shape.Accelerator.Name) {
		r.Model, r.Number = t.shape.Accelerator, 1
	}
	return r.Resolved()
}

// Offerings implements offering.Seller.
func (t *Toy) Offerings(r *offering.Request, places []offering.Place, _ offering.Tally) (all []*offering.Offering) {
	for _, place := range places {
		all = append(all, &offering.Offering{
			Shape: t.shape, Request: r, Region: place.Region, Zones: place.Zones,
			Price: offering.Price{Hourly: []float64{0.1, 5}[place.Region.Index]},
			Hosts: 1, MinMachines: r.Pool.NodeCount(), Machines: r.Pool.NodeCount() * r.Job.Width(),
		})
	}
	return all
}

// AppendQuotaUses implements offering.Seller.
func (*Toy) AppendQuotaUses(uses []offering.QuotaUse, o *offering.Offering, _ offering.Limits) []offering.QuotaUse {
	gpus := job.Write(o.Count, o.Request.Accelerator.At)
	return append(uses, offering.QuotaUse{Metric: offering.Metric{Name: GPUQuota}, Resource: offering.GPU, Each: gpus})
}

// Account has the toy's limit of GPUs in each region. Its file is {cloud: NAME, gpus: {REGION: LIMIT}}.
type Account struct {
	Cloud string
	GPUs  map[string]float64
}

// Read implements account.Account.
func (a *Account) Read(_ *field.Reader, doc *source.Node) bool {
	if doc.Get("cloud").String() != a.Cloud {
		return false
	}
	a.GPUs = map[string]float64{}
	for _, entry := range doc.Get("gpus").Entries() {
		a.GPUs[entry.Key.Text], _ = unit.Number(entry.Value.Text)
	}
	return true
}

// Identity implements account.Account.
func (*Account) Identity() (id, date string) { return "", "" }

// Limits implements account.Account.
func (a *Account) Limits(string) offering.Limits { return a }

// Limit implements offering.Limits.
func (a *Account) Limit(m offering.Metric, region string) (offering.Limit, bool) {
	limit, isKnown := a.GPUs[region]
	return offering.Limit{Max: limit}, isKnown && m.Name == GPUQuota
}
