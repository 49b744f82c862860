package catalog

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// The ways in which Google's APIs spell an accelerator.
const (
	ComputeName job.Naming = "Compute Engine" // nvidia-tesla-t4
	VertexName  job.Naming = "Vertex AI"      // NVIDIA_TESLA_T4, with TPUs counted in cores
)

// Accelerators returns every model, retired ones too.
func (c *Catalog) Accelerators() []*offering.Accelerator { return c.accelerators().all }

// Accelerator finds a model by any of its names, or returns nil.
func (c *Catalog) Accelerator(name string) *offering.Accelerator {
	return c.accelerators().byName[foldAccelerator(name)]
}

// SoldElsewhere reports whether name is an accelerator that only other clouds sell.
func (c *Catalog) SoldElsewhere(name string) bool { return c.foreign()[foldAccelerator(name)] }

func foldAccelerator(name string) string {
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	name = strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_ ", r) {
			return -1
		}
		return r
	}, name)
	return strings.TrimPrefix(strings.TrimPrefix(name, "nvidia"), "tesla")
}

func (c *Catalog) loadAccelerators() index[offering.Accelerator] {
	var accelerators index[offering.Accelerator]
	for r := range c.rows("accelerators") {
		a := &offering.Accelerator{
			Name: r.text("name"), Names: map[job.Naming]string{ComputeName: r.text("compute_name"), VertexName: r.text("vertex_name")},
			TPU: r.text("kind") == "tpu", MemoryGiB: r.number("memory_gib"), TFLOPS: r.number("fp16_tflops"),
			Attachable: r.flag("attachable"), Families: r.list("families"), Counts: r.numbers("counts"),
			End: r.date("end_date"), Successors: r.list("successors"),
		}
		names := append(r.list("aliases"), a.Name, a.Names[ComputeName], a.Names[VertexName])
		for i, name := range names {
			names[i] = foldAccelerator(name)
		}
		accelerators.add(a, names...)
	}
	return accelerators
}

func (c *Catalog) loadForeignAccelerators() map[string]bool {
	names := map[string]bool{}
	for r := range c.rows("foreign-accelerators") {
		names[foldAccelerator(r.text("name"))] = true
	}
	return names
}

// HostLimit is the largest machine to which a number of GPUs attach.
type HostLimit struct {
	Size
	accelerator string
	count       float64
	zones       []string // where inZones holds instead
	inZones     Size

	ssdZones, noSSDZones []string
}

// Size is an amount of processor and memory.
type Size struct {
	VCPUs     int
	MemoryGiB float64
}

func (s Size) holds(m *offering.Machine) bool {
	return m.VCPUs <= s.VCPUs && m.MemoryGiB <= s.MemoryGiB
}

// Allows reports whether the machine is small enough, in some zone.
func (h HostLimit) Allows(m *offering.Machine) bool { return h.holds(m) || h.inZones.holds(m) }

func (h HostLimit) allowsIn(m *offering.Machine, zone string) bool {
	if slices.Contains(h.zones, zone) {
		return h.inZones.holds(m)
	}
	return h.holds(m)
}

// HostLimit returns false if the GPU does not attach in that number.
func (c *Catalog) HostLimit(a *offering.Accelerator, count float64) (HostLimit, bool) {
	for _, limit := range c.hostLimits() {
		if limit.count == count && limit.accelerator == a.Name {
			return limit, true
		}
	}
	return HostLimit{}, false
}

// LocalSSDZones returns the zones of a region in which a shape, which must have accelerators, can have local SSD.
func (c *Catalog) LocalSSDZones(s offering.Shape, region *offering.Region) offering.ZoneSet {
	limit, _ := c.HostLimit(s.Accelerator, s.Count)
	return region.ZonesWhere(func(zone string) bool {
		return !slices.Contains(limit.noSSDZones, zone) && (len(limit.ssdZones) == 0 || slices.Contains(limit.ssdZones, zone))
	})
}

func (c *Catalog) loadHostLimits() []HostLimit {
	var limits []HostLimit
	for r := range c.rows("gpu-hosts") {
		limits = append(limits, HostLimit{
			Size: Size{r.whole("vcpus"), r.number("memory_gib")}, accelerator: r.text("accelerator"), count: r.number("count"),
			zones: r.list("zones"), inZones: Size{r.whole("zone_vcpus"), r.number("zone_memory_gib")},
			ssdZones: r.list("ssd_zones"), noSSDZones: r.list("no_ssd_zones"),
		})
	}
	return limits
}
