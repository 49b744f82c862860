// Package refresh brings a catalog's tables up to date with what Google's APIs list.
//
// A listing is one project's view, and may be partial. So what it has is added, and what it lacks becomes doubtful but is never removed.
package refresh

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// Listing is what the APIs said.
type Listing struct {
	Machines     []MachineType
	Accelerators []AcceleratorType
	SKUs         []SKU
	Partial      []string // the zones and regions for which a reply was incomplete
}

// MachineType is a machine type in one zone.
type MachineType struct {
	Name, Zone            string
	Arch                  string // as the catalog spells it, or ""
	VCPUs, MemoryMiB      int
	Accelerator           string // built in, by its name in Compute Engine
	Count, LocalSSDs      int
	SharedCore            bool
	Deprecated, Withdrawn bool
}

// AcceleratorType is an accelerator that can be had in one zone.
type AcceleratorType struct{ Name, Zone string }

// SKU is an item of the price list.
type SKU struct {
	Description, UsageType, Unit string
	Regions                      []string
	USD                          []float64 // for one unit, in each tier of usage
}

var rewritten = []string{
	"dates", "regions", "machines", "family-zones", "accelerator-zones", "machine-zones", "machine-gaps",
	"family-rates", "accelerator-rates", "machine-rates", "disk-rates",
}

// update is one refresh in progress.
type update struct {
	cloud.Changes
	old    *catalog.Catalog
	day    string
	sheets map[string]*sheet
	read   set            // the zones whose lists are whole, so that absence from them means something
	types  map[string]set // the zones that list each machine type
}

type set map[string]bool

// addTo adds item to the set of a name.
func addTo(sets map[string]set, name, item string) {
	if sets[name] == nil {
		sets[name] = set{}
	}
	sets[name][item] = true
}

// Apply returns the tables that a refresh rewrites. It fails for a listing that is empty or not to be believed.
func Apply(old *catalog.Catalog, listing Listing, now time.Time) (catalog.Tables, cloud.Changes, error) {
	if err := old.Verify(); err != nil {
		return nil, cloud.Changes{}, err
	}
	// With a clock that is behind, the result would count as older than the embedded catalog.
	day := max(now.UTC().Format(time.DateOnly), catalog.Embedded().Dates().Compiled)
	u := &update{old: old, day: day, sheets: map[string]*sheet{}, read: set{}, types: map[string]set{}}
	u.Changes = cloud.Changes{
		NewMachines: []string{}, GoneMachines: []string{}, DeprecatedMachines: []string{}, ResizedMachines: []string{}, NewZones: []string{},
		Offers: []cloud.OfferMove{}, Prices: []cloud.PriceMove{}, DoubtedPrices: []cloud.PriceMove{},
		UnreadZones: []string{}, LeftOut: []string{},
	}
	before := old.AllTables()
	for _, table := range rewritten {
		u.sheets[table] = parseSheet(before[table])
	}
	u.regions(listing)
	if err := errors.Join(u.machines(listing.Machines), u.presence(listing.Accelerators), u.prices(listing.SKUs)); err != nil {
		return nil, cloud.Changes{}, err
	}
	for _, subject := range []string{"compiled", "machines", "zones", "prices"} {
		u.sheets["dates"].row(subject)["date"] = day
	}
	slices.Sort(u.LeftOut)
	u.LeftOut = slices.Compact(u.LeftOut)
	return u.tables(), u.Changes, u.draft().Verify()
}

func (u *update) tables() catalog.Tables {
	tables := catalog.Tables{}
	for name, s := range u.sheets {
		tables[name] = s.String()
	}
	return tables
}

// draft returns the catalog as it stands so far.
func (u *update) draft() *catalog.Catalog {
	tables := u.old.AllTables()
	maps.Copy(tables, u.tables())
	return catalog.From(tables)
}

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
	for _, zone := range keys(listed) {
		region, letter := splitZone(zone)
		_, known := u.old.Locate(zone)
		if !zoneForm().MatchString(zone) || known == 0 && !u.addZone(region, letter) {
			u.LeftOut = append(u.LeftOut, zone)
			continue
		}
		if known == 0 {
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
			r["country"] = keys(countries)[0]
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
