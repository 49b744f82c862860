// Package refresh brings a catalog's tables up to date with what Google's APIs list.
//
// A listing is one project's view, and may be partial. So what it has is added, and what it lacks becomes doubtful but is never removed.
package refresh

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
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

func (s set) sorted() []string { return append([]string{}, slices.Sorted(maps.Keys(s))...) }

// file adds item to the set of a name.
func file(sets map[string]set, name, item string) {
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
	for _, table := range rewritten {
		u.sheets[table] = parseSheet(old.Table(table))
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
	tables := u.tables()
	for _, name := range catalog.TableNames() {
		if u.sheets[name] == nil {
			tables[name] = u.old.Table(name)
		}
	}
	return catalog.From(tables)
}
