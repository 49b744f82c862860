package catalog

import (
	"slices"
	"strings"
)

// Accelerator is a model of GPU or TPU.
type Accelerator struct {
	Name                    string
	ComputeName, VertexName string
	TPU                     bool
	MemoryGiB, TFLOPS       float64
	Attachable              bool // added to a machine of its family; otherwise the machine type fixes it
	Families                []string
	Counts                  []float64 // for one machine
	End                     EndDate
	Successors              []string
}

// String returns the name as people write it: T4, A100-80GB, tpu-v5e.
func (a *Accelerator) String() string {
	if a.TPU {
		return a.Name
	}
	return strings.ToUpper(a.Name)
}

// Accelerators returns every model, retired ones too.
func (c *Catalog) Accelerators() []*Accelerator { return c.accelerators().all }

// Accelerator finds a model by any of its names, or returns nil.
func (c *Catalog) Accelerator(name string) *Accelerator {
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

func (c *Catalog) loadAccelerators() index[Accelerator] {
	var accelerators index[Accelerator]
	for r := range c.rows("accelerators") {
		a := &Accelerator{
			Name: r.text("name"), ComputeName: r.text("compute_name"), VertexName: r.text("vertex_name"),
			TPU: r.text("kind") == "tpu", MemoryGiB: r.number("memory_gib"), TFLOPS: r.number("fp16_tflops"),
			Attachable: r.flag("attachable"), Families: r.list("families"), Counts: r.numbers("counts"),
			End: r.date("end_date"), Successors: r.list("successors"),
		}
		names := append(r.list("aliases"), a.Name, a.ComputeName, a.VertexName)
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

func (s Size) holds(m *Machine) bool { return m.VCPUs <= s.VCPUs && m.MemoryGiB <= s.MemoryGiB }

// Allows reports whether the machine is small enough, in some zone.
func (h HostLimit) Allows(m *Machine) bool { return h.holds(m) || h.inZones.holds(m) }

func (h HostLimit) allowsIn(m *Machine, zone string) bool {
	if slices.Contains(h.zones, zone) {
		return h.inZones.holds(m)
	}
	return h.holds(m)
}

// HostLimit returns false if the GPU does not attach in that number.
func (c *Catalog) HostLimit(a *Accelerator, count float64) (HostLimit, bool) {
	for _, limit := range c.hostLimits() {
		if limit.count == count && limit.accelerator == a.Name {
			return limit, true
		}
	}
	return HostLimit{}, false
}

// LocalSSDZones returns the zones of a region in which a shape, which must have accelerators, can have local SSD.
func (c *Catalog) LocalSSDZones(s Shape, region *Region) ZoneSet {
	limit, _ := c.HostLimit(s.Accelerator, s.Count)
	return region.zonesWhere(func(zone string) bool {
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
