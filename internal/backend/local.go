package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
)

// Local is this machine. It opens the state folder on first use.
type Local struct {
	Config *config.Config
	// Checker has the command's options.
	Checker preflight.Checker
	// Warn is told of what went wrong without failing the command.
	Warn func(error)

	runs *run.Runs
}

// Open returns the runs of the state folder.
func (l *Local) Open(ctx context.Context) (_ *run.Runs, err error) {
	if l.runs == nil {
		l.runs, err = run.Open(ctx, l.Config, l.Checker)
	}
	return l.runs, err
}

// Close releases the state folder.
func (l *Local) Close() error {
	if l.runs == nil {
		return nil
	}
	return l.runs.Close()
}

// Check implements Backend.
func (l *Local) Check(ctx context.Context, targets preflight.Targets, live bool) (preflight.Report, error) {
	if live {
		return l.Checker.Live(ctx, l.Config).CheckAll(targets)
	}
	return l.Checker.CheckAll(targets)
}

// Plan implements Backend.
func (l *Local) Plan(_ context.Context, path string, top int) (preflight.Plan, error) {
	return l.Checker.Plan(path, top)
}

// Explain implements Backend.
func (l *Local) Explain(ctx context.Context, name string) (preflight.Explanation, error) {
	x, fileErr := l.Checker.Explain(name)
	if !errors.Is(fileErr, fs.ErrNotExist) && !errors.Is(fileErr, preflight.ErrFolder) {
		return x, fileErr
	}
	runs, err := l.Open(ctx)
	if err != nil {
		return x, err
	}
	status, err := runs.Status(ctx, name)
	switch {
	case err == nil:
		return runs.Explain(ctx, status)
	case errors.Is(fileErr, preflight.ErrFolder):
		return x, fileErr
	case strings.Contains(name, " "):
		return x, errors.New("that is neither a file nor a run; to explain the text itself, pipe it in")
	}
	return x, fmt.Errorf("there is no file %s, and %w", name, err)
}

// GPUs implements Backend.
func (l *Local) GPUs(_ context.Context, filter lookup.Filter) (lookup.GPUs, error) {
	return lookup.ListGPUs(l.Config, filter)
}

// Prepare implements Backend.
func (l *Local) Prepare(ctx context.Context, request LaunchRequest) (Proposal, error) {
	if request.Template != "" || request.Team != "" {
		return Proposal{}, errors.New("templates and teams are a server's; name one with --server")
	}
	p, err := l.propose(ctx, l.Checker, request.Path, request.LaunchOptions)
	if p.Launch == nil {
		return p, err
	}
	if request.Dry {
		dry, err := p.Launch.DryRun()
		p.DryRun = &dry
		return p, err
	}
	p.Start = func() (run.Status, error) {
		runs, err := l.Open(ctx)
		if err != nil {
			return run.Status{}, err
		}
		id, err := runs.Create(ctx, p.Launch)
		if err != nil {
			return run.Status{}, err
		}
		return runs.Status(ctx, id)
	}
	return p, nil
}

// propose has a prepared run only if that can be started.
func (l *Local) propose(ctx context.Context, checker preflight.Checker, path string, o run.LaunchOptions) (Proposal, error) {
	launch, err := run.Prepare(ctx, l.Config, checker, path, o)
	if launch == nil {
		return Proposal{}, err
	}
	p := Proposal{Check: &launch.Plan.Check}
	if err == nil && p.Check.Verdict == preflight.Go {
		p.Launch = launch
	}
	return p, err
}

func (l *Local) proposeRepair(ctx context.Context, status run.Status, request ResumeRequest) (Proposal, error) {
	options := l.Checker.Options
	options.Engine = cmp.Or(options.Engine, status.Engine)
	checker, err := l.Checker.WithOptions(options)
	if err != nil {
		return Proposal{}, err
	}
	return l.propose(ctx, checker, request.File, run.LaunchOptions{Budget: request.Budget})
}

// Runs implements Backend.
func (l *Local) Runs(ctx context.Context) (RunService, error) {
	runs, err := l.Open(ctx)
	return localRuns{runs, l}, err
}

type localRuns struct {
	*run.Runs
	local *Local
}

func (r localRuns) PrepareResume(ctx context.Context, status run.Status, request ResumeRequest) (p Proposal, err error) {
	if request.File != "" {
		p, err = r.local.proposeRepair(ctx, status, request)
	} else {
		p, err = proposeRest(r.Remainder(ctx, status, request.Budget))
	}
	p.Start = func() (run.Status, error) {
		said, err := r.Reopen(ctx, status.ID, run.ResumeOptions{Budget: request.Budget, Repaired: p.Launch, CurrentEnv: request.CurrentEnv})
		if err != nil {
			return run.Status{}, err
		}
		request.Report(said)
		return r.Runs.Status(ctx, status.ID)
	}
	return p, err
}

func proposeRest(rest *run.Remainder, err error) (Proposal, error) {
	if err != nil || rest == nil {
		return Proposal{}, err
	}
	return Proposal{Check: &rest.Check, Remainder: rest}, nil
}

func (r localRuns) Adopt(ctx context.Context, name string, budget *float64) (string, error) {
	if !run.IsForeign(r.local.Checker, name) {
		if budget != nil {
			return "", errors.New("watch does not change a run; `gonogo resume --budget` does")
		}
		return name, nil
	}
	id, err := r.Runs.Adopt(ctx, r.local.Checker, name, budget)
	if err != nil {
		return "", err
	}
	return id, r.Detach(ctx, id)
}

// Attach supervises the run meanwhile.
func (r localRuns) Attach(ctx context.Context, status run.Status, resumed bool, to run.Observer) error {
	watcher, err := r.Watch(ctx, status, run.FirstTasks(status), resumed)
	if err != nil {
		return err
	}
	// `gonogo run | head` must not end the supervisor. Ignoring the signal instead would pass that on to the tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var driveErr error
	driven := make(chan struct{})
	go func() {
		defer close(driven)
		driveErr = r.Drive(ctx, status.ID)
	}()
	_, err = watcher.Follow(ctx, to, driven)
	<-driven
	return errors.Join(driveErr, err)
}

func (r localRuns) List(ctx context.Context, limit int) (run.RunList, error) {
	return r.Select(ctx, ledger.RunFilter{Limit: limit})
}

func (r localRuns) Status(ctx context.Context, name string, depth Depth) (run.Status, error) {
	read := r.Runs.Status
	if depth == Detailed {
		read = r.Detail
	}
	status, err := read(ctx, name)
	switch {
	case err != nil || depth == Recorded:
		return status, err
	case depth == Inspected:
		return r.Inspect(ctx, status), nil
	}
	if err := r.Diagnose(ctx, &status); err != nil {
		r.local.Warn(fmt.Errorf("the logs cannot be read for a diagnosis: %w", err))
	}
	return status, nil
}

func (r localRuns) Logs(ctx context.Context, status run.Status, tasks run.Selection, follow bool, to run.Observer) error {
	if !follow {
		return r.Runs.Logs(ctx, status, tasks, to.Line)
	}
	watcher, err := r.Watch(ctx, status, tasks, false)
	if err == nil {
		_, err = watcher.Follow(ctx, to, nil)
	}
	return err
}
