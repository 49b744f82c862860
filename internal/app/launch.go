package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Launch is a file that was checked and placed. Nothing has been recorded or started.
type Launch struct {
	Plan Plan
	// Outlay is set for a run on a cloud, and Seating for one on a cluster.
	Outlay  *Outlay
	Seating *Seating

	run    ledger.Run
	specs  []engine.JobSpec
	engine engine.Engine
}

// RunOptions are what a run takes besides the options of its check.
type RunOptions struct {
	Budget *float64 // in place of the file's
	Stall  time.Duration
	Pilot  int
	// Dry keeps the check off the network, and lets the project go unnamed.
	Dry bool
}

// Prepare checks and places a file for a run. Only a Launch whose verdict is Go can be started.
func (c *Checker) Prepare(ctx context.Context, path string, o RunOptions) (*Launch, error) {
	return c.prepare(ctx, func() Result { return c.Check(path) }, o)
}

func (c *Checker) prepare(ctx context.Context, check func() Result, o RunOptions) (*Launch, error) {
	if c.facts.On != nil {
		return nil, errors.New("--on describes another machine, and a run here has to fit this one; `gonogo check --on` checks that fit")
	}
	if c.facts.Launching, c.evidence.cloudOnly = true, true; !o.Dry {
		c.GoLive(ctx)
	}
	checked := check()
	l := &Launch{Plan: c.plan(checked, 1)}
	if checked.Verdict != Go {
		return l, nil
	}
	g, err := checked.only()
	if err != nil {
		return l, err
	}
	name := g.Jobs[0].Engine
	if l.engine, err = c.app.newEngine(string(name), runsDir()); err != nil {
		return l, err
	}
	r, _ := runnerOf(name) // newEngine has found it
	if r.startsProcesses && !local.Supported {
		return l, fmt.Errorf("the %s engine does not run on %s", name, runtime.GOOS)
	}
	if o.Budget == nil && g.Budget.Known() {
		o.Budget = &g.Budget.V
	}
	file, err := launch.Absolute(g.File)
	if err != nil {
		return l, err
	}
	l.run = ledger.Run{Name: g.Name, File: file.Name, Engine: string(name), Budget: o.Budget, WarnOnBudget: g.WarnOnBudget, Notify: g.Notify.V, Pilot: o.Pilot}
	l.run.Origin = ledger.Origin{FileDigest: digest(g.File.Text), Region: c.options.Region, Image: c.options.Image, Ignore: c.options.Ignore}
	if l.specs, err = specsOf(g, o); err != nil {
		return l, err
	}
	if err = r.place(c, ctx, l, g, o.Dry); err != nil {
		return l, err
	}
	err = launch.ReferToTokens(l.specs, g, checked.secrets.tokens)
	hideSecrets(l.specs)
	return l, err
}

func (c *Checker) placeOnHost(_ context.Context, l *Launch, g *job.Group, _ bool) error {
	for i, j := range g.Jobs {
		spec := &l.specs[i]
		if c.options.NoContainer {
			launch.OnHost(&spec.Job)
		}
		spec.Job.Needs.CPUs, spec.Job.Needs.MemoryGiB, spec.Job.Needs.GPUs = plan.Reserve(c.host(), j)
		spec.Slots = l.Plan.Placements[0].Jobs[i].TasksAtOnce
	}
	return nil
}

func specsOf(g *job.Group, o RunOptions) (specs []engine.JobSpec, err error) {
	for _, j := range g.Jobs {
		spec, err := launch.Spec(g, j)
		if err != nil {
			return nil, err
		}
		if o.Pilot > 0 && j.Gang {
			return nil, fmt.Errorf("the tasks of %s wait for each other, so a pilot of some would never end", j.Name)
		}
		if o.Stall > 0 && !j.Companion {
			spec.Stall = o.Stall
		}
		specs = append(specs, spec)
	}
	hideSecrets(specs)
	return specs, nil
}

func hideSecrets(specs []engine.JobSpec) {
	hidden := secretVariables(specs)
	for i := range specs {
		specs[i].Job.Hidden = hidden
	}
}

// secretVariables returns the launcher's variables that a run's secrets come from.
func secretVariables(specs []engine.JobSpec) (names []string) {
	for _, spec := range specs {
		for _, reference := range spec.Job.Secrets {
			if variable, ok := strings.CutPrefix(reference, job.SecretFromEnv); ok {
				names = append(names, variable)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// newRun returns the run to record, with the environment that its tasks are about to inherit.
func (l *Launch) newRun() ledger.Run {
	run := l.run
	if run.Served {
		run.Origin.FileDigest = "" // its file is not on this machine
	}
	if l.engine != nil { // a job that is adopted has none
		run.Origin = withEnvironment(run.Origin, run, l.specs, l.engine)
	}
	return run
}

// CostsMoney reports whether the launch is one to ask about.
func (l *Launch) CostsMoney() bool {
	return l.Outlay != nil || slices.ContainsFunc(l.specs, func(s engine.JobSpec) bool { return s.Rate > 0 })
}

// isReady reports what keeps a file that is GO from being sent away from this machine.
func (l *Launch) isReady(g *job.Group, dry bool) error {
	checked := l.Plan.Check
	// A script may work its variables out as it runs. Nothing fills in a file's.
	if i := slices.IndexFunc(checked.Findings, func(f Finding) bool { return f.Rule == string(job.Placeholder) }); i >= 0 && g.Via == "" && !dry && checked.liveErr == nil {
		return source.Errorf(checked.Findings[i].At, "this placeholder would be sent as it is").WithRemedy("write its value")
	}
	return checked.liveErr
}

// dryID has zeros for the random part of a run's id.
func dryID(name string) string { return slug(name) + "-00000000" }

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
	run := l.run
	run.ID = cmp.Or(run.ID, dryID(run.Name))
	first, err := supervise.FirstAttempts(run, l.specs, l.engine.Traits())
	for i := 0; i < len(l.specs) && err == nil; i++ {
		j := l.specs[i].Job
		j.Run = run.ID
		var body json.RawMessage
		body, err = l.engine.Request(&j, first[i])
		body = []byte(mask.String(string(body), slices.Collect(maps.Values(l.Plan.Check.secrets.tokens))))
		dry.Requests = append(dry.Requests, Request{j.Name, run.Engine, body})
	}
	return dry, err
}
