package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Seat places specs on the group's cluster. In a dry run the kubeconfig may be missing.
func (c Checker) Seat(specs []engine.JobSpec, g *job.Group, seat func(*job.Job) plan.NodeRequest, dry bool) (where launch.Cluster, err error) {
	first := g.Jobs[0]
	where = launch.Cluster{Context: first.Cluster.Context.V, Namespace: first.Cluster.Namespace.V, Catalog: catalog.In(c.Facts.Catalog), Seat: seat}
	if first.Engine == job.Kubernetes {
		context, namespace, err := kubeapi.Locate(where.Context, where.Namespace)
		if err == nil {
			where.Context, where.Namespace = context, namespace
		} else if !dry {
			return where, err
		}
	}
	if c.Options.NoContainer && first.Engine == job.Slurm {
		for i := range specs {
			specs[i].Job.DropContainers()
		}
	}
	return where, where.Place(specs, g)
}

// trials has the cluster try each job's first request, and create nothing.
func (c Checker) trials(ctx context.Context, cfg *config.Config, g *job.Group, seat func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial {
	run := ledger.Run{ID: DryID(g.Name)}
	var e engine.Engine
	var specs []engine.JobSpec
	var first [][]engine.Attempt
	err := func() (err error) {
		if e, err = cfg.NewEngine(string(g.Jobs[0].Engine), config.RunsDir()); err != nil {
			return err
		}
		if specs, err = c.SpecsOf(g, 0, 0); err != nil {
			return err
		}
		if _, err = c.Seat(specs, g, seat, false); err != nil {
			return err
		}
		first, err = supervise.FirstAttempts(run, specs, e.Traits())
		return err
	}()
	trials := map[*job.Job]account.Trial{}
	for i, j := range g.Jobs {
		trial := account.Trial{Err: err}
		if rehearser, ok := e.(engine.Rehearser); ok && err == nil {
			specs[i].Job.Run = run.ID
			trial.Err = rehearser.Rehearse(ctx, &specs[i].Job, first[i])
		}
		if refusal, ok := errors.AsType[*engine.Refusal](trial.Err); ok {
			trial = account.Trial{Refusal: refusal.Reason}
		}
		trials[j] = trial
	}
	return trials
}

// SpecsOf returns what a group's jobs run, before they are placed.
func (c Checker) SpecsOf(g *job.Group, pilot int, stall time.Duration) (specs []engine.JobSpec, err error) {
	for _, j := range g.Jobs {
		spec, err := c.Adapters.JobSpec(g, j, format.Launcher{Files: c.files(), Env: c.env})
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
	HideSecrets(specs)
	return specs, nil
}

func HideSecrets(specs []engine.JobSpec) {
	hidden := SecretVariables(specs)
	for i := range specs {
		specs[i].Job.Hidden = hidden
	}
}

// SecretVariables returns the launcher's variables that a run's secrets come from.
func SecretVariables(specs []engine.JobSpec) (names []string) {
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

// DryID has zeros for the random part of a run's id.
func DryID(name string) string { return prose.Slug(name) + "-00000000" }
