// Package local runs tasks as processes on this machine.
//
// Each attempt is a session of its own under a small shell wrapper, and all that is known of it is in two files:
// its log and its record. So any process can adopt it, and it outlives the one that started it.
// An attempt that needs more than its script has this program, as the runner, between the wrapper and its steps.
// One without a runner prints through a relay that it shares with the others, and starts
// this program only if its script leaves processes behind, to settle those.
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
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
)

// DefaultGrace is how long a cancelled task has to save its work before it is killed.
const DefaultGrace = 5 * time.Second

// Engine is the local engine.
type Engine struct {
	// Node is set where this machine is one of a cluster's.
	Node *Node

	root    string
	grace   time.Duration
	shell   func() string
	traits  func() engine.Traits
	changes chan struct{}
	relay   relay
	// children holds the start times of this process's own live children by handle, which need no look at their record.
	children sync.Map
}

// Node is how a task reaches the other machines that a cluster has given it.
type Node struct {
	// Spread goes before each step's command, and starts it on all of them.
	Spread []string
	// Several means that there are other machines, where the task's processes have to be settled too.
	Several bool
	// Terminate, if it is set, stands in for sending SIGTERM to the processes here.
	Terminate func()
}

// New returns an engine that keeps each run's files in a folder under root, which must be absolute.
func New(root string, grace time.Duration) *Engine {
	return &Engine{root: root, grace: grace, shell: sync.OnceValue(findShell), traits: sync.OnceValue(traits), changes: make(chan struct{}, 1)}
}

func traits() engine.Traits {
	host := Host()
	return engine.Traits{
		Poll: 100 * time.Millisecond, Patience: 10 * time.Second, Backoff: 250 * time.Millisecond, StopDelay: 20 * time.Millisecond,
		Capacity: &engine.Capacity{CPUs: host.CPUs, MemoryGiB: host.MemoryGiB, GPUs: devices(host)},
	}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return e.traits() }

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
func (e *Engine) Request(job *engine.TaskSpec, _ []engine.Attempt) (json.RawMessage, error) {
	shown := *job
	if shown.Image == "" && shown.Script != "" {
		shown.Shell = e.shellOf(shown.Step)
	}
	return json.Marshal(shown)
}

func (e *Engine) shellOf(step engine.Step) []string {
	if step.Shell != nil {
		return step.Shell
	}
	return []string{e.shell(), "-e"}
}

// Find implements engine.Engine.
func (e *Engine) Find(_ context.Context, _ *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	handles := make([]engine.Handle, len(attempts))
	for i, a := range attempts {
		handle := engine.Handle(a.Key.String())
		if r, err := readRecord(e.path(handle, recordExtension)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		} else if r.held || r.pid != 0 {
			handles[i] = handle
		}
	}
	return handles, nil
}

// Cancel implements engine.Engine. The first call sends SIGTERM, and any after the grace period SIGKILL.
func (e *Engine) Cancel(_ context.Context, handles []engine.Handle, stop engine.Stop) error {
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
func (e *Engine) freeze(handles []engine.Handle) {
	for _, handle := range handles {
		path := e.path(handle, recordExtension)
		if r, err := readRecord(path); err == nil && r.held && r.pid > 0 && !r.finished && r.killed.IsZero() {
			suspendGroup(r.pid)
			noteKill(path)
		}
	}
}

func (e *Engine) cancel(handle engine.Handle, processes func() ([]process, error), stop engine.Stop) error {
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
		e.Node.Terminate()
	case first:
		terminate(withoutFilters(tree, r.drafts))
	case stop.AtOnce || time.Since(r.cancelled) >= e.grace:
		kill(tree)
	}
	return err
}

func (e *Engine) isCancelled(handle engine.Handle) bool {
	r, _ := readRecord(e.path(handle, recordExtension))
	return !r.cancelled.IsZero()
}

// Lease implements engine.Engine.
func (e *Engine) Lease(_ context.Context, job *engine.TaskSpec, until time.Time) error {
	return replaceFile(e.leasePath(job), until.Format(time.RFC3339Nano))
}

// LeasedUntil returns the zero time for a job without a lease.
func (e *Engine) LeasedUntil(job *engine.TaskSpec) time.Time {
	text, _ := os.ReadFile(e.leasePath(job))
	until, _ := time.Parse(time.RFC3339Nano, string(text))
	return until
}

// replaceFile writes a file that a container's user can read and run too. The run's folder keeps others out.
func replaceFile(path, text string) error { return files.Install(path, strings.NewReader(text), 0o755) }

func (e *Engine) jobDir(job *engine.TaskSpec) string {
	return filepath.Join(e.root, job.Run, strconv.Itoa(job.Position))
}
func (e *Engine) leasePath(job *engine.TaskSpec) string { return filepath.Join(e.jobDir(job), "lease") }

// SharedDir returns the folder of a job's whole run.
func (e *Engine) SharedDir(job *engine.TaskSpec) string {
	return filepath.Join(e.root, job.Run, "shared")
}

// CheckpointsDir returns the folder that holds one for each of a job's tasks.
func (e *Engine) CheckpointsDir(job *engine.TaskSpec) string {
	return filepath.Join(e.jobDir(job), "checkpoints")
}

// LogPath returns the file that an attempt writes to.
func (e *Engine) LogPath(key engine.Key) string {
	return e.path(engine.Handle(key.String()), logExtension)
}

// Logs implements engine.Engine.
func (e *Engine) Logs(_ context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	log, err := os.Open(e.path(handle, logExtension))
	if errors.Is(err, fs.ErrNotExist) {
		return engine.Log{ReadCloser: io.NopCloser(strings.NewReader(""))}, nil
	} else if err != nil {
		return engine.Log{}, err
	}
	size, err := log.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = log.Seek(offset, io.SeekStart)
	}
	if err != nil {
		return engine.Log{}, errors.Join(err, log.Close())
	}
	return engine.Log{ReadCloser: log, Size: size}, nil
}

// Fetch implements engine.Engine.
func (e *Engine) Fetch(_ context.Context, job *engine.TaskSpec, checkpoints, shared string) (count int, err error) {
	for from, to := range map[string]string{e.CheckpointsDir(job): checkpoints, e.SharedDir(job): shared} {
		if to == "" {
			continue
		}
		err = errors.Join(err, files.Each(from, func(name string) error {
			count++
			return files.Copy(filepath.Join(from, name), filepath.Join(to, name))
		}))
	}
	return count, err
}

// Changes implements engine.Engine.
func (e *Engine) Changes() <-chan struct{} { return e.changes }
