package offering

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
)

// Region is one of a cloud's regions.
type Region struct {
	Name, City, Country, Continent string
	Latitude, Longitude            float64

	// Zones are the full names. Usual leaves out those that an account has to opt in to.
	Zones []string
	Usual ZoneSet

	Restricted bool // not open to every account
	// New means that it is known only from one account's listing, so it has no coordinates and nothing is surely missing from it.
	New   bool
	Index int // in its cloud's Regions
}

// RegionNames returns the name of each.
func RegionNames(all []*Region) []string {
	return prose.Names(all, func(r *Region) string { return r.Name })
}

// ZoneSet is some of one region's zones, as a bit for each.
type ZoneSet uint32

// AllZones includes those that an account has to opt in to.
func (r *Region) AllZones() ZoneSet { return 1<<len(r.Zones) - 1 }

// ZoneNames returns the names of the zones in a set.
func (r *Region) ZoneNames(set ZoneSet) []string {
	names := []string{}
	for i, name := range r.Zones {
		if set&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// ZonesWhere returns the zones that pass a test.
func (r *Region) ZonesWhere(holds func(zone string) bool) (zones ZoneSet) {
	for i, name := range r.Zones {
		if holds(name) {
			zones |= 1 << i
		}
	}
	return zones
}

// EU is the jurisdiction of the European Union's members.
const EU = "EU"

// Jurisdiction returns a country's code, with the EU counted as one country.
func Jurisdiction(country string) string {
	const members = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK"
	if len(country) == 2 && strings.Contains(members, country) {
		return EU
	}
	return country
}

// Jurisdiction is that of the region's country. A region whose country is not known is its own.
func (r *Region) Jurisdiction() string { return cmp.Or(Jurisdiction(r.Country), r.Name) }

// Distance orders other regions from this one: those of its country, those of its jurisdiction, and the rest, each by kilometres.
func (r *Region) Distance(other *Region) int {
	const fartherThanAny = 100_000
	same := []bool{r == other, r.Country == other.Country, r.Jurisdiction() == other.Jurisdiction(), true}
	return slices.Index(same, true)*fartherThanAny + int(r.kilometresTo(other))
}

// kilometresTo follows the great circle. A region without coordinates counts as farthest.
func (r *Region) kilometresTo(other *Region) float64 {
	const earthRadius, radians = 6371, math.Pi / 180
	if r.New || other.New {
		return math.Pi * earthRadius
	}
	sinHere, cosHere := math.Sincos(r.Latitude * radians)
	sinThere, cosThere := math.Sincos(other.Latitude * radians)
	cosAngle := sinHere*sinThere + cosHere*cosThere*math.Cos((r.Longitude-other.Longitude)*radians)
	return earthRadius * math.Acos(min(cosAngle, 1))
}

// Place is some zones of a region.
type Place struct {
	Region *Region
	Zones  ZoneSet
}

// Everywhere returns every region's usual zones.
func Everywhere(c Catalog) []Place {
	regions := c.Regions()
	places := make([]Place, len(regions))
	for i, region := range regions {
		places[i] = Place{region, region.Usual}
	}
	return places
}

// Presence is where in a region something is offered. It says nothing of free capacity.
type Presence struct {
	Sure  ZoneSet // the cloud documents it there
	Maybe ZoneSet // sources disagree: neither refuse nor recommend
}

// Any returns the zones that have, or may have, it.
func (p Presence) Any() ZoneSet { return p.Sure | p.Maybe }

// Within keeps only some zones.
func (p Presence) Within(zones ZoneSet) Presence { return Presence{p.Sure & zones, p.Maybe & zones} }

// NearestFirst sorts places by their distance from a region, with those last that not every account may use.
func NearestFirst(home *Region, places []Place) []Place {
	distance := make(map[*Region]int, len(places))
	for _, place := range places {
		distance[place.Region] = home.Distance(place.Region)
		if place.Region.Restricted && place.Region != home {
			distance[place.Region] = math.MaxInt
		}
	}
	slices.SortStableFunc(places, func(x, y Place) int { return cmp.Compare(distance[x.Region], distance[y.Region]) })
	return places
}
