package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
)

// jobs are the runs, as dsub sees them.
type jobs struct{ *run.Runs }

// submit records a launch under the submission's id, and returns once a supervisor in the background has sent its first tasks.
func (r jobs) submit(ctx context.Context, s *submission, l *run.Launch) error {
	spec := &l.Specs[0]
	if err := s.canLog(ctx, tasks.JobOf(spec)); err != nil {
		return fmt.Errorf("the logs cannot be written to %s: %w", s.Args.Get("logging"), err)
	}
	setUp := func(dir string) error { return tasks.SetUp(spec, dir) }
	err := r.CreateAs(ctx, l, s.ID, setUp)
	for errors.Is(err, fs.ErrExist) { // another dsub has started in the same hundredth of a second
		time.Sleep(run.Poll / 5)
		s.mint()
		err = r.CreateAs(ctx, l, s.ID, setUp)
	}
	if err != nil {
		return err
	}
	if err := r.Detach(ctx, s.ID); err != nil || s.Args.Provider() == dsub.Local {
		return err
	}
	return r.awaitHandover(ctx, s.ID)
}

// canLog finds a folder that cannot be made and a bucket that does not exist. What the caller may not read, the job's account still may.
func (s *submission) canLog(ctx context.Context, d *dsub.Job) error {
	folder := d.LogFolder() + "/"
	if !job.IsURL(folder) {
		return os.MkdirAll(folder, 0o777)
	}
	err := s.storage.List(ctx, folder+s.ID, func(blob.Object) error { return fs.SkipAll })
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, gcpapi.ErrNoCredentials) {
		return err
	}
	return nil
}

// awaitHandover returns an engine's refusal of the whole job. If the engine is slow to answer, the supervisor keeps at it.
func (r jobs) awaitHandover(ctx context.Context, id string) error {
	for until := time.Now().Add(time.Minute); time.Now().Before(until); time.Sleep(run.Poll) {
		run, err := r.Ledger().Find(ctx, id)
		if err != nil {
			return err
		}
		sent := r.Ledger().Attempts(ctx, id, 0, func(a ledger.AttemptRecord) error {
			if a.Handle != "" {
				return fs.SkipAll
			}
			return nil
		})
		switch {
		case errors.Is(sent, fs.SkipAll):
			return nil
		case run.State == ledger.Failed:
			return errors.New(run.Reason)
		case sent != nil || !run.State.Live():
			return sent
		}
	}
	return nil
}

// outcome returns how a job stands for those who wait for it. Unless whole is set, its first task to fail or be cancelled decides.
func (r jobs) outcome(ctx context.Context, id string, whole bool) (dsub.Status, error) {
	run, err := r.Ledger().Find(ctx, id)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && run.ID != id {
		return "", fmt.Errorf("%s: not found", id)
	} else if err != nil {
		return "", err
	}
	switch {
	case run.State == ledger.Succeeded:
		return dsub.Success, nil
	case run.State == ledger.Failed, !whole && run.Jobs[0].Failed > 0:
		return dsub.Failure, nil
	case !run.State.Live():
		return dsub.Canceled, nil
	}
	orders, err := r.Ledger().TaskCancellations(ctx, id, 0)
	if err == nil && len(orders) > 0 && !whole {
		var rows []row
		rows, err = r.rows(ctx, filter{Jobs: []string{id}, Statuses: []string{string(dsub.Canceled)}})
		if len(rows) > 0 {
			return dsub.Canceled, nil
		}
	}
	return dsub.Running, errors.Join(err, r.revive(ctx, run))
}

// revive gives a new supervisor to a run whose own has died, as in a restart. One that is only just starting is left alone.
func (r jobs) revive(ctx context.Context, run ledger.Run) error {
	hadOne := run.SupervisorPID != 0 || run.Round == 0 && time.Since(run.Created) > time.Minute
	if !run.State.Live() || !hadOne || run.Served || r.Supervised(run.ID) {
		return nil
	}
	// Another process may be doing the same, and its supervisor would keep ours waiting.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := r.Detach(brief, run.ID); brief.Err() == nil {
		return err
	}
	return nil
}

// cancel cancels the running tasks that a filter picks, and no others. It returns them once those that had started have stopped.
func (r jobs) cancel(ctx context.Context, f filter) ([]row, error) {
	f.Statuses = []string{string(dsub.Running)}
	rows, err := r.rows(ctx, f)
	byRun := map[*ledger.Run][]int{}
	for _, row := range rows {
		byRun[row.Run] = append(byRun[row.Run], row.Attempt.Key.Task)
	}
	for record, tasks := range byRun {
		if len(tasks) == record.Jobs[0].Total {
			err = errors.Join(err, r.Ledger().RequestStop(ctx, record.ID, ledger.Outcome{State: ledger.Cancelled}))
		} else {
			err = errors.Join(err, r.Ledger().CancelTasks(ctx, record.ID, 0, tasks, time.Now()))
		}
	}
	// The orders are recorded, so the supervisors carry them out whether or not anyone waits for that.
	until := time.Now().Add(2 * time.Minute)
	for record, tasks := range byRun {
		slices.Sort(tasks)
		for live := true; live && err == nil && time.Now().Before(until); {
			if live, err = r.isStopping(ctx, record.ID, tasks, f.Provider); live {
				time.Sleep(2 * run.Poll)
			}
		}
	}
	return rows, err
}

// isStopping reports whether any of some tasks still runs, or a run that has no others is yet to end.
func (r jobs) isStopping(ctx context.Context, id string, tasks []int, provider dsub.Provider) (bool, error) {
	run, err := r.Ledger().Find(ctx, id)
	if err != nil || !run.State.Live() {
		return false, err
	}
	live := run.Stop.State != ""
	err = r.Ledger().LatestAttempts(ctx, id, func(a ledger.AttemptRecord) error {
		_, picked := slices.BinarySearch(tasks, a.Key.Task)
		live = live || picked && (a.State == ledger.Running || a.State == ledger.Queued && provider.IsLocal())
		return nil
	})
	return live, errors.Join(err, r.revive(ctx, run))
}
