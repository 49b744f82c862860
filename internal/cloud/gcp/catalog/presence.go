package catalog

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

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
	return presence(host.Sure&accelerator.Sure, host.Any()&accelerator.Any()).Within(c.zonesForHost(s, region))
}

func presence(sure, possible offering.ZoneSet) offering.Presence {
	return offering.Presence{sure, possible &^ sure}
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

func (c *Catalog) zonesForHost(s offering.Shape, region *offering.Region) offering.ZoneSet {
	if limit, _ := c.HostLimit(s.Accelerator, s.Count); len(limit.zones) > 0 {
		return region.ZonesWhere(func(zone string) bool { return limit.allowsIn(s.Machine, zone) })
	}
	return region.AllZones()
}

func readPresence(r *row, region *offering.Region) offering.Presence {
	if r.flag("unconfirmed") {
		return offering.Presence{Maybe: region.AllZones()}
	}
	unlisted := r.zoneSet(region, "unlisted_zones")
	return offering.Presence{r.zoneSet(region, "zones") &^ unlisted, r.zoneSet(region, "doubtful_zones") | unlisted}
}

func readFamilyPresence(r *row, region *offering.Region) familyPresence {
	return familyPresence{readPresence(r, region), r.zoneSet(region, "metal_only"), r.text("needs")}
}

func (c *Catalog) loadMachineZones() map[string]map[string]offering.Presence {
	machines := map[string]map[string]offering.Presence{}
	for r := range c.rows("machine-zones") {
		regions := map[string]offering.Presence{}
		for _, name := range r.list("unconfirmed_regions") {
			region, _ := c.Locate(name)
			regions[name] = offering.Presence{Maybe: region.AllZones()}
		}
		for _, name := range r.list("zones") {
			region, zone := c.Locate(name)
			regions[region.Name] = offering.Presence{Sure: regions[region.Name].Sure | zone}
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
