package catalog

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// CloudTPU is Vertex AI's name for a TPU v2 or v3 with its host. It is no Compute Engine type, and has no known size.
var CloudTPU = &offering.Machine{Name: "cloud-tpu", Family: "cloud-tpu", Arch: offering.AMD64}

var machineForm = lazyregexp.New(`^[a-z]+\d[a-z]*-[a-z]+-\d+[a-z]?(-[a-z0-9]+)*$`)

// Machines returns the predefined types, by family and size.
func (c *Catalog) Machines() []*offering.Machine { return c.machines().all }

// Machine finds a type by its name or URL, in any letter case.
func (c *Catalog) Machine(name string) (*offering.Machine, error) {
	name = path.Base(strings.ToLower(strings.TrimSpace(name)))
	known := c.machines().byName
	if m := known[name]; m != nil {
		return m, nil
	}
	if name == CloudTPU.Name {
		return CloudTPU, nil
	}
	family, _, _ := strings.Cut(name, "-")
	if family == "custom" || strings.Contains(name, "-custom-") && c.describes(family) {
		return c.parseCustom(name)
	}
	if machineForm().MatchString(name) {
		isVariant := known[name[:strings.LastIndex(name, "-")]] != nil
		if isVariant || !c.describes(family) {
			return nil, offering.ErrMaybeNewer
		}
	}
	return nil, offering.ErrNoSuchMachine
}

// HasFamily reports whether any predefined type is of the family.
func (c *Catalog) HasFamily(family string) bool {
	return slices.ContainsFunc(c.Machines(), func(m *offering.Machine) bool { return m.Family == family })
}

// describes reports whether the catalog can tell which types a family does not have.
func (c *Catalog) describes(family string) bool {
	return slices.ContainsFunc(c.Machines(), func(m *offering.Machine) bool { return m.Family == family && m.Status != offering.New })
}

func (c *Catalog) loadMachines() index[offering.Machine] {
	machines := index[offering.Machine]{byName: make(map[string]*offering.Machine, 1024)}
	for r := range c.rows("machines") {
		m := &offering.Machine{
			Name: r.text("name"), Family: r.text("family"), Arch: r.text("arch"),
			VCPUs: r.whole("vcpus"), MemoryGiB: r.number("memory_gib"), CoreShare: r.number("core_share"),
			Accelerator: r.text("accelerator"), Count: r.number("count"), LocalSSDGiB: r.number("local_ssd_gib"),
			Status: offering.Status(r.text("status")), Successor: r.text("successor"),
		}
		for _, mode := range r.list("modes") {
			m.Modes = append(m.Modes, job.Mode(mode))
		}
		machines.add(m, m.Name)
	}
	return machines
}

// Bare returns the machine with only what is built into it.
func (c *Catalog) Bare(m *offering.Machine) offering.Shape {
	if m.Accelerator == "" {
		return offering.Shape{Machine: m}
	}
	return offering.Shape{m, c.Accelerator(m.Accelerator), m.Count}
}
