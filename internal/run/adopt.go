package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// IsForeign reports whether what stands for a run is meant as a job that something else started.
func IsForeign(c preflight.Checker, name string) bool {
	_, foreign, err := findForeign(c, name)
	return foreign != nil || err != nil
}

// findForeign asks each engine for a job of that name. It finds none, without an error, only if the user has named no engine.
func findForeign(c preflight.Checker, name string) (engine.Kind, *engine.Foreign, error) {
	var titles []string
	for _, kind := range c.Adapters.Engines {
		if kind.Adopt == nil {
			continue
		}
		if foreign, err := kind.Adopt(name, job.Engine(c.Options.Engine)); foreign != nil || err != nil {
			return kind, foreign, err
		}
		titles = append(titles, kind.Supports.Title)
	}
	if c.Options.Engine == "" {
		return engine.Kind{}, nil, nil
	}
	return engine.Kind{}, nil, fmt.Errorf("only a job of %s can be adopted", prose.Or(titles))
}

// Adopt makes a run of a job for which IsForeign holds, or finds the one that it has. The job counts as one task.
func (r *Runs) Adopt(ctx context.Context, c preflight.Checker, name string, budget *float64) (id string, err error) {
	kind, foreign, err := findForeign(c, name)
	if err != nil {
		return "", err
	}
	region := cmp.Or(foreign.Region, c.Options.Region)
	if !regexp.MustCompile(`^[a-z0-9-]+$`).MatchString(region) {
		return "", errors.New("pass the job's --region")
	}
	project, err := r.Config.Project(cmp.Or(foreign.Project, c.Options.Project))
	if err != nil {
		return "", err
	}
	cloud := &engine.Cloud{Project: project, Adopted: foreign.Resource(project, region), Placement: engine.CloudPlacement{Region: region}}
	if run, err := r.ledger.Find(ctx, foreign.ID); err == nil && run.File == cloud.Adopted {
		if run.State.Live() {
			err = r.ledger.Reopen(ctx, run.ID, budget, nil)
		}
		return run.ID, err
	}
	request, label, err := foreign.Read(ctx, cloud)
	if err != nil {
		return "", err
	}
	if label != "" {
		if run, err := r.ledger.Find(ctx, label); err == nil && run.State.Live() {
			return run.ID, nil
		}
	}
	spec := engine.JobSpec{Slots: 1, Job: engine.TaskSpec{Name: foreign.ID, Tasks: 1, Cloud: cloud}}
	// A pipeline reports its own cost. Any other job is priced as its request would be.
	if !kind.Supports.Pipelines {
		c.Options.Region, c.Options.Engine = region, ""
		file := &source.File{Name: foreign.ID + ".json", Text: string(request)}
		spec.Rate = c.Evaluate(foreign.ID, preflight.Sources{Main: file}).Hourly() * cmp.Or(foreign.Markup, 1)
		if budget != nil && spec.Rate == 0 {
			return "", fmt.Errorf("the price of %s is not known, so a budget cannot hold it", foreign.ID)
		}
	}
	run := ledger.Run{Name: foreign.ID, File: cloud.Adopted, Engine: string(kind.Name), Budget: budget}
	return r.Create(ctx, &Prepared{Definition: Definition{Run: run, Specs: []engine.JobSpec{spec}}})
}
