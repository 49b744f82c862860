package catalog

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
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

// Family returns the predefined types of one, in a slice that the caller may change.
func (c *Catalog) Family(name string) []*offering.Machine {
	return slices.DeleteFunc(slices.Clone(c.Machines()), func(m *offering.Machine) bool { return m.Family != name })
}

// HasFamily reports whether any predefined type is of the family.
func (c *Catalog) HasFamily(family string) bool {
	return slices.ContainsFunc(c.Machines(), func(m *offering.Machine) bool { return m.Family == family })
}

// describes reports whether the catalog can tell which types a family does not have.
func (c *Catalog) describes(family string) bool {
	return slices.ContainsFunc(c.Machines(), func(m *offering.Machine) bool { return m.Family == family && m.Status != offering.New })
}

func readMachine(r *row) (*offering.Machine, []string) {
	m := &offering.Machine{
		Name: r.text("name"), Family: r.text("family"), Arch: r.text("arch"),
		VCPUs: r.whole("vcpus"), MemoryGiB: r.number("memory_gib"), CoreShare: r.number("core_share"),
		Accelerator: r.text("accelerator"), Count: r.number("count"), LocalSSDGiB: r.number("local_ssd_gib"),
		Status: offering.Lifecycle(r.text("status")), Successor: r.text("successor"),
	}
	for _, mode := range r.list("modes") {
		m.Modes = append(m.Modes, job.Mode(mode))
	}
	return m, []string{m.Name}
}

// Bare returns the machine with only what is built into it.
func (c *Catalog) Bare(m *offering.Machine) offering.Shape {
	if m.Accelerator == "" {
		return offering.Shape{Machine: m}
	}
	return offering.Shape{Machine: m, Accelerator: c.Accelerator(m.Accelerator), Count: m.Count}
}

// customForm is one family's rule for custom types.
type customForm struct {
	family, prefix, accelerator  string
	vcpus, disputedVCPUs         []float64
	coreShare, count, premium    float64
	minPerVCPU, maxPerVCPU       float64 // MiB, like the rest
	min, max, step, extendedMost float64
}

// CustomError says why a custom type cannot be built.
type CustomError struct {
	Family string
	Reason string
	// VCPUs and MemoryGiB are what the name asks for, or 0 if it does not say.
	VCPUs, MemoryGiB float64
}

func (e *CustomError) Error() string { return e.Reason }

// CustomMachines returns the smallest custom type of each form that has at least the vCPUs,
// and at least the GiB that memory asks for a machine of its size. Extended memory has no known price, and is left out.
func (c *Catalog) CustomMachines(vcpus float64, memory func(vcpus float64) float64) (all []*offering.Machine) {
	for _, form := range c.customForms() {
		for _, n := range form.vcpus {
			least, most := form.memoryRange(n)
			mib := math.Ceil(max(least, memory(n)*1024)/form.step-1e-9) * form.step
			if n >= vcpus && mib <= most {
				all = append(all, c.customMachine(form, n, mib, false))
				break
			}
		}
	}
	return all
}

func (f customForm) memoryRange(vcpus float64) (least, most float64) {
	most = cmp.Or(f.max, math.Inf(1))
	if f.maxPerVCPU > 0 {
		most = min(most, f.maxPerVCPU*vcpus)
	}
	return max(f.min, f.minPerVCPU*vcpus), most
}

func (c *Catalog) customMachine(form customForm, vcpus, mib float64, extended bool) *offering.Machine {
	m := &offering.Machine{
		Name: form.prefix, Family: form.family, VCPUs: int(vcpus), MemoryGiB: mib / 1024, CoreShare: form.coreShare,
		Accelerator: form.accelerator, Count: form.count, Custom: true, Premium: form.premium, Unpriced: extended,
	}
	if form.coreShare == 0 {
		m.Name += strconv.Itoa(m.VCPUs) + "-"
	}
	m.Name += strconv.Itoa(int(mib))
	if extended {
		m.Name += "-ext"
	}
	if slices.Contains(form.disputedVCPUs, vcpus) {
		m.Status = offering.Unlisted
	}
	m.Arch = c.machines().byName[form.family+"-standard-4"].Arch
	return m
}

