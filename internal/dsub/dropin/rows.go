package dropin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// filter picks the attempts of dsub's jobs by dstat's flags.
type filter struct {
	flags
	engine job.Engine // "" for any
	labels map[string]string
	since  time.Time
}

// picks is true of any value for a flag that has no values, or a *.
func (f filter) picks(flag, value string) bool {
	wanted := f.flags[flag]
	return len(wanted) == 0 || slices.Contains(wanted, value) || slices.Contains(wanted, "*")
}

// row is one attempt at one task of a dsub job.
type row struct {
	Run  *ledger.Run
	Spec *engine.JobSpec
	Task dsub.Task
	// Attempt has only its key and its state for one that is yet to be recorded.
	Attempt ledger.AttemptRecord
	Status  dsub.TaskStatus
	Created time.Time
}

// Job returns the row's job as dsub knows it.
func (t row) Job() *dsub.JobOptions { return tasks.JobOf(t.Spec) }

func (t row) log() string {
	return t.Job().LogPrefix(t.Run.ID, t.Task, t.Attempt.Key.Attempt) + dsub.WholeLog
}

// Values returns the task's parameters of one kind, with those of the command line.
func (t row) Values(kind dsub.ParameterKind) map[string]string {
	values := map[string]string{}
	for _, p := range slices.Concat(t.Job().Parameters, t.Task.Parameters) {
		if p.Kind == kind {
			values[p.Name] = p.Value
		}
	}
	return values
}

func (f filter) picksRun(run ledger.Run) bool {
	wantsEnded := slices.ContainsFunc(dsub.Statuses()[1:], func(s dsub.TaskStatus) bool { return f.picks("status", string(s)) })
	isRecent := run.Ended.IsZero() || !run.Ended.Before(f.since)
	isProviders := f.engine == "" || run.Engine == string(f.engine)
	return f.picks("jobs", run.ID) && f.picks("names", run.Name) && (wantsEnded || run.State.Live()) && isRecent && isProviders
}

func (f filter) picksJob(spec *engine.JobSpec) bool {
	c, d := spec.Job.Cloud, tasks.JobOf(spec)
	if d == nil || !f.picks("users", d.User) {
		return false
	}
	return c == nil || slices.Contains([]string{"", c.Project}, f.Get("project")) &&
		slices.Contains([]string{"", d.Location, c.Placement.Region}, f.Get("location"))
}

func (f filter) picksRow(t row) bool {
	for key, wanted := range f.labels {
		if value, has := t.Values(dsub.Label)[key]; !has || value != wanted {
			return false
		}
	}
	return f.picks("tasks", t.Task.ID) && f.picks("attempts", strconv.Itoa(t.Attempt.Key.Attempt)) &&
		f.picks("status", string(t.Status)) && !t.Created.Before(f.since)
}

// rowsOf returns the attempts of some jobs that have a status, which may be *.
func (r jobs) rowsOf(ctx context.Context, status dsub.TaskStatus, ids ...string) ([]row, error) {
	return r.rows(ctx, filter{flags: flags{"jobs": ids, "status": {string(status)}}})
}

// rows returns the attempts that a filter picks, newest first.
func (r jobs) rows(ctx context.Context, f filter) (rows []row, err error) {
	runs, err := r.Ledger().Select(ctx, ledger.RunFilter{Limit: -1})
	for i := 0; i < len(runs) && err == nil; i++ {
		if f.picksRun(runs[i]) {
			rows, err = r.appendRows(ctx, rows, &runs[i], f)
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Run.ID, a.Run.ID),
			b.Attempt.Key.Task-a.Attempt.Key.Task, b.Attempt.Key.Attempt-a.Attempt.Key.Attempt)
	})
	if limit := f.Int("limit", 0); limit > 0 {
		rows = rows[:min(len(rows), limit)]
	}
	return rows, err
}

