package dropin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
)

// CancelTasks cancels the running tasks that a filter picks, and no others. It returns them once those that had started have stopped.
func (r Jobs) CancelTasks(ctx context.Context, f TaskFilter) ([]TaskRow, error) {
	f.Statuses = []string{string(dsub.Running)}
	rows, err := r.TaskRows(ctx, f)
	byRun := map[*ledger.Run][]int{}
	for _, row := range rows {
		byRun[row.Run] = append(byRun[row.Run], row.Attempt.Key.Task)
	}
	for record, tasks := range byRun {
		if len(tasks) == record.Jobs[0].Total {
			err = errors.Join(err, r.Ledger().RequestStop(ctx, record.ID, ledger.Outcome{State: ledger.Cancelled}))
		} else {
			err = errors.Join(err, r.Ledger().Withdraw(ctx, record.ID, 0, tasks, time.Now()))
		}
	}
	// The orders are recorded, so the supervisors carry them out whether or not anyone waits for that.
	until := time.Now().Add(2 * time.Minute)
	for record, tasks := range byRun {
		slices.Sort(tasks)
		for live := true; live && err == nil && time.Now().Before(until); {
			if live, err = r.isStopping(ctx, record.ID, tasks); live {
				time.Sleep(2 * run.Poll)
			}
		}
	}
	return rows, err
}

// isStopping reports whether any of some tasks still runs, or a run that has no others is yet to end.
func (r Jobs) isStopping(ctx context.Context, id string, tasks []int) (bool, error) {
	run, err := r.Ledger().Find(ctx, id)
	if err != nil || !run.State.Live() {
		return false, err
	}
	live := run.Stop.State != ""
	err = r.Ledger().LatestAttempts(ctx, id, func(a ledger.Attempt) error {
		_, picked := slices.BinarySearch(tasks, a.Key.Task)
		live = live || picked && (a.State == ledger.Running || a.State == ledger.Queued && run.Engine == string(job.Local))
		return nil
	})
	return live, errors.Join(err, r.revive(ctx, run))
}
