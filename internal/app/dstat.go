package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// TaskFilter picks the attempts of dsub's jobs. A list that is empty or has a * picks all.
type TaskFilter struct {
	Provider                                      dsub.Provider
	Project, Location                             string
	Jobs, Names, Users, Tasks, Attempts, Statuses []string
	Labels                                        map[string]string
	Since                                         time.Time
	Limit                                         int
}

func picks(wanted []string, value string) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value) || slices.Contains(wanted, "*")
}

// TaskRow is one attempt at one task of a dsub job.
type TaskRow struct {
	Run  *ledger.Run
	Spec *ledger.Spec
	Task dsub.Task
	// Attempt has only its key and its state for one that is yet to be recorded.
	Attempt ledger.Attempt
	Status  dsub.Status
	Created time.Time
}

// Job returns the row's job as dsub knows it.
func (t TaskRow) Job() *dsub.Job { return t.Spec.Job.Dsub }

// Values returns the task's parameters of one kind, with those of the command line.
func (t TaskRow) Values(kind dsub.Kind) map[string]string {
	values := map[string]string{}
	for _, p := range slices.Concat(t.Job().Parameters, t.Task.Parameters) {
		if p.Kind == kind {
			values[p.Name] = p.Value
		}
	}
	return values
}

func (f TaskFilter) picksRun(run ledger.Run) bool {
	wantsEnded := slices.ContainsFunc(dsub.Statuses()[1:], func(s dsub.Status) bool { return picks(f.Statuses, string(s)) })
	return picks(f.Jobs, run.ID) && picks(f.Names, run.Name) && (wantsEnded || run.State.Live()) && (run.Ended.IsZero() || !run.Ended.Before(f.Since)) &&
		(f.Provider == "" || run.Engine == string(f.Provider.Engine()))
}

func (f TaskFilter) picksJob(j engine.Job) bool {
	if j.Dsub == nil || !picks(f.Users, j.Dsub.User) {
		return false
	}
	return j.Cloud == nil || cmp.Or(f.Project, j.Cloud.Project) == j.Cloud.Project && slices.Contains([]string{"", j.Dsub.Location, j.Cloud.Placement.Region}, f.Location)
}

func (f TaskFilter) picksRow(t TaskRow) bool {
	if len(f.Labels) > 0 {
		labels := t.Values(dsub.Label)
		for key, wanted := range f.Labels {
			if value, has := labels[key]; !has || value != wanted {
				return false
			}
		}
	}
	return picks(f.Tasks, t.Task.ID) && picks(f.Attempts, strconv.Itoa(t.Attempt.Key.Attempt)) && picks(f.Statuses, string(t.Status)) && !t.Created.Before(f.Since)
}

// TaskRows returns the attempts that a filter picks, newest first.
func (r *Runs) TaskRows(ctx context.Context, f TaskFilter) (rows []TaskRow, err error) {
	runs, err := r.ledger.Recent(ctx, -1)
	for i := 0; i < len(runs) && err == nil; i++ {
		if f.picksRun(runs[i]) {
			rows, err = r.appendRows(ctx, rows, &runs[i], f)
		}
	}
	slices.SortStableFunc(rows, func(a, b TaskRow) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Run.ID, a.Run.ID), b.Attempt.Key.Task-a.Attempt.Key.Task, b.Attempt.Key.Attempt-a.Attempt.Key.Attempt)
	})
	if f.Limit > 0 {
		rows = rows[:min(len(rows), f.Limit)]
	}
	return rows, err
}

func (r *Runs) appendRows(ctx context.Context, rows []TaskRow, run *ledger.Run, f TaskFilter) ([]TaskRow, error) {
	specs, err := r.ledger.Specs(ctx, run.ID)
	if err != nil || !f.picksJob(specs[0].Job) {
		return rows, err
	}
	spec := &specs[0]
	table, err := supervise.ReadTasks(*spec)
	if err = errors.Join(err, r.revive(ctx, *run)); err != nil {
		return rows, err
	}
	histories := make([]history, spec.Job.Tasks)
	withdrawals, err := r.ledger.Withdrawals(ctx, run.ID, 0)
	for _, w := range withdrawals {
		histories[w.Task].withdrawn = w.Time
	}
	err = errors.Join(err, r.ledger.Attempts(ctx, run.ID, 0, func(a ledger.Attempt) error {
		histories[a.Key.Task].add(a)
		return nil
	}))
	for index, h := range histories {
		row := TaskRow{Run: run, Spec: spec, Task: table.Dsub(index), Created: run.Created}
		for _, row.Attempt = range h.complete(run, spec, index) {
			if row.Status = statusOf(row.Attempt.State); f.picksRow(row) {
				rows = append(rows, row)
			}
			if row.Attempt.Ended.After(row.Created) {
				row.Created = row.Attempt.Ended
			}
		}
	}
	return rows, err
}

