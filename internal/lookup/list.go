package lookup

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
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
	b, err := newBrowser(cfg, f)
	if err != nil {
		return GPUs{}, err
	}
	list := GPUs{CatalogDate: b.catalog.Dates().Compiled, GPUs: []GPURow{}}
	models := b.catalog.Accelerators()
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
func (list GPUs) AddQuotas(cfg *config.Config, f Filter, accounts *account.Inventory) {
	b, err := newBrowser(cfg, Filter{Cloud: f.Cloud})
	if err != nil {
		return // the list has said why
	}
	limits := accounts.Limits(b.catalog.Name(), "")
	if limits == nil {
		return
	}
	isEverywhere := f.Name == "" && f.Region == ""
	for i, row := range list.GPUs {
		regions := []string{row.Region}
		if isEverywhere {
			b.Name = row.Name
			regions = prose.Names(b.gpuRows(b.catalog.Accelerator(row.Name)), func(r GPURow) string { return r.Region })
		}
		quotas := knownQuotas(limits, b.catalog.AcceleratorQuotas(row.Name), regions)
		list.GPUs[i].Quotas = slices.DeleteFunc(quotas, func(q GPUQuota) bool { return isEverywhere && q.Limit != nil && *q.Limit == 0 })
	}
}

func knownQuotas(limits offering.Limits, metrics map[job.Service]offering.Metric, regions []string) (all []GPUQuota) {
	for _, service := range slices.Sorted(maps.Keys(metrics)) {
		for _, region := range regions {
			limit, isKnown := limits.Limit(metrics[service], region)
			if !isKnown {
				continue
			}
			quota := GPUQuota{Service: service, Metric: metrics[service].Name, Region: region, Usage: limit.Used}
			if !math.IsInf(limit.Max, 1) {
				quota.Limit = &limit.Max
			}
			all = append(all, quota)
		}
	}
	return all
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
	for _, shape := range b.catalog.Shapes(nil, model) {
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

// MachineList is a look-up of machine types.
type MachineList struct {
	CatalogDate string       `json:"catalog_date"`
	Machines    []MachineRow `json:"machines"`
}

// MachineRow is a machine type in one region.
type MachineRow struct {
	Name        string             `json:"name"`
	Family      string             `json:"family"`
	VCPUs       int                `json:"vcpus"`
	MemoryGiB   float64            `json:"memory_gib"`
	Arch        string             `json:"arch"`
	SharedCore  bool               `json:"shared_core"`
	Accelerator string             `json:"accelerator"`
	Count       float64            `json:"count"`
	LocalSSDGiB float64            `json:"local_ssd_gib"`
	Status      offering.Lifecycle `json:"status"`
	Quote
}

// ListMachines lists the types that pass a filter, cheapest first, each in its cheapest region.
func ListMachines(cfg *config.Config, f Filter) (MachineList, error) {
	b, err := newBrowser(cfg, f)
	if err != nil {
		return MachineList{}, err
	}
	list := MachineList{CatalogDate: b.catalog.Dates().Compiled, Machines: []MachineRow{}}
	shapes, err := b.machineShapes()
	for _, shape := range shapes {
		m := shape.Machine
		for _, quote := range shown(b, b.quotes(shape)) {
			list.Machines = append(list.Machines, MachineRow{
				m.Name, m.Family, m.VCPUs, m.MemoryGiB, m.Arch, m.CoreShare > 0, shape.AcceleratorName(), shape.Count, m.LocalSSDGiB, m.Status, quote,
			})
		}
	}
	slices.SortStableFunc(list.Machines, func(x, y MachineRow) int { return b.compare(x.Quote, y.Quote) })
	return list, err
}

func (b *browser) machineShapes() (_ []offering.Shape, err error) {
	c, family := b.catalog, strings.ToLower(b.Family)
	machines := c.Machines()
	if b.Name != "" {
		m, err := c.Machine(b.Name)
		if errors.Is(err, offering.ErrNoSuchMachine) || errors.Is(err, offering.ErrMaybeNewer) {
			return nil, Unknown("machine type", b.Name, offering.MachineNames(machines))
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be built: %w", b.Name, err)
		}
		machines = []*offering.Machine{m}
	}
	if family != "" && !slices.ContainsFunc(c.Machines(), func(m *offering.Machine) bool { return m.Family == family }) {
		return nil, Unknown("family", family, nil)
	}
	if _, err := field.OneOf(offering.AMD64, offering.ARM64)(b.Arch); err != nil && b.Arch != "" {
		return nil, fmt.Errorf("--arch must be %w, not %q", err, b.Arch)
	}
	var model *offering.Accelerator
	if b.Accelerator != "" {
		if model, err = b.accelerator(b.Accelerator); err != nil {
			return nil, err
		}
	}
	return c.Shapes(slices.DeleteFunc(slices.Clone(machines), func(m *offering.Machine) bool {
		isHidden := (m.Status == offering.Deprecated || m.Status == offering.Obsolete) && !b.All && b.Name == ""
		isOtherKind := family != "" && m.Family != family || b.Arch != "" && !strings.EqualFold(m.Arch, b.Arch)
		return isHidden || isOtherKind || float64(m.VCPUs) < b.CPUs || m.MemoryGiB < b.MemoryGiB
	}), model), nil
}
