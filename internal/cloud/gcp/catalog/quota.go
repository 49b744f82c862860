package catalog

import (
	"slices"
	"strings"
)

// VertexMetricPrefix starts the name of every Vertex AI quota.
const VertexMetricPrefix = "aiplatform.googleapis.com/"

// Metric names a quota. The zero Metric is none.
type Metric struct {
	Name       string
	Family     string // the dimension of a quota that several families share the name of
	AlsoNamed  string
	Global     bool
	Unverified bool // no source confirms that this is the quota drawn on
}

func (m Metric) String() string {
	switch {
	case m.Family == "":
		return m.Name
	case m.AlsoNamed != "":
		return m.AlsoNamed + " (" + m.Name + " for " + m.Family + ")"
	}
	return m.Name + " for " + m.Family
}

// QuotaID returns what Cloud Quotas calls a metric of Compute Engine. Where no source confirms it, it follows the pattern of the rest.
func (m Metric) QuotaID() string {
	id := strings.ReplaceAll(m.Name, "_", "-") + "-per-project"
	if m.Global {
		return id
	}
	return id + "-region"
}

// Quota is the metrics that one resource draws on.
type Quota struct {
	Standard, Spot, Global Metric
	Disputed               Metric // exists in the API, though Google's pages do not use it
	Vertex, VertexSpot     Metric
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
func (c *Catalog) LocalSSDQuota(m *Machine) Quota {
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
		metric := func(column, prefix string) Metric {
			name := r.text(column)
			if name == "" {
				return Metric{}
			}
			return Metric{Name: prefix + name, Global: strings.HasSuffix(name, "_ALL_REGIONS"), Unverified: slices.Contains(unverified, column)}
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
		for _, m := range []Metric{q.Standard, q.Spot, q.Global, q.Disputed, q.Vertex, q.VertexSpot} {
			if name != "" && (m.Name == name || m.AlsoNamed == name) {
				return true
			}
		}
	}
	return false
}
