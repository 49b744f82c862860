package refresh

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
)

var nameForm = lazyregexp.New(`^[a-z][a-z0-9]*(-[a-z0-9]+)+$`)

// machines adds the new types, and updates the size and status of the others.
func (u *update) machines(listed []MachineType) error {
	types, current := map[string]MachineType{}, set{}
	for _, t := range listed {
		if !u.knows(t.Zone) || t.VCPUs <= 0 || t.MemoryMiB <= 0 || t.Withdrawn {
			continue
		}
		// Should zones disagree on a size, the larger refuses fewer jobs.
		if other := types[t.Name]; cmp.Or(t.VCPUs-other.VCPUs, t.MemoryMiB-other.MemoryMiB) > 0 {
			types[t.Name] = t
		}
		current[t.Name] = current[t.Name] || !t.Deprecated
		addTo(u.types, t.Name, t.Zone)
	}
	if len(types) == 0 {
		return errors.New("no machine types were listed")
	}
	expected, found := 0, 0
	for _, m := range u.old.Machines() {
		read, unread := u.zonesOffering(m)
		expected += len(read)
		if m.Successor == "" {
			u.revise(m, types[m.Name], current[m.Name], len(read) > 0, unread)
		}
		found += len(slices.DeleteFunc(read, func(zone string) bool { return !u.types[m.Name][zone] }))
	}
	for _, name := range keys(types) {
		if u.sheets["machines"].find(name) == nil && current[name] && !u.add(types[name], types) {
			u.LeftOut = append(u.LeftOut, name)
		}
	}
	switch {
	case expected == 0:
		return errors.New("no known zone was listed in full")
	case found*2 < expected:
		return fmt.Errorf("only %d%% of the machine types known in the listed zones were there", found*100/expected)
	case len(u.ResizedMachines)*10 > len(types):
		return fmt.Errorf("%d machine types would change their size", len(u.ResizedMachines))
	}
	return nil
}

// zonesOffering returns those zones that had a type and were read, and whether any others had it.
// Compute Engine need not list a TPU that the Cloud TPU API sells, so no zone counts for one.
func (u *update) zonesOffering(m *offering.Machine) (read []string, unread bool) {
	shape := u.old.Bare(m)
	if isTPU(shape) {
		return nil, true
	}
	for _, region := range u.old.Regions() {
		for _, zone := range region.ZoneNames(u.old.Presence(shape, region).Sure) {
			if u.read[zone] && m.Status == offering.Active {
				read = append(read, zone)
			}
			unread = unread || !u.read[zone]
		}
	}
	return read, unread
}

func isTPU(s offering.Shape) bool { return s.Accelerator != nil && s.Accelerator.TPU }

// revise never makes a type obsolete, which is a certain refusal: another project or zone may still have it.
func (u *update) revise(m *offering.Machine, t MachineType, current, expected, unread bool) {
	const roundingGiB = 0.01
	r := u.sheets["machines"].find(m.Name)
	if t.Name == "" {
		if expected {
			r["status"], u.GoneMachines = string(offering.Unlisted), append(u.GoneMachines, m.Name)
		}
		return
	}
	if t.VCPUs != m.VCPUs || math.Abs(memoryGiB(t)-m.MemoryGiB) > roundingGiB {
		setSize(r, t)
		u.ResizedMachines = append(u.ResizedMachines, m.Name)
	}
	switch {
	case m.Status == offering.New:
	case current && m.Status != offering.Active:
		r["status"], u.NewMachines = string(offering.Active), append(u.NewMachines, m.Name)
	case !current && !unread && m.Status == offering.Active:
		r["status"], u.DeprecatedMachines = string(offering.Deprecated), append(u.DeprecatedMachines, m.Name)
	}
}

func memoryGiB(t MachineType) float64 { return math.Round(float64(t.MemoryMiB)/1024*1e4) / 1e4 }

func setSize(r record, t MachineType) {
	r["vcpus"], r["memory_gib"] = cell(float64(t.VCPUs)), cell(memoryGiB(t))
}

// add returns false for a type that cannot be described from its listing.
func (u *update) add(t MachineType, listed map[string]MachineType) bool {
	family, _, _ := strings.Cut(t.Name, "-")
	kin := u.old.Family(family)
	if len(kin) > 0 {
		t.Arch = cmp.Or(t.Arch, kin[0].Arch)
	}
	gpu := u.old.Accelerator(t.Accelerator)
	usualGPUs := gpu != nil && !gpu.TPU && !gpu.Attachable && slices.Contains(gpu.Families, family) &&
		slices.Contains(gpu.Counts, float64(t.Count))
	hasAccelerator := t.Accelerator != "" || len(kin) > 0 && kin[0].Accelerator != ""
	if !nameForm().MatchString(t.Name) || t.Arch == "" || t.SharedCore || hasAccelerator && !usualGPUs {
		return false
	}
	r := u.sheets["machines"].row(t.Name)
	r["family"], r["arch"] = family, t.Arch
	setSize(r, t)
	if gpu != nil {
		r["accelerator"], r["count"] = gpu.Name, cell(float64(t.Count))
	}
	if t.LocalSSDs > 0 {
		r["local_ssd_gib"] = cell(float64(t.LocalSSDs) * deviceGiB(kin, listed))
	}
	if !u.isPlainSize(t, kin) {
		r["status"] = string(offering.New)
	}
	u.NewMachines = append(u.NewMachines, t.Name)
	return true
}

// isPlainSize reports whether a type is only one more size of a known family, which the other tables then describe too.
func (u *update) isPlainSize(t MachineType, kin []*offering.Machine) bool {
	_, unknown := u.old.Machine(t.Name)
	described := slices.IndexFunc(kin, func(m *offering.Machine) bool { return m.Status != offering.New })
	if !errors.Is(unknown, offering.ErrNoSuchMachine) || described < 0 || t.Accelerator != "" || t.LocalSSDs > 0 ||
		strings.HasSuffix(t.Name, "ssd") {
		return false
	}
	takesSSDs := func(m *offering.Machine) bool { return len(u.old.LocalSSDCounts(m)) > 0 }
	return takesSSDs(kin[described]) == takesSSDs(&offering.Machine{Name: t.Name, Family: kin[0].Family, VCPUs: t.VCPUs})
}

// deviceGiB returns the size of a family's bundled SSDs, of which the API gives only the number.
func deviceGiB(kin []*offering.Machine, listed map[string]MachineType) float64 {
	for _, m := range kin {
		if n := listed[m.Name].LocalSSDs; n > 0 && m.LocalSSDGiB > 0 {
			return m.LocalSSDGiB / float64(n)
		}
	}
	return catalog.LocalSSDGiB
}
