package catalog

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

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

// Quota is the metrics that one resource draws on.
type Quota struct {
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
func (c *Catalog) Quota(resource string) Quota { return c.quotas()[resource] }

// LocalSSDQuota returns the metrics for a machine's local SSDs. The larger GPU machines need none.
func (c *Catalog) LocalSSDQuota(m *offering.Machine) Quota {
	if m.Accelerator != "" && (m.LocalSSDGiB > 0 || m.Family == "g4") {
		return Quota{}
	}
	q := c.Quota(LocalSSD)
	q.Standard.Family = strings.ToUpper(m.Family)
	return q
}

func (c *Catalog) loadQuotas() map[string]Quota {
	quotas := map[string]Quota{}
	for r := range c.rows("quota-metrics") {
		unverified := r.list("unverified")
		metric := func(column, prefix string) offering.Metric {
			name := r.text(column)
			if name == "" {
				return offering.Metric{}
			}
			return offering.Metric{
				Name: prefix + name, Global: strings.HasSuffix(name, "_ALL_REGIONS"),
				Unverified: slices.Contains(unverified, column),
			}
		}
		q := Quota{
			Standard: metric("metric", ""), Spot: metric("spot", ""), Global: metric("global", ""), Disputed: metric("disputed", ""),
			Vertex: metric("vertex", VertexMetricPrefix), VertexSpot: metric("vertex_spot", VertexMetricPrefix),
		}
		_, q.Standard.Family, _ = strings.Cut(r.text("dimension"), "=")
		q.Standard.AlsoNamed = r.text("also_named")
		quotas[r.text("resource")] = q
	}
	return quotas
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
