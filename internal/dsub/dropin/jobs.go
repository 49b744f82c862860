package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

// jobs are the runs, as dsub sees them.
type jobs struct{ *run.Runs }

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
func (r jobs) outcome(ctx context.Context, id string, whole bool) (dsub.TaskStatus, error) {
	run, err := r.Ledger().Find(ctx, id)
	switch {
	case errors.Is(err, ledger.ErrNotFound) || err == nil && run.ID != id:
		return "", fmt.Errorf("%s: not found", id)
	case err != nil:
		return "", err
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
		rows, err = r.rowsOf(ctx, dsub.Canceled, id)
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

// cancel cancels the tasks that a filter for running ones picks. It returns them once those that had started have stopped.
func (r jobs) cancel(ctx context.Context, f filter) ([]row, error) {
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
			if live, err = r.isStopping(ctx, record.ID, tasks, f.Provider()); live {
				time.Sleep(2 * run.Poll)
			}
		}
	}
	return rows, err
}

// isStopping reports whether any of some tasks still runs, or a run that has no others is yet to end.
func (r jobs) isStopping(ctx context.Context, id string, tasks []int, provider dsub.ProviderName) (bool, error) {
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

// waitPoll is how often a wait looks at the ledger. That costs nothing, so --poll-interval only spaces what is printed.
const waitPoll = 100 * time.Millisecond

func (r jobs) explainFailure(ctx context.Context, p *render.Printer, id string) {
	status, err := r.Status(ctx, id)
	if err != nil {
		return // the failure is what to report
	}
	const most = 5
	rows, _ := r.rowsOf(ctx, dsub.Failure, id)
	for _, t := range rows[:min(len(rows), most)] {
		p.Printf("%s failed: %s; see %s\n", strings.TrimSpace("task "+t.Task.ID), render.Safe(t.Attempt.Reason), render.Safe(t.log()))
	}
	if status.State.Live() {
		p.Printf("Its other tasks go on.\n")
	} else if status.Reason != "" && len(rows) == 0 {
		p.Printf("%s: %s\n", status.State, status.Reason)
	}
	if status.State == ledger.Failed || status.Jobs[0].Tasks.Failed > 0 {
		if x, err := r.Explain(ctx, status); err == nil {
			p.Explanation(x)
		}
	}
	p.Printf("`gonogo resume %s` runs only the tasks that have not succeeded.\n", status.ID)
}

func (c session) awaitPredecessors(ctx context.Context) error {
	ids := slices.DeleteFunc(slices.Clone(c.args["after"]), func(id string) bool { return id == dsub.NoJob })
	if len(ids) == 0 {
		return nil
	}
	if c.args.Has("dry-run") {
		fmt.Fprintf(c.Stderr, "A real run would wait for: %s.\n", strings.Join(ids, ", "))
		return nil
	}
	err := c.awaitJobs(ctx, ids, false)
	if err != nil {
		fmt.Fprintln(c.Stderr, "A job named by --after did not succeed, so nothing was submitted.")
	}
	return err
}

// awaitJobs returns when all have succeeded, or one has not.
func (c session) awaitJobs(ctx context.Context, ids []string, whole bool) error {
	jobs, err := c.jobs(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.Stderr, "Waiting for: %s.\n", strings.Join(ids, ", "))
	var shown time.Time
	for left := ids; ; time.Sleep(waitPoll) {
		var running, ended []string
		var failure error
		for _, id := range left {
			switch status, err := jobs.outcome(ctx, id, whole); {
			case err != nil:
				return err
			case status == dsub.Running:
				running = append(running, id)
			case status != dsub.Success:
				failure = errReported
				fallthrough
			default:
				ended = append(ended, fmt.Sprintf("  %s: %s\n", id, status))
			}
		}
		if c.args.Has("summary") && (len(ended) > 0 || time.Since(shown) >= c.pollInterval()) {
			rows, err := jobs.rowsOf(ctx, "*", ids...)
			if err != nil {
				return err
			}
			shown = time.Now()
			_ = writeRows(c.Stderr, rows, summaryView, "text") // it is only progress
		}
		fmt.Fprint(c.Stderr, strings.Join(ended, ""))
		if failure != nil || len(running) == 0 {
			return failure
		}
		left = running
	}
}

func (c session) pollInterval() time.Duration {
	return time.Duration(c.args.Int("poll-interval", 10)) * time.Second
}
