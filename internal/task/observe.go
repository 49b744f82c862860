package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Observe implements engine.Engine.
func (e *Executor) Observe(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	processes := sync.OnceValues(listProcesses)
	observations := make([]engine.Observation, len(handles))
	for i, handle := range handles {
		var err error
		if observations[i], err = e.observe(ctx, handle, processes); err != nil {
			return nil, fmt.Errorf("observe %s: %w", handle, err)
		}
	}
	return observations, nil
}

func (e *Executor) observe(ctx context.Context, handle engine.Handle, processes func() ([]process, error)) (engine.Observation, error) {
	if started, ok := e.children.Load(handle); ok {
		return engine.Observation{State: engine.Running, Started: started.(time.Time)}, nil
	}
	r, err := readRecord(e.path(handle, recordExtension))
	running := engine.Observation{State: engine.Running, Started: r.started}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return withoutRecord(), nil
	case err != nil || r.held:
		return running, err
	case r.finished && *r.exitCode != killedStatus:
		return r.outcome(), nil
	}
	// The wrapper or the runner was stopped or killed, and what it started may live on.
	all, err := processes()
	left := r.tree(all, handle)
	if r.cancelled.IsZero() {
		kill(left)
	}
	if err != nil || len(left) > 0 {
		running.Killed = r.wasKilled()
		return running, err
	}
	removeContainers(ctx, r.leftovers)
	return e.conclude(ctx, handle), nil
}

// conclude does what a runner has not lived to do. It reads the record anew, as the runner may have only just ended.
func (e *Executor) conclude(ctx context.Context, handle engine.Handle) engine.Observation {
	path := e.path(handle, recordExtension)
	r, _ := readRecord(path) // an empty one is taken for an attempt that was killed
	if r.owesPublication() {
		line := "published all\n"
		if err := e.publish(ctx, handle, r.drafts); err != nil {
			r.reason = err.Error()
			line = reasonLine(err.Error()) + "\n"
		} else {
			r.published = true
		}
		_ = appendRecord(path, line) // without it, a later look publishes what is left
	}
	removeFolders(r.leftovers)
	return r.outcome()
}

// Salvage concludes an attempt whose processes, on another machine, have all been ended, and returns where its files are.
// With publish, it was a companion that gonogo was ending, and the attempt has Succeeded if its outputs are now in place.
func (e *Executor) Salvage(ctx context.Context, key engine.Key, publish bool) engine.Observation {
	handle := engine.Handle(key.String())
	if publish {
		_ = appendRecord(e.path(handle, recordExtension), dismissedLine) // an attempt that never started has no record
	}
	return e.conclude(ctx, handle)
}

// Inspect implements engine.Inspector. It goes by the records alone.
func (e *Executor) Inspect(_ context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	observations := make([]engine.Observation, len(handles))
	for i, handle := range handles {
		r, err := readRecord(e.path(handle, recordExtension))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			observations[i] = withoutRecord()
		case err != nil:
			return nil, fmt.Errorf("inspect %s: %w", handle, err)
		case r.held:
			observations[i] = engine.Observation{State: engine.Running, Started: r.started}
		default:
			// The next Observe publishes what is due, and tidies the drafts.
			r.published = r.published || r.owesPublication()
			r.drafts = nil
			observations[i] = r.outcome()
		}
	}
	return observations, nil
}

// withoutRecord describes an attempt whose record is gone, as a new one may be after a power cut.
func withoutRecord() engine.Observation {
	return engine.Observation{State: engine.Failed, Reason: "its files were deleted", Killed: true, Ended: time.Now()}
}

// wasKilled reports whether a signal from outside ended an attempt. A task may answer one by saving its work and exiting with 0.
func (r record) wasKilled() bool {
	switch {
	case r.published || !r.cancelled.IsZero():
		return false
	case !r.finished || r.signalled:
		return true
	}
	return *r.exitCode == stoppedStatus || *r.exitCode == killedStatus && oomKills() <= r.oomKills
}

// Cancel implements engine.Engine. The first call sends SIGTERM, and any after the grace period SIGKILL.
func (e *Executor) Cancel(_ context.Context, handles []engine.Handle, stop engine.Stop) error {
	if stop.AtOnce {
		e.freeze(handles)
	}
	processes := sync.OnceValues(listProcesses)
	var errs []error
	for _, handle := range handles {
		if err := e.cancel(handle, processes, stop); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("cancel %s: %w", handle, err))
		}
	}
	return errors.Join(errs...)
}

// freeze ends the work of attempts that are about to be killed, as finding all their processes takes long on a busy machine.
func (e *Executor) freeze(handles []engine.Handle) {
	for _, handle := range handles {
		path := e.path(handle, recordExtension)
		if r, err := readRecord(path); err == nil && r.held && r.pid > 0 && !r.finished && r.killed.IsZero() {
			suspendGroup(r.pid)
			noteKill(path)
		}
	}
}

func (e *Executor) cancel(handle engine.Handle, processes func() ([]process, error), stop engine.Stop) error {
	path := e.path(handle, recordExtension)
	r, err := readRecord(path)
	if err != nil || r.finished && r.killed.IsZero() || r.pid == 0 {
		return err
	}
	all, err := processes()
	if err != nil {
		return err
	}
	tree := r.tree(all, handle)
	// A process that loses its parent can only be found again if it is written down first.
	// A full disk must not keep a task from being stopped, though.
	err = r.noteCancel(path, tree, stop.Publish)
	switch first := r.cancelled.IsZero() && err == nil && !stop.AtOnce; {
	case first && e.Node != nil && e.Node.Terminate != nil:
		ctx, cancel := context.WithTimeout(context.Background(), e.grace)
		defer cancel()
		_ = exec.CommandContext(ctx, e.Node.Terminate[0], e.Node.Terminate[1:]...).Run() // they are killed after the grace period anyway
	case first:
		terminate(withoutFilters(tree, r.drafts))
	case stop.AtOnce || time.Since(r.cancelled) >= e.grace:
		kill(tree)
	}
	return err
}

func (e *Executor) isCancelled(handle engine.Handle) bool {
	r, _ := readRecord(e.path(handle, recordExtension))
	return !r.cancelled.IsZero()
}

// Logs implements engine.Engine.
func (e *Executor) Logs(_ context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	return ReadLog(offset, e.path(handle, logExtension))
}
