package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/prose"
)

var quoteHead = []string{">$/HOUR", ">SPOT", "REGION", "ZONES?", "PRICED?"}

func quote(q lookup.Quote) []string {
	zones := letters(q.Region, q.Zones)
	if q.Unconfirmed {
		zones = "unconfirmed"
	}
	return []string{price(q.HourlyUSD, q.Estimated), price(q.SpotHourlyUSD, true), q.Region, zones, q.PricesAsOf}
}

func (p *Printer) priceList(head []string, rows [][]string, date string) {
	if len(rows) == 0 {
		p.Sayf("Nothing in the catalog of %s matches.", date)
		return
	}
	p.table(append(head, quoteHead...), rows)
	p.Printf("\n")
	p.Sayf("Compute Engine list prices for the whole machine, without storage or network; catalog of %s.", date)
	p.Sayf("~ marks an estimate, and - a price that is unknown or a mode that is not sold.")
}

// Machines writes a look-up of machine types.
func (p *Printer) Machines(list lookup.Machines) {
	var rows [][]string
	for _, m := range list.Machines {
		ssd, remark := unlessZero(m.LocalSSDGiB, prose.Number), string(m.Status)
		if m.SharedCore {
			remark = "shared core"
		}
		row := []string{m.Name, strconv.Itoa(m.VCPUs), prose.Number(m.MemoryGiB), m.Arch, accelerators(m.Accelerator, m.Count), ssd, remark}
		rows = append(rows, append(row, quote(m.Quote)...))
	}
	p.priceList([]string{"MACHINE", ">VCPUS", ">GIB", "ARCH?", "GPU", ">SSD?", "REMARK"}, rows, list.CatalogDate)
}

// GPUs writes a look-up of accelerators.
func (p *Printer) GPUs(list lookup.GPUs) {
	var rows [][]string
	for _, g := range list.GPUs {
		tflops, end := unlessZero(g.TFLOPS, prose.Number), g.EndDate
		if g.Retired {
			end += " (retired)"
		}
		counts := strings.NewReplacer(", ", ",", " or ", ",").Replace(prose.Choices(g.Counts))
		host := g.Machine + ":" + prose.Number(g.Count)
		row := []string{g.Name, prose.Number(g.MemoryGiB), tflops, counts, end, strconv.Itoa(g.Regions), host}
		rows = append(rows, append(row, quote(g.Quote)...))
	}
	p.priceList([]string{"NAME", ">GIB", ">TFLOPS?", "COUNTS?", "ENDS", ">REGIONS?", "MACHINE:COUNT"}, rows, list.CatalogDate)
}

// mostChanges is how many changes of one kind the text shows.
const mostChanges = 12

// CatalogRefresh writes what a refresh changed.
func (p *Printer) CatalogRefresh(r cloud.CatalogRefresh) {
	p.Sayf("Refreshed the catalog of %s from what %s sees, into %s.", r.PreviousDate, r.Project, Safe(r.Path))
	p.Printf("\n")
	p.changed("New machine types", r.NewMachines)
	p.changed("No longer listed, so doubtful", r.GoneMachines)
	p.changed("Deprecated", r.DeprecatedMachines)
	p.changed("Resized", r.ResizedMachines)
	p.changed("New zones", r.NewZones)
	p.changed("Not read in full, so nothing was doubted there", r.UnreadZones)
	p.changed("Left out, as the API says too little of them", r.LeftOut)
	p.Sayf("Rates: %d read, of which %d changed; %d kept with their old date.", r.RatesRead, len(r.Prices), r.RatesKept)
	p.changed("Not taken, as too far from the known price", prose.Names(r.DoubtedPrices, func(move cloud.PriceMove) string {
		return fmt.Sprintf("%s in %s (%s, $%v per %s)", move.Name, move.Region, move.Mode, move.NewUSD, move.Per)
	}))
	var offers [][]string
	for _, move := range r.Offers {
		offers = append(offers, []string{move.Name, prose.Some(move.Listed, 2), prose.Some(move.Doubtful, 2)})
	}
	p.someChanges([]string{"HARDWARE", "NOW LISTED IN", "NOW DOUBTFUL IN"}, offers)
	p.priceMoves(r.Prices)
}

func (p *Printer) changed(title string, names []string) {
	if len(names) > 0 {
		p.Sayf("%s: %s", title, Safe(prose.Some(names, mostChanges)))
	}
}

// priceMoves puts the largest moves first, and rates that are new last.
func (p *Printer) priceMoves(moves []cloud.PriceMove) {
	size := func(m cloud.PriceMove) float64 {
		if m.OldUSD == 0 {
			return 0
		}
		return max(m.NewUSD/m.OldUSD, m.OldUSD/m.NewUSD)
	}
	usd := func(n float64) string { return strconv.FormatFloat(n, 'f', 6, 64) }
	var rows [][]string
	for _, m := range slices.SortedStableFunc(slices.Values(moves), func(a, b cloud.PriceMove) int { return cmp.Compare(size(b), size(a)) }) {
		was, change := "-", "new"
		if m.OldUSD > 0 {
			was, change = usd(m.OldUSD), fmt.Sprintf("%+.1f%%", (m.NewUSD/m.OldUSD-1)*100)
		}
		rows = append(rows, []string{m.Name, m.Region, string(m.Mode), m.Per, was, usd(m.NewUSD), change})
	}
	p.someChanges([]string{"RATE", "REGION", "MODE", "$ PER", ">WAS", ">NOW", ">CHANGE"}, rows)
}

func (p *Printer) someChanges(head []string, rows [][]string) {
	p.section(head, rows[:min(len(rows), mostChanges)])
	if len(rows) > mostChanges {
		p.Sayf("and %d more", len(rows)-mostChanges)
	}
}
