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
	Config  *config.Config
	Options *preflight.Options
	// Warn is told of what went wrong without failing the command.
	Warn func(error)

	checker *preflight.Checker
	runs    *run.Runs
}

// Checker returns the one for the command's options. It reads their account files only once, as those may be pipes.
func (l *Local) Checker() (preflight.Checker, error) {
	if l.checker == nil {
		checker, err := preflight.NewChecker(l.Config, *l.Options)
		if err != nil {
			return checker, err
		}
		l.checker = &checker
	}
	return *l.checker, nil
}

// Runs returns those of the state folder.
func (l *Local) Runs(ctx context.Context) (*run.Runs, error) {
	checker, err := l.Checker()
	if err == nil && l.runs == nil {
		l.runs, err = run.Open(ctx, l.Config, checker)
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
func (l *Local) Check(ctx context.Context, request CheckRequest) (preflight.Report, error) {
	checker, err := l.Checker()
	if err != nil {
		return preflight.Report{}, err
	}
	if request.Live {
		checker = checker.Live(ctx, l.Config)
	}
	return checker.CheckAll(request.Targets)
}

// Plan implements Backend.
func (l *Local) Plan(_ context.Context, path string, top int) (preflight.Plan, error) {
	checker, err := l.Checker()
	if err != nil {
		return preflight.Plan{}, err
	}
	return checker.Plan(path, top)
}

// Explain implements Backend.
func (l *Local) Explain(ctx context.Context, name string) (preflight.Explanation, error) {
	checker, err := l.Checker()
	if err != nil {
		return preflight.Explanation{}, err
	}
	x, fileErr := checker.Explain(name)
	if !errors.Is(fileErr, fs.ErrNotExist) && !errors.Is(fileErr, preflight.ErrFolder) {
		return x, fileErr
	}
	runs, err := l.Runs(ctx)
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
	checker, err := l.Checker()
	if err != nil {
		return Proposal{}, err
	}
	p, err := l.propose(ctx, checker, request.Path, request.LaunchOptions)
	if p.Launch == nil {
		return p, err
	}
	if request.Dry {
		dry, err := p.Launch.DryRun()
		p.DryRun = &dry
		return p, err
	}
	p.Start = func() (Started, error) {
		runs, err := l.Runs(ctx)
		if err != nil {
			return Started{}, err
		}
		id, err := runs.Create(ctx, p.Launch)
		if err != nil {
			return Started{}, err
		}
		status, err := runs.Status(ctx, id)
		return Started{Status: status}, err
	}
	return p, nil
}

// propose has a Launch only if that can be started.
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

// PrepareResume implements Backend.
func (l *Local) PrepareResume(ctx context.Context, status run.Status, request ResumeRequest) (p Proposal, err error) {
	runs, err := l.Runs(ctx)
	if err != nil {
		return p, err
	}
	if request.File != "" {
		p, err = l.proposeRepair(ctx, status, request)
	} else {
		p, err = proposeRest(runs.Remainder(ctx, status, request.Budget))
	}
	p.Start = func() (Started, error) {
		said, err := runs.Reopen(ctx, status.ID, run.ResumeOptions{Budget: request.Budget, Repaired: p.Launch, CurrentEnv: request.CurrentEnv})
		if err != nil {
			return Started{}, err
		}
		reopened, err := runs.Status(ctx, status.ID)
		return Started{reopened, said}, err
	}
	return p, err
}

func (l *Local) proposeRepair(ctx context.Context, status run.Status, request ResumeRequest) (Proposal, error) {
	options := *l.Options
	options.Engine = cmp.Or(options.Engine, status.Engine)
	checker, err := l.checker.WithOptions(options)
	if err != nil {
		return Proposal{}, err
	}
	return l.propose(ctx, checker, request.File, run.LaunchOptions{Budget: request.Budget})
}

func proposeRest(rest *run.Remainder, err error) (Proposal, error) {
	if err != nil || rest == nil {
		return Proposal{}, err
	}
	return Proposal{Check: &rest.Check, Remainder: rest}, nil
}

// Adopt implements Backend.
func (l *Local) Adopt(ctx context.Context, name string, budget *float64) (string, error) {
	runs, err := l.Runs(ctx)
	if err != nil {
		return "", err
	}
	if !run.IsForeign(*l.checker, name) {
		if budget != nil {
			return "", errors.New("watch does not change a run; `gonogo resume --budget` does")
		}
		return name, nil
	}
	id, err := runs.Adopt(ctx, *l.checker, name, budget)
	if err != nil {
		return "", err
	}
	return id, runs.Detach(ctx, id)
}

// Attach implements Backend. It supervises the run meanwhile.
func (l *Local) Attach(ctx context.Context, status run.Status, resumed bool, to run.Observer) error {
	runs, err := l.Runs(ctx)
	if err != nil {
		return err
	}
	watcher := runs.Watch(status, run.FirstTasks(status))
	if resumed {
		if err := watcher.SkipPast(ctx); err != nil {
			return err
		}
	}
	// `gonogo run | head` must not end the supervisor. Ignoring the signal instead would pass that on to the tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var driveErr error
	driven := make(chan struct{})
	go func() {
		defer close(driven)
		driveErr = runs.Drive(ctx, status.ID)
	}()
	_, err = watcher.Follow(ctx, to, driven)
	<-driven
	return errors.Join(driveErr, err)
}

// Detach implements Backend.
func (l *Local) Detach(ctx context.Context, id string) error {
	runs, err := l.Runs(ctx)
	if err != nil {
		return err
	}
	return runs.Detach(ctx, id)
}

// Cancel implements Backend.
func (l *Local) Cancel(ctx context.Context, id string) (run.Status, error) {
	runs, err := l.Runs(ctx)
	if err == nil {
		err = runs.Cancel(ctx, id)
	}
	if err != nil {
		return run.Status{}, err
	}
	return runs.Status(ctx, id)
}

// List implements Backend.
func (l *Local) List(ctx context.Context, limit int) (run.RunList, error) {
	runs, err := l.Runs(ctx)
	if err != nil {
		return run.RunList{}, err
	}
	return runs.Select(ctx, ledger.RunFilter{Limit: limit})
}

// Status implements Backend.
func (l *Local) Status(ctx context.Context, name string, depth Depth) (run.Status, error) {
	runs, err := l.Runs(ctx)
	if err != nil {
		return run.Status{}, err
	}
	read := runs.Status
	if depth == Detailed {
		read = runs.Detail
	}
	status, err := read(ctx, name)
	switch {
	case err != nil || depth == Recorded:
		return status, err
	case depth == Inspected:
		return runs.Inspect(ctx, status), nil
	}
	if err := runs.Diagnose(ctx, &status); err != nil {
		l.Warn(fmt.Errorf("the logs cannot be read for a diagnosis: %w", err))
	}
	return status, nil
}

// Logs implements Backend.
func (l *Local) Logs(ctx context.Context, status run.Status, tasks run.Selection, follow bool, to run.Observer) error {
	runs, err := l.Runs(ctx)
	switch {
	case err != nil:
		return err
	case !follow:
		return runs.Logs(ctx, status, tasks, to.Line)
	}
	_, err = runs.Watch(status, tasks).Follow(ctx, to, nil)
	return err
}

// Fetch implements Backend.
func (l *Local) Fetch(ctx context.Context, status run.Status, options run.FetchOptions) (run.Fetched, error) {
	runs, err := l.Runs(ctx)
	if err != nil {
		return run.Fetched{}, err
	}
	return runs.Fetch(ctx, status, options)
}
