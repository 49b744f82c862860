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

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
	"github.com/gonogo-run/gonogo/internal/task"
)

// Prepared is a file that was checked and placed. Nothing has been recorded or started.
type Prepared struct {
	Plan preflight.Plan
	Site engine.Site
	// Cost is set for a run on a cloud.
	Cost *Cost
	Definition
}

// LaunchOptions are what a run takes besides the options of its check.
type LaunchOptions struct {
	Budget *float64 // in place of the file's
	Stall  time.Duration
	Pilot  int
	// Dry keeps the check off the network, and lets the project go unnamed.
	Dry bool
}

// ForLaunch returns a checker for what is about to start. Unless that is a dry run, it is live.
func ForLaunch(ctx context.Context, cfg *config.Config, c preflight.Checker, dry bool) preflight.Checker {
	c.Facts.Launching = true
	if dry {
		return c
	}
	return c.Live(ctx, cfg)
}

// Prepare checks and places a file for a run. Only one whose verdict is Go can be started.
func Prepare(ctx context.Context, cfg *config.Config, c preflight.Checker, path string, o LaunchOptions) (*Prepared, error) {
	return Place(ctx, cfg, c, ForLaunch(ctx, cfg, c, o.Dry).Check(path), o)
}

// Place is Prepare for a file that has been checked, by the checker that ForLaunch gives.
func Place(ctx context.Context, cfg *config.Config, c preflight.Checker, checked preflight.Result, o LaunchOptions) (*Prepared, error) {
	if c.Facts.On != nil {
		return nil, errors.New("--on describes another machine, and a run here has to fit this one; `gonogo check --on` checks that fit")
	}
	l := &Prepared{Plan: c.PlanOf(checked, 1)}
	if checked.Verdict != preflight.Go {
		return l, nil
	}
	g, err := checked.Only()
	if err != nil {
		return l, err
	}
	kind, err := oneEngine(cfg.Adapters, g, checked.Checked())
	if err != nil {
		return l, err
	}
	l.Supports = kind.Supports
	if l.Engine, err = kind.New(config.RunsDir(), cfg.Adapters.Storage()); err != nil {
		return l, err
	}
	if kind.Supports.StartsProcesses && !task.Supported {
		return l, fmt.Errorf("the %s engine does not run on %s", kind.Name, runtime.GOOS)
	}
	if o.Budget == nil && g.Budget.Known() {
		o.Budget = &g.Budget.V
	}
	file, err := engine.Absolute(g.File)
	if err != nil {
		return l, err
	}
	l.Run = ledger.Run{
		Name: g.Name, File: file.Name, Engine: string(kind.Name), Notify: g.Notify.V,
		Budget: o.Budget, WarnOnBudget: g.WarnOnBudget, Pilot: o.Pilot,
	}
	l.Run.Origin = ledger.Provenance{
		FileDigest: digest(g.File.Text), Region: c.Options.Region, Image: c.Options.Image, Ignore: c.Options.Ignore,
	}
	if l.Specs, err = c.SpecsOf(g, o.Pilot, o.Stall); err != nil {
		return l, err
	}
	if err = l.place(ctx, c, kind, o.Dry); err != nil {
		return l, err
	}
	err = engine.ReferToTokens(l.Specs, g, checked.Secrets.Tokens)
	engine.HideSecrets(l.Specs)
	return l, err
}

// oneEngine returns a group's engine, and refuses a job that is meant for another place. It is no rule, so it cannot be ignored.
func oneEngine(adapters *adapter.Set, g *job.Group, checked check.Evaluation) (engine.Kind, error) {
	first := g.Jobs[0]
	for _, j := range g.Jobs {
		const remedy = "give each job a file of its own, or launch the file with its own tool"
		switch to := checked.Destination(j); {
		case to.OtherCloud != "":
			return engine.Kind{}, source.Errorf(to.Request.At, "%s goes to %s, where gonogo does not run jobs", j.Name, to.OtherCloud).
				WithRemedy("launch it with `sky launch`, rehearse it with --engine local, or move it to Google Cloud with `infra: gcp`")
		case j.Supports.Runs && !g.RunsOn(j.Supports):
			return engine.Kind{}, fmt.Errorf("a %s request cannot be sent to %s as it is; `gonogo convert` turns it into a job file",
				g.Format, j.Engine)
		case j.Engine != first.Engine:
			return engine.Kind{}, source.Errorf(j.At, "%s is for %s and %s for %s, and a run goes to one engine",
				first.Name, first.Supports.Title, j.Name, j.Supports.Title).WithRemedy(remedy)
		case j.Supports.OnCluster() && j.Cluster.Context.V != first.Cluster.Context.V:
			return engine.Kind{}, source.Errorf(j.At, "%s is meant for another cluster than %s, and a run goes to one", j.Name, first.Name).
				WithRemedy(remedy)
		}
	}
	return adapters.Engine(first.Engine)
}

