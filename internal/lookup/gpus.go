package lookup

import (
	"cmp"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// GPUs is a look-up of accelerators.
type GPUs struct {
	CatalogDate string   `json:"catalog_date"`
	GPUs        []GPURow `json:"gpus"`
}

// GPURow is a GPU or a TPU in one region, priced with the smallest machine that has a whole one.
type GPURow struct {
	Name      string    `json:"name"`
	Kind      string    `json:"kind"`
	MemoryGiB float64   `json:"memory_gib"`
	TFLOPS    float64   `json:"fp16_tflops,omitempty"`
	Counts    []float64 `json:"counts"`
	EndDate   string    `json:"end_date"`
	Retired   bool      `json:"retired"`
	Machine   string    `json:"machine"`
	Count     float64   `json:"count"`
	Regions   int       `json:"region_count"`
	Quote
	// Quotas are a server's, where it knows its project.
	Quotas []GPUQuota `json:"quotas,omitempty"`
}

// GPUQuota is a quota that an accelerator draws on, in one region. A limit of null is none.
type GPUQuota struct {
	Service job.Service `json:"service"`
	Metric  string      `json:"metric"`
	Region  string      `json:"region"`
	Limit   *float64    `json:"limit"`
	Usage   float64     `json:"usage"`
}

// ListGPUs lists the accelerators that pass a filter, each in its cheapest region.
func ListGPUs(cfg *config.Config, f Filter) (GPUs, error) {
	list := GPUs{CatalogDate: cfg.Catalog.Dates().Compiled, GPUs: []GPURow{}}
	b, err := newBrowser(cfg, f)
	if err != nil {
		return list, err
	}
	models := cfg.Catalog.Accelerators()
	if f.Name != "" {
		model, err := b.accelerator(f.Name)
		if err != nil {
			return list, err
		}
		models = []*offering.Accelerator{model}
	}
	for _, model := range models {
		if (!model.End.Passed(b.day) || f.All || f.Name != "") && model.MemoryGiB >= f.MemoryGiB {
			list.GPUs = append(list.GPUs, b.gpuRows(model)...)
		}
	}
	return list, nil
}

// AddQuotas gives a row of one region its quotas there, and a row that stands for all regions those above zero anywhere.
func AddQuotas(cfg *config.Config, row *GPURow, known *account.Account, everywhere bool) {
	regions := []string{row.Region}
	if everywhere {
		regions = nil
		offered, _ := ListGPUs(cfg, Filter{Name: row.Name}) // the name is the catalog's
		for _, other := range offered.GPUs {
			regions = append(regions, other.Region)
		}
	}
	metrics := cfg.Catalog.Quota(row.Name)
	for _, q := range []struct {
		service job.Service
		metric  offering.Metric
	}{{catalog.Compute, metrics.Standard}, {catalog.Vertex, metrics.Vertex}} {
		for _, region := range regions {
			limit, ok := known.Limit(q.metric, region)
			if !ok || everywhere && limit.Max == 0 {
				continue
			}
			quota := GPUQuota{Service: q.service, Metric: q.metric.Name, Region: region, Usage: limit.Used}
			if !math.IsInf(limit.Max, 1) {
				quota.Limit = &limit.Max
			}
			row.Quotas = append(row.Quotas, quota)
		}
	}
}

// gpuRows takes, for each region, the smallest machine that has a price there.
func (b *browser) gpuRows(model *offering.Accelerator) []GPURow {
	row := GPURow{
		Name: model.Name, Kind: "gpu", MemoryGiB: model.MemoryGiB, TFLOPS: model.TFLOPS,
		Counts: append([]float64{}, model.Counts...), EndDate: model.End.String(), Retired: model.End.Passed(b.day),
	}
	if model.TPU {
		row.Kind = "tpu"
	}
	var rows []GPURow
	for _, shape := range b.hosts(model) {
		for _, quote := range b.quotes(shape) {
			row.Machine, row.Count, row.Quote = shape.Machine.Name, shape.Count, quote
			if i := slices.IndexFunc(rows, func(r GPURow) bool { return r.Region == quote.Region }); i < 0 {
				rows = append(rows, row)
			} else if b.compare(quote, rows[i].Quote) < 0 {
				rows[i] = row
			}
		}
	}
	slices.SortStableFunc(rows, func(x, y GPURow) int { return b.compare(x.Quote, y.Quote) })
	documented := len(slices.DeleteFunc(slices.Clone(rows), func(r GPURow) bool { return r.Unconfirmed }))
	for i := range rows {
		rows[i].Regions = documented
	}
	return shown(b, rows)
}

func (b *browser) hosts(model *offering.Accelerator) []offering.Shape {
	var shapes []offering.Shape
	for _, m := range b.catalog.Machines() {
		if shape, ok := b.withFewest(m, model); ok && shape.Count >= 1 {
			shapes = append(shapes, shape)
		}
	}
	for _, s := range b.catalog.Slices(model) {
		if s.ViaCloudTPU() && s.Accelerator == model.Name {
			shapes = append(shapes, offering.Shape{Machine: catalog.CloudTPU, Accelerator: model, Count: float64(s.Chips)})
		}
	}
	slices.SortStableFunc(shapes, func(x, y offering.Shape) int { return cmp.Compare(x.Count, y.Count) })
	return shapes
}
