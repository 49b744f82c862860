// Package offering describes what clouds sell, whoever sells it: machines, regions, prices and the quota that they use.
package offering

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Catalog looks up the names of one cloud, or of several. It is safe for concurrent use, and its results must not be changed.
type Catalog interface {
	// Accelerators returns every model, retired ones too.
	Accelerators() []*Accelerator
	// Accelerator finds a model by any of its names, or returns nil.
	Accelerator(name string) *Accelerator
	// Machine finds a type by its name, in any letter case.
	Machine(name string) (*Machine, error)
	// Regions returns every region, by name.
	Regions() []*Region
	// Locate reads the name of a region or a zone. For a region, zones are those that every account has.
	// For a zone that the region lacks, zones is empty; for an unknown region, the region is nil.
	Locate(name string) (region *Region, zones ZoneSet)
	// Price returns false if a rate is not known, or the machine is not sold that way.
	// A machine with no name is priced by its parts, and one with no family as the usual host of its accelerators.
	Price(s Shape, region *Region, mode job.Mode) (Price, bool)

	// Jurisdiction returns that of a region or a zone, or the one that a wrong name plainly means, or "".
	Jurisdiction(location string) string
	// MeantMachine returns the machine that a name describes though there is no such type, or nil.
	MeantMachine(name string) *Machine
}

// Reasons why a name is no machine type. A cloud may have more.
var (
	ErrNoSuchMachine = errors.New("no such machine type")
	ErrMaybeNewer    = errors.New("the machine type may be newer than the catalog")
)

// Dates say how old a catalog's facts are, as a day or a month. A Price carries its own date, which may be older.
type Dates struct {
	Compiled, Machines, Zones, Prices string
}

// EndDate is the last day of support. The zero value means that none is announced.
type EndDate struct{ time.Time }

// Passed reports whether support was over on the given day.
func (d EndDate) Passed(day time.Time) bool {
	return !d.IsZero() && !day.Before(d.AddDate(0, 0, 1))
}

func (d EndDate) String() string {
	if d.IsZero() {
		return ""
	}
	return d.Format(time.DateOnly)
}

// Lifecycle is where a machine type stands in its life.
type Lifecycle string

// The statuses.
const (
	Active     Lifecycle = ""
	Unlisted   Lifecycle = "unlisted" // one of the cloud's sources has it and another does not
	New        Lifecycle = "new"      // known only from the API, which does not say what takes it or goes with it
	Deprecated Lifecycle = "deprecated"
	Obsolete   Lifecycle = "obsolete"
)

// The processor architectures.
const (
	AMD64 = "amd64"
	ARM64 = "arm64"
)

// Machine is a machine type, predefined or custom.
type Machine struct {
	Name, Family, Arch string
	VCPUs              int
	MemoryGiB          float64
	CoreShare          float64 // the vCPUs that a shared-core type sustains; 0 for whole cores
	Accelerator        string  // built in
	Count              float64
	LocalSSDGiB        float64    // bundled
	Modes              []job.Mode // empty: every mode
	Status             Lifecycle
	Successor          string

	Custom bool
	// Premium is the share by which a custom type costs more than its parts. Unpriced means that a part has no known rate.
	Premium  float64
	Unpriced bool
}

// MachineNames returns the name of each.
func MachineNames(all []*Machine) []string {
	return prose.Names(all, func(m *Machine) string { return m.Name })
}

// Sold reports whether the machine can be bought in that mode.
func (m *Machine) Sold(mode job.Mode) bool {
	return len(m.Modes) == 0 || slices.Contains(m.Modes, mode)
}

// Accelerator is a model of GPU or TPU.
type Accelerator struct {
	Name string
	// Names are what the cloud's APIs call it.
	Names             map[job.Naming]string
	TPU               bool
	MemoryGiB, TFLOPS float64
	Attachable        bool // added to a machine of its family; otherwise the machine type fixes it
	Families          []string
	Counts            []float64 // for one machine
	End               EndDate
	Successors        []string
}

// String returns the name as people write it: T4, A100-80GB, tpu-v5e.
func (a *Accelerator) String() string {
	if a.TPU {
		return a.Name
	}
	return strings.ToUpper(a.Name)
}

// SameModel reports whether two accelerators are one model. A TPU's pod differs from the TPU only in price.
func SameModel(a, b *Accelerator) bool {
	return strings.TrimSuffix(a.Name, "-pod") == strings.TrimSuffix(b.Name, "-pod")
}

// Shape is one machine with its accelerators, built in or attached.
type Shape struct {
	Machine     *Machine
	Accelerator *Accelerator // nil without one
	Count       float64
}

// AcceleratorName returns the catalog's short name, or "".
func (s Shape) AcceleratorName() string {
	if s.Accelerator == nil {
		return ""
	}
	return s.Accelerator.Name
}

func (s Shape) String() string {
	if s.Accelerator == nil {
		return s.Machine.Name
	}
	return s.Machine.Name + " with " + prose.Number(s.Count) + " " + s.Accelerator.String()
}

// WithSize words the machine: "g2-standard-8 (8 vCPUs, 32 GiB)".
func (s Shape) WithSize() string {
	m := s.Machine
	if m.VCPUs == 0 {
		return m.Name
	}
	return m.Name + " (" + prose.Count(m.VCPUs, "vCPU") + ", " + prose.Number(m.MemoryGiB) + " GiB)"
}

// Price is the list price of one machine with its accelerators and bundled disks.
type Price struct {
	Hourly    float64 // US dollars
	AsOf      string  // of the oldest rate in it
	Estimated bool    // Spot, or built from a rate that is approximate or unconfirmed
}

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
