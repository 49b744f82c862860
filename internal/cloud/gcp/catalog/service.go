package catalog

import (
	"cmp"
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
	titles := map[job.Service]string{Batch: "Batch", Vertex: "Vertex AI", MLEngine: "AI Platform Training"}
	return cmp.Or(titles[s], "Compute Engine")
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
	switch {
	case m.Status == offering.New:
	case s == Batch:
		except, ok := c.batchFamilies()[m.Family]
		return ok && (except == "" || !strings.HasPrefix(m.Name, except))
	case s == Vertex:
		_, ok := c.vertexMachines()[m.Name]
		return ok
	}
	return true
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

// VertexGPU returns false for an accelerator that Vertex AI's table of GPUs leaves out, and for nil.
func (c *Catalog) VertexGPU(a *offering.Accelerator) (gpu VertexGPU, isListed bool) {
	if a != nil {
		gpu, isListed = c.vertexGPUs()[a.Name]
	}
	return gpu, isListed
}

// VertexLacks reports whether Vertex AI's table has a GPU, but not in a region.
func (c *Catalog) VertexLacks(a *offering.Accelerator, region *offering.Region) bool {
	gpu, isListed := c.VertexGPU(a)
	return isListed && !slices.Contains(gpu.Regions, region.Name)
}

// readVertexCounts returns nil for a machine that has no list of attachable GPUs.
func readVertexCounts(r *row) map[string][]float64 {
	if strings.Join(r.cells[1:], "") == "" {
		return nil
	}
	counts := map[string][]float64{}
	for _, gpu := range r.header[1:] {
		counts[gpu] = r.numbers(gpu)
	}
	return counts
}

// VertexMetricPrefix starts the name of every Vertex AI quota.
const VertexMetricPrefix = "aiplatform.googleapis.com/"

// QuotaID returns what Cloud Quotas calls a metric of Compute Engine. Where no source confirms it, it follows the pattern of the rest.
func QuotaID(m offering.Metric) string {
	id := strings.ReplaceAll(m.Name, "_", "-") + "-per-project"
	if m.Global {
		return id
	}
	return id + "-region"
}

// QuotaMetrics is the metrics that one resource draws on.
type QuotaMetrics struct {
	Standard, Spot, Global offering.Metric
	Disputed               offering.Metric // exists in the API, though Google's pages do not use it
	Vertex, VertexSpot     offering.Metric
}

// Resources with quota, besides machine families, accelerators and disk types.
const (
	Instances  = "instances"
	ExternalIP = "external-ip"
	AllCPUs    = "all-cpus"
)

// Quota returns the metrics for a family's vCPUs, an accelerator, a disk type or one of the resources above.
func (c *Catalog) Quota(resource string) QuotaMetrics { return c.quotas()[resource] }

// LocalSSDQuota returns the metrics for a machine's local SSDs. The larger GPU machines need none.
func (c *Catalog) LocalSSDQuota(m *offering.Machine) QuotaMetrics {
	if m.Accelerator != "" && (m.LocalSSDGiB > 0 || m.Family == "g4") {
		return QuotaMetrics{}
	}
	q := c.Quota(LocalSSD)
	q.Standard.Family = strings.ToUpper(m.Family)
	return q
}

func readQuota(r *row) QuotaMetrics {
	metric := func(column, prefix string) offering.Metric {
		name := r.text(column)
		if name == "" {
			return offering.Metric{}
		}
		isUnverified := slices.Contains(r.list("unverified"), column)
		return offering.Metric{Name: prefix + name, Global: strings.HasSuffix(name, "_ALL_REGIONS"), Unverified: isUnverified}
	}
	q := QuotaMetrics{
		Standard: metric("metric", ""), Spot: metric("spot", ""), Global: metric("global", ""), Disputed: metric("disputed", ""),
		Vertex: metric("vertex", VertexMetricPrefix), VertexSpot: metric("vertex_spot", VertexMetricPrefix),
	}
	_, q.Standard.Family, _ = strings.Cut(r.text("dimension"), "=")
	q.Standard.AlsoNamed = r.text("also_named")
	return q
}

// IsQuota reports whether any machine, accelerator or disk draws on a metric.
func (c *Catalog) IsQuota(name string) bool {
	for _, q := range c.quotas() {
		for _, m := range []offering.Metric{q.Standard, q.Spot, q.Global, q.Disputed, q.Vertex, q.VertexSpot} {
			if name != "" && (m.Name == name || m.AlsoNamed == name) {
				return true
			}
		}
	}
	return false
}
