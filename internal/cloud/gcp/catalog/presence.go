package catalog

import (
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
	return region.widen(c.acceleratorZones.get(a.Name, region))
}

// Presence returns where in a region a shape can be created.
func (c *Catalog) Presence(s Shape, region *Region) Presence {
	p := c.documentedPresence(s, region)
	if s.Machine.Status == New {
		p = Presence{Maybe: p.Any()}
	} else if p.Sure != 0 {
		p = presence(p.Sure&^region.ZonesIn(c.machineGaps()[s.Machine.Name]), p.Any())
	}
	return region.widen(p)
}

// LacksFamily reports whether a region has no machine of a type's family.
func (c *Catalog) LacksFamily(m *Machine, region *Region) bool {
	return !region.isNew && c.familyZones.get(m.Family, region).Any() == 0
}

func (r *Region) widen(p Presence) Presence {
	if r.isNew {
		return presence(p.Sure, r.AllZones())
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
	family := c.familyZones.get(c.current(s.Machine).Family, region)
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
	if limit, _ := c.HostLimit(s.Accelerator, s.Count); len(limit.zones) > 0 {
		return region.zonesWhere(func(zone string) bool { return limit.allowsIn(s.Machine, zone) })
	}
	return region.AllZones()
}

func readPresence(r *row, region *Region) Presence {
	if r.flag("unconfirmed") {
		return Presence{Maybe: region.AllZones()}
	}
	unlisted := r.zoneSet(region, "unlisted_zones")
	return Presence{r.zoneSet(region, "zones") &^ unlisted, r.zoneSet(region, "doubtful_zones") | unlisted}
}

func readFamilyPresence(r *row, region *Region) familyPresence {
	return familyPresence{readPresence(r, region), r.zoneSet(region, "metal_only"), r.text("needs")}
}

func (c *Catalog) loadMachineZones() map[string]map[string]Presence {
	machines := map[string]map[string]Presence{}
	for r := range c.rows("machine-zones") {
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
func (c *Catalog) loadMachineGaps() map[string]string {
	gaps := map[string]string{}
	for r := range c.rows("machine-gaps") {
		gaps[r.text("machine")] = r.text("regions")
	}
	return gaps
}
