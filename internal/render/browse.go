package render

import (
	"strconv"
	"strings"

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
		ssd, remark := "", string(m.Status)
		if m.LocalSSDGiB > 0 {
			ssd = prose.Number(m.LocalSSDGiB)
		}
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
		tflops, end := "", g.EndDate
		if g.TFLOPS > 0 {
			tflops = prose.Number(g.TFLOPS)
		}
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
