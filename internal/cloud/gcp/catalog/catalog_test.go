package catalog_test

import (
	"math"
	"testing"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

func TestKnownPrices(t *testing.T) {
	c := catalog.Embedded()
	for _, want := range []struct {
		machine, attached, region string
		onDemand, spot            float64
	}{
		{"n2-standard-8", "", "us-central1", 0.38847, 0.18424},
		{"e2-small", "", "us-central1", 0.01675, 0.01005},
		{"n1-standard-8", "t4", "us-central1", 0.73000, 0.30902},
		{"c4-standard-8-lssd", "", "us-central1", 0.47753, 0.28653},
		{"g2-standard-8", "", "europe-west4", 0.89720, 0.47082},
		{"a2-ultragpu-1g", "", "us-central1", 5.06880, 2.75955},
		{"n2-custom-8-32768", "", "us-central1", 0.38847 * 1.05, 0.18424},
		{"a4-highgpu-8g", "", "europe-west4", 0, 8 * 4.4834},
		{"n2-custom-2-32768-ext", "", "us-central1", 0, 0},
	} {
		m, err := c.Machine(want.machine)
		if err != nil {
			t.Fatal(err)
		}
		shape := c.Bare(m)
		if want.attached != "" {
			shape.Accelerator, shape.Count = c.Accelerator(want.attached), 1
		}
		region, _ := c.Locate(want.region)
		for mode, usd := range map[job.Mode]float64{job.OnDemand: want.onDemand, job.Spot: want.spot} {
			got, known := c.Price(shape, region, mode)
			if known != (usd > 0) || math.Abs(got.Hourly-usd) > 1e-5 || known && got.Estimated != (mode == job.Spot) {
				t.Errorf("%s as %s: got %+v, want %v", shape, mode, got, usd)
			}
		}
	}
}

// Asking everything of everything also parses every table, which panics on a malformed row.
func TestEveryMachineIsWhollyDescribed(t *testing.T) {
	c := catalog.Embedded()
	for _, m := range c.Machines() {
		shape := c.Bare(m)
		offered := false
		for _, region := range c.Regions() {
			offered = offered || c.Presence(shape, region).Any() != 0
			onDemand, _ := c.Price(shape, region, job.OnDemand)
			if spot, _ := c.Price(shape, region, job.Spot); onDemand.Hourly > 0 && spot.Hourly > onDemand.Hourly {
				t.Errorf("%s in %s costs more as Spot", m.Name, region.Name)
			}
		}
		q := c.Quota(m.Family)
		for fact, holds := range map[string]bool{
			"a region":            offered || m.Status != offering.Active,
			"its accelerator":     (m.Accelerator == "") == (shape.Accelerator == nil),
			"disk types":          len(c.DiskSupport(m).Types) > 0,
			"a quota":             q.Standard.Name != "" || m.Accelerator != "",
			"a size and its arch": m.VCPUs > 0 && m.MemoryGiB > 0 && (m.Arch == offering.AMD64 || m.Arch == offering.ARM64),
		} {
			if !holds {
				t.Errorf("%s lacks %s", m.Name, fact)
			}
		}
	}
}

func TestEveryAcceleratorIsWhollyDescribed(t *testing.T) {
	c := catalog.Embedded()
	for _, a := range c.Accelerators() {
		if c.Accelerator(a.String()) != a || c.SoldElsewhere(a.Name) {
			t.Errorf("the name %s means something else", a)
		}
		if !a.End.IsZero() && (len(a.Successors) == 0 || c.Accelerator(a.Successors[0]) == nil) {
			t.Errorf("%s ends without a successor", a)
		}
		for _, count := range a.Counts {
			if _, ok := c.HostLimit(a, count); ok != a.Attachable {
				t.Errorf("%v %s: attachable is %v, and a host limit %v", count, a, a.Attachable, ok)
			}
		}
		gpu, _ := c.VertexGPU(a)
		for _, name := range gpu.Regions {
			if region, _ := c.Locate(name); region == nil {
				t.Errorf("Vertex AI has %s in the unknown region %s", a, name)
			}
		}
		for _, s := range c.Slices(a) {
			model, chips, _ := c.SliceName(s.Name)
			if _, err := c.Machine(s.Machine); err != nil || !offering.SameModel(model, a) || int(chips) != s.Chips {
				t.Errorf("%+v reads as %v chips of %v: %v", s, chips, model, err)
			}
		}
	}
}

func TestTheSmallerTables(t *testing.T) {
	c := catalog.Embedded()
	if image := c.BootImage("debian-10-buster-v1"); image.GiB != 10 || image.End.String() != "2024-06-30" {
		t.Errorf("got %+v; want 10 GiB, and the end on 2024-06-30", image)
	}
	if size := c.DiskSize("pd-extreme"); size.MinGiB != 500 {
		t.Errorf("got %+v; want at least 500 GiB", size)
	}
}
