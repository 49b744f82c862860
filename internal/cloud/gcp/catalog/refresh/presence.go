package refresh

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// presence updates where families, accelerators and single types are offered.
func (u *update) presence(listed []AcceleratorType) error {
	draft, families, accelerators := u.draft(), map[string]set{}, map[string]set{}
	for _, t := range listed {
		switch a := draft.Accelerator(t.Name); {
		case a == nil:
			u.LeftOut = append(u.LeftOut, t.Name)
		case a.Names[catalog.ComputeName] == t.Name && u.knows(t.Zone):
			addTo(accelerators, a.Name, t.Zone)
		}
	}
	err := u.verifyAccelerators(accelerators)
	for _, m := range draft.Machines() {
		for zone := range u.types[m.Name] {
			if m.Accelerator != "" {
				addTo(accelerators, m.Accelerator, zone)
			}
			if m.Successor == "" && !isTPU(draft.Bare(m)) {
				addTo(families, m.Family, zone)
				u.hostIn(m, zone)
			}
		}
	}
	for _, family := range familiesOf(draft) {
		u.offer("family", family, families[family], true)
		if !u.old.HasFamily(family) {
			u.allowElsewhere(draft, family)
		}
	}
	for _, a := range draft.Accelerators() {
		if a.End.IsZero() || a.End.String() >= u.day {
			u.offer("accelerator", a.Name, accelerators[a.Name], !a.TPU)
		}
	}
	u.gaps()
	return err
}

func familiesOf(c *catalog.Catalog) []string {
	families := prose.Names(c.Machines(), func(m *offering.Machine) string { return m.Family })
	return slices.Compact(slices.Sorted(slices.Values(families)))
}

// verifyAccelerators refuses a listing that lacks most of the GPUs that its zones are known to have.
func (u *update) verifyAccelerators(listed map[string]set) error {
	expected, found := 0, 0
	for _, a := range u.old.Accelerators() {
		for _, region := range u.old.Regions() {
			for _, zone := range region.ZoneNames(u.old.AcceleratorPresence(a, region).Sure) {
				if listed[a.Name][zone] {
					expected, found = expected+1, found+1
				} else if u.read[zone] && !a.TPU && a.End.IsZero() {
					expected++
				}
			}
		}
	}
	if found*2 < expected {
		return fmt.Errorf("only %d%% of the GPUs known in the listed zones were there", found*100/expected)
	}
	return nil
}

// offer records the zones that list a family or an accelerator, and, if absence counts, doubts the rest of those that were read.
// Where Google's pages and the API were already at odds, the API's word settles nothing.
func (u *update) offer(kind, name string, listed set, absenceCounts bool) {
	table := u.sheets[kind+"-zones"]
	move := cloud.OfferMove{Kind: kind, Name: name, Listed: []string{}, Doubtful: []string{}}
	for _, zone := range keys(u.read) {
		region, letter := splitZone(zone)
		r := table.find(name, region)
		isOffered := r.has("zones", letter) && !r.has("unlisted_zones", letter)
		switch {
		case listed[zone] && !isOffered && r["unconfirmed"] == "" && !r.has("doubtful_zones", letter):
			table.row(name, region).put("zones", letter, true)
			r.put("unlisted_zones", letter, false)
			move.Listed = append(move.Listed, zone)
		case !listed[zone] && isOffered && absenceCounts && u.read[zone]:
			r.put("unlisted_zones", letter, true)
			move.Doubtful = append(move.Doubtful, zone)
		}
	}
	u.note(move)
}

func (u *update) note(move cloud.OfferMove) {
	if len(move.Listed)+len(move.Doubtful) > 0 {
		u.Offers = append(u.Offers, move)
	}
}

// allowElsewhere keeps a new family doubtful, and not absent, wherever it was not listed.
func (u *update) allowElsewhere(draft *catalog.Catalog, family string) {
	for _, region := range draft.Regions() {
		for _, zone := range region.ZoneNames(region.AllZones()) {
			if _, letter := splitZone(zone); !u.sheets["family-zones"].find(family, region.Name).has("zones", letter) {
				u.sheets["family-zones"].row(family, region.Name).put("unlisted_zones", letter, true)
			}
		}
	}
}

// hostIn lifts the limits that would refuse a type in a zone that lists it.
func (u *update) hostIn(m *offering.Machine, zone string) {
	region, letter := splitZone(zone)
	if r := u.sheets["machine-zones"].find(m.Name); r != nil && !r.has("unconfirmed_regions", region) {
		r.put("zones", zone, true)
	}
	if !strings.HasSuffix(m.Name, "-metal") {
		u.sheets["family-zones"].find(m.Family, region).put("metal_only", letter, false)
	}
}

// gaps records, for each type, the zones of its family that did not list it. A zone that was not read stays as it was.
func (u *update) gaps() {
	table := u.sheets["machine-gaps"]
	u.sheets["machine-gaps"] = &sheet{head: table.head}
	gapless := u.draft()
	u.sheets["machine-gaps"] = table
	for _, m := range gapless.Machines() {
		shape := gapless.Bare(m)
		if isTPU(shape) || m.Successor != "" || m.Status == offering.New || m.Status == offering.Obsolete {
			continue
		}
		_, unknown := u.old.Machine(m.Name)
		before := table.find(m.Name)["regions"]
		move := cloud.OfferMove{Kind: "machine", Name: m.Name, Listed: []string{}, Doubtful: []string{}}
		var gaps []string
		for _, region := range gapless.Regions() {
			had := catalog.ZonesIn(region, before)
			if unknown != nil {
				had = region.AllZones()
			}
			gaps = append(gaps, u.gapsIn(region, gapless.Presence(shape, region).Sure, had, &move)...)
		}
		slices.Sort(gaps)
		if len(gaps) > 0 || before != "" {
			table.row(m.Name)["regions"] = strings.Join(gaps, " ")
		}
		if unknown == nil {
			u.note(move)
		}
	}
	table.rows = slices.DeleteFunc(table.rows, func(r record) bool { return r["regions"] == "" })
}

// gapsIn returns the offered zones that lack a type, or the region's name if they all do.
func (u *update) gapsIn(region *offering.Region, offered, had offering.ZoneSet, move *cloud.OfferMove) (gaps []string) {
	zones := region.ZoneNames(offered)
	for _, zone := range zones {
		was := catalog.ZonesIn(region, zone)&had != 0
		is := !u.types[move.Name][zone] && (was || u.read[zone])
		if is {
			gaps = append(gaps, zone)
		}
		if is && !was {
			move.Doubtful = append(move.Doubtful, zone)
		} else if was && !is {
			move.Listed = append(move.Listed, zone)
		}
	}
	if len(gaps) > 0 && len(gaps) == len(zones) {
		return []string{region.Name}
	}
	return gaps
}
