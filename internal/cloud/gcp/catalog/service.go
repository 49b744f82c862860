package catalog

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// The services that create machines. Each accepts its own part of the catalog.
const (
	Compute  job.Service = "compute"
	Batch    job.Service = "batch"
	Vertex   job.Service = "vertex"
	MLEngine job.Service = "mlengine"
)

// Title returns a service's name in a sentence.
func Title(s job.Service) string {
	switch s {
	case Batch:
		return "Batch"
	case Vertex:
		return "Vertex AI"
	case MLEngine:
		return "AI Platform Training"
	default:
		return "Compute Engine"
	}
}

// Closure is the end of a service.
type Closure struct {
	End       offering.EndDate
	Successor string
}

// Closure returns the zero value for a service with no announced end.
func (c *Catalog) Closure(s job.Service) Closure { return c.services()[string(s)] }

// Accepts reports whether a service takes a machine type. None is known to refuse a New one.
func (c *Catalog) Accepts(s job.Service, m *offering.Machine) bool {
	if m.Status == offering.New {
		return true
	}
	switch s {
	case Batch:
		except, ok := c.batchFamilies()[m.Family]
		return ok && (except == "" || !strings.HasPrefix(m.Name, except))
	case Vertex:
		_, ok := c.vertexMachines()[m.Name]
		return ok
	default:
		return true
	}
}

// VertexCounts returns how many of an attachable GPU Vertex AI puts on a machine, or false if it publishes no list.
func (c *Catalog) VertexCounts(m *offering.Machine, a *offering.Accelerator) ([]float64, bool) {
	counts, ok := c.vertexMachines()[m.Name][a.Name]
	return counts, ok
}

// VertexGPU is how Vertex AI offers a GPU.
type VertexGPU struct {
	Regions   []string
	FlexStart bool
}

// VertexGPU returns false for an accelerator that Vertex AI's table of GPUs leaves out.
func (c *Catalog) VertexGPU(a *offering.Accelerator) (VertexGPU, bool) {
	gpu, ok := c.vertexGPUs()[a.Name]
	return gpu, ok
}

func (c *Catalog) loadServices() map[string]Closure {
	services := map[string]Closure{}
	for r := range c.rows("services") {
		services[r.text("name")] = Closure{r.date("end_date"), r.text("successor")}
	}
	return services
}

func (c *Catalog) loadBatchFamilies() map[string]string {
	families := map[string]string{}
	for r := range c.rows("batch-families") {
		families[r.text("family")] = r.text("except")
	}
	return families
}

func (c *Catalog) loadVertexMachines() map[string]map[string][]float64 {
	machines := map[string]map[string][]float64{}
	for r := range c.rows("vertex-machines") {
		var counts map[string][]float64
		if slices.ContainsFunc(r.cells[1:], func(cell string) bool { return cell != "" }) {
			counts = map[string][]float64{}
			for _, gpu := range r.header[1:] {
				counts[gpu] = r.numbers(gpu)
			}
		}
		machines[r.text("machine")] = counts
	}
	return machines
}

func (c *Catalog) loadVertexGPUs() map[string]VertexGPU {
	gpus := map[string]VertexGPU{}
	for r := range c.rows("vertex-accelerators") {
		gpus[r.text("accelerator")] = VertexGPU{r.list("regions"), r.flag("flex_start")}
	}
	return gpus
}
