package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// Regions returns every region, by name.
func (c *Catalog) Regions() []*offering.Region { return c.regions().all }

// Locate reads the name of a region or a zone. For a region, zones are those that every project has.
// For a zone that the region lacks, zones is empty; for an unknown region, the region is nil.
func (c *Catalog) Locate(name string) (region *offering.Region, zones offering.ZoneSet) {
	name = strings.ToLower(name)
	region = c.regions().byName[name]
	if region != nil {
		return region, region.Usual
	}
	i := strings.LastIndex(name, "-")
	region = c.regions().byName[name[:max(i, 0)]]
	if region == nil {
		return nil, 0
	}
	return region, zone(region, name[i:])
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

func (c *Catalog) loadRegions() index[offering.Region] {
	var regions index[offering.Region]
	for r := range c.rows("regions") {
		usual := r.list("zones")
		zones := slices.Concat(usual, r.list("ai_zones"))
		for i, letter := range zones {
			zones[i] = r.text("name") + "-" + letter
		}
		regions.add(&offering.Region{
			Name: r.text("name"), City: r.text("city"), Country: r.text("country"), Continent: r.text("continent"),
			Restricted: r.flag("restricted"), New: r.flag("new"), Latitude: r.number("latitude"), Longitude: r.number("longitude"),
			Index: len(regions.all), Zones: zones, Usual: 1<<len(usual) - 1,
		}, r.text("name"))
	}
	return regions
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