// place has the engine say where the launch's specs run, and works out what that may cost.
func (l *Prepared) place(ctx context.Context, c preflight.Checker, kind engine.Kind, dry bool) (err error) {
	result := l.Plan.Check.Checked()
	g := result.Group()
	if !kind.Supports.OnHost() {
		if err := l.isReady(g, dry); err != nil {
			return err
		}
	}
	project := func() (string, error) {
		project, err := c.Evidence.ProjectOf(g)
		if dry && errors.Is(err, cloud.ErrNoAccount) {
			return "PROJECT", nil
		}
		return project, err
	}
	if kind.Place != nil {
		facts := result.Facts()
		facts.NoContainer = c.Options.NoContainer // a check may have been told so only to need no runtime
		l.Site, err = kind.Place(l.Specs, engine.Checked{
			Group: g, Result: result, Facts: facts,
			Project: project, IsOutOfStock: recentStockouts(ctx), Dry: dry,
		})
	}
	if err != nil || kind.Supports.OnHost() {
		return err
	}
	engine.LimitCompanions(l.Specs)
	if err = l.canHoldBudget(); err == nil && kind.Supports.OnCloud() {
		l.Cost, err = l.cost()
	}
	return err
}

// newRun returns the run to record, with the environment that its tasks are about to inherit.
func (l *Prepared) newRun() ledger.Run {
	run := l.Run
	if l.Engine != nil { // a job that is adopted has none
		run.Origin = l.originHere()
	}
	if run.Served {
		run.Origin.FileDigest = "" // its file is not on this machine
	}
	return run
}

// CostsMoney reports whether the launch is one to ask about.
func (l *Prepared) CostsMoney() bool {
	return l.Cost != nil || slices.ContainsFunc(l.Specs, func(s engine.JobSpec) bool { return s.Rate > 0 })
}

// isReady reports what keeps a file that is GO from being sent away from this machine.
func (l *Prepared) isReady(g *job.Group, dry bool) error {
	checked := l.Plan.Check
	// A script may work its variables out as it runs. Nothing fills in a file's.
	i := slices.IndexFunc(checked.Findings, func(f check.Finding) bool { return f.Rule == string(job.Placeholder) })
	if i >= 0 && !g.FromProgram() && !dry && checked.LiveErr == nil {
		return source.Errorf(checked.Findings[i].At, "this placeholder would be sent as it is").WithRemedy("write its value")
	}
	return checked.LiveErr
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
func (l *Prepared) DryRun() (DryRun, error) {
	var dry DryRun
	run := l.Run
	run.ID = cmp.Or(run.ID, preflight.DryID(run.Name))
	first, err := supervise.FirstAttempts(run, l.Specs, l.Engine.Traits())
	for i := 0; i < len(l.Specs) && err == nil; i++ {
		j := l.Specs[i].Job
		j.Run = run.ID
		var body json.RawMessage
		body, err = l.Engine.Request(&j, first[i])
		body = []byte(mask.String(string(body), slices.Collect(maps.Values(l.Plan.Check.Secrets.Tokens))))
		dry.Requests = append(dry.Requests, Request{j.Name, run.Engine, body})
	}
	return dry, err
}

// makeWorkdir gives the tasks of a template on this machine an empty workdir in their run's folder.
func (l *Prepared) makeWorkdir(dir string) error {
	if !l.Run.Served || !l.Supports.OnHost() {
		return nil
	}
	workdir := filepath.Join(dir, "work")
	for i := range l.Specs {
		l.Specs[i].Job.Workdir = workdir
	}
	return os.Mkdir(workdir, 0o700)
}
