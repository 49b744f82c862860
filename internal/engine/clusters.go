package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Clusters reaches those of one engine.
type Clusters interface {
	// Empty returns one of which nothing is known, for an account file to fill in.
	Empty() cluster.Cluster
	// Target returns what of a job's options chooses its cluster, and false if that cannot be told.
	Target(job.ClusterOptions) (Target, bool)
	// IsSetUp reports whether this machine is set up to reach the cluster.
	IsSetUp(Target) bool
	// Locate returns a name that tells the cluster from the engine's others. It reads files and runs nothing.
	Locate(Target) (string, error)
	// Pull reads it. What the user may not read stays unknown. A cluster that comes with an error holds for now, but is not to be kept.
	Pull(context.Context, Target) (cluster.Cluster, error)
	// DryRun has the cluster try a job, and returns a *Refusal if it would not take it. viaEngine tries what a run would send.
	DryRun(ctx context.Context, j *job.Job, viaEngine func() error) error
}

// Target says which of an engine's clusters is meant. What is "" is this machine's choice.
type Target struct{ Context, Namespace string }

// ClusterNeeds returns those of any cluster around an engine's own. showNodes is the command that says why nodes are down.
func ClusterNeeds(c *cluster.Info, showNodes string, own []Need) []Need {
	needs := []Need{Ready.Need("cluster", strings.TrimSpace(c.Name+" "+c.Version), "")}
	switch _, up := cluster.Count(c.Nodes); {
	case c.Nodes == nil:
	case up == 0 && c.Autoscaler == "":
		needs = append(needs, Limited.Need("nodes", "none is up, so jobs wait", showNodes))
	default:
		needs = append(needs, Ready.Need("nodes", prose.Count(up, "node")+" up", ""))
	}
	needs = append(needs, own...)
	for _, line := range c.Unknown {
		part, reason, _ := strings.Cut(line, ": ")
		needs = append(needs, Limited.Need(part, "checks go without: "+reason, ""))
	}
	return needs
}

// Request gives a spec what its job asks of each node of a cluster, or says why a cluster cannot run it.
// That holds even where the rule that says so is ignored.
func (s *JobSpec) Request(f *cluster.Fit) error {
	if len(s.Job.Steps) > 0 {
		return errors.New("a Batch job's runnables cannot run on a cluster as they are; `gonogo convert` turns it into a job file")
	}
	for _, option := range f.Pool.Options {
		if cluster.IsTPU(f.Catalog, option.Accelerator.V) {
			return source.Errorf(option.Accelerator.At, "gonogo does not ask a cluster for TPUs, and does not run %s without them", f.Job.Name)
		}
	}
	s.Slots = f.Job.Width()
	s.Job.Needs = Needs{CPUs: f.Request.CPUs, MemoryGiB: f.Request.MemoryGiB, GPUs: f.Request.GPUs}
	return nil
}

// Describe says what Request has asked for. gpu is the cluster's name for the GPUs, and relation leads to the queue or partition, if any.
func (s *JobSpec) Describe(nodes int, gpu, relation, queue string) string {
	var asks []string
	add := func(applies bool, text string) {
		if applies {
			asks = append(asks, text)
		}
	}
	needs := s.Job.Needs
	add(nodes > 1, prose.Count(nodes, "node"))
	add(needs.CPUs > 0, prose.Count(needs.CPUs, "CPU"))
	add(needs.MemoryGiB > 0, prose.Number(needs.MemoryGiB)+" GiB")
	add(needs.GPUs > 0, prose.Number(needs.GPUs)+" "+cmp.Or(gpu, "GPU"))
	add(len(asks) == 0, "the cluster's default size")
	add(queue != "", relation+" "+queue)
	add(s.Rate > 0, "at "+prose.Dollars(s.Rate)+" an hour")
	return strings.Join(asks, ", ")
}
