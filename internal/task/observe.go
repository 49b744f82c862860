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
	return e.observeAll(handles, func(r record) (engine.Observation, error) { return e.tidy(ctx, r, processes) })
}

// Inspect implements engine.Inspector. It goes by the records alone.
func (e *Executor) Inspect(_ context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	return e.observeAll(handles, func(r record) (engine.Observation, error) {
		// The next Observe publishes what is due, and tidies the drafts.
		r.published = r.published || r.owesPublication()
		r.drafts = nil
		return r.outcome(), nil
	})
}

// observeAll leaves to a function the attempts whose wrappers have ended.
func (e *Executor) observeAll(handles []engine.Handle, ended func(record) (engine.Observation, error)) ([]engine.Observation, error) {
	all := make([]engine.Observation, len(handles))
	for i, handle := range handles {
		if started, ok := e.children.Load(handle); ok {
			all[i] = engine.Observation{State: engine.Running, Started: started.(time.Time)}
			continue
		}
		r, err := e.readRecord(handle)
		switch {
		case errors.Is(err, fs.ErrNotExist): // as a new one may be after a power cut
			all[i], err = engine.Observation{State: engine.Failed, Reason: "its files were deleted", Killed: true, Ended: time.Now()}, nil
		case r.held:
			all[i] = engine.Observation{State: engine.Running, Started: r.started}
		case err == nil:
			all[i], err = ended(r)
		}
		if err != nil {
			return nil, fmt.Errorf("observe %s: %w", handle, err)
		}
	}
	return all, nil
}

// tidy sees to what a wrapper or a runner that was stopped or killed has left, which may live on.
func (e *Executor) tidy(ctx context.Context, r record, processes func() ([]process, error)) (engine.Observation, error) {
	if r.finished && *r.exitCode != killedStatus {
		return r.outcome(), nil
	}
	all, err := processes()
	left := r.tree(all)
	if r.cancelled.IsZero() {
		kill(left)
	}
	if err != nil || len(left) > 0 {
		return engine.Observation{State: engine.Running, Started: r.started, Killed: r.wasKilled()}, err
	}
	r.removeContainers(ctx)
	return e.conclude(ctx, r.handle), nil
}

// conclude does what a runner has not lived to do. It reads the record anew, as the runner may have only just ended.
func (e *Executor) conclude(ctx context.Context, handle engine.Handle) engine.Observation {
	r, _ := e.readRecord(handle) // an empty one is taken for an attempt that was killed
	if r.owesPublication() {
		line := publishedLine
		if err := e.publish(ctx, handle, r.drafts); err != nil {
			r.reason = err.Error()
			line = reasonLine(r.reason)
		}
		r.published = line == publishedLine
		_ = e.addToRecord(handle, line) // without it, a later look publishes what is left
	}
	r.removeFolders()
	return r.outcome()
}

// Salvage concludes an attempt whose processes, on another machine, have all been ended, and returns where its files are.
// With publish, it was a companion that gonogo was ending, and the attempt has Succeeded if its outputs are now in place.
func (e *Executor) Salvage(ctx context.Context, key engine.Key, publish bool) engine.Observation {
	if publish {
		_ = e.addToRecord(handleOf(key), dismissedLine) // an attempt that never started has no record
	}
	return e.conclude(ctx, handleOf(key))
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
		if r, err := e.readRecord(handle); err == nil && r.held && r.pid > 0 && !r.finished && r.killed.IsZero() {
			suspendGroup(r.pid)
			_ = e.addToRecord(handle, timeLine("kill")) // without it, the attempt only stops costing money a little later
		}
	}
}

func (e *Executor) cancel(handle engine.Handle, processes func() ([]process, error), stop engine.Stop) error {
	r, err := e.readRecord(handle)
	if err != nil || r.finished && r.killed.IsZero() || r.pid == 0 {
		return err
	}
	all, err := processes()
	if err != nil {
		return err
	}
	tree := r.tree(all)
	// A process that loses its parent can only be found again if it is written down first.
	// A full disk must not keep a task from being stopped, though.
	err = e.addToRecord(handle, r.cancellationLines(tree, stop.Publish)...)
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
	r, _ := e.readRecord(handle)
	return !r.cancelled.IsZero()
}

// Logs implements engine.Engine.
func (e *Executor) Logs(_ context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	return ReadLog(offset, e.path(handle, logExtension))
}
