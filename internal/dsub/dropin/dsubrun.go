package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
)

// Jobs are the runs, as dsub sees them.
type Jobs struct{ *run.Runs }

// Submit records a launch under the submission's id, and returns once a supervisor in the background has sent its first tasks.
func (r Jobs) Submit(ctx context.Context, s *Submission, l *run.Launch) error {
	d := tasks.JobOf(&l.Specs[0])
	if err := s.canLog(ctx, d); err != nil {
		return fmt.Errorf("the logs cannot be written to %s: %w", s.Args.Get("logging"), err)
	}
	// Another dsub may have started in the same hundredth of a second.
	err := os.Mkdir(filepath.Join(r.Dir(), s.ID), 0o700)
	for ; errors.Is(err, fs.ErrExist); err = os.Mkdir(filepath.Join(r.Dir(), s.ID), 0o700) {
		time.Sleep(run.Poll / 5)
		s.mint()
	}
	if err != nil {
		return err
	}
	run := l.NewRun()
	run.ID, run.Created = s.ID, time.Now()
	if j := l.Specs[0].Job; j.Cloud == nil && (j.Cluster == nil || j.Cluster.Claim == "") {
		j.Run = s.ID
		d.Checkpoints = local.New(r.Dir(), 0).CheckpointsDir(&j)
	}
	if err := linkTaskFolders(d, filepath.Join(r.Dir(), s.ID)); err != nil {
		return err
	}
	tasks.Store(&l.Specs[0], d)
	if err := r.Hold(s.ID); err != nil {
		return err
	}
	if err := r.Ledger().Create(ctx, run, l.Specs); err != nil {
		return err
	}
	if err := r.Detach(ctx, s.ID); err != nil || run.Engine == string(job.Local) {
		return err
	}
	return r.awaitHandover(ctx, s.ID)
}

// canLog finds a folder that cannot be made and a bucket that does not exist. What the caller may not read, the job's account still may.
func (s *Submission) canLog(ctx context.Context, d *dsub.Job) error {
	folder := d.LogFolder() + "/"
	if !job.IsURL(folder) {
		return os.MkdirAll(folder, 0o777)
	}
	err := s.storage().List(ctx, folder+s.ID, func(gcpapi.Object) error { return fs.SkipAll })
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, gcpapi.ErrNoCredentials) {
		return err
	}
	return nil
}

// awaitHandover returns an engine's refusal of the whole job. If the engine is slow to answer, the supervisor keeps at it.
func (r Jobs) awaitHandover(ctx context.Context, id string) error {
	for until := time.Now().Add(time.Minute); time.Now().Before(until); time.Sleep(run.Poll) {
		run, err := r.Ledger().Find(ctx, id)
		if err != nil {
			return err
		}
		sent := r.Ledger().Attempts(ctx, id, 0, func(a ledger.Attempt) error {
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

// JobOutcome returns how a job stands for those who wait for it. Unless whole is set, its first task to fail or be cancelled decides.
func (r Jobs) JobOutcome(ctx context.Context, id string, whole bool) (dsub.Status, error) {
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
	withdrawn, err := r.Ledger().Withdrawals(ctx, id, 0)
	if err == nil && len(withdrawn) > 0 && !whole {
		var rows []TaskRow
		if rows, err = r.TaskRows(ctx, TaskFilter{Jobs: []string{id}, Statuses: []string{string(dsub.Canceled)}}); len(rows) > 0 {
			return dsub.Canceled, nil
		}
	}
	return dsub.Running, errors.Join(err, r.revive(ctx, run))
}

// revive gives a new supervisor to a run whose own has died, as in a restart of this machine. One that is only just starting is left alone.
func (r Jobs) revive(ctx context.Context, run ledger.Run) error {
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
