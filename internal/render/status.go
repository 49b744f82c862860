package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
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

func elapsed(s run.Status) time.Duration {
	d := cmp.Or(s.Ended, time.Now()).Sub(s.Created)
	if d >= time.Minute {
		return d.Round(time.Second)
	}
	return d.Round(100 * time.Millisecond)
}

// Summary writes a run's state, its jobs, and what can be done next.
func (p *Printer) Summary(s run.Status) {
	line := "Run " + s.ID + ": " + p.state(s.State)
	if s.Reason != "" {
		line += " (" + Safe(s.Reason) + ")"
	}
	line += ", " + elapsed(s).String()
	if s.CostUSD > 0 {
		line += ", " + prose.Dollars(s.CostUSD)
	}
	p.Sayf("%s", line)
	if a := s.Allowance; a != nil {
		held := ""
		if a.Held > 0 {
			held = ", which has " + a.Unit.Format(a.Held) + " held for it"
		}
		p.Sayf("It has used %s of the allowance of %s%s.", a.Unit.Format(a.Used), Safe(s.Team), held)
	}
	var rows [][]string
	for _, j := range s.Jobs {
		row := prose.Names([]int{j.Tasks.Total, j.Tasks.Pending, j.Tasks.Running, j.Tasks.Succeeded, j.Tasks.Failed}, strconv.Itoa)
		rows = append(rows, append([]string{j.Name, string(j.State)}, row...))
	}
	p.table([]string{"JOB", "STATE", ">TASKS", ">PENDING", ">RUNNING", ">SUCCEEDED", ">FAILED"}, rows)
	if text := outlook(s); s.Forecast != nil {
		p.Sayf("%s", strings.ToUpper(text[:1])+text[1:]+".")
	}
	p.Next(s)
}

// Next writes the diagnosis of a run that has one, and what can be done with it.
func (p *Printer) Next(s run.Status) {
	p.kept(s)
	if s.Storage != nil {
		p.Sayf("It keeps %s (%.1f MiB) in %s; `gcloud storage rm --recursive %[3]s` removes them, checkpoints and logs too.",
			prose.Count(s.Storage.Objects, "object"), float64(s.Storage.Bytes)/(1<<20), Safe(s.Storage.URL))
	}
	if len(s.Diagnoses) > 0 {
		p.Printf("\n")
		p.Explanation(preflight.Explanation{Diagnoses: s.Diagnoses})
		p.Printf("\n")
	}
	switch {
	case s.Reason == supervise.PilotReason:
		p.Sayf("The pilot went well. `gonogo resume %s` runs the rest.", s.ID)
	case s.Supports.Pipelines && (s.State == ledger.Cancelled || s.State == ledger.Stopped):
		p.Sayf("A pipeline that was cancelled cannot resume. `gonogo resume %s` starts the unfinished ones from their beginning.", s.ID)
	case s.Reason == supervise.BudgetReason && s.BudgetUSD != nil:
		p.Sayf("`gonogo resume %s --budget USD` carries on with a higher total; `gonogo fetch %[1]s` copies its checkpoints.", s.ID)
	case s.State == ledger.Interrupted:
		p.Sayf("%s `gonogo resume %s` carries on; `gonogo cancel %[2]s` ends it.", interruption(s), s.ID)
	case s.State.Live():
		p.Sayf("`gonogo watch %s` shows it live, `gonogo logs --follow %[1]s` its output; `gonogo cancel %[1]s` stops it.", s.ID)
	case s.State != ledger.Succeeded:
		p.Sayf("`gonogo logs %s` shows its output; `gonogo resume %[1]s` runs the unfinished tasks.", s.ID)
	}
}

