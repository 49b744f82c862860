package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/catalog"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Plan writes the findings, the placements, and why the others lost.
func (p *Printer) Plan(plan app.Plan) {
	if plan.Check.Verdict == app.Unreadable {
		return
	}
	p.Findings(plan.Findings, len(plan.Check.Jobs) > 1)
	switch {
	case len(plan.Placements) == 0:
		p.Printf("%s for %s\n", p.paint(red, "No placement"), safe(plan.Check.File))
	case plan.Placements[0].Jobs[0].Cluster != "":
		p.seats(plan)
	case plan.Placements[0].Jobs[0].TasksAtOnce > 0:
		p.Placed(plan)
		p.Printf("--engine batch or --engine vertex prices it on Google Cloud.\n")
	default:
		p.placements(plan)
	}
	if len(plan.Rejected) > 0 {
		p.Printf("\n%s\n", p.paint(bold, "Why the others lost (an offer is one machine type in one region):"))
	}
	for _, r := range plan.Rejected {
		p.Printf("  %*d %s\n", len(strconv.Itoa(plan.Rejected[0].Count)), r.Count, r.Reason)
	}
	if len(plan.Notes) > 0 {
		p.Printf("%s\n", p.paint(bold, "Notes:"))
	}
	for _, note := range plan.Notes {
		p.Printf("  %s\n", safe(note))
	}
	p.accountUsed(plan.Account)
	p.unchecked(plan.Unchecked)
}

// Placed writes the one placement on a machine that exists.
func (p *Printer) Placed(plan app.Plan) {
	placement := plan.Placements[0]
	widths := []string{prose.Count(placement.Jobs[0].TasksAtOnce, "task") + " at once"}
	for i, j := range placement.Jobs[1:] {
		if widths = append(widths, strconv.Itoa(j.TasksAtOnce)+" of "+j.Name); i == 0 {
			widths[0] += " of " + placement.Jobs[0].Name
		}
	}
	host, cost := placement.Jobs[0], "no cost"
	if *placement.HourlyUSD > 0 {
		cost = "up to " + prose.Dollars(*placement.HourlyUSD) + " an hour"
	}
	if host.Cluster != "" {
		where := host.Machine
		if host.Partition != "" {
			where += " in partition " + host.Partition
		}
		p.Printf("%s %s, at %s: %s\n", p.paint(bold, "Fits on"), safe(where), cost, safe(strings.Join(widths, ", ")))
		return
	}
	p.Printf("%s %s (%s, %s GiB), at %s: %s\n", p.paint(bold, "Placed on"), safe(host.Machine),
		prose.Count(host.VCPUs, "CPU"), prose.Number(host.MemoryGiB), cost, safe(strings.Join(widths, ", ")))
}

func (p *Printer) placements(plan app.Plan) {
	var rows [][]string
	several := slices.ContainsFunc(plan.Placements[0].Jobs, func(j app.PlacedJob) bool { return j.Machines > 1 }) || len(plan.Placements[0].Jobs) > 1
	for rank, placement := range plan.Placements {
		for i, j := range placement.Jobs {
			row := make([]string, 12)
			if i == 0 {
				row[0], row[1] = strconv.Itoa(rank+1), price(placement.HourlyUSD, placement.Estimated)
				row[10], row[11] = placement.PricesAsOf, strings.Join(placement.Caveats, ", ")
			}
			if len(placement.Jobs) > 1 {
				row[2] = cmp.Or(j.Pool, j.Name)
			}
			if row[3] = j.Machine; j.Machines > 1 {
				row[3] = strconv.Itoa(j.Machines) + " x " + j.Machine
			}
			if j.VCPUs > 0 {
				row[4] = prose.Number(j.VCPUs) + "/" + prose.Number(j.MemoryGiB)
			}
			if row[5] = accelerators(j.Accelerator, j.Count); j.Provisioning != catalog.OnDemand {
				row[6] = string(j.Provisioning)
			}
			if row[8], row[9] = j.Region, letters(j.Region, j.Zones); several {
				row[7] = price(j.MachineHourlyUSD, false)
			}
			rows = append(rows, row)
		}
	}
	p.table([]string{">#", ">$/HOUR", "JOB", "MACHINE", "CPU/GIB", "GPU", "MODE", ">EACH", "REGION", "ZONES", "PRICED", "CAVEATS"}, rows)
	if plan.More > 0 {
		p.Printf("and %d more; --top 0 shows all\n", plan.More)
	}
	if slices.ContainsFunc(plan.Placements, func(p app.Placement) bool { return p.Estimated }) {
		p.Printf("~ marks an estimated price\n")
	}
}

func price(usd *float64, estimated bool) string {
	switch {
	case usd == nil:
		return "-"
	case estimated:
		return "~" + strconv.FormatFloat(*usd, 'f', 4, 64)
	}
	return strconv.FormatFloat(*usd, 'f', 4, 64)
}

func letters(region string, zones []string) string {
	return strings.ReplaceAll(strings.Join(zones, ","), region+"-", "")
}
