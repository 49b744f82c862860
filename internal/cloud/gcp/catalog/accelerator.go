package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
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
func (c *Catalog) SoldElsewhere(name string) bool {
	return slices.Contains(c.foreign(), foldAccelerator(name))
}

func foldAccelerator(name string) string {
	words := strings.FieldsFunc(name[strings.LastIndex(name, "/")+1:], func(r rune) bool { return r == '-' || r == '_' || r == ' ' })
	name = strings.ToLower(strings.Join(words, ""))
	return strings.TrimPrefix(strings.TrimPrefix(name, "nvidia"), "tesla")
}

func readAccelerator(r *row) (*offering.Accelerator, []string) {
	a := &offering.Accelerator{
		Name: r.text("name"), Names: map[job.Naming]string{ComputeName: r.text("compute_name"), VertexName: r.text("vertex_name")},
		TPU: r.text("kind") == "tpu", MemoryGiB: r.number("memory_gib"), TFLOPS: r.number("fp16_tflops"),
		Attachable: r.flag("attachable"), Families: r.list("families"), Counts: r.numbers("counts"),
		End: r.date("end_date"), Successors: r.list("successors"),
	}
	return a, prose.Names(append(r.list("aliases"), a.Name, a.Names[ComputeName], a.Names[VertexName]), foldAccelerator)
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

func readHostLimit(r *row) HostLimit {
	return HostLimit{
		Size: Size{r.whole("vcpus"), r.number("memory_gib")}, accelerator: r.text("accelerator"), count: r.number("count"),
		zones: r.list("zones"), inZones: Size{r.whole("zone_vcpus"), r.number("zone_memory_gib")},
		ssdZones: r.list("ssd_zones"), noSSDZones: r.list("no_ssd_zones"),
	}
}

// Slice is a size in which a TPU is sold.
type Slice struct {
	Name        string // as Cloud TPU calls it: v5litepod-16
	Accelerator string
	Chips       int
	Topology    string
	Machine     string
	Machines    int
}

// chipsPerCube is the unit of the 3D torus. Above one cube, any AxBxC in multiples of its edge is sold.
const cubeEdge, chipsPerCube = 4, 64

// Slices returns the listed sizes of a TPU, smallest first.
func (c *Catalog) Slices(a *offering.Accelerator) (found []Slice) {
	for _, s := range c.slices() {
		if generation(s.Accelerator) == generation(a.Name) {
			found = append(found, s)
		}
	}
	return found
}

// generation joins a TPU's single device and its pod, which differ in price but share a name in requests.
func generation(accelerator string) string { return strings.TrimSuffix(accelerator, "-pod") }

// SlicesOf returns the ways in which a number of chips is sold, unlisted sizes of the 3D models too.
func (c *Catalog) SlicesOf(a *offering.Accelerator, chips int) []Slice {
	all := c.Slices(a)
	found := slices.DeleteFunc(slices.Clone(all), func(s Slice) bool { return s.Chips != chips })
	if len(found) > 0 || len(all) == 0 {
		return found
	}
	largest := all[len(all)-1]
	if strings.Count(largest.Topology, "x") == 2 && chips%chipsPerCube == 0 && chips > 0 {
		perMachine := largest.Chips / largest.Machines
		return []Slice{{Accelerator: largest.Accelerator, Chips: chips, Machine: largest.Machine, Machines: chips / perMachine}}
	}
	return nil
}

// SliceName reads a name such as tpu-v5litepod-16 or v4-8. The size need not be one that is sold.
func (c *Catalog) SliceName(name string) (a *offering.Accelerator, chips float64, ok bool) {
	i := strings.LastIndex(name, "-")
	size, err := strconv.ParseUint(name[i+1:], 10, 32)
	if i < 0 || err != nil {
		return nil, 0, false
	}
	a = c.Accelerator(name[:i])
	if a == nil {
		a = c.Accelerator(strings.TrimPrefix(strings.ToLower(name[:i]), "tpu-"))
	}
	if a == nil || !a.TPU {
		return nil, 0, false
	}
	return a, float64(size) / c.CoresPerChip(a), true
}

// CoresPerChip is what a slice's name counts for each chip: most models are named by their cores.
func (c *Catalog) CoresPerChip(a *offering.Accelerator) float64 {
	smallest := c.Slices(a)[0]
	size, _ := strconv.Atoi(smallest.Name[strings.LastIndex(smallest.Name, "-")+1:])
	return float64(size / smallest.Chips)
}

// TopologyChips returns the chips in a topology such as 2x4, or false if it is malformed or cannot be wired.
func TopologyChips(topology string) (int, bool) {
	edges := strings.Split(strings.ToLower(topology), "x")
	chips, cubic := 1, true
	for _, edge := range edges {
		n, err := strconv.ParseUint(edge, 10, 16)
		if err != nil || n == 0 {
			return 0, false
		}
		chips, cubic = chips*int(n), cubic && n%cubeEdge == 0
	}
	return chips, len(edges) == 2 || len(edges) == 3 && (cubic || chips <= chipsPerCube)
}

func readSlice(r *row) Slice {
	machine, machines := cmp.Or(r.text("machine"), CloudTPU.Name), max(r.whole("machines"), 1)
	return Slice{r.text("name"), r.text("accelerator"), r.whole("chips"), r.text("topology"), machine, machines}
}

// ViaCloudTPU reports whether Vertex AI sells the slice as the machine type CloudTPU.
func (s Slice) ViaCloudTPU() bool {
	return s.Machine == CloudTPU.Name || generation(s.Accelerator) == "tpu-v3"
}
