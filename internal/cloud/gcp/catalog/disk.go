package catalog

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// LocalSSD is the disk type of local SSDs, which come in devices of LocalSSDGiB.
const (
	LocalSSD    = "local-ssd"
	LocalSSDGiB = 375
)

// DiskSupport is the network disks that a machine takes.
type DiskSupport struct {
	Types    []string
	Doubtful []string // by Google's approval, or disputed
}

type diskRow struct {
	DiskSupport
	prefix          string
	optionalSSD     bool
	extremeMinVCPUs int
}

type localSSDRow struct {
	family, machine    string
	minVCPUs, maxVCPUs int
	counts             []float64
}

// DiskSupport returns no types for a machine that the catalog has no such facts about.
func (c *Catalog) DiskSupport(m *offering.Machine) DiskSupport {
	if m.Status == offering.New {
		return DiskSupport{}
	}
	row := c.diskRow(m)
	if m.VCPUs < row.extremeMinVCPUs {
		row.Types = slices.DeleteFunc(slices.Clone(row.Types), func(t string) bool { return t == "pd-extreme" })
	}
	return row.DiskSupport
}

// UsualDisk returns preferred if the machine takes it, and else the balanced type that it does take.
func (c *Catalog) UsualDisk(m *offering.Machine, preferred string) string {
	types := c.diskRow(m).Types
	for _, t := range []string{preferred, "pd-balanced", "hyperdisk-balanced"} {
		if slices.Contains(types, t) {
			return t
		}
	}
	return preferred
}

// DiskTypes returns the name of every disk type, sorted.
func (c *Catalog) DiskTypes() []string {
	types := []string{LocalSSD}
	for _, family := range c.diskSupport() {
		for _, row := range family {
			types = append(types, row.Types...)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// LocalSSDCounts returns the numbers of local SSDs that can be added to a machine, if any. A New one may take any usual number.
func (c *Catalog) LocalSSDCounts(m *offering.Machine) []float64 {
	if m.Status == offering.New {
		return []float64{1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 18, 24, 32}
	}
	if !c.diskRow(m).optionalSSD {
		return nil
	}
	name := m.Name
	if m.Custom { // it takes what the first predefined type of its size does
		isTwin := func(other *offering.Machine) bool { return other.Family == m.Family && other.VCPUs == m.VCPUs }
		if i := slices.IndexFunc(c.Machines(), isTwin); i >= 0 {
			name = c.Machines()[i].Name
		}
	}
	for _, row := range c.localSSDCounts() {
		if row.machine == name || row.family == m.Family && row.minVCPUs <= m.VCPUs && m.VCPUs <= row.maxVCPUs {
			return row.counts
		}
	}
	return nil
}

func (c *Catalog) diskRow(m *offering.Machine) diskRow {
	var best diskRow
	for _, row := range c.diskSupport()[m.Family] {
		matches := row.prefix == m.Family+"-" || strings.HasPrefix(m.Name, row.prefix)
		if matches && len(row.prefix) > len(best.prefix) {
			best = row
		}
	}
	return best
}

func (c *Catalog) loadDiskSupport() map[string][]diskRow {
	families := map[string][]diskRow{}
	for r := range c.rows("disk-support") {
		family, _, _ := strings.Cut(r.text("prefix"), "-")
		families[family] = append(families[family], diskRow{
			DiskSupport: DiskSupport{r.list("types"), r.list("doubtful")},
			prefix:      r.text("prefix"), optionalSSD: r.text("local_ssd") == "optional", extremeMinVCPUs: r.whole("extreme_min_vcpus"),
		})
	}
	return families
}

func readLocalSSDRow(r *row) localSSDRow {
	return localSSDRow{r.text("family"), r.text("machine"), r.whole("min_vcpus"), r.whole("max_vcpus"), r.numbers("counts")}
}

// DiskSize is the sizes in which a type of disk is sold. A limit of 0 is not known.
type DiskSize struct{ MinGiB, MaxGiB float64 }

// DiskSize returns a type's limits.
func (c *Catalog) DiskSize(diskType string) DiskSize { return c.diskSizes()[diskType] }

// BootImage is what is known of a line of public boot images.
type BootImage struct {
	Prefix    string
	GiB       float64
	End       offering.EndDate
	Successor string
}

// BootImage finds an image by its name or family, and returns the zero value for one that is not known.
func (c *Catalog) BootImage(name string) (found BootImage) {
	for _, image := range c.bootImages() {
		if strings.HasPrefix(name, image.Prefix) && len(image.Prefix) > len(found.Prefix) {
			found = image
		}
	}
	return found
}

func readBootImage(r *row) BootImage {
	return BootImage{r.text("prefix"), r.number("gib"), r.date("end_date"), r.text("successor")}
}
