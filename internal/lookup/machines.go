package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Machines is a look-up of machine types.
type Machines struct {
	CatalogDate string       `json:"catalog_date"`
	Machines    []MachineRow `json:"machines"`
}

// MachineRow is a machine type in one region.
type MachineRow struct {
	Name        string          `json:"name"`
	Family      string          `json:"family"`
	VCPUs       int             `json:"vcpus"`
	MemoryGiB   float64         `json:"memory_gib"`
	Arch        string          `json:"arch"`
	SharedCore  bool            `json:"shared_core"`
	Accelerator string          `json:"accelerator"`
	Count       float64         `json:"count"`
	LocalSSDGiB float64         `json:"local_ssd_gib"`
	Status      offering.Status `json:"status"`
	Quote
}

// ListMachines lists the types that pass a filter, cheapest first, each in its cheapest region.
func ListMachines(cfg *config.Config, f Filter) (Machines, error) {
	b, err := newBrowser(cfg, f)
	if err != nil {
		return Machines{}, err
	}
	list := Machines{CatalogDate: b.catalog.Dates().Compiled, Machines: []MachineRow{}}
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

func (b *browser) machineShapes() ([]offering.Shape, error) {
	machines, err := b.machineTypes()
	if err != nil {
		return nil, err
	}
	var model *offering.Accelerator
	if b.Accelerator != "" {
		if model, err = b.accelerator(b.Accelerator); err != nil {
			return nil, err
		}
	}
	return b.catalog.Shapes(machines, model), nil
}

func (b *browser) machineTypes() ([]*offering.Machine, error) {
	c, family := b.catalog, strings.ToLower(b.Family)
	machines := c.Machines()
	if b.Name != "" {
		m, err := c.Machine(b.Name)
		if errors.Is(err, offering.ErrNoSuchMachine) || errors.Is(err, offering.ErrMaybeNewer) {
			return nil, Unknown("machine type", b.Name, prose.Names(machines, func(m *offering.Machine) string { return m.Name }))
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
	return slices.DeleteFunc(slices.Clone(machines), func(m *offering.Machine) bool {
		withdrawn := m.Status == offering.Deprecated || m.Status == offering.Obsolete
		return withdrawn && !b.All && b.Name == "" || family != "" && m.Family != family || b.Arch != "" && !strings.EqualFold(m.Arch, b.Arch) ||
			float64(m.VCPUs) < b.CPUs || m.MemoryGiB < b.MemoryGiB
	}), nil
}
