package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/supervise"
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
	if a := s.Allowance; a != nil {
		p.Printf("It has used %s of the allowance of %s", a.Unit.Format(a.Used), safe(s.Team))
		if a.Held > 0 {
			p.Printf(", which has %s held for it", a.Unit.Format(a.Held))
		}
		p.Printf(".\n")
	}
	var rows [][]string
	for _, j := range s.Jobs {
		row := []string{j.Name, string(j.State)}
		for _, n := range []int{j.Tasks.Total, j.Tasks.Pending, j.Tasks.Running, j.Tasks.Succeeded, j.Tasks.Failed} {
			row = append(row, strconv.Itoa(n))
		}
		rows = append(rows, row)
	}
	p.table([]string{"JOB", "STATE", ">TASKS", ">PENDING", ">RUNNING", ">SUCCEEDED", ">FAILED"}, rows)
	if text := outlook(s); s.Forecast != nil {
		p.Printf("%s\n", strings.ToUpper(text[:1])+text[1:]+".")
	}
	p.Next(s)
}

// Next writes the diagnosis of a run that has one, and what can be done with it.
func (p *Printer) Next(s app.Status) {
	if s.Storage != nil {
		p.Printf("It keeps %s (%.1f MiB) in %s; `gcloud storage rm --recursive %[3]s` removes them, checkpoints and logs too.\n",
			prose.Count(s.Storage.Objects, "object"), float64(s.Storage.Bytes)/(1<<20), safe(s.Storage.URL))
	}
	if len(s.Diagnoses) > 0 {
		p.Printf("\n")
		p.Explanation(app.Explanation{Diagnoses: s.Diagnoses})
		p.Printf("\n")
	}
	switch {
	case s.Reason == supervise.PilotReason:
		p.Printf("The pilot went well. `gonogo resume %s` runs the rest.\n", s.ID)
	case s.Engine == string(job.Dataflow) && (s.State == ledger.Cancelled || s.State == ledger.Stopped):
		p.Printf("A pipeline that was cancelled cannot resume. `gonogo resume %s` starts the unfinished ones from their beginning.\n", s.ID)
	case s.Reason == supervise.BudgetReason && s.BudgetUSD != nil:
		p.Printf("`gonogo resume %s --budget USD` carries on with a higher total; `gonogo fetch %[1]s` copies its checkpoints.\n", s.ID)
	case s.State == ledger.Interrupted:
		p.Printf("The counts are the last that were recorded. Tasks that had started go on, and no more start. `gonogo resume %s` carries on; `gonogo cancel %[1]s` stops them.\n", s.ID)
	case s.State.Live():
		p.Printf("`gonogo watch %s` shows it live, `gonogo logs --follow %[1]s` its output; `gonogo cancel %[1]s` stops it.\n", s.ID)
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

// Resumption writes what a resume has found. With a repaired file, that is the difference.
func (p *Printer) Resumption(r app.Resumption, repaired bool) {
	for line := range strings.Lines(r.Diff) {
		text := safe(strings.TrimSuffix(line, "\n"))
		if colour, changed := map[byte]style{'-': red, '+': green}[line[0]]; changed {
			text = p.paint(colour, text)
		}
		p.Printf("%s\n", text)
	}
	if repaired && r.Diff == "" {
		p.Printf("The file asks for the same as the run did.\n")
	}
	for _, note := range r.Notes {
		p.Printf("%s %s\n", p.paint(cyan, "note:"), safe(note))
	}
}

// Fetched says where a run's checkpoints now are.
func (p *Printer) Fetched(f app.Fetched) {
	if f.Files == 0 {
		p.Printf("Run %s has saved nothing in its checkpoint folders or its shared folder.\n", f.Run)
		return
	}
	p.Printf("Copied %s to %s\n", prose.Count(f.Files, "file"), safe(f.Folder))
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
