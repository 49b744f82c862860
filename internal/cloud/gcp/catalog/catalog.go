// Package catalog holds what Google Cloud sells: machines, accelerators, zones, prices and quota metrics.
//
// The facts are the CSV files under data. Each is parsed on first use, so a command pays only for what it asks.
package catalog

import (
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/job"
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
	foreign          func() []string
	hostLimits       func() []HostLimit
	slices           func() []Slice
	regions          func() index[offering.Region]
	foreignRegions   func() map[string]*ForeignRegion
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
	quotas           func() map[string]QuotaMetrics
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
	c.dates = lazyMap(c, "dates", func(r *row) string { return r.text("date") })
	c.services = lazyMap(c, "services", func(r *row) Closure { return Closure{r.date("end_date"), r.text("successor")} })
	c.machines = lazyIndex(c, "machines", readMachine)
	c.customForms = lazyList(c, "custom-machines", readCustomForm)
	c.accelerators = lazyIndex(c, "accelerators", readAccelerator)
	c.foreign = lazyList(c, "foreign-accelerators", func(r *row) string { return foldAccelerator(r.text("name")) })
	c.hostLimits = lazyList(c, "gpu-hosts", readHostLimit)
	c.slices = lazyList(c, "tpu-slices", readSlice)
	c.regions = lazyIndex(c, "regions", readRegion)
	c.foreignRegions = lazyMap(c, "foreign-regions", c.readForeignRegion)
	c.familyZones = lazyRegional(c, "family-zones", readFamilyPresence)
	c.acceleratorZones = lazyRegional(c, "accelerator-zones", readPresence)
	c.machineZones = lazyMap(c, "machine-zones", c.readMachineZones)
	c.machineGaps = lazyMap(c, "machine-gaps", func(r *row) string { return r.text("regions") }) // as text: few are ever looked at
	c.familyRates = lazyRegional(c, "family-rates", readFamilyRate)
	c.acceleratorRates = lazyRegional(c, "accelerator-rates", readRate)
	c.machineRates = lazyRegional(c, "machine-rates", readRate)
	c.diskRates = lazyRegional(c, "disk-rates", readRate)
	c.diskSupport = sync.OnceValue(c.loadDiskSupport)
	c.localSSDCounts = lazyList(c, "local-ssd-counts", readLocalSSDRow)
	c.quotas = lazyMap(c, "quota-metrics", readQuota)
	c.batchFamilies = lazyMap(c, "batch-families", func(r *row) string { return r.text("except") })
	c.vertexMachines = lazyMap(c, "vertex-machines", readVertexCounts)
	c.vertexGPUs = lazyMap(c, "vertex-accelerators", func(r *row) VertexGPU { return VertexGPU{r.list("regions"), r.flag("flex_start")} })
	c.bootImages = lazyList(c, "boot-images", readBootImage)
	c.diskSizes = lazyMap(c, "disk-sizes", func(r *row) DiskSize { return DiskSize{r.number("min_gib"), r.number("max_gib")} })
	return c
}

// Dates returns the age of the catalog. A Price carries its own date, which may be older.
func (c *Catalog) Dates() offering.Dates {
	dates := c.dates()
	return offering.Dates{Compiled: dates["compiled"], Machines: dates["machines"], Zones: dates["zones"], Prices: dates["prices"]}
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

//go:embed data/*.csv
var data embed.FS

// Tables holds the text of CSV files, by their names without the extension.
type Tables map[string]string

// AllTables returns the text of every table.
func (c *Catalog) AllTables() Tables {
	all := Tables{}
	files, _ := data.ReadDir("data")
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".csv")
		all[name] = c.table(name)
	}
	return all
}

func (c *Catalog) table(name string) string {
	if text, ok := c.replaced[name]; ok {
		return text
	}
	text, _ := data.ReadFile("data/" + name + ".csv")
	return string(text)
}

// Verify reads all that a refresh may write, and returns the fault that would otherwise be a panic on first use.
func (c *Catalog) Verify() (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the catalog is malformed: %v", fault)
		}
	}()
	for name := range c.AllTables() {
		for range c.rows(name) { //nolint:revive // reading a row checks its width
		}
	}
	for _, region := range c.Regions() {
		for _, m := range c.Machines() {
			c.Presence(c.Bare(m), region)
			c.Price(c.Bare(m), region, job.OnDemand)
		}
		for _, a := range c.Accelerators() {
			c.AcceleratorPresence(a, region)
			c.acceleratorRates.get(a.Name, region)
		}
		for name := range c.diskRates() {
			c.diskRates.get(name, region)
		}
	}
	return nil
}

// packVersion must rise when a cell comes to mean something else while the embedded tables stay the same.
const packVersion = 1

// Pack returns tables as one file, which only a program with the same embedded tables will unpack.
func Pack(tables Tables) []byte {
	var body []byte
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		body = fmt.Appendf(body, "\f%s\n%s", name, tables[name])
	}
	return append([]byte(checksumLine(body)), body...)
}

// Unpack returns the catalog in a packed file. Its checksum stands in for Verify, which is too slow for every command.
func Unpack(file []byte) (*Catalog, error) {
	head, body, _ := strings.Cut(string(file), "\f")
	if head != checksumLine(file[len(head):]) {
		return nil, errors.New("it is damaged, or from another version of gonogo")
	}
	tables := Tables{}
	for section := range strings.SplitSeq(body, "\f") {
		name, text, _ := strings.Cut(section, "\n")
		tables[name] = text
	}
	c := From(tables)
	if c.Dates().Compiled < Embedded().Dates().Compiled {
		return nil, errors.New("it is older than the embedded catalog")
	}
	return c, nil
}

func checksumLine(body []byte) string {
	var embedded uint32
	files, _ := data.ReadDir("data")
	for _, file := range files {
		text, _ := data.ReadFile("data/" + file.Name())
		embedded = crc32.Update(embedded, crc32.IEEETable, text)
	}
	return fmt.Sprintf("gonogo catalog %d %08x %08x\n", packVersion, embedded, crc32.ChecksumIEEE(body))
}
