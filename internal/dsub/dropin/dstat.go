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
	Spec *engine.JobSpec
	Task dsub.Task
	// Attempt has only its key and its state for one that is yet to be recorded.
	Attempt ledger.Attempt
	Status  dsub.Status
	Created time.Time
}

// Job returns the row's job as dsub knows it.
func (t TaskRow) Job() *dsub.Job { return tasks.JobOf(t.Spec) }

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

func (f TaskFilter) picksJob(spec *engine.JobSpec) bool {
	j, d := &spec.Job, tasks.JobOf(spec)
	if d == nil || !picks(f.Users, d.User) {
		return false
	}
	return j.Cloud == nil || cmp.Or(f.Project, j.Cloud.Project) == j.Cloud.Project && slices.Contains([]string{"", d.Location, j.Cloud.Placement.Region}, f.Location)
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
func (r Jobs) TaskRows(ctx context.Context, f TaskFilter) (rows []TaskRow, err error) {
	runs, err := r.Ledger().Recent(ctx, -1)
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

func (r Jobs) appendRows(ctx context.Context, rows []TaskRow, run *ledger.Run, f TaskFilter) ([]TaskRow, error) {
	specs, err := r.Ledger().Specs(ctx, run.ID)
	if err != nil || !f.picksJob(&specs[0]) {
		return rows, err
	}
	spec := &specs[0]
	table, err := supervise.ReadTasks(*spec)
	if err = errors.Join(err, r.revive(ctx, *run)); err != nil {
		return rows, err
	}
	histories := make([]history, spec.Job.Tasks)
	withdrawals, err := r.Ledger().Withdrawals(ctx, run.ID, 0)
	for _, w := range withdrawals {
		histories[w.Task].withdrawn = w.Time
	}
	err = errors.Join(err, r.Ledger().Attempts(ctx, run.ID, 0, func(a ledger.Attempt) error {
		histories[a.Key.Task].add(a)
		return nil
	}))
	for index, h := range histories {
		row := TaskRow{Run: run, Spec: spec, Task: dsub.TaskOf(table.Table, index), Created: run.Created}
		for _, row.Attempt = range h.complete(run, spec, index) {
			if row.Status = tasks.Status(row.Attempt.State); f.picksRow(row) {
				rows = append(rows, row)
			}
			if row.Attempt.Ended.After(row.Created) {
				row.Created = row.Attempt.Ended
			}
		}
	}
	return rows, err
}
