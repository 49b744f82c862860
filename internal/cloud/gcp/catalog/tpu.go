package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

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
func (c *Catalog) Slices(a *offering.Accelerator) []Slice {
	var found []Slice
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

func (c *Catalog) loadSlices() []Slice {
	var all []Slice
	for r := range c.rows("tpu-slices") {
		s := Slice{r.text("name"), r.text("accelerator"), r.whole("chips"), r.text("topology"), r.text("machine"), r.whole("machines")}
		if s.Machine == "" {
			s.Machine, s.Machines = CloudTPU.Name, 1
		}
		all = append(all, s)
	}
	return all
}

// ViaCloudTPU reports whether Vertex AI sells the slice as the machine type CloudTPU.
func (s Slice) ViaCloudTPU() bool {
	return s.Machine == CloudTPU.Name || generation(s.Accelerator) == "tpu-v3"
}
