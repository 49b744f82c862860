package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
)

// Observe implements engine.Engine.
func (e *Engine) Observe(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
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

func (e *Engine) observe(ctx context.Context, handle engine.Handle, processes func() ([]process, error)) (engine.Observation, error) {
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
func (e *Engine) conclude(ctx context.Context, handle engine.Handle) engine.Observation {
	path := e.path(handle, recordExtension)
	r, _ := readRecord(path) // an empty one is judged as an attempt that was killed
	if r.owesPublication() {
		line := "published all\n"
		if err := e.publish(ctx, gcpapi.NewClient(), handle, r.drafts); err != nil {
			r.reason, line = err.Error(), reasonLine(err.Error())+"\n"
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
func (e *Engine) Salvage(ctx context.Context, key engine.Key, publish bool) engine.Observation {
	handle := engine.Handle(key.String())
	if publish {
		_ = appendRecord(e.path(handle, recordExtension), dismissedLine) // an attempt that never started has no record
	}
	return e.conclude(ctx, handle)
}