func statusOf(state ledger.State) dsub.Status {
	return cmp.Or(map[ledger.State]dsub.Status{ledger.Succeeded: dsub.Success, ledger.Failed: dsub.Failure, ledger.Cancelled: dsub.Canceled}[state], dsub.Running)
}

// history is a task's attempts as dsub counts them.
type history struct {
	attempts  []ledger.Attempt
	next      int
	withdrawn time.Time
}

// add gives each of an engine's own retries a place, and none to an attempt that only gave way to another, as in a move to another region.
func (h *history) add(a ledger.Attempt) {
	for ; a.Restarts > 0; a.Restarts-- {
		earlier := a
		earlier.State, earlier.ExitCode, earlier.Reason, earlier.Ended = ledger.Failed, nil, "it failed or lost its machine, and its engine started it again", a.Started
		earlier.Round, h.attempts = -1, append(h.attempts, earlier)
		a.Key.Attempt++
	}
	if h.next = a.Key.Attempt; a.State != ledger.Cancelled || a.StopCause == ledger.Withdrawn || a.StopCause == ledger.RunStops {
		h.attempts = append(h.attempts, a)
	}
}

// complete adds the attempt that a task is still owed, or would have had.
func (h *history) complete(run *ledger.Run, spec *ledger.Spec, task int) []ledger.Attempt {
	stopping := run.Stop.State != "" || !h.withdrawn.IsZero()
	if len(h.attempts) > 0 {
		last := &h.attempts[len(h.attempts)-1]
		if last.State == ledger.Queued && stopping && run.Stop.State != ledger.Failed {
			last.State, last.Started, last.Ended = ledger.Cancelled, time.Time{}, cmp.Or(h.withdrawn, last.Started) // its turn may be hours away
		}
		if !h.isOwed(*last, run, spec) || last.State == ledger.Failed && run.State == ledger.Failed {
			return h.attempts
		}
	}
	owed := ledger.Attempt{Key: engine.Key{Run: run.ID, Task: task, Attempt: h.next + 1}, State: ledger.Queued, Reason: run.Jobs[0].Waiting}
	switch {
	case !h.withdrawn.IsZero():
		owed.State, owed.Reason, owed.Ended = ledger.Cancelled, "", h.withdrawn
	case run.State == ledger.Failed:
		owed.State, owed.Reason, owed.Ended = ledger.Failed, run.Reason, run.Ended
	case !run.State.Live():
		owed.State, owed.Reason, owed.Ended = ledger.Cancelled, "", run.Ended
	}
	return append(h.attempts, owed)
}

func (h *history) isOwed(last ledger.Attempt, run *ledger.Run, spec *ledger.Spec) bool {
	switch {
	case last.State.Live() || last.State == ledger.Succeeded:
		return false
	case last.Round < run.Round || last.Outlook == ledger.Passing:
		return true
	}
	failures := 0
	for _, a := range h.attempts {
		if a.State == ledger.Failed && a.Round == run.Round && a.Outlook != ledger.Passing {
			failures++
		}
	}
	return last.State == ledger.Failed && last.Outlook == "" && failures <= spec.Retries
}

// CancelTasks cancels the running tasks that a filter picks, and no others. It returns them once those that had started have stopped.
func (r *Runs) CancelTasks(ctx context.Context, f TaskFilter) ([]TaskRow, error) {
	f.Statuses = []string{string(dsub.Running)}
	rows, err := r.TaskRows(ctx, f)
	byRun := map[*ledger.Run][]int{}
	for _, row := range rows {
		byRun[row.Run] = append(byRun[row.Run], row.Attempt.Key.Task)
	}
	for run, tasks := range byRun {
		if len(tasks) == run.Jobs[0].Total {
			err = errors.Join(err, r.ledger.RequestStop(ctx, run.ID, ledger.Outcome{State: ledger.Cancelled}))
		} else {
			err = errors.Join(err, r.ledger.Withdraw(ctx, run.ID, 0, tasks, time.Now()))
		}
	}
	// The orders are recorded, so the supervisors carry them out whether or not anyone waits for that.
	until := time.Now().Add(2 * time.Minute)
	for run, tasks := range byRun {
		slices.Sort(tasks)
		for live := true; live && err == nil && time.Now().Before(until); {
			if live, err = r.isStopping(ctx, run.ID, tasks); live {
				time.Sleep(2 * poll)
			}
		}
	}
	return rows, err
}

// isStopping reports whether any of some tasks still runs, or a run that has no others is yet to end.
func (r *Runs) isStopping(ctx context.Context, id string, tasks []int) (bool, error) {
	run, err := r.ledger.Find(ctx, id)
	if err != nil || !run.State.Live() {
		return false, err
	}
	live := run.Stop.State != ""
	err = r.ledger.LatestAttempts(ctx, id, func(a ledger.Attempt) error {
		_, picked := slices.BinarySearch(tasks, a.Key.Task)
		live = live || picked && (a.State == ledger.Running || a.State == ledger.Queued && run.Engine == string(job.Local))
		return nil
	})
	return live, errors.Join(err, r.revive(ctx, run))
}