func (c *Catalog) parseCustom(name string) (*offering.Machine, error) {
	name, extended := strings.CutSuffix(strings.TrimPrefix(name, "n1-"), "-ext")
	family, _, _ := strings.Cut(name, "-")
	fault := &CustomError{Family: family, Reason: "the " + strings.ToUpper(family) + " family has no custom types"}
	var allowed []float64
	for _, form := range c.customForms() {
		size, ok := strings.CutPrefix(name, form.prefix)
		if !ok {
			continue
		}
		if form.coreShare > 0 {
			size = prose.Number(form.vcpus[0]) + "-" + size
		}
		fault.Family, fault.Reason = form.family, "its name must have the form "+form.prefix+"VCPUS-MIB"
		vcpus, mib, ok := parseSize(size)
		if !ok {
			continue
		}
		fault.VCPUs, fault.MemoryGiB = vcpus, mib/1024
		allowed = append(allowed, form.vcpus...)
		if !slices.Contains(slices.Concat(form.vcpus, form.disputedVCPUs), vcpus) {
			fault.Reason = fmt.Sprintf("%s takes %s vCPUs, not %s", strings.ToUpper(form.family), around(allowed, vcpus), prose.Number(vcpus))
			continue
		}
		fault.Reason = form.memoryFault(vcpus, mib, extended)
		if fault.Reason == "" {
			return c.customMachine(form, vcpus, mib, extended), nil
		}
		break
	}
	return nil, fault
}

func (f customForm) memoryFault(vcpus, mib float64, extended bool) string {
	least, most := f.memoryRange(vcpus)
	if extended {
		most = f.extendedMost
	}
	switch {
	case extended && most == 0:
		return strings.ToUpper(f.family) + " has no extended memory"
	case mib < least || mib > most:
		reason := fmt.Sprintf("with %s it takes %s to %s MiB of memory",
			prose.Count(vcpus, "vCPU"), prose.Number(math.Ceil(least/f.step)*f.step), prose.Number(most))
		if mib > most && mib <= f.extendedMost {
			reason += ", or more with the suffix -ext"
		}
		return reason
	case math.Mod(mib, f.step) != 0:
		return fmt.Sprintf("its memory must be a multiple of %s MiB", prose.Number(f.step))
	}
	return ""
}

// around names the allowed numbers on either side of n.
func around(allowed []float64, n float64) string {
	i, _ := slices.BinarySearch(allowed, n)
	switch i {
	case 0:
		return "at least " + prose.Number(allowed[0])
	case len(allowed):
		return "at most " + prose.Number(allowed[i-1])
	}
	return prose.Choices(allowed[i-1 : i+1])
}

func readCustomForm(r *row) customForm {
	return customForm{
		family: r.text("family"), prefix: r.text("prefix"), accelerator: r.text("accelerator"),
		vcpus: r.numbers("vcpus"), disputedVCPUs: r.numbers("disputed_vcpus"),
		coreShare: r.number("core_share"), count: r.number("count"), premium: r.number("premium"),
		minPerVCPU: r.number("min_mib_per_vcpu"), maxPerVCPU: r.number("max_mib_per_vcpu"),
		min: r.number("min_mib"), max: r.number("max_mib"), step: r.number("step_mib"), extendedMost: r.number("extended_max_mib"),
	}
}

func parseSize(size string) (vcpus, mib float64, ok bool) {
	first, second, _ := strings.Cut(size, "-")
	a, errA := strconv.ParseUint(first, 10, 32)
	b, errB := strconv.ParseUint(second, 10, 32)
	return float64(a), float64(b), errA == nil && errB == nil
}
