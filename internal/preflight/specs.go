package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// SpecsOf returns what a group's jobs run, before they are placed.
func (c Checker) SpecsOf(g *job.Group, pilot int, stall time.Duration) (specs []engine.JobSpec, err error) {
	for _, j := range g.Jobs {
		spec, err := c.Adapters.JobSpec(g, j, format.LaunchHost{Files: c.files(), Env: c.env})
		if err != nil {
			return nil, err
		}
		if pilot > 0 && j.Gang {
			return nil, fmt.Errorf("the tasks of %s wait for each other, so a pilot of some would never end", j.Name)
		}
		if stall > 0 && !j.Companion {
			spec.Stall = stall
		}
		specs = append(specs, spec)
	}
	engine.HideSecrets(specs)
	return specs, nil
}

// DryID has zeros for the random part of a run's id.
func DryID(name string) string { return prose.Slug(name) + "-00000000" }

// readCommand finds no launch in a script that it cannot read.
func (c Checker) readCommand(script *source.File, variables map[string]string) []*job.Group {
	groups, _ := c.Adapters.Read(field.Input{File: script, Files: c.files(), Catalog: c.Facts.Catalog, Env: func(name string) (string, bool) {
		if value, ok := variables[name]; ok {
			return value, true
		}
		return c.env(name)
	}})
	return groups
}

// complete lets each job's engine add to the model what only it can tell.
func (c Checker) complete(g *job.Group) {
	for _, j := range g.Jobs {
		if kind, err := c.Adapters.Engine(j.Engine); err == nil && kind.Complete != nil {
			kind.Complete(g, j, c.readCommand)
		}
	}
}

// checkCommands finds what only the launch commands inside jobs can have wrong. What they leave out, the launch fills in,
// and their machines are checked as the job's own.
func checkCommands(g *job.Group, facts check.Facts) (findings []check.Finding) {
	facts.Live = nil
	for _, j := range g.Jobs {
		if j.Command == nil {
			continue
		}
		for _, f := range check.Run(j.Command, facts).Findings {
			isLeftOut := f.Rule == string(job.MissingField) || f.Rule == string(job.Placeholder)
			if isLeftOut || !slices.Contains([]string{"spec", "deps", "limit", "input", "image"}, f.Area()) {
				continue
			}
			f.Job = j.Name
			if f.At.IsZero() || f.At.File == j.Command.File {
				f.At, f.Fixes = j.Script.At, nil
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// dryRun has the cluster try each job's first request, and create nothing.
func (c Checker) dryRun(ctx context.Context, cfg *config.Config, checked check.Evaluation) (answers []error) {
	g := checked.Group()
	kind, _ := cfg.Adapters.Engine(g.Jobs[0].Engine)
	prepare := sync.OnceValues(func() (tryJob, error) { return c.dryRunner(ctx, cfg, kind, checked) })
	for i, j := range g.Jobs {
		err := kind.Clusters.DryRun(ctx, j, func() error {
			try, err := prepare()
			if err != nil {
				return err
			}
			return try(i)
		})
		if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
			err = cluster.RefusalError(refusal.Reason)
		}
		answers = append(answers, err)
	}
	return answers
}

// tryJob has the engine try the job at a position in its group.
type tryJob func(position int) error

// dryRunner places the group as a run would.
func (c Checker) dryRunner(ctx context.Context, cfg *config.Config, kind engine.Kind, checked check.Evaluation) (tryJob, error) {
	g := checked.Group()
	e, err := cfg.NewEngine(string(kind.Name), config.RunsDir())
	if err != nil {
		return nil, err
	}
	runner, ok := e.(engine.DryRunner)
	if !ok {
		return nil, cluster.ErrNoDryRun
	}
	specs, err := c.SpecsOf(g, 0, 0)
	if err != nil {
		return nil, err
	}
	if _, err := kind.Place(specs, engine.Checked{Group: g, Facts: checked.Facts(), Result: checked}); err != nil {
		return nil, err
	}
	run := ledger.Run{ID: DryID(g.Name)}
	first, err := supervise.FirstAttempts(run, specs, e.Traits())
	return func(i int) error {
		specs[i].Job.Run = run.ID
		return runner.DryRun(ctx, &specs[i].Job, first[i])
	}, err
}
