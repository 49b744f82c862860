package render

import (
	"fmt"
	"strconv"
	"time"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func (p *Printer) state(s ledger.State) string {
	switch {
	case s == ledger.Succeeded:
		return p.paint(green, string(s))
	case s == ledger.Failed:
		return p.paint(red, string(s))
	case s.Live():
		return p.paint(cyan, string(s))
	}
	return p.paint(yellow, string(s))
}

func elapsed(s app.Status) time.Duration {
	end := s.Ended
	if end.IsZero() {
		end = time.Now()
	}
	if d := end.Sub(s.Created); d >= time.Minute {
		return d.Round(time.Second)
	}
	return end.Sub(s.Created).Round(100 * time.Millisecond)
}

// Summary writes a run's state, its jobs, and what can be done next.
func (p *Printer) Summary(s app.Status) {
	p.Printf("Run %s: %s", s.ID, p.state(s.State))
	if s.Reason != "" {
		p.Printf(" (%s)", safe(s.Reason))
	}
	if p.Printf(", %s", elapsed(s)); s.CostUSD > 0 {
		p.Printf(", %s", prose.Dollars(s.CostUSD))
	}
	p.Printf("\n")
	var rows [][]string
	for _, j := range s.Jobs {
		row := []string{j.Name, string(j.State)}
		for _, n := range []int{j.Tasks.Total, j.Tasks.Pending, j.Tasks.Running, j.Tasks.Succeeded, j.Tasks.Failed} {
			row = append(row, strconv.Itoa(n))
		}
		rows = append(rows, row)
	}
	p.table([]string{"JOB", "STATE", ">TASKS", ">PENDING", ">RUNNING", ">SUCCEEDED", ">FAILED"}, rows)
	switch {
	case s.State == ledger.Interrupted:
		p.Printf("The counts are the last that were recorded. Tasks that had started go on, and no more start. `gonogo resume %s` carries on; `gonogo cancel %[1]s` stops them.\n", s.ID)
	case s.State.Live():
		p.Printf("`gonogo logs --follow %s` shows its output; `gonogo cancel %[1]s` stops it.\n", s.ID)
	case s.State != ledger.Succeeded:
		p.Printf("`gonogo logs %s` shows its output; `gonogo resume %[1]s` runs the unfinished tasks.\n", s.ID)
	}
}

// Status writes a run's summary and its recent events.
func (p *Printer) Status(s app.Status) {
	p.Summary(s)
	if len(s.Events) > 0 {
		p.Printf("\n")
	}
	for _, e := range s.Events {
		p.Printf("%s  %s\n", p.paint(faint, e.Time.Format(time.DateTime)), safe(e.Message))
	}
}

// Runs writes a line for each run.
func (p *Printer) Runs(list app.RunList) {
	if len(list.Runs) == 0 {
		p.Printf("No runs yet. `gonogo run` starts one.\n")
		return
	}
	var rows [][]string
	for _, s := range list.Runs {
		var done, total int
		for _, j := range s.Jobs {
			done, total = done+j.Tasks.Succeeded, total+j.Tasks.Total
		}
		cost := ""
		if s.CostUSD > 0 {
			cost = prose.Dollars(s.CostUSD)
		}
		rows = append(rows, []string{s.ID, string(s.State), fmt.Sprintf("%d/%d", done, total), s.Created.Format(time.DateTime), elapsed(s).String(), cost})
	}
	p.table([]string{"RUN", "STATE", ">DONE", "STARTED", ">TOOK", ">COST"}, rows)
}
