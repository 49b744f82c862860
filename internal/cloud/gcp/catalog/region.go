package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Regions returns every region, by name.
func (c *Catalog) Regions() []*offering.Region { return c.regions().all }

// Locate implements offering.Catalog.
func (c *Catalog) Locate(name string) (*offering.Region, offering.ZoneSet) {
	name = strings.ToLower(name)
	if region := c.regions().byName[name]; region != nil {
		return region, region.Usual
	}
	i := strings.LastIndex(name, "-")
	if region := c.regions().byName[name[:max(i, 0)]]; region != nil {
		return region, zone(region, name[i:])
	}
	return nil, 0
}

// zone returns the one whose name is the region's with a suffix such as -a, or none.
func zone(r *offering.Region, suffix string) offering.ZoneSet {
	return r.ZonesWhere(func(name string) bool { return name[len(r.Name):] == suffix })
}

// ZonesIn returns the region's zones in a list of zones and whole regions. No region's name ends in another's.
func ZonesIn(r *offering.Region, list string) (zones offering.ZoneSet) {
	for {
		_, rest, found := strings.Cut(list, r.Name)
		if !found {
			return zones
		}
		var suffix string
		suffix, list, _ = strings.Cut(rest, " ")
		if suffix == "" {
			return r.AllZones()
		}
		zones |= zone(r, suffix)
	}
}

func readRegion(r *row) (*offering.Region, []string) {
	name, usual := r.text("name"), r.list("zones")
	zones := prose.Names(slices.Concat(usual, r.list("ai_zones")), func(letter string) string { return name + "-" + letter })
	return &offering.Region{
		Name: name, City: r.text("city"), Country: r.text("country"), Continent: r.text("continent"),
		Restricted: r.flag("restricted"), New: r.flag("new"), Latitude: r.number("latitude"), Longitude: r.number("longitude"),
		Index: r.index, Zones: zones, Usual: 1<<len(usual) - 1,
	}, []string{name}
}

// zoneSet reads a cell of zone letters.
func (r *row) zoneSet(region *offering.Region, column string) offering.ZoneSet {
	var set offering.ZoneSet
	for letter := range strings.FieldsSeq(r.text(column)) {
		one := zone(region, "-"+letter)
		if one == 0 {
			r.must(fmt.Errorf("%s has no zone %s", region.Name, letter))
		}
		set |= one
	}
	return set
}

// ForeignRegion is a region of AWS or Azure.
type ForeignRegion struct {
	Name, Cloud, Place, Country string
	Nearest                     *offering.Region // of Google's
}

// ForeignRegion finds another cloud's region by its name or by that of one of its zones, such as us-east-1a. It returns nil for any other.
func (c *Catalog) ForeignRegion(name string) *ForeignRegion {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	return cmp.Or(c.foreignRegions()[name], c.foreignRegions()[strings.TrimRight(name, "abcdef-")])
}

func (c *Catalog) readForeignRegion(r *row) *ForeignRegion {
	return &ForeignRegion{r.text("name"), r.text("cloud"), r.text("place"), r.text("country"), c.regions().byName[r.text("nearest")]}
}

type familyPresence struct {
	offering.Presence
	metalOnly offering.ZoneSet
	needs     string
}

// AcceleratorPresence returns where a region has an accelerator, on any machine.
func (c *Catalog) AcceleratorPresence(a *offering.Accelerator, region *offering.Region) offering.Presence {
	return widen(region, c.acceleratorZones.get(a.Name, region))
}

// Presence returns where in a region a shape can be created.
func (c *Catalog) Presence(s offering.Shape, region *offering.Region) offering.Presence {
	p := c.documentedPresence(s, region)
	if s.Machine.Status == offering.New {
		p = offering.Presence{Maybe: p.Any()}
	} else if p.Sure != 0 {
		p = presence(p.Sure&^ZonesIn(region, c.machineGaps()[s.Machine.Name]), p.Any())
	}
	return widen(region, p)
}

// LacksFamily reports whether a region has no machine of a type's family.
func (c *Catalog) LacksFamily(m *offering.Machine, region *offering.Region) bool {
	return !region.New && c.familyZones.get(m.Family, region).Any() == 0
}

func widen(r *offering.Region, p offering.Presence) offering.Presence {
	if r.New {
		return presence(p.Sure, r.AllZones())
	}
	return p
}

func (c *Catalog) documentedPresence(s offering.Shape, region *offering.Region) offering.Presence {
	if s.Accelerator == nil {
		return c.familyPresence(s, region)
	}
	accelerator := c.AcceleratorPresence(s.Accelerator, region)
	if s.Accelerator.TPU {
		return accelerator
	}
	if zones, ok := c.machineZones()[s.Machine.Name]; ok {
		host := zones[region.Name]
		if host.Any() == 0 {
			return offering.Presence{}
		}
		return presence(host.Sure&^accelerator.Maybe, host.Any()|accelerator.Maybe)
	}
	host := c.familyPresence(s, region)
	if !s.Accelerator.Attachable {
		// Both tables describe the same machines, so a zone that only one of them has is a disagreement.
		return presence(host.Sure&accelerator.Sure, host.Any()|accelerator.Any())
	}
	both := presence(host.Sure&accelerator.Sure, host.Any()&accelerator.Any())
	limit, _ := c.HostLimit(s.Accelerator, s.Count)
	if len(limit.zones) == 0 {
		return both
	}
	return both.Within(region.ZonesWhere(func(zone string) bool {
		if slices.Contains(limit.zones, zone) {
			return limit.inZones.holds(s.Machine)
		}
		return limit.holds(s.Machine)
	}))
}

func presence(sure, possible offering.ZoneSet) offering.Presence {
	return offering.Presence{Sure: sure, Maybe: possible &^ sure}
}

func (c *Catalog) familyPresence(s offering.Shape, region *offering.Region) offering.Presence {
	family := c.familyZones.get(c.current(s.Machine).Family, region)
	switch {
	case family.needs != "" && family.needs != s.AcceleratorName():
		return offering.Presence{}
	case !strings.HasSuffix(s.Machine.Name, "-metal"):
		return family.Within(^family.metalOnly)
	}
	return family.Presence
}

// current follows a renamed type to its present name.
func (c *Catalog) current(m *offering.Machine) *offering.Machine {
	if m.Successor != "" {
		return c.machines().byName[m.Successor]
	}
	return m
}

func readPresence(r *row, region *offering.Region) offering.Presence {
	if r.flag("unconfirmed") {
		return offering.Presence{Maybe: region.AllZones()}
	}
	unlisted := r.zoneSet(region, "unlisted_zones")
	return offering.Presence{Sure: r.zoneSet(region, "zones") &^ unlisted, Maybe: r.zoneSet(region, "doubtful_zones") | unlisted}
}

func readFamilyPresence(r *row, region *offering.Region) familyPresence {
	return familyPresence{readPresence(r, region), r.zoneSet(region, "metal_only"), r.text("needs")}
}

func (c *Catalog) readMachineZones(r *row) map[string]offering.Presence {
	regions := map[string]offering.Presence{}
	for _, name := range r.list("unconfirmed_regions") {
		regions[name] = offering.Presence{Maybe: c.regions().byName[name].AllZones()}
	}
	for _, name := range r.list("zones") {
		region, zone := c.Locate(name)
		regions[region.Name] = offering.Presence{Sure: regions[region.Name].Sure | zone}
	}
	return regions
}
