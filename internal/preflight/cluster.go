package preflight

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// planOnCluster gives the placement that a run asks for, and for a lone job with one role the others that would do.
func planOnCluster(p *Plan, g *job.Group, checked check.Evaluation, top int) {
	if checked.Blocked() {
		return
	}
	var best []cluster.JobFit
	for _, j := range g.Jobs {
		best = append(best, checked.Fit(j))
	}
	p.Placements = []Placement{onNodes(best...)}
	for _, other := range best[0].Others {
		switch {
		case len(best) > 1 || len(best[0].Roles) > 1 || len(other.Nodes) == 0:
		case len(p.Placements) == top:
			p.More++
		default:
			p.Placements = append(p.Placements, onNodes(cluster.JobFit{Job: other.Job, Roles: []cluster.Fit{other}}))
		}
	}
	p.Notes = append(p.Notes, "the cluster's scheduler chooses the nodes, and the tasks at once are those of an empty cluster; "+
		"--engine batch prices the job on Google Cloud")
}

// onNodes costs only what the jobs' rates say. A rate is for a whole task, and so stands with its first role.
func onNodes(fits ...cluster.JobFit) Placement {
	p := Placement{HourlyUSD: new(0.0), Caveats: []string{}}
	for _, fit := range fits {
		atOnce := fit.AtOnce()
		hourly := fit.Job.Rate.V * float64(atOnce)
		*p.HourlyUSD += hourly
		for _, role := range fit.Roles {
			placed := placedRole(role)
			placed.TasksAtOnce, placed.MachineHourlyUSD = atOnce, new(hourly)
			p.Jobs = append(p.Jobs, placed)
			hourly = 0
		}
	}
	return p
}

func placedRole(f cluster.Fit) PlacedJob {
	r := f.Request
	placed := PlacedJob{
		Name: f.Job.Name, Pool: f.Pool.Role, Cluster: f.Job.Engine, Partition: f.Partition, Zones: []string{},
		Machine: "the " + string(f.Job.Engine) + " cluster", Machines: r.Nodes, Count: r.GPUs,
	}
	if r.GPUs > 0 {
		placed.Accelerator = cmp.Or(r.Model, r.GPUDevice, job.AnyGPU)
	}
	if f.Mismatch != nil || len(f.Nodes) == 0 {
		return placed
	}
	largest := slices.MaxFunc(f.Nodes, func(a, b cluster.Node) int { return cmp.Compare(a.CPUs, b.CPUs) })
	placed.Machine = cmp.Or(largest.Name, "one node")
	if count, _ := cluster.Count(f.Nodes); count > 1 {
		placed.Machine = prose.Count(count, "node")
	}
	placed.VCPUs, placed.MemoryGiB = largest.CPUs, math.Round(float64(largest.Memory)*10)/10
	return placed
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
