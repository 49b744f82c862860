package catalog

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// MeantLocation returns the region or zone that a mistyped name stands for, or "".
// It keeps to the part of the world that the name starts with.
func (c *Catalog) MeantLocation(name string) string {
	name, regions := c.partOfWorld(name)
	names := offering.RegionNames(regions)
	for _, region := range regions {
		names = append(names, region.ZoneNames(region.Usual)...)
	}
	return suggest.Closest(name, names)
}

// partOfWorld spells the first word of a location as Google does, and returns the regions that start with it.
func (c *Catalog) partOfWorld(name string) (respelt string, regions []*offering.Region) {
	name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	byWord := map[string][]*offering.Region{}
	var words []string
	for _, region := range c.Regions() {
		word, _, _ := strings.Cut(region.Name, "-")
		byWord[word] = append(byWord[word], region)
		if strings.HasPrefix(strings.ReplaceAll(name, "-", ""), word) {
			respelt = word
		}
		words = append(words, word)
	}
	if respelt != "" {
		return name, byWord[respelt]
	}
	written, rest, _ := strings.Cut(name, "-")
	word := map[string]string{"eu": "europe", "usa": "us"}[written]
	// Two letters are one slip away from any other two.
	if len(written) > 2 {
		word = cmp.Or(word, suggest.Closest(written, words))
	}
	return word + "-" + rest, byWord[word]
}

// Jurisdiction returns that of a region or a zone.
// For another cloud's name, or a mistyped one, it is the one that was plainly meant, or "".
func (c *Catalog) Jurisdiction(name string) string {
	if region, _ := c.Locate(name); region != nil {
		return region.Jurisdiction()
	}
	if foreign := c.ForeignRegion(name); foreign != nil {
		return offering.Jurisdiction(foreign.Country)
	}
	respelt, regions := c.partOfWorld(name)
	closest := c.MeantLocation(name)
	meant, _ := c.Locate(closest)
	switch {
	case len(regions) == 0:
		return ""
	case meant != nil && suggest.IsSlip(respelt, closest) && digits(name) == digits(closest):
		return meant.Jurisdiction()
	case regions[0].Continent == "europe":
		return offering.EU
	case slices.ContainsFunc(regions, func(r *offering.Region) bool { return r.Country != regions[0].Country }):
		return ""
	}
	return regions[0].Jurisdiction()
}

func digits(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' }), "")
}

// machineParts finds the family, the class, the size and the letter that makes it a number of GPUs or TPUs.
var machineParts = lazyregexp.New(`^([a-z]+\d[a-z]{0,2})[-_ ]+([a-z_ -]*?)[-_ ]*(\d+)([gt]?)(?:$|[-_ ])`)

// MeantMachine returns the machine that a name describes though there is no such type, or nil: a2-highgpu-16g has 16 A100.
// Its Name is the start of the names in its class, and what the name does not say is zero.
func (c *Catalog) MeantMachine(name string) *offering.Machine {
	_, err := c.Machine(name)
	if custom, ok := errors.AsType[*CustomError](err); ok {
		return &offering.Machine{Family: custom.Family, VCPUs: int(custom.VCPUs), MemoryGiB: custom.MemoryGiB}
	}
	parts := machineParts().FindStringSubmatch(path.Base(strings.ToLower(name)))
	if parts == nil {
		return nil
	}
	size, _ := strconv.Atoi(parts[3])
	meant := &offering.Machine{Family: parts[1], VCPUs: size}
	family := c.Family(meant.Family)
	class := inClass(family, parts[2])
	if len(family) > 0 && !slices.ContainsFunc(family, func(m *offering.Machine) bool { return m.Accelerator == "" }) {
		first := append(class, family...)[0]
		meant.Accelerator, meant.Count = first.Accelerator, first.Count
	}
	if meant.Count == 0 && strings.Contains(parts[2], "gpu") {
		meant.Count = 1
	}
	countsChips := parts[4] != ""
	if len(class) > 0 {
		meant.Name = meant.Family + "-" + classOf(class[0]) + "-"
		countsChips = strings.HasSuffix(class[0].Name, "g") || strings.HasSuffix(class[0].Name, "t")
	}
	if countsChips {
		meant.VCPUs, meant.Count = 0, float64(size)
	} else if len(class) > 0 {
		perCPU := func(m *offering.Machine) float64 { return m.MemoryGiB / float64(m.VCPUs) }
		leanest := slices.MinFunc(class, func(a, b *offering.Machine) int { return cmp.Compare(perCPU(a), perCPU(b)) })
		meant.MemoryGiB = perCPU(leanest) * float64(size)
	}
	return meant
}

// classOf returns the middle of a type's name, such as highmem.
func classOf(m *offering.Machine) string { return strings.Split(m.Name+"-", "-")[1] }

// inClass returns those of a family's machines whose class is the one written, or within a slip of it.
func inClass(family []*offering.Machine, written string) []*offering.Machine {
	class := suggest.Closest(written, prose.Names(family, classOf))
	return slices.DeleteFunc(slices.Clone(family), func(m *offering.Machine) bool { return classOf(m) != class })
}
