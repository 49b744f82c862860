// Package lookup lists the accelerators and machine types of the catalog, and refreshes it.
package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Filter narrows a look-up. Zero fields do not. A server takes those that have a key.
type Filter struct {
	Name      string  `json:"name"` // of one type or model, to list its regions
	Region    string  `json:"region"`
	Engine    string  `json:"engine"`
	AsOf      string  `json:"as_of"`
	MemoryGiB float64 `json:"memory_gib"`
	MaxPrice  float64 `json:"max_hourly_usd"`
	Spot      bool    `json:"spot"` // rank and limit by the Spot price
	All       bool    `json:"all"`  // retired and deprecated too

	Cloud, Family, Arch, Accelerator string
	CPUs                             float64
}

// Quote is a machine's price in one region. A price that is not known, or a mode that is not sold, is null.
type Quote struct {
	Region        string   `json:"region"`
	Zones         []string `json:"zones"`
	Unconfirmed   bool     `json:"unconfirmed"`
	HourlyUSD     *float64 `json:"hourly_usd"`
	SpotHourlyUSD *float64 `json:"spot_hourly_usd"`
	Estimated     bool     `json:"estimated"` // the on-demand price; a Spot price always is
	PricesAsOf    string   `json:"prices_as_of"`
}

// browser is a Filter with its names looked up.
type browser struct {
	Filter
	catalog cloud.Lister
	day     time.Time
	places  []offering.Place
	service job.Service
}

func newBrowser(cfg *config.Config, f Filter) (*browser, error) {
	provider, err := cfg.Adapters.Cloud(f.Cloud)
	if err != nil {
		return nil, err
	}
	b := &browser{Filter: f, catalog: provider.Seller}
	if b.day, err = ParseDay(f.AsOf); err != nil {
		return nil, err
	}
	if f.Engine != "" {
		services := prose.Names(b.catalog.Services(), func(s job.Service) string { return string(s) })
		service, err := field.OneOf(services...)(f.Engine)
		if err != nil {
			return nil, fmt.Errorf("--engine must be %w, not %q", err, f.Engine)
		}
		b.service = job.Service(service)
	}
	if f.Region == "" {
		for _, region := range b.catalog.Regions() {
			b.places = append(b.places, offering.Place{Region: region, Zones: region.AllZones()})
		}
		return b, nil
	}
	region, zones := b.catalog.Locate(f.Region)
	if zones == 0 {
		return nil, Unknown("region or zone", f.Region, offering.RegionNames(b.catalog.Regions()))
	}
	b.places = []offering.Place{{Region: region, Zones: zones}}
	return b, nil
}

// Unknown is the error for a name that the catalog lacks, with a hint.
func Unknown(kind, name string, known []string) error {
	return errors.New(strings.TrimSuffix(fmt.Sprintf("the catalog has no %s %q; %s", kind, name, suggest.Hint(name, known)), "; "))
}

func (b *browser) accelerator(name string) (*offering.Accelerator, error) {
	if model := b.catalog.Accelerator(name); model != nil {
		return model, nil
	}
	return nil, Unknown("accelerator", name, prose.Names(b.catalog.Accelerators(), (*offering.Accelerator).String))
}

// quotes returns a shape's price in each region that has it: the documented first, and of those the cheapest.
func (b *browser) quotes(shape offering.Shape) []Quote {
	var quotes []Quote
	for _, place := range b.places {
		p := b.catalog.OfferedBy(b.service, shape, place.Region).Within(place.Zones)
		if p.Any() == 0 {
			continue
		}
		price, priced := b.catalog.Price(shape, place.Region, job.OnDemand)
		spot, spotPriced := b.catalog.Price(shape, place.Region, job.Spot)
		q := Quote{
			Region: place.Region.Name, Zones: place.Region.ZoneNames(p.Sure), Unconfirmed: p.Sure == 0,
			HourlyUSD: Dollars(price.Hourly, priced), SpotHourlyUSD: Dollars(spot.Hourly, spotPriced),
			Estimated: price.Estimated, PricesAsOf: cmp.Or(price.AsOf, spot.AsOf),
		}
		if b.MaxPrice == 0 || b.price(q) <= b.MaxPrice {
			quotes = append(quotes, q)
		}
	}
	slices.SortStableFunc(quotes, b.compare)
	return quotes
}

func (b *browser) price(q Quote) float64 {
	if b.Spot {
		return orInfinite(q.SpotHourlyUSD)
	}
	return orInfinite(q.HourlyUSD)
}

func (b *browser) compare(x, y Quote) int {
	bySpot := cmp.Compare(orInfinite(x.SpotHourlyUSD), orInfinite(y.SpotHourlyUSD))
	return cmp.Or(offering.FalseFirst(x.Unconfirmed, y.Unconfirmed), cmp.Compare(b.price(x), b.price(y)), bySpot)
}

func orInfinite(usd *float64) float64 {
	if usd == nil {
		return math.Inf(1)
	}
	return *usd
}

// shown returns the regions that get a row: all of them for one named thing, and else the best.
func shown[T any](b *browser, regions []T) []T {
	if b.Name != "" {
		return regions
	}
	return regions[:min(len(regions), 1)]
}

// Dollars returns a price as JSON has it: rounded, or null if it is not known.
func Dollars(usd float64, known bool) *float64 {
	if !known {
		return nil
	}
	return new(offering.Cost(usd))
}

// ParseDay reads --as-of, which is today by default.
func ParseDay(text string) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, cmp.Or(text, time.Now().UTC().Format(time.DateOnly)))
	if err != nil {
		return day, fmt.Errorf("--as-of must be a date such as 2026-01-31, not %q", text)
	}
	return day, nil
}

// RefreshCatalog updates the cached catalog from what an account sees of its cloud's APIs.
// Given a folder, it updates the tables in that instead.
func RefreshCatalog(ctx context.Context, cfg *config.Config, named, into string) (result cloud.CatalogRefresh, err error) {
	provider, err := cfg.Adapters.CloudAPI("")
	if err != nil {
		return result, err
	}
	cache, err := config.CatalogCache(provider)
	if err != nil && into == "" {
		return result, err
	}
	id, err := cfg.AccountID(provider, named)
	if err != nil {
		return result, err
	}
	return provider.API.RefreshCatalog(ctx, id, provider.Seller, cache, into)
}
