package refresh_test

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog/refresh"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// everything lists what a catalog is sure of, in every zone.
func everything(c *catalog.Catalog) refresh.Listing {
	l := refresh.Listing{
		SKUs: []refresh.SKU{
			{
				Description: "Balanced PD Capacity", UsageType: "OnDemand", Unit: "GiBy.mo",
				Regions: []string{"us-central1"}, USD: []float64{0.1},
			},
		},
	}
	for _, region := range c.Regions() {
		for _, m := range c.Machines() {
			shape := c.Bare(m)
			if m.Family == "n1" && region.Name == "me-west1" {
				shape.Accelerator, shape.Count = c.Accelerator("t4"), 1
			}
			for _, zone := range region.ZoneNames(c.Presence(shape, region).Sure) {
				l.Machines = append(l.Machines, refresh.MachineType{
					Name: m.Name, Zone: zone, VCPUs: m.VCPUs, MemoryMiB: int(m.MemoryGiB * 1024),
					Deprecated: m.Status == offering.Deprecated, Withdrawn: m.Status == offering.Obsolete,
				})
			}
		}
		for _, a := range c.Accelerators() {
			for _, zone := range region.ZoneNames(c.AcceleratorPresence(a, region).Sure) {
				l.Accelerators = append(l.Accelerators, refresh.AcceleratorType{Name: a.Names[catalog.ComputeName], Zone: zone})
			}
		}
	}
	return l
}

func TestAWholeListingLosesNothingAndSettles(t *testing.T) {
	old := catalog.Embedded()
	listing := everything(old)
	tables, _, err := refresh.Apply(old, listing, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	fresh, err := catalog.Unpack(catalog.Pack(tables))
	if err != nil {
		t.Fatal(err)
	}
	for _, region := range old.Regions() {
		same, _ := fresh.Locate(region.Name)
		for i, m := range old.Machines() {
			was, is := old.Presence(old.Bare(m), region), fresh.Presence(fresh.Bare(fresh.Machines()[i]), same)
			if was.Sure != is.Sure || was.Any()&^is.Any() != 0 {
				t.Errorf("%s in %s was %+v, and is %+v", m.Name, region.Name, was, is)
			}
		}
	}
	again, _, err := refresh.Apply(fresh, listing, time.Time{})
	for name, text := range tables {
		if again[name] != text {
			t.Errorf("a second refresh changes %s (%v)", name, err)
		}
	}
}

func BenchmarkUnpack(b *testing.B) {
	tables, _, _ := refresh.Apply(catalog.Embedded(), everything(catalog.Embedded()), time.Time{})
	file := catalog.Pack(tables)
	for b.Loop() {
		if _, err := catalog.Unpack(file); err != nil {
			b.Fatal(err)
		}
	}
}
