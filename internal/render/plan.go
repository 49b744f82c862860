package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/team"
)

// Plan writes the findings, the placements, and why the others lost.
func (p *Printer) Plan(plan preflight.Plan) {
	if plan.Check.Verdict == preflight.Unreadable {
		return
	}
	p.Findings(plan.Findings, len(plan.Check.Jobs) > 1)
	switch {
	case len(plan.Placements) == 0:
		p.Sayf("%s for %s", p.paint(red, "No placement"), Safe(plan.Check.File))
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
	p.basis(plan.Account, plan.Unchecked)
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
	if len(placement.Jobs) > 1 {
		widths[0] += " of " + placement.Jobs[0].Name
	}
	for _, j := range placement.Jobs[1:] {
		widths = append(widths, strconv.Itoa(j.TasksAtOnce)+" of "+j.Name)
	}
	host, cost := placement.Jobs[0], "no cost"
	if *placement.HourlyUSD > 0 {
		cost = hourly(placement.HourlyUSD)
	}
	verb, where := "Fits on", host.Machine
	if host.Cluster == "" {
		verb = "Placed on"
		where += fmt.Sprintf(" (%s, %s GiB)", prose.Count(host.VCPUs, "CPU"), prose.Number(host.MemoryGiB))
	} else if host.Partition != "" {
		where += " in partition " + host.Partition
	}
	p.Sayf("%s %s, at %s: %s", p.paint(bold, verb), Safe(where), cost, Safe(strings.Join(widths, ", ")))
}

func (p *Printer) placements(plan preflight.Plan) {
	var rows [][]string
	best := plan.Placements[0].Jobs
	several := len(best) > 1 || slices.ContainsFunc(best, func(j preflight.PlacedJob) bool { return j.Machines > 1 })
	for i, placement := range plan.Placements {
		// Only a placement's first row has these.
		rank, total := strconv.Itoa(i+1), price(placement.HourlyUSD, placement.Estimated)
		priced, caveats := placement.PricesAsOf, strings.Join(placement.Caveats, ", ")
		for _, j := range placement.Jobs {
			var name, mode, each string
			if len(placement.Jobs) > 1 {
				name = cmp.Or(j.Pool, j.Name)
			}
			if j.Machines > 1 {
				j.Machine = strconv.Itoa(j.Machines) + " x " + j.Machine
			}
			if j.Provisioning != job.OnDemand {
				mode = string(j.Provisioning)
			}
			if several {
				each = price(j.MachineHourlyUSD, false)
			}
			gpus, zones := accelerators(j.Accelerator, j.Count), letters(j.Region, j.Zones)
			rows = append(rows, []string{rank, total, name, j.Machine, size(j), gpus, mode, each, j.Region, zones, priced, caveats})
			rank, total, priced, caveats = "", "", "", ""
		}
	}
	p.table([]string{">#", ">$/HOUR", "JOB", "MACHINE", "CPU/GIB?", "GPU", "MODE", ">EACH?", "REGION", "ZONES?", "PRICED?", "CAVEATS"}, rows)
	p.more(plan)
	if slices.ContainsFunc(plan.Placements, func(p preflight.Placement) bool { return p.Estimated }) {
		p.Sayf("~ marks an estimated price")
	}
}

func (p *Printer) clusterPlacements(plan preflight.Plan) {
	var rows [][]string
	for rank, placement := range plan.Placements {
		for _, j := range placement.Jobs {
			name, gpus := strings.TrimSuffix(j.Name+"/"+j.Pool, "/"), accelerators(j.Accelerator, j.Count)
			rate := unlessZero(*j.MachineHourlyUSD, func(usd float64) string { return price(&usd, false) })
			rows = append(rows, []string{strconv.Itoa(rank + 1), name, j.Partition, j.Machine, size(j), gpus, strconv.Itoa(j.TasksAtOnce), rate})
		}
	}
	p.table([]string{">#", "JOB", "PARTITION", "FITS ON", "CPU/GIB?", "GPU", ">AT ONCE", ">$/HOUR"}, rows)
	p.more(plan)
}

func size(j preflight.PlacedJob) string {
	return unlessZero(j.VCPUs, func(cpus float64) string { return prose.Number(cpus) + "/" + prose.Number(j.MemoryGiB) })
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

// Launch writes where a run would go and, on a cloud, the most that it can cost.
func (p *Printer) Launch(l *run.Prepared) {
	if l.Site.Name == "" {
		p.Placed(l.Plan)
		return
	}
	cost, price := l.Cost, ""
	if cost != nil {
		price = ", at " + hourly(cost.HourlyUSD)
	}
	p.Sayf("%s %s%s:", p.paint(bold, "Placed in"), Safe(l.Site.Name), price)
	var rows [][]string
	for i, task := range l.Site.Tasks {
		spec := l.Specs[i]
		var region, deadline string
		if cost != nil {
			region, deadline = spec.Job.Cloud.Placement.Region, prose.Duration(cost.Deadlines[i])
		}
		rows = append(rows, []string{spec.Job.Name, task, region, strconv.Itoa(spec.Slots), deadline})
	}
	p.table([]string{"JOB", "EACH TASK", "REGION", ">AT ONCE", ">DEADLINE"}, rows)
	if cost == nil {
		return
	}
	if len(cost.Fallbacks) > 0 {
		p.Sayf("Without stock or quota there, it moves to %s.", prose.Some(cost.Fallbacks, 3))
	}
	for _, cut := range cost.Cuts {
		p.Sayf("%s %s", p.paint(yellow, "warning:"), Safe(cut))
	}
	p.bound(cost.MostUSD, cost.ByBudget, "")
}

// Remainder writes what the rest of a run on a cloud may cost.
func (p *Printer) Remainder(r *run.Remainder) {
	p.Sayf("%s has cost %s so far, and goes on at %s.", p.paint(bold, "Run "+r.Run), prose.Dollars(r.SpentUSD), hourly(r.HourlyUSD))
	p.bound(r.MostUSD, r.ByBudget, " more")
	if r.Hold != nil {
		p.Sayf("Of the team's allowance, %s is held while it runs.", p.paint(bold, r.Unit.Format(*r.Hold)))
	}
}

func hourly(usd *float64) string {
	if usd == nil {
		return "a price that is not known"
	}
	return "up to " + prose.Dollars(*usd) + " an hour"
}

func (p *Printer) bound(most *float64, byBudget bool, more string) {
	const leftOut = ", besides start-up, disks, storage and traffic"
	switch {
	case most == nil:
		p.Sayf("%s nothing but the service's own limits ends it if nobody comes back. "+
			"A bound needs a known machine and, for a pipeline, its most workers and no streaming.",
			p.paint(yellow, "No bound on the cost:"))
	case byBudget:
		p.Sayf("If nobody comes back, its budget holds it to at most %s%s.", p.paint(bold, prose.Dollars(*most)), more+leftOut)
	default:
		p.Sayf("If nobody comes back, it costs at most %s%s; a budget or a timeout lowers that.",
			p.paint(bold, prose.Dollars(*most)), more+leftOut)
	}
}

// Serving writes where a server is, and the link for its single user or its first admin.
func (p *Printer) Serving(url, signInLink, adminLink string) {
	p.Printf("Serving %s\n", p.paint(bold, url))
	if signInLink != "" {
		p.Printf("Open this link to sign in, and keep it to yourself:\n%s\n", p.paint(bold, signInLink))
	}
	if adminLink != "" {
		p.Printf("Open this link to become its admin. It works once, within a day:\n%s\n", p.paint(bold, adminLink))
	}
}

// Preview writes where a server would run a launch, and the most that it can cost.
func (p *Printer) Preview(v team.Preview) {
	if v.Placement != nil && v.Placement.Jobs[0].TasksAtOnce == 0 {
		p.placements(preflight.Plan{Placements: []preflight.Placement{*v.Placement}})
	}
	if v.Most == nil {
		p.Printf("%s give it a budget or a timeout.\n", p.paint(yellow, "No bound on the cost:"))
		return
	}
	p.Printf("It costs at most %s", p.paint(bold, v.Unit.Format(*v.Most)))
	if v.Balance != nil {
		p.Printf(", which is held of the team's %s until it ends", v.Unit.Format(*v.Balance))
	}
	p.Printf(".\n")
}

// Version writes what the program was built from.
func (p *Printer) Version(v config.Version) {
	p.Printf("gonogo %s\ncommit %s", v.Version, cmp.Or(v.Commit, "unknown"))
	if v.Modified {
		p.Printf(", with changes")
	}
	p.Printf("\ncatalog of %s, with prices of %s\n", v.CatalogDate, v.PricesAsOf)
}
