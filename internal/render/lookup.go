package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/snapshot"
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
func (p *Printer) Machines(list lookup.MachineList) {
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

func age(date time.Time) string {
	if time.Since(date) < time.Minute {
		return "just now"
	}
	return prose.Duration(time.Since(date)) + " ago"
}

// Pulled writes how much is known of an account, and why not the rest.
func (p *Printer) Pulled(s snapshot.Snapshot) {
	d := s.File.Describe()
	date, _ := time.Parse(time.RFC3339, d.Date)
	p.Sayf("%s %s, read %s, is in %s", p.paint(bold, d.Kind), Safe(d.ID), age(date), Safe(s.Path))
	for _, line := range d.Summary {
		p.Sayf("  %s", Safe(line))
	}
	p.list("Could not be read", d.Unknown)
}

// Account writes an account with its tables, such as its quotas.
func (p *Printer) Account(s snapshot.Snapshot) {
	p.Pulled(s)
	for _, table := range s.File.Describe().Tables {
		for i, row := range table.Rows {
			table.Rows[i] = append(row, prose.Some(table.Regions[i], 3))
		}
		p.section(append(table.Head, "REGIONS"), table.Rows)
	}
}

// Increases writes each request for quota, and how it stands.
func (p *Printer) Increases(all cloud.Increases) {
	if len(all.Requests) == 0 {
		p.Sayf("No known quota of %s holds the job back, so there is nothing to ask for.", Safe(all.Project))
	}
	for _, i := range all.Requests {
		p.Sayf("%s: %s in %s, from %s to %s", p.paint(bold, string(i.State)),
			i.Metric, cmp.Or(i.Region, "all regions"), prose.Number(i.Limit), prose.Number(i.Wanted))
		if i.Detail != "" {
			p.Sayf("  %s", Safe(i.Detail))
		}
	}
}

// Checkup writes each engine's state, and its gaps with their commands.
func (p *Printer) Checkup(up doctor.Checkup) {
	if up.Project != "" {
		p.Sayf("Project %s", Safe(up.Project))
	}
	colours := map[engine.Readiness]style{engine.Ready: green, engine.Limited: yellow, engine.Uncertain: yellow, engine.Missing: red}
	for _, e := range up.Engines {
		p.Sayf("%s: %s", e.Engine, p.paint(colours[e.State], strings.ReplaceAll(string(e.State), "-", " ")))
		for _, need := range e.Needs {
			if need.State != engine.Ready {
				p.Sayf("  %s: %s", need.Name, Safe(cmp.Or(need.Detail, "it could not be read")))
			}
			if need.Command != "" {
				p.Printf("    %s\n", p.paint(cyan, Safe(need.Command)))
			}
		}
	}
}

// Cluster writes what is known of one, and why not the rest.
func (p *Printer) Cluster(s snapshot.ClusterSnapshot) {
	c := s.About()
	date, _ := time.Parse(time.RFC3339, c.Date)
	p.Sayf("%s %s (%s %s), read %s, is in %s", p.paint(bold, "Cluster"), Safe(c.Name), c.Engine, Safe(c.Version), age(date), Safe(s.Path))
	var rows [][]string
	for _, n := range c.Nodes {
		var gpus []string
		for _, gpu := range cluster.GPUs(n) {
			gpus = append(gpus, prose.Number(gpu.Count)+" "+cmp.Or(gpu.Model, gpu.Device))
		}
		down := unlessZero(n.Down, strconv.Itoa)
		rows = append(rows, []string{
			n.Name, strconv.Itoa(n.Number()), down, prose.Number(n.CPUs), prose.Number(math.Floor(float64(n.Memory)*10) / 10),
			strings.Join(gpus, ", "), strings.Join(n.Partitions, ","), strings.Join(n.Features, ","), strings.Join(n.Taints, ","),
		})
	}
	p.section([]string{"NODES LIKE", ">COUNT", ">DOWN", ">CPUS", ">GIB", "GPUS", "PARTITIONS", "FEATURES", "TAINTS"}, rows)
	summary := s.Summary()
	for _, table := range summary.Tables {
		p.section(table.Headings, table.Rows)
	}
	p.Printf("\n")
	for _, fact := range summary.Facts {
		if name, value := fact[0], fact[1]; value != "" {
			p.Sayf("%s: %s", name, Safe(value))
		}
	}
	p.list("Could not be read", c.Unknown)
}
