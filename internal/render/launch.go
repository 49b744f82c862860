package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
)

// Launch writes where a run would go and, on a cloud, the most that it can cost.
func (p *Printer) Launch(l *run.Launch) {
	if l.Seating != nil {
		p.seating(l.Seating)
		return
	}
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
		p.Sayf("%s nothing but the service's own limits ends it if nobody comes back. A bound needs a known machine and, for a pipeline, its most workers and no streaming.", p.paint(yellow, "No bound on the cost:"))
	case byBudget:
		p.Sayf("If nobody comes back, its budget holds it to at most %s%s.", p.paint(bold, prose.Dollars(*most)), more+leftOut)
	default:
		p.Sayf("If nobody comes back, it costs at most %s%s; a budget or a timeout lowers that.", p.paint(bold, prose.Dollars(*most)), more+leftOut)
	}
}

func (p *Printer) seating(s *run.Seating) {
	p.Sayf("%s %s:", p.paint(bold, "Placed in"), safe(s.Where))
	var rows [][]string
	for _, j := range s.Jobs {
		var asks []string
		add := func(applies bool, text string) {
			if applies {
				asks = append(asks, text)
			}
		}
		add(j.Native != nil, "as its manifest says")
		add(j.Nodes > 1, prose.Count(j.Nodes, "node"))
		add(j.CPUs > 0, prose.Count(j.CPUs, "CPU"))
		add(j.MemoryGiB > 0, prose.Number(j.MemoryGiB)+" GiB")
		add(j.GPUs > 0, prose.Number(j.GPUs)+" "+cmp.Or(j.GPU, "GPU"))
		add(len(asks) == 0, "the cluster's default size")
		add(j.Partition != "", "in "+j.Partition)
		add(j.Queue != "", "through "+j.Queue)
		add(j.Rate > 0, "at "+prose.Dollars(j.Rate)+" an hour")
		rows = append(rows, []string{j.Name, strings.Join(asks, ", "), strconv.Itoa(j.AtOnce)})
	}
	p.table([]string{"JOB", "EACH TASK", ">AT ONCE"}, rows)
}