// interruption says where the counts of an interrupted run come from.
func interruption(s run.Status) string {
	const goesOn = "Tasks that have started go on, and no more start."
	switch {
	case s.Stale != "":
		return "The counts are the last that were recorded, as its engine cannot be asked: " + Safe(s.Stale) + ". " + goesOn
	case s.Inspected.IsZero():
		return goesOn
	case slices.ContainsFunc(s.Jobs, func(j run.JobStatus) bool { return j.Tasks.Running > 0 }):
		return "The counts are what its engine has now. " + goesOn
	}
	return "The counts are what its engine has now, and no task runs."
}

// Status writes a run's summary and its recent events.
func (p *Printer) Status(s run.Status) {
	p.Summary(s)
	p.blankLineIf(len(s.Events) > 0)
	for _, e := range s.Events {
		p.hang(p.paint(faint, e.Time.Format(time.DateTime))+"  "+Safe(e.Message), 2)
	}
}

// Resumption writes what a resume has found. With a repaired file, that is the difference.
func (p *Printer) Resumption(r run.Resumption, repaired bool) {
	for line := range strings.Lines(r.Diff) {
		text := Safe(strings.TrimSuffix(line, "\n"))
		if colour, changed := map[byte]style{'-': red, '+': green}[line[0]]; changed {
			text = p.paint(colour, text)
		}
		p.Printf("%s\n", text)
	}
	if repaired && r.Diff == "" {
		p.Sayf("The file asks for the same as the run did.")
	}
	p.notes(r.Notes)
}

// Fetched says where a run's checkpoints now are.
func (p *Printer) Fetched(f run.Fetched) {
	if f.Files == 0 {
		p.Sayf("Run %s has saved nothing in its checkpoint folders or its shared folder.", f.Run)
		return
	}
	p.Sayf("Copied %s to %s", prose.Count(f.Files, "file"), Safe(f.Folder))
}

// AllTasks counts those of all a run's jobs.
func AllTasks(s run.Status) (all run.TaskCounts) {
	for _, j := range s.Jobs {
		all.Total += j.Tasks.Total
		all.Succeeded += j.Tasks.Succeeded
		all.Failed += j.Tasks.Failed
	}
	return all
}

// Runs writes a line for each run.
func (p *Printer) Runs(list run.RunList) {
	if len(list.Runs) == 0 {
		p.Sayf("No runs yet. `gonogo run` starts one.")
		return
	}
	var rows [][]string
	for _, s := range list.Runs {
		all := AllTasks(s)
		tasks, cost := fmt.Sprintf("%d/%d", all.Succeeded, all.Total), unlessZero(s.CostUSD, prose.Dollars)
		rows = append(rows, []string{s.ID, string(s.State), tasks, s.Created.Format(time.DateTime), elapsed(s).String(), cost})
	}
	p.table([]string{"RUN", "STATE", ">DONE", "STARTED?", ">TOOK", ">COST"}, rows)
	for _, s := range list.Runs {
		if s.Stale != "" {
			p.notes([]string{"the figures of " + s.ID + " are the last that were recorded, as its engine cannot be asked: " + s.Stale})
		}
	}
}

var keptHeadings = map[engine.KeptKind]string{
	engine.Unpublished: "What unfinished attempts wrote to their outputs is kept in:",
	engine.Replaced:    "The earlier versions of the files that it replaced are kept in:",
}

// kept says where a run's unpublished outputs and replaced files are.
func (p *Printer) kept(s run.Status) {
	for _, files := range s.Kept {
		p.Sayf("%s", keptHeadings[files.Kind])
		for _, folder := range files.Latest {
			p.Printf("  %s  (%s task %d, attempt %d)\n", Safe(folder.Location), Safe(folder.Job), folder.Task, folder.Attempt)
		}
		if more := files.Folders - len(files.Latest); more > 0 {
			p.Printf("  and %s; `gonogo fetch %s` copies them all\n", prose.Count(more, "more folder"), s.ID)
		}
		if files.Kind == engine.Replaced {
			p.Sayf("An output starts empty, so a program that appends to one by itself also replaces it.")
		}
	}
}
