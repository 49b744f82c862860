package offering

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
)

// Seller is one cloud's catalog, with its rules on what can be built and what that draws on. It does no I/O.
type Seller interface {
	Catalog
	// Name is the cloud's in a request, such as gcp, and Vendor its owner's in a sentence, such as Google.
	Name() string
	Vendor() string
	Dates() Dates

	// Resolve looks up a request's hardware. It returns false if the names are another cloud's.
	Resolve(r *Request) bool
	// Offerings returns, region by region, what a request can be given in some places, and counts why the rest lost.
	Offerings(r *Request, places []Place, lost Tally) []*Offering
	// AppendQuotaUses adds all that an offering draws on. Which quota counts may depend on those that the account has.
	AppendQuotaUses(uses []QuotaUse, o *Offering, limits Limits) []QuotaUse
}

// Sellers are the clouds of a program. As a Catalog, they give the answer of the first that has one.
type Sellers []Seller

// Named returns nil for a cloud that is not among them.
func (all Sellers) Named(cloud string) Seller {
	for _, seller := range all {
		if seller.Name() == cloud {
			return seller
		}
	}
	return nil
}

// Accelerators returns those of every cloud.
func (all Sellers) Accelerators() []*Accelerator { return joined(all, Seller.Accelerators) }

// Machines returns those of every cloud.
func (all Sellers) Machines() []*Machine { return joined(all, Seller.Machines) }

// Regions returns those of every cloud.
func (all Sellers) Regions() []*Region { return joined(all, Seller.Regions) }

// Accelerator implements Catalog.
func (all Sellers) Accelerator(name string) *Accelerator { return first(all, Seller.Accelerator, name) }

// Jurisdiction implements Catalog. A cloud that has the location comes before one that takes it for a slip.
func (all Sellers) Jurisdiction(location string) string {
	if region, _ := all.Locate(location); region != nil {
		return region.Jurisdiction()
	}
	return first(all, Seller.Jurisdiction, location)
}

// MeantMachine implements Catalog.
func (all Sellers) MeantMachine(name string) *Machine { return first(all, Seller.MeantMachine, name) }

// Machine implements Catalog.
func (all Sellers) Machine(name string) (*Machine, error) {
	why := ErrNoSuchMachine
	for _, seller := range all {
		m, err := seller.Machine(name)
		if err == nil {
			return m, nil
		}
		if errors.Is(why, ErrNoSuchMachine) {
			why = err
		}
	}
	return nil, why
}

// Locate implements Catalog.
func (all Sellers) Locate(name string) (*Region, ZoneSet) {
	for _, seller := range all {
		if region, zones := seller.Locate(name); region != nil {
			return region, zones
		}
	}
	return nil, 0
}

// Price asks the cloud that has the region.
func (all Sellers) Price(s Shape, region *Region, mode job.Mode) (Price, bool) {
	for _, seller := range all {
		if slices.Contains(seller.Regions(), region) {
			return seller.Price(s, region, mode)
		}
	}
	return Price{}, false
}

func joined[T any](all Sellers, list func(Seller) []T) (items []T) {
	for _, seller := range all {
		items = append(items, list(seller)...)
	}
	return items
}

func first[T comparable](all Sellers, find func(Seller, string) T, name string) (found T) {
	for _, seller := range all {
		found = cmp.Or(found, find(seller, name))
	}
	return found
}
