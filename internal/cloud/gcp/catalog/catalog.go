// Package catalog holds what Google Cloud sells: machines, accelerators, zones, prices and quota metrics.
//
// The facts are the CSV files under data. Each is parsed on first use, so a command pays only for what it asks.
package catalog

import (
	"sync"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// Cloud is the name by which a request asks for Google Cloud.
const Cloud = "gcp"

// Catalog answers questions about the facts. It is safe for concurrent use, and its results must not be changed.
type Catalog struct {
	replaced Tables

	dates            func() map[string]string
	services         func() map[string]Closure
	machines         func() index[offering.Machine]
	customForms      func() []customForm
	accelerators     func() index[offering.Accelerator]
	foreign          func() map[string]bool
	hostLimits       func() []HostLimit
	slices           func() []Slice
	regions          func() index[offering.Region]
	foreignRegions   func() index[ForeignRegion]
	familyZones      regional[familyPresence]
	acceleratorZones regional[offering.Presence]
	machineZones     func() map[string]map[string]offering.Presence
	machineGaps      func() map[string]string
	familyRates      regional[familyRate]
	acceleratorRates regional[rate]
	machineRates     regional[rate]
	diskRates        regional[rate]
	diskSupport      func() map[string][]diskRow
	localSSDCounts   func() []localSSDRow
	quotas           func() map[string]Quota
	batchFamilies    func() map[string]string
	vertexMachines   func() map[string]map[string][]float64
	bootImages       func() []BootImage
	diskSizes        func() map[string]DiskSize
	vertexGPUs       func() map[string]VertexGPU
}

// Embedded returns the catalog that is built into the program.
func Embedded() *Catalog { return From(nil) }

// From returns the embedded catalog with some of its tables replaced.
func From(tables Tables) *Catalog {
	c := &Catalog{replaced: tables}
	c.dates = sync.OnceValue(c.loadDates)
	c.services = sync.OnceValue(c.loadServices)
	c.machines = sync.OnceValue(c.loadMachines)
	c.customForms = sync.OnceValue(c.loadCustomForms)
	c.accelerators = sync.OnceValue(c.loadAccelerators)
	c.foreign = sync.OnceValue(c.loadForeignAccelerators)
	c.hostLimits = sync.OnceValue(c.loadHostLimits)
	c.slices = sync.OnceValue(c.loadSlices)
	c.regions = sync.OnceValue(c.loadRegions)
	c.foreignRegions = sync.OnceValue(c.loadForeignRegions)
	c.familyZones = newRegional(c, "family-zones", readFamilyPresence)
	c.acceleratorZones = newRegional(c, "accelerator-zones", readPresence)
	c.machineZones = sync.OnceValue(c.loadMachineZones)
	c.machineGaps = sync.OnceValue(c.loadMachineGaps)
	c.familyRates = newRegional(c, "family-rates", readFamilyRate)
	c.acceleratorRates = newRegional(c, "accelerator-rates", readRate)
	c.machineRates = newRegional(c, "machine-rates", readRate)
	c.diskRates = newRegional(c, "disk-rates", readRate)
	c.diskSupport = sync.OnceValue(c.loadDiskSupport)
	c.localSSDCounts = sync.OnceValue(c.loadLocalSSDCounts)
	c.quotas = sync.OnceValue(c.loadQuotas)
	c.batchFamilies = sync.OnceValue(c.loadBatchFamilies)
	c.vertexMachines = sync.OnceValue(c.loadVertexMachines)
	c.vertexGPUs = sync.OnceValue(c.loadVertexGPUs)
	c.bootImages = sync.OnceValue(c.loadBootImages)
	c.diskSizes = sync.OnceValue(c.loadDiskSizes)
	return c
}

// Dates returns the age of the catalog. A Price carries its own date, which may be older.
func (c *Catalog) Dates() offering.Dates {
	dates := c.dates()
	return offering.Dates{dates["compiled"], dates["machines"], dates["zones"], dates["prices"]}
}

func (c *Catalog) loadDates() map[string]string {
	dates := map[string]string{}
	for r := range c.rows("dates") {
		dates[r.text("subject")] = r.text("date")
	}
	return dates
}

// In returns Google's catalog from among those of every cloud. A program without Google Cloud gets the embedded one.
func In(all offering.Catalog) *Catalog {
	if sellers, ok := all.(offering.Sellers); ok {
		all = sellers.Named(Cloud)
	}
	if seller, ok := all.(interface{ google() *Catalog }); ok {
		return seller.google()
	}
	return Embedded()
}

// google lets In find the catalog in a seller that embeds it.
func (c *Catalog) google() *Catalog { return c }
