// Package run places a checked file on its engine, records it, and drives, shows, resumes and stops its run.
package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/supervise"
	"github.com/gonogo-run/gonogo/internal/task"
)

// Poll is how often a run that another process supervises is looked at.
const Poll = 50 * time.Millisecond

// Runs is the ledger, with the files and the engine of its runs.
type Runs struct {
	Config *config.Config
	dir    string
	ledger *ledger.Ledger
	// checker has the options and the accounts by which runs are checked again and explained.
	checker preflight.Checker
	// held has the *flock.Flock of each run that this process has created or revised and not driven yet, by id.
	// A new run's is taken before anyone can see that run.
	held sync.Map
	// secretValues has the SecretValues of the runs that this process has created or revised, by id.
	secretValues sync.Map

	mu      sync.Mutex
	engines map[string]engine.Engine
}

// Definition is a run with its jobs and their engine: as a launch is to record it, or as the ledger has it.
type Definition struct {
	Run      ledger.Run
	Specs    []engine.JobSpec
	Engine   engine.Engine
	Supports job.Support
}

// Open opens the state folder, and creates it on first use.
func Open(ctx context.Context, cfg *config.Config, c preflight.Checker) (*Runs, error) {
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(home, "runs")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the state folder cannot be created, so set GONOGO_HOME to another: %w", err)
	}
	l, err := ledger.Open(ctx, filepath.Join(home, config.LedgerName))
	if err != nil {
		return nil, err
	}
	r := &Runs{Config: cfg, dir: dir, ledger: l, engines: map[string]engine.Engine{}, checker: c}
	l.Restore = r.restore
	return r, nil
}

// restore adds to a stored spec what the ledger does not keep.
func (r *Runs) restore(spec *engine.JobSpec) {
	r.Config.Adapters.Restore(spec)
	if values, ok := r.secretValues.Load(spec.Job.Run); ok {
		spec.Job.SecretValues = values.(map[string]string)
	}
}

func (r *Runs) load(ctx context.Context, id string) (*Definition, error) {
	run, err := r.ledger.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	d := &Definition{Run: run, Supports: r.Config.Adapters.Supports(run.Engine)}
	var engineErr, specsErr error
	d.Engine, engineErr = r.engine(run.Engine)
	d.Specs, specsErr = r.ledger.Specs(ctx, run.ID)
	d.Run.Origin, err = r.ledger.Origin(ctx, run.ID)
	return d, cmp.Or(engineErr, specsErr, err)
}

// Ledger returns the ledger, for what it keeps besides runs.
func (r *Runs) Ledger() *ledger.Ledger { return r.ledger }

// Close releases the ledger, and any run that this process still holds.
func (r *Runs) Close() (err error) {
	for id := range r.held.Range {
		err = errors.Join(err, r.claim(id.(string)).Close())
	}
	return errors.Join(err, r.ledger.Close())
}

// claim hands over a run's lock, which is taken already if this process holds the run.
func (r *Runs) claim(id string) *flock.Flock {
	if lock, ok := r.held.LoadAndDelete(id); ok {
		return lock.(*flock.Flock)
	}
	return r.lock(id)
}

// lock is held by a run's supervisor. The system drops it when that process dies, however it dies.
func (r *Runs) lock(id string) *flock.Flock {
	_ = os.MkdirAll(filepath.Join(r.dir, id), 0o700) // the folder may have been deleted; if it cannot be made, taking the lock says so
	return flock.New(filepath.Join(r.dir, id, "supervisor.lock"))
}

// Create records a launch and returns the run's id. Follow it with Drive or Detach.
func (r *Runs) Create(ctx context.Context, l *Prepared) (string, error) {
	var suffix [4]byte
	_, _ = rand.Read(suffix[:]) // it never fails
	id := prose.Slug(l.Run.Name) + "-" + hex.EncodeToString(suffix[:])
	err := r.CreateAs(ctx, l, id, func(dir string) error {
		return errors.Join(l.makeWorkdir(dir), os.WriteFile(filepath.Join(dir, maskedMark), nil, 0o600))
	})
	if err != nil {
		return "", err
	}
	return id, nil
}

