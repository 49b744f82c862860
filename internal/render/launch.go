package render

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/team"
)

// Launch writes where a run would go and, on a cloud, the most that it can cost.
func (p *Printer) Launch(l *run.Launch) {
	if l.Site.Name == "" {
		p.Placed(l.Plan)
		return
	}
	cost := l.Cost
	header, price := []string{"JOB", "EACH TASK", ">AT ONCE"}, ""
	if cost != nil {
		header, price = []string{"JOB", "EACH TASK", "REGION", ">AT ONCE", ">DEADLINE"}, ", at "+hourly(cost.HourlyUSD)
	}
	p.Sayf("%s %s%s:", p.paint(bold, "Placed in"), safe(l.Site.Name), price)
	var rows [][]string
	for i, task := range l.Site.Tasks {
		spec := l.Specs[i]
		row := []string{spec.Job.Name, task, strconv.Itoa(spec.Slots)}
		if cost != nil {
			row = append(slices.Insert(row, 2, spec.Job.Cloud.Placement.Region), prose.Duration(cost.Deadlines[i]))
		}
		rows = append(rows, row)
	}
	p.table(header, rows)
	if cost == nil {
		return
	}
	if len(cost.Fallbacks) > 0 {
		p.Sayf("Without stock or quota there, it moves to %s.", prose.Some(cost.Fallbacks, 3))
	}
	for _, cut := range cost.Cuts {
		p.Sayf("%s %s", p.paint(yellow, "warning:"), safe(cut))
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
