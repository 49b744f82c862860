package catalog

import (
	"slices"
	"strings"
)

// Presence is where in a region something is offered. It says nothing of free capacity.
type Presence struct {
	Sure  ZoneSet // Google documents it there
	Maybe ZoneSet // sources disagree: neither refuse nor recommend
}

// Any returns the zones that have, or may have, it.
func (p Presence) Any() ZoneSet { return p.Sure | p.Maybe }

// Within keeps only some zones.
func (p Presence) Within(zones ZoneSet) Presence { return Presence{p.Sure & zones, p.Maybe & zones} }

type familyPresence struct {
	Presence
	metalOnly ZoneSet
	needs     string
}

// AcceleratorPresence returns where a region has an accelerator, on any machine.
func (c *Catalog) AcceleratorPresence(a *Accelerator, region *Region) Presence {
	return c.acceleratorZones()[regional{a.Name, region.Name}]
}

// Presence returns where in a region a shape can be created.
func (c *Catalog) Presence(s Shape, region *Region) Presence {
	p := c.documentedPresence(s, region)
	if p.Sure != 0 && hasWord(c.machineGaps()[s.Machine.Name], region.Name) {
		return Presence{Maybe: p.Any()}
	}
	return p
}

func (c *Catalog) documentedPresence(s Shape, region *Region) Presence {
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
			return Presence{}
		}
		return presence(host.Sure&^accelerator.Maybe, host.Any()|accelerator.Maybe)
	}
	host := c.familyPresence(s, region)
	if !s.Accelerator.Attachable {
		// Both tables describe the same machines, so a zone that only one of them has is a disagreement.
		return presence(host.Sure&accelerator.Sure, host.Any()|accelerator.Any())
	}
	return presence(host.Sure&accelerator.Sure, host.Any()&accelerator.Any()).Within(c.zonesForHost(s, region))
}

func presence(sure, possible ZoneSet) Presence { return Presence{sure, possible &^ sure} }

func (c *Catalog) familyPresence(s Shape, region *Region) Presence {
	family := c.familyZones()[regional{c.current(s.Machine).Family, region.Name}]
	switch {
	case family.needs != "" && family.needs != s.AcceleratorName():
		return Presence{}
	case !strings.HasSuffix(s.Machine.Name, "-metal"):
		return family.Within(^family.metalOnly)
	}
	return family.Presence
}

// current follows a renamed type to its present name.
func (c *Catalog) current(m *Machine) *Machine {
	if m.Successor != "" {
		return c.machines().byName[m.Successor]
	}
	return m
}

func (c *Catalog) zonesForHost(s Shape, region *Region) ZoneSet {
	zones := region.AllZones()
	if limit, _ := c.HostLimit(s.Accelerator, s.Count); len(limit.zones) > 0 {
		for i, zone := range region.ZoneNames(zones) {
			if !limit.allowsIn(s.Machine, zone) {
				zones &^= 1 << i
			}
		}
	}
	return zones
}

func hasWord(list, word string) bool {
	return strings.Contains(list, word) && slices.Contains(strings.Fields(list), word)
}

func (c *Catalog) readPresence(r *row) (*Region, Presence) {
	region := c.regions().byName[r.text("region")]
	p := Presence{r.zoneSet(region, "zones"), r.zoneSet(region, "doubtful_zones")}
	if r.flag("unconfirmed") {
		p.Maybe = region.AllZones()
	}
	return region, p
}

func (c *Catalog) loadFamilyZones() map[regional]familyPresence {
	zones := make(map[regional]familyPresence, 1024)
	for r := range rows("family-zones") {
		region, p := c.readPresence(r)
		zones[regional{r.text("family"), region.Name}] = familyPresence{p, r.zoneSet(region, "metal_only"), r.text("needs")}
	}
	return zones
}

func (c *Catalog) loadAcceleratorZones() map[regional]Presence {
	zones := map[regional]Presence{}
	for r := range rows("accelerator-zones") {
		region, p := c.readPresence(r)
		zones[regional{r.text("accelerator"), region.Name}] = p
	}
	return zones
}

func (c *Catalog) loadMachineZones() map[string]map[string]Presence {
	machines := map[string]map[string]Presence{}
	for r := range rows("machine-zones") {
		regions := map[string]Presence{}
		for _, name := range r.list("unconfirmed_regions") {
			region, _ := c.Locate(name)
			regions[name] = Presence{Maybe: region.AllZones()}
		}
		for _, name := range r.list("zones") {
			region, zone := c.Locate(name)
			regions[region.Name] = Presence{Sure: regions[region.Name].Sure | zone}
		}
		machines[r.text("machine")] = regions
	}
	return machines
}

// loadMachineGaps keeps each list as text, because few are ever looked at.
func loadMachineGaps() map[string]string {
	gaps := map[string]string{}
	for r := range rows("machine-gaps") {
		gaps[r.text("machine")] = r.text("regions")
	}
	return gaps
}