// CreateAs is Create under an id of the caller's, which is an fs.ErrExist if it is taken.
// setUp is given the run's new folder, and may still change the specs.
func (r *Runs) CreateAs(ctx context.Context, l *Prepared, id string, setUp func(dir string) error) error {
	run := l.newRun()
	run.ID, run.Created = id, time.Now()
	dir := filepath.Join(r.dir, id)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	lock := r.lock(id)
	record := func() error {
		if lock.Lock() != nil {
			return fmt.Errorf("%s cannot be locked; set GONOGO_HOME to a folder on a local disk", lock.Path())
		}
		if err := setUp(dir); err != nil {
			return err
		}
		return r.ledger.Create(ctx, run, l.Specs)
	}
	if err := record(); err != nil {
		_ = errors.Join(lock.Close(), os.RemoveAll(dir)) // the first error is the one that matters
		return err
	}
	r.hold(id, lock, l)
	return nil
}

// hold keeps what the supervisor of a launch needs from this process.
func (r *Runs) hold(id string, lock *flock.Flock, l *Prepared) {
	r.held.Store(id, lock)
	if values := l.secretValues(); len(values) > 0 {
		r.secretValues.Store(id, values)
	}
}

// Drive returns when a run has ended. It supervises the run whenever no other process does.
func (r *Runs) Drive(ctx context.Context, id string) error {
	lock := r.claim(id)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, Poll); err != nil {
		return err
	}
	d, err := r.load(ctx, id)
	if err != nil {
		return err
	}
	// Only a supervisor that is to start no task does without the run's environment.
	restored, err := d.restoreEnvironment()
	if err != nil && d.Run.State.Live() && d.Run.Stop.State == "" {
		return err
	}
	deps := r.deps(d.Run, d.Engine)
	deps.Environment, deps.GPUs = restored.Environ, d.Run.Origin.GPUs
	if d.Run.Notify != "" {
		defer r.notifyUntilDone(ctx, d)()
	}
	if err = supervise.Run(ctx, deps, id); err == nil || ctx.Err() != nil {
		return err
	}
	if files.Exists(r.cancelMark(d.Run)) {
		d.notifyOfInterruption(ctx, "was cancelled, which could not be recorded", err)
		return fmt.Errorf("%w\nThe run was cancelled; `gonogo cancel %s` records that once the ledger can be written", err, id)
	}
	d.notifyOfInterruption(ctx, "is interrupted, and its tasks go on", err)
	return fmt.Errorf("%w\nThe run is interrupted, and its tasks go on; `gonogo resume %s` carries on", err, id)
}

func (r *Runs) deps(run ledger.Run, e engine.Engine) supervise.Deps {
	return supervise.Deps{
		Store:  store{Ledger: r.ledger, cancelMark: r.cancelMark(run), held: run.Held, engine: e},
		Engine: e, Storage: r.Config.Adapters.Storage(), Diagnoser: diagnoser{r.checker.Explainer()}, Now: time.Now,
	}
}

// Detach hands a run to a supervisor in the background, and returns once that has taken it.
func (r *Runs) Detach(ctx context.Context, id string) error {
	if err := r.claim(id).Close(); err != nil || r.Supervised(id) {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(r.dir, id, "supervisor.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	d, err := r.load(ctx, id)
	if err != nil {
		return err
	}
	task.WithholdDescriptors()
	cmd := &exec.Cmd{
		Path: self, Args: []string{"gonogo", task.SuperviseCommand, id},
		Env: d.environ(), Stderr: log, SysProcAttr: task.NewSession(),
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		run, err := r.ledger.Find(ctx, id)
		// After a restart, the recorded id may be that of the last supervisor.
		if err != nil || run.SupervisorPID == cmd.Process.Pid && r.Supervised(id) || !run.State.Live() {
			return err
		}
		select {
		case err := <-exited:
			if err != nil {
				return fmt.Errorf("the supervisor failed (%w); see %s", err, log.Name())
			}
		case <-time.After(Poll / 5):
		}
	}
}

// Supervised reports whether some process holds a run.
func (r *Runs) Supervised(id string) bool {
	lock := r.lock(id)
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

// engine returns the same one each time, as it remembers what it has seen.
func (r *Runs) engine(name string) (e engine.Engine, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e = r.engines[name]; e == nil {
		if e, err = r.Config.NewEngine(name, r.dir); err == nil {
			r.engines[name] = e
		}
	}
	return e, err
}
