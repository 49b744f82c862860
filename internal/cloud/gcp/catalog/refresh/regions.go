package refresh

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

var zoneForm = lazyregexp.New(`^[a-z]+-[a-z]+\d+-([a-z]|ai\d[a-z])$`)

func splitZone(zone string) (region, letter string) {
	i := strings.LastIndex(zone, "-")
	return zone[:max(i, 0)], zone[i+1:]
}

// regions adds the zones that are new, and works out which zones were read whole.
func (u *update) regions(listing Listing) {
	listed := set{}
	for _, m := range listing.Machines {
		listed[m.Zone] = true
	}
	for _, zone := range listed.sorted() {
		region, letter := splitZone(zone)
		if _, known := u.old.Locate(zone); !zoneForm().MatchString(zone) || known == 0 && !u.addZone(region, letter) {
			u.LeftOut = append(u.LeftOut, zone)
			continue
		} else if known == 0 {
			u.NewZones = append(u.NewZones, zone)
		}
		u.read[zone] = !slices.Contains(listing.Partial, zone) && !slices.Contains(listing.Partial, region)
	}
	for _, region := range u.old.Regions() {
		for _, zone := range region.ZoneNames(region.Usual) {
			if !u.read[zone] && !region.Restricted {
				u.UnreadZones = append(u.UnreadZones, zone)
			}
		}
	}
}

// addZone fails for a region in an unknown part of the world, since location policies go by continent.
func (u *update) addZone(region, letter string) bool {
	regions := u.sheets["regions"]
	if regions.find(region) == nil {
		area, _, _ := strings.Cut(region, "-")
		continent, countries := "", set{}
		for _, other := range u.old.Regions() {
			if strings.HasPrefix(other.Name, area+"-") {
				continent, countries[other.Country] = other.Continent, true
			}
		}
		if continent == "" {
			return false
		}
		// The project may not see all of the usual three zones, and naming one of them must not be refused.
		r := regions.row(region)
		r["zones"], r["continent"], r["new"] = "a b c", continent, "yes"
		if len(countries) == 1 {
			r["country"] = countries.sorted()[0]
		}
	}
	column := "zones"
	if len(letter) > 1 {
		column = "ai_zones"
	}
	regions.find(region).put(column, letter, true)
	return true
}

// knows reports whether a zone of the listing is in the catalog by now.
func (u *update) knows(zone string) bool {
	_, known := u.read[zone]
	return known
}
