package catalog

import "github.com/gonogo-run/gonogo/internal/prose"

// Shape is one machine with its accelerators, built in or attached.
type Shape struct {
	Machine     *Machine
	Accelerator *Accelerator // nil without one
	Count       float64
}

// Bare returns the machine with only what is built into it.
func (c *Catalog) Bare(m *Machine) Shape {
	if m.Accelerator == "" {
		return Shape{Machine: m}
	}
	return Shape{m, c.Accelerator(m.Accelerator), m.Count}
}

// AcceleratorName returns the catalog's short name, or "".
func (s Shape) AcceleratorName() string {
	if s.Accelerator == nil {
		return ""
	}
	return s.Accelerator.Name
}

func (s Shape) String() string {
	if s.Accelerator == nil {
		return s.Machine.Name
	}
	return s.Machine.Name + " with " + prose.Number(s.Count) + " " + s.Accelerator.String()
}