func (r jobs) appendRows(ctx context.Context, rows []row, run *ledger.Run, f filter) ([]row, error) {
	specs, err := r.Ledger().Specs(ctx, run.ID)
	if err != nil || !f.picksJob(&specs[0]) {
		return rows, err
	}
	spec := &specs[0]
	table, err := supervise.ReadTasks(*spec)
	if err := errors.Join(err, r.revive(ctx, *run)); err != nil {
		return rows, err
	}
	histories := make([]history, spec.Job.Tasks)
	orders, err := r.Ledger().TaskCancellations(ctx, run.ID, 0)
	for _, order := range orders {
		histories[order.Task].cancelled = order.Time
	}
	err = errors.Join(err, r.Ledger().Attempts(ctx, run.ID, 0, func(a ledger.AttemptRecord) error {
		histories[a.Key.Task].add(a)
		return nil
	}))
	for index, h := range histories {
		row := row{Run: run, Spec: spec, Task: dsub.TaskOf(table.Table, index), Created: run.Created}
		for _, row.Attempt = range h.complete(run, spec, index) {
			row.Status = tasks.Status(row.Attempt.State)
			if f.picksRow(row) {
				rows = append(rows, row)
			}
			row.Created = latest(row.Created, row.Attempt.Ended)
		}
	}
	return rows, err
}

// history is a task's attempts as dsub counts them.
type history struct {
	attempts  []ledger.AttemptRecord
	next      int
	cancelled time.Time
}

// add gives each of an engine's own retries a place, and none to an attempt that only gave way to another, as in a move.
func (h *history) add(a ledger.AttemptRecord) {
	for ; a.Restarts > 0; a.Restarts-- {
		earlier := a
		earlier.State, earlier.Reason = ledger.Failed, "it failed or lost its machine, and its engine started it again"
		earlier.ExitCode, earlier.Ended, earlier.Round = nil, a.Started, -1
		h.attempts = append(h.attempts, earlier)
		a.Key.Attempt++
	}
	h.next = a.Key.Attempt
	if a.State != ledger.Cancelled || a.StopCause == ledger.TaskCancelled || a.StopCause == ledger.RunStops {
		h.attempts = append(h.attempts, a)
	}
}

// complete adds the attempt that a task is still owed, or would have had.
func (h *history) complete(run *ledger.Run, spec *engine.JobSpec, task int) []ledger.AttemptRecord {
	stopping := run.Stop.State != "" || !h.cancelled.IsZero()
	if len(h.attempts) > 0 {
		last := &h.attempts[len(h.attempts)-1]
		if last.State == ledger.Queued && stopping && run.Stop.State != ledger.Failed {
			last.State = ledger.Cancelled // its turn may be hours away
			last.Started, last.Ended = time.Time{}, cmp.Or(h.cancelled, last.Started)
		}
		if !h.isOwed(*last, run, spec) || last.State == ledger.Failed && run.State == ledger.Failed {
			return h.attempts
		}
	}
	key := engine.Key{Run: run.ID, Task: task, Attempt: h.next + 1}
	owed := ledger.AttemptRecord{Key: key, State: ledger.Queued, Reason: run.Jobs[0].Waiting}
	switch {
	case !h.cancelled.IsZero():
		owed.State, owed.Reason, owed.Ended = ledger.Cancelled, "", h.cancelled
	case run.State == ledger.Failed:
		owed.State, owed.Reason, owed.Ended = ledger.Failed, run.Reason, run.Ended
	case !run.State.Live():
		owed.State, owed.Reason, owed.Ended = ledger.Cancelled, "", run.Ended
	}
	return append(h.attempts, owed)
}

func (h *history) isOwed(last ledger.AttemptRecord, run *ledger.Run, spec *engine.JobSpec) bool {
	switch {
	case last.State.Live() || last.State == ledger.Succeeded:
		return false
	case last.Round < run.Round || last.Outlook == ledger.Transient:
		return true
	}
	failures := 0
	for _, a := range h.attempts {
		if a.State == ledger.Failed && a.Round == run.Round && a.Outlook != ledger.Transient {
			failures++
		}
	}
	return last.State == ledger.Failed && last.Outlook == "" && failures <= spec.Retries
}
