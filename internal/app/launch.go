package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Launch is a file that was checked and placed. Nothing has been recorded or started.
type Launch struct {
	Plan Plan

	run   ledger.Run
	specs []ledger.Spec
}

// Prepare checks and places a file for a run. Only a Launch whose verdict is Go can be started.
func (c *Checker) Prepare(path string, budget *float64) (*Launch, error) {
	if c.facts.On != nil {
		return nil, errors.New("--on describes another machine, and a run here has to fit this one; `gonogo check --on` checks that fit")
	}
	c.facts.Launching = true
	checked := c.Check(path)
	l := &Launch{Plan: c.plan(checked, 1)}
	if checked.Verdict != Go {
		return l, nil
	}
	g, err := checked.only()
	if err != nil {
		return l, err
	}
	if i := slices.IndexFunc(g.Jobs, func(j *job.Job) bool { return j.Engine != job.Local }); i >= 0 {
		return l, fmt.Errorf("gonogo checks and plans jobs for the %s engine, but runs them only on the local one; --engine local rehearses a job file here", g.Jobs[i].Engine)
	}
	if !local.Supported {
		return l, errors.New("the local engine does not run on " + runtime.GOOS)
	}
	if budget == nil && g.Budget.Known() {
		budget = &g.Budget.V
	}
	file, err := absolute(g.File)
	if err != nil {
		return l, err
	}
	l.run = ledger.Run{Name: g.Name, File: file.Name, Engine: string(job.Local), Budget: budget, WarnOnBudget: g.WarnOnBudget}
	for i, j := range g.Jobs {
		spec, err := newSpec(g, j, file)
		if err != nil {
			return l, err
		}
		spec.Slots = l.Plan.Placements[0].Jobs[i].TasksAtOnce
		l.specs = append(l.specs, spec)
	}
	return l, nil
}

// absolute names a file so that its paths mean the same from any folder, to any later supervisor.
func absolute(file *source.File) (*source.File, error) {
	path, err := filepath.Abs(file.Name)
	return &source.File{Name: path}, err
}

func newSpec(g *job.Group, j *job.Job, file *source.File) (ledger.Spec, error) {
	spec := ledger.Spec{
		Job: engine.Job{
			Name: j.Name, Script: j.Script.V, Workdir: job.PathFrom(file, cmp.Or(j.Workdir.V, ".")), Tasks: j.TaskCount(),
			Env: byName(j.Env), Secrets: byName(j.Secrets),
		},
		Companion: j.Companion, Retries: j.Retries.V, Timeout: j.Timeout.V, Rate: j.Rate.V,
	}
	for _, v := range j.Inputs {
		spec.Job.Files = append(spec.Job.Files, supervise.File(file, v.Name, v.Value, false))
	}
	for _, v := range j.Outputs {
		spec.Job.Files = append(spec.Job.Files, supervise.File(file, v.Name, v.Value, true))
	}
	for _, name := range j.After {
		spec.After = append(spec.After, slices.Index(g.Jobs, g.Job(name.V)))
	}
	if j.Table == nil {
		return spec, nil
	}
	table, err := absolute(j.Table.File)
	spec.TablePath, spec.TableText = table.Name, j.Table.File.Text
	return spec, err
}

func byName(variables []job.Variable) map[string]string {
	values := map[string]string{}
	for _, v := range variables {
		values[v.Name] = v.Value
	}
	return values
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

// DryRun returns the launch's requests, and touches nothing.
func (l *Launch) DryRun() (DryRun, error) {
	var dry DryRun
	e := local.New("", local.DefaultGrace)
	for _, spec := range l.specs {
		body, err := e.Request(&spec.Job)
		if err != nil {
			return dry, err
		}
		dry.Requests = append(dry.Requests, Request{spec.Job.Name, l.run.Engine, body})
	}
	return dry, nil
}
