package catalog

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mode is a way of buying a machine.
type Mode string

// The modes. Legacy preemptible VMs count as Spot.
const (
	OnDemand    Mode = "on-demand"
	Spot        Mode = "spot"
	FlexStart   Mode = "flex-start"
	Reservation Mode = "reservation"
)

// Status is where a machine type stands in its life.
type Status string

// The statuses.
const (
	Active     Status = ""
	Unlisted   Status = "unlisted" // one of Google's sources has it and another does not
	New        Status = "new"      // known only from the API, which does not say what takes it or goes with it
	Deprecated Status = "deprecated"
	Obsolete   Status = "obsolete"
)

// The processor architectures.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

// Machine is a machine type, predefined or custom.
type Machine struct {
	Name, Family, Arch string
	VCPUs              int
	MemoryGiB          float64
	CoreShare          float64 // the vCPUs that a shared-core type sustains; 0 for whole cores
	Accelerator        string  // built in
	Count              float64
	LocalSSDGiB        float64 // bundled
	Modes              []Mode  // empty: every mode
	Status             Status
	Successor          string
	Custom             bool

	premium  float64
	extended bool
}

// CloudTPU is Vertex AI's name for a TPU v2 or v3 with its host. It is no Compute Engine type, and has no known size.
var CloudTPU = &Machine{Name: "cloud-tpu", Family: "cloud-tpu", Arch: AMD64}

// Sold reports whether the machine can be bought in that mode.
func (m *Machine) Sold(mode Mode) bool { return len(m.Modes) == 0 || slices.Contains(m.Modes, mode) }

// Reasons why a name is no machine type. A *CustomError is the third.
var (
	ErrNoSuchMachine = errors.New("no such machine type")
	ErrMaybeNewer    = errors.New("the machine type may be newer than the catalog")
)

var machineForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z]+\d[a-z]*-[a-z]+-\d+[a-z]?(-[a-z0-9]+)*$`)
})

// Machines returns the predefined types, by family and size.
func (c *Catalog) Machines() []*Machine { return c.machines().all }

// Machine finds a type by its name or URL, in any letter case.
func (c *Catalog) Machine(name string) (*Machine, error) {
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
			return nil, ErrMaybeNewer
		}
	}
	return nil, ErrNoSuchMachine
}

// HasFamily reports whether any predefined type is of the family.
func (c *Catalog) HasFamily(family string) bool {
	return slices.ContainsFunc(c.Machines(), func(m *Machine) bool { return m.Family == family })
}

// describes reports whether the catalog can tell which types a family does not have.
func (c *Catalog) describes(family string) bool {
	return slices.ContainsFunc(c.Machines(), func(m *Machine) bool { return m.Family == family && m.Status != New })
}

func (c *Catalog) loadMachines() index[Machine] {
	machines := index[Machine]{byName: make(map[string]*Machine, 1024)}
	for r := range c.rows("machines") {
		m := &Machine{
			Name: r.text("name"), Family: r.text("family"), Arch: r.text("arch"),
			VCPUs: r.whole("vcpus"), MemoryGiB: r.number("memory_gib"), CoreShare: r.number("core_share"),
			Accelerator: r.text("accelerator"), Count: r.number("count"), LocalSSDGiB: r.number("local_ssd_gib"),
			Status: Status(r.text("status")), Successor: r.text("successor"),
		}
		for _, mode := range r.list("modes") {
			m.Modes = append(m.Modes, Mode(mode))
		}
		machines.add(m, m.Name)
	}
	return machines
}
