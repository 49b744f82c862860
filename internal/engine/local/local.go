// Package local runs tasks as processes on this machine.
//
// Each attempt is a session of its own under a small shell wrapper, and all that is known of it is in two files:
// its log and its record. So any process can adopt it, and it outlives the one that started it.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// DefaultGrace is how long a cancelled task has to save its work before it is killed.
const DefaultGrace = 5 * time.Second

// Engine is the local engine.
type Engine struct {
	root    string
	grace   time.Duration
	shell   func() string
	changes chan struct{}
	// children holds the handles of this process's own live children, which need no look at their record.
	children sync.Map
}

// New returns an engine that keeps each run's files in a folder under root, which must be absolute.
func New(root string, grace time.Duration) *Engine {
	return &Engine{root: root, grace: grace, shell: sync.OnceValue(findShell), changes: make(chan struct{}, 1)}
}

func findShell() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return posixShell
}

func (e *Engine) path(h engine.Handle, extension string) string {
	return filepath.Join(e.root, filepath.FromSlash(string(h))+extension)
}

// Request implements engine.Engine.
func (e *Engine) Request(job *engine.Job) (json.RawMessage, error) {
	return json.Marshal(struct {
		Shell []string `json:"shell"`
		*engine.Job
	}{[]string{e.shell(), "-e"}, job})
}

// Find implements engine.Engine.
func (e *Engine) Find(_ context.Context, key engine.Key) (engine.Handle, error) {
	handle := engine.Handle(key.String())
	r, err := readRecord(e.path(handle, recordExtension))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil || !r.started():
		return "", err
	}
	return handle, nil
}

// Observe implements engine.Engine.
func (e *Engine) Observe(_ context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	processes := sync.OnceValues(listProcesses)
	observations := make([]engine.Observation, len(handles))
	for i, handle := range handles {
		var err error
		if observations[i], err = e.observe(handle, processes); err != nil {
			return nil, fmt.Errorf("observe %s: %w", handle, err)
		}
	}
	return observations, nil
}

func (e *Engine) observe(handle engine.Handle, processes func() ([]process, error)) (engine.Observation, error) {
	running := engine.Observation{State: engine.Running}
	if _, ok := e.children.Load(handle); ok {
		return running, nil
	}
	r, err := readRecord(e.path(handle, recordExtension))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return engine.Observation{State: engine.Failed, Reason: "its files were deleted", Ended: time.Now()}, nil
	case err != nil || r.held:
		return running, err
	case r.finished:
		return exited(r), nil
	}
	// The wrapper was stopped or killed, and what it started may live on.
	all, err := processes()
	left := r.tree(all, handle)
	if r.cancelled.IsZero() {
		kill(left)
	}
	switch {
	case err != nil || len(left) > 0:
		return running, err
	case r.cancelled.IsZero():
		return engine.Observation{State: engine.Failed, Reason: "it was killed, or the machine restarted", Ended: r.changed}, nil
	}
	return engine.Observation{State: engine.Cancelled, ExitCode: r.exitCode, Ended: r.changed}, nil
}

func exited(r record) engine.Observation {
	o := engine.Observation{State: engine.Succeeded, ExitCode: r.exitCode, Ended: r.changed}
	if *r.exitCode != 0 {
		o.State, o.Reason = engine.Failed, fmt.Sprintf("exit status %d", *r.exitCode)
	}
	return o
}

// Cancel implements engine.Engine. The first call sends SIGTERM, and any after the grace period SIGKILL.
func (e *Engine) Cancel(_ context.Context, handles []engine.Handle) error {
	processes := sync.OnceValues(listProcesses)
	var errs []error
	for _, handle := range handles {
		if err := e.cancel(handle, processes); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("cancel %s: %w", handle, err))
		}
	}
	return errors.Join(errs...)
}

func (e *Engine) cancel(handle engine.Handle, processes func() ([]process, error)) error {
	path := e.path(handle, recordExtension)
	r, err := readRecord(path)
	if err != nil || r.finished || r.pid == 0 {
		return err
	}
	all, err := processes()
	if err != nil {
		return err
	}
	tree := r.tree(all, handle)
	// A process that loses its parent can only be found again if it is written down first.
	// A full disk must not keep a task from being stopped, though.
	err = r.noteCancel(path, tree)
	if r.cancelled.IsZero() && err == nil {
		terminate(tree)
	} else if time.Since(r.cancelled) >= e.grace {
		kill(tree)
	}
	return err
}

// Logs implements engine.Engine.
func (e *Engine) Logs(_ context.Context, handle engine.Handle, offset int64) (io.ReadCloser, error) {
	log, err := os.Open(e.path(handle, logExtension))
	if errors.Is(err, fs.ErrNotExist) {
		return io.NopCloser(strings.NewReader("")), nil
	} else if err != nil {
		return nil, err
	}
	if _, err := log.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// Changes implements engine.Engine.
func (e *Engine) Changes() <-chan struct{} { return e.changes }
