package run

import (
	"cmp"
	"fmt"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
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

func (c placer) placeOnCluster(l *Launch, g *job.Group, dry bool) error {
	where, err := c.Seat(l.Specs, g, l.Plan.Check.Checked().NodeRequest, dry)
	if err != nil {
		return err
	}
	l.Seating = &Seating{Where: "the Slurm cluster"}
	if g.Jobs[0].Engine == job.Kubernetes {
		l.Seating.Where = fmt.Sprintf("namespace %s of %s", cmp.Or(where.Namespace, "default"), cmp.Or(where.Context, "the Kubernetes cluster"))
	}
	for _, spec := range l.Specs {
		l.Seating.Jobs = append(l.Seating.Jobs, SeatedJob{spec.Job.Name, spec.Job.Needs, spec.Job.Cluster, spec.Slots, spec.Rate})
	}
	return nil
}
