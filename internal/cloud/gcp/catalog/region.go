package catalog

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Region is a Google Cloud region.
type Region struct {
	Name, City, Country, Continent string
	Restricted                     bool // not open to every project

	isNew    bool     // known only from one project's listing, so nothing is surely missing from it
	position int      // in Regions
	letters  []string // the ordinary zones, then the AI zones
	usual    ZoneSet

	latitude, longitude float64
}

// ZoneSet is some of one region's zones.
type ZoneSet uint32

// Regions returns every region, by name.
func (c *Catalog) Regions() []*Region { return c.regions().all }

// Locate reads the name of a region or a zone. For a region, zones are those that every project has.
// For a zone that the region lacks, zones is empty; for an unknown region, the region is nil.
func (c *Catalog) Locate(name string) (region *Region, zones ZoneSet) {
	name = strings.ToLower(name)
	if region = c.regions().byName[name]; region != nil {
		return region, region.usual
	}
	i := strings.LastIndex(name, "-")
	if region = c.regions().byName[name[:max(i, 0)]]; region == nil {
		return nil, 0
	}
	if n := slices.Index(region.letters, name[i+1:]); n >= 0 {
		zones = 1 << n
	}
	return region, zones
}

// UsualZones leaves out the AI zones, which a project has to opt in to.
func (r *Region) UsualZones() ZoneSet { return r.usual }

// AllZones includes the AI zones.
func (r *Region) AllZones() ZoneSet { return 1<<len(r.letters) - 1 }

// ZoneNames returns the full names of the zones in a set.
func (r *Region) ZoneNames(set ZoneSet) []string {
	names := []string{}
	for i, letter := range r.letters {
		if set&(1<<i) != 0 {
			names = append(names, r.Name+"-"+letter)
		}
	}
	return names
}

// ZonesIn returns the region's zones in a list of zones and whole regions. No region's name ends in another's.
func (r *Region) ZonesIn(list string) (zones ZoneSet) {
	for {
		_, rest, found := strings.Cut(list, r.Name)
		if !found {
			return zones
		}
		var suffix string
		if suffix, list, _ = strings.Cut(rest, " "); suffix == "" {
			return r.AllZones()
		}
		if i := slices.Index(r.letters, suffix[1:]); i >= 0 && suffix[0] == '-' {
			zones |= 1 << i
		}
	}
}

func (r *Region) zonesWhere(holds func(zone string) bool) (zones ZoneSet) {
	for i, name := range r.ZoneNames(r.AllZones()) {
		if holds(name) {
			zones |= 1 << i
		}
	}
	return zones
}

// europeanUnion lists its members' country codes.
var europeanUnion = strings.Fields("AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK")

const eu = "EU"

func jurisdiction(country string) string {
	if slices.Contains(europeanUnion, country) {
		return eu
	}
	return country
}

// Jurisdiction is the region's country, with the EU counted as one. A region whose country is not known is its own.
func (r *Region) Jurisdiction() string { return cmp.Or(jurisdiction(r.Country), r.Name) }

// Distance orders other regions from this one: those of its country, those of its jurisdiction, and the rest, each by kilometres.
func (r *Region) Distance(other *Region) int {
	const fartherThanAny = 100_000
	same := []bool{r == other, r.Country == other.Country, r.Jurisdiction() == other.Jurisdiction(), true}
	return slices.Index(same, true)*fartherThanAny + int(r.kilometresTo(other))
}

// kilometresTo follows the great circle. A region that a refresh added has no position, and counts as farthest.
func (r *Region) kilometresTo(other *Region) float64 {
	const earthRadius, radians = 6371, math.Pi / 180
	if r.isNew || other.isNew {
		return math.Pi * earthRadius
	}
	sinHere, cosHere := math.Sincos(r.latitude * radians)
	sinThere, cosThere := math.Sincos(other.latitude * radians)
	cosAngle := sinHere*sinThere + cosHere*cosThere*math.Cos((r.longitude-other.longitude)*radians)
	return earthRadius * math.Acos(min(cosAngle, 1))
}

func (c *Catalog) loadRegions() index[Region] {
	var regions index[Region]
	for r := range c.rows("regions") {
		zones := r.list("zones")
		regions.add(&Region{
			Name: r.text("name"), City: r.text("city"), Country: r.text("country"), Continent: r.text("continent"),
			Restricted: r.flag("restricted"), isNew: r.flag("new"), latitude: r.number("latitude"), longitude: r.number("longitude"),
			position: len(regions.all), letters: append(zones, r.list("ai_zones")...), usual: 1<<len(zones) - 1,
		}, r.text("name"))
	}
	return regions
}

// zoneSet reads a cell of zone letters.
func (r *row) zoneSet(region *Region, column string) ZoneSet {
	var set ZoneSet
	for letter := range strings.FieldsSeq(r.text(column)) {
		i := slices.Index(region.letters, letter)
		if i < 0 {
			r.must(fmt.Errorf("%s has no zone %s", region.Name, letter))
		}
		set |= 1 << i
	}
	return set
}
