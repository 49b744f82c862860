package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Launch is a file that was checked and placed. Nothing has been recorded or started.
type Launch struct {
	Plan preflight.Plan
	// Outlay is set for a run on a cloud, and Seating for one on a cluster.
	Outlay  *Outlay
	Seating *Seating

	Run    ledger.Run
	Specs  []engine.JobSpec
	Engine engine.Engine
}

// LaunchOptions are what a run takes besides the options of its check.
type LaunchOptions struct {
	Budget *float64 // in place of the file's
	Stall  time.Duration
	Pilot  int
	// Dry keeps the check off the network, and lets the project go unnamed.
	Dry bool
}

// placer places what its checker has passed.
type placer struct {
	preflight.Checker
	cfg *config.Config
}

// ForLaunch returns a checker for what is about to start. Unless that is a dry run, it is live.
func ForLaunch(ctx context.Context, cfg *config.Config, c preflight.Checker, dry bool) preflight.Checker {
	c.Facts.Launching = true
	if dry {
		return c
	}
	return c.Live(ctx, cfg)
}

// Prepare checks and places a file for a run. Only a Launch whose verdict is Go can be started.
func Prepare(ctx context.Context, cfg *config.Config, c preflight.Checker, path string, o LaunchOptions) (*Launch, error) {
	return Place(ctx, cfg, c, ForLaunch(ctx, cfg, c, o.Dry).Check(path), o)
}

// Place is Prepare for a file that has been checked, by the checker that ForLaunch gives.
func Place(ctx context.Context, cfg *config.Config, checker preflight.Checker, checked preflight.Result, o LaunchOptions) (*Launch, error) {
	c := placer{checker, cfg}
	if c.Facts.On != nil {
		return nil, errors.New("--on describes another machine, and a run here has to fit this one; `gonogo check --on` checks that fit")
	}
	l := &Launch{Plan: c.PlanOf(checked, 1)}
	if checked.Verdict != preflight.Go {
		return l, nil
	}
	g, err := checked.Only()
	if err != nil {
		return l, err
	}
	name := g.Jobs[0].Engine
	if l.Engine, err = c.cfg.NewEngine(string(name), config.RunsDir()); err != nil {
		return l, err
	}
	r, _ := config.RunnerOf(name) // newEngine has found it
	if r.StartsProcesses && !local.Supported {
		return l, fmt.Errorf("the %s engine does not run on %s", name, runtime.GOOS)
	}
	if o.Budget == nil && g.Budget.Known() {
		o.Budget = &g.Budget.V
	}
	file, err := launch.Absolute(g.File)
	if err != nil {
		return l, err
	}
	l.Run = ledger.Run{Name: g.Name, File: file.Name, Engine: string(name), Budget: o.Budget, WarnOnBudget: g.WarnOnBudget, Notify: g.Notify.V, Pilot: o.Pilot}
	l.Run.Origin = ledger.Origin{FileDigest: digest(g.File.Text), Region: c.Options.Region, Image: c.Options.Image, Ignore: c.Options.Ignore}
	if l.Specs, err = preflight.SpecsOf(g, o.Pilot, o.Stall); err != nil {
		return l, err
	}
	place := c.placeOnCloud
	if name == job.Local {
		place = c.placeOnHost
	} else if name.IsCluster() {
		place = c.placeOnCluster
	}
	if err = place(ctx, l, g, o.Dry); err != nil {
		return l, err
	}
	err = launch.ReferToTokens(l.Specs, g, checked.Tokens())
	preflight.HideSecrets(l.Specs)
	return l, err
}

func (c placer) placeOnHost(_ context.Context, l *Launch, g *job.Group, _ bool) error {
	for i, j := range g.Jobs {
		spec := &l.Specs[i]
		if c.Options.NoContainer {
			launch.OnHost(&spec.Job)
		}
		spec.Job.Needs.CPUs, spec.Job.Needs.MemoryGiB, spec.Job.Needs.GPUs = plan.Reserve(c.Host(), j)
		spec.Slots = l.Plan.Placements[0].Jobs[i].TasksAtOnce
	}
	return nil
}

// NewRun returns the run to record, with the environment that its tasks are about to inherit.
func (l *Launch) NewRun() ledger.Run {
	run := l.Run
	if run.Served {
		run.Origin.FileDigest = "" // its file is not on this machine
	}
	if l.Engine != nil { // a job that is adopted has none
		run.Origin = withEnvironment(run.Origin, run, l.Specs, l.Engine)
	}
	return run
}

// CostsMoney reports whether the launch is one to ask about.
func (l *Launch) CostsMoney() bool {
	return l.Outlay != nil || slices.ContainsFunc(l.Specs, func(s engine.JobSpec) bool { return s.Rate > 0 })
}

// isReady reports what keeps a file that is GO from being sent away from this machine.
func (l *Launch) isReady(g *job.Group, dry bool) error {
	checked := l.Plan.Check
	// A script may work its variables out as it runs. Nothing fills in a file's.
	if i := slices.IndexFunc(checked.Findings, func(f preflight.Finding) bool { return f.Rule == string(job.Placeholder) }); i >= 0 && g.Via == "" && !dry && checked.LiveErr() == nil {
		return source.Errorf(checked.Findings[i].At, "this placeholder would be sent as it is").WithRemedy("write its value")
	}
	return checked.LiveErr()
}

// DryRun is what a launch would send.
type DryRun struct {
	Requests []Request `json:"requests"`
}

// Request is what one job's engine would be sent.
type Request struct {
	Job    string          `json:"job"`
	Engine string          `json:"engine"`
	Body   json.RawMessage `json:"body"`
}

// DryRun returns each job's first request, and touches nothing.
func (l *Launch) DryRun() (DryRun, error) {
	var dry DryRun
	run := l.Run
	run.ID = cmp.Or(run.ID, preflight.DryID(run.Name))
	first, err := supervise.FirstAttempts(run, l.Specs, l.Engine.Traits())
	for i := 0; i < len(l.Specs) && err == nil; i++ {
		j := l.Specs[i].Job
		j.Run = run.ID
		var body json.RawMessage
		body, err = l.Engine.Request(&j, first[i])
		body = []byte(mask.String(string(body), slices.Collect(maps.Values(l.Plan.Check.Tokens()))))
		dry.Requests = append(dry.Requests, Request{j.Name, run.Engine, body})
	}
	return dry, err
}

// settleIn gives the tasks of a template on this machine an empty workdir in their run's folder.
func (l *Launch) settleIn(dir string) error {
	if !l.Run.Served || l.Run.Engine != string(job.Local) {
		return nil
	}
	workdir := filepath.Join(dir, "work")
	for i := range l.Specs {
		l.Specs[i].Job.Workdir = workdir
	}
	return os.Mkdir(workdir, 0o700)
}
