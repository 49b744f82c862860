package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Seating is what a run asks its cluster for.
type Seating struct {
	Where string
	Jobs  []SeatedJob
}

// SeatedJob is what one job's tasks ask for, on each of their nodes.
type SeatedJob struct {
	Name string
	engine.Needs
	*engine.Cluster
	AtOnce int
	Rate   float64
}

// seat places specs on the group's cluster. In a dry run the kubeconfig may be missing.
func (c *Checker) seat(specs []engine.JobSpec, g *job.Group, seat func(*job.Job) plan.NodeRequest, dry bool) (where launch.Cluster, err error) {
	first := g.Jobs[0]
	where = launch.Cluster{Context: first.Cluster.Context.V, Namespace: first.Cluster.Namespace.V, Catalog: c.app.Catalog, Seat: seat}
	if first.Engine == job.Kubernetes {
		context, namespace, err := kubeapi.Locate(where.Context, where.Namespace)
		if err == nil {
			where.Context, where.Namespace = context, namespace
		} else if !dry {
			return where, err
		}
	}
	if c.options.NoContainer && first.Engine == job.Slurm {
		for i := range specs {
			launch.OnHost(&specs[i].Job)
		}
	}
	return where, where.Place(specs, g)
}

func (c *Checker) placeOnCluster(_ context.Context, l *Launch, g *job.Group, dry bool) error {
	if err := cmp.Or(oneDestination(g, l.Plan.Check.checked[0]), l.isReady(g, dry)); err != nil {
		return err
	}
	where, err := c.seat(l.specs, g, l.Plan.Check.checked[0].NodeRequest, dry)
	if err != nil {
		return err
	}
	if l.run.Budget != nil && !g.WarnOnBudget && !slices.ContainsFunc(l.specs, func(s engine.JobSpec) bool { return s.Rate > 0 }) {
		return errors.New("a cluster has no list price, so a budget cannot hold this run; in a job file give each job its rate, or run it without a budget")
	}
	l.Seating = &Seating{Where: "the Slurm cluster"}
	if g.Jobs[0].Engine == job.Kubernetes {
		l.Seating.Where = fmt.Sprintf("namespace %s of %s", cmp.Or(where.Namespace, "default"), cmp.Or(where.Context, "the Kubernetes cluster"))
	}
	for _, spec := range l.specs {
		l.Seating.Jobs = append(l.Seating.Jobs, SeatedJob{spec.Job.Name, spec.Job.Needs, spec.Job.Cluster, spec.Slots, spec.Rate})
	}
	return nil
}

// trials has the cluster try each job's first request, and create nothing.
func (c *Checker) trials(ctx context.Context, g *job.Group, seat func(*job.Job) plan.NodeRequest) map[*job.Job]account.Trial {
	l := &Launch{run: ledger.Run{ID: dryID(g.Name)}}
	var first [][]engine.Attempt
	err := func() (err error) {
		if l.engine, err = c.app.newEngine(string(g.Jobs[0].Engine), runsDir()); err != nil {
			return err
		}
		if l.specs, err = specsOf(g, RunOptions{}); err != nil {
			return err
		}
		if _, err = c.seat(l.specs, g, seat, false); err != nil {
			return err
		}
		first, err = supervise.FirstAttempts(l.run, l.specs, l.engine.Traits())
		return err
	}()
	trials := map[*job.Job]account.Trial{}
	for i, j := range g.Jobs {
		trial := account.Trial{Err: err}
		if rehearser, ok := l.engine.(engine.Rehearser); ok && err == nil {
			l.specs[i].Job.Run = l.run.ID
			trial.Err = rehearser.Rehearse(ctx, &l.specs[i].Job, first[i])
		}
		if refusal, ok := errors.AsType[*engine.Refusal](trial.Err); ok {
			trial = account.Trial{Refusal: refusal.Reason}
		}
		trials[j] = trial
	}
	return trials
}
