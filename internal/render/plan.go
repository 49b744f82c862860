package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Plan writes the findings, the placements, and why the others lost.
func (p *Printer) Plan(plan preflight.Plan) {
	if plan.Check.Verdict == preflight.Unreadable {
		return
	}
	p.Findings(plan.Findings, len(plan.Check.Jobs) > 1)
	switch {
	case len(plan.Placements) == 0:
		p.Sayf("%s for %s", p.paint(red, "No placement"), safe(plan.Check.File))
		if j := plan.Check.Jobs; plan.Check.Verdict == preflight.Go && len(j) > 0 && j[0].Supports.Pipelines && j[0].Machine == "" {
			p.Sayf("It names no machine type, so %s chooses one. `gonogo run --dry-run` shows the most that it can cost.", j[0].Supports.Title)
		}
	case plan.Placements[0].Jobs[0].Cluster != "":
		p.clusterPlacements(plan)
	case plan.Placements[0].Jobs[0].TasksAtOnce > 0:
		p.Placed(plan)
		p.Sayf("--engine batch or --engine vertex prices it on Google Cloud.")
	default:
		p.placements(plan)
	}
	if len(plan.Rejected) > 0 {
		p.Printf("\n")
		p.Sayf("%s", p.paint(bold, "Why the others lost (an offer is one machine type in one region):"))
	}
	for _, r := range plan.Rejected {
		if r.Count == 1 {
			r.Reason = singular(r.Reason)
		}
		digits := len(strconv.Itoa(plan.Rejected[0].Count))
		p.hang(fmt.Sprintf("  %*d %s", digits, r.Count, r.Reason), digits+3)
	}
	p.list("Notes", plan.Notes)
	p.accountUsed(plan.Account)
	p.unchecked(plan.Unchecked)
	p.Skipped(plan.Skipped)
}

// singular words a reason, which is written for many, for one.
func singular(reason string) string {
	return strings.NewReplacer(
		"s do ", " does ", "s are ", " is ", "s have ", " has ", "s cost ", " costs ",
		"s name ", " names ", "s would ", " would ", " their ", " its ",
	).Replace(reason)
}

// Placed writes the one placement on a machine that exists.
func (p *Printer) Placed(plan preflight.Plan) {
	placement := plan.Placements[0]
	widths := []string{prose.Count(placement.Jobs[0].TasksAtOnce, "task") + " at once"}
	for i, j := range placement.Jobs[1:] {
		widths = append(widths, strconv.Itoa(j.TasksAtOnce)+" of "+j.Name)
		if i == 0 {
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
		p.Sayf("%s %s, at %s: %s", p.paint(bold, "Fits on"), safe(where), cost, safe(strings.Join(widths, ", ")))
		return
	}
	p.Sayf("%s %s (%s, %s GiB), at %s: %s", p.paint(bold, "Placed on"), safe(host.Machine),
		prose.Count(host.VCPUs, "CPU"), prose.Number(host.MemoryGiB), cost, safe(strings.Join(widths, ", ")))
}

func (p *Printer) placements(plan preflight.Plan) {
	var rows [][]string
	best := plan.Placements[0].Jobs
	several := len(best) > 1 || slices.ContainsFunc(best, func(j preflight.PlacedJob) bool { return j.Machines > 1 })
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
			row[3] = j.Machine
			if j.Machines > 1 {
				row[3] = strconv.Itoa(j.Machines) + " x " + j.Machine
			}
			if j.VCPUs > 0 {
				row[4] = prose.Number(j.VCPUs) + "/" + prose.Number(j.MemoryGiB)
			}
			row[5] = accelerators(j.Accelerator, j.Count)
			if j.Provisioning != job.OnDemand {
				row[6] = string(j.Provisioning)
			}
			row[8], row[9] = j.Region, letters(j.Region, j.Zones)
			if several {
				row[7] = price(j.MachineHourlyUSD, false)
			}
			rows = append(rows, row)
		}
	}
	p.table([]string{">#", ">$/HOUR", "JOB", "MACHINE", "CPU/GIB?", "GPU", "MODE", ">EACH?", "REGION", "ZONES?", "PRICED?", "CAVEATS"}, rows)
	p.more(plan)
	if slices.ContainsFunc(plan.Placements, func(p preflight.Placement) bool { return p.Estimated }) {
		p.Sayf("~ marks an estimated price")
	}
}

func (p *Printer) more(plan preflight.Plan) {
	if plan.More > 0 {
		p.Sayf("and %d more; --top 0 shows all", plan.More)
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
