// Package launch places a job on a cluster.
package launch

import (
	"cmp"
	"errors"
	"strings"

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Cluster is the cluster that a group goes to.
type Cluster struct {
	// Context and Namespace are kept with the run, which so stays where it is when the user's kubeconfig moves on.
	Context, Namespace string
	Catalog            *catalog.Catalog
	Seat               func(*job.Job) plan.NodeRequest
}

// Place gives a group's specs what they ask the cluster for.
func (c Cluster) Place(specs []engine.JobSpec, g *job.Group) error {
	for i, j := range g.Jobs {
		spec, seat := &specs[i], c.Seat(j)
		spec.Slots = min(j.Width(), cmp.Or(seat.Queued, job.MaxTasks))
		spec.Job.Needs = engine.Needs{CPUs: seat.CPUs, MemoryGiB: seat.MemoryGiB, GPUs: float64(seat.GPUs)}
		spec.Job.Cluster = &engine.Cluster{Nodes: j.Pools[0].NodeCount(), Parallelism: spec.Slots, GPU: seat.GPU}
		if len(spec.Job.Steps) > 0 {
			return errors.New("a Batch job's runnables cannot run on a cluster as they are; `gonogo convert` turns it into a job file")
		}
		for _, option := range j.Pools[0].Options {
			if j.Cluster.Pod == nil && plan.IsTPU(c.Catalog, option) {
				return source.Errorf(option.Accelerator.At, "gonogo does not ask a cluster for TPUs, and does not run %s without them", j.Name)
			}
		}
		if j.Engine == job.Slurm {
			toSlurm(spec.Job.Cluster, j, seat)
		} else if err := c.toKubernetes(spec, g, j, seat); err != nil {
			return err
		}
		spec.Job.Array = &spec.Job.Cluster.Array
	}
	return nil
}

func toSlurm(c *engine.Cluster, j *job.Job, seat plan.NodeRequest) {
	c.Partition, c.Constraint, c.Account, c.QOS = seat.Partition, seat.Constraint, j.Cluster.Account.V, j.Cluster.QOS.V
	// An array of all that the user may submit would wait for their last other job.
	if c.Nodes == 1 && seat.Array != 1 {
		c.Array = min(cmp.Or(seat.Array, slurm.UsualArray), cmp.Or((seat.Queued+1)/2, slurm.LargestArray), slurm.LargestArray)
	}
}

func (c Cluster) toKubernetes(spec *engine.JobSpec, g *job.Group, j *job.Job, seat plan.NodeRequest) error {
	if g.Format == job.KubernetesFormat {
		native, err := apischema.Encode(j.Native, "kubernetes", "batch.v1.Job")
		whole := engine.TaskSpec{Name: j.Name, Tasks: 1, Cluster: &engine.Cluster{Context: c.Context, Namespace: c.Namespace, Native: native}}
		*spec = engine.JobSpec{Job: whole, Slots: 1, Stall: spec.Stall}
		return err
	}
	k := spec.Job.Cluster
	k.Context, k.Namespace, k.Queue, k.ServiceAccount, k.Labels = c.Context, c.Namespace, j.Cluster.Queue.V, g.ServiceAccount.V, job.ByName(g.Labels)
	k.Selector, k.Tolerations, k.DiskGiB, k.RunAs = seat.Selector, seat.Tolerations, seat.DiskGiB, j.Cluster.RunAs.V
	for _, name := range j.Cluster.PullSecrets {
		k.PullSecrets = append(k.PullSecrets, name.V)
	}
	if folder, ok := strings.CutPrefix(g.Staging.V, job.ClaimScheme); ok {
		k.Claim, k.ClaimFolder, _ = strings.Cut(folder, "/")
	}
	// An image's own entry point has nothing that would find its row.
	if k.Nodes == 1 && spec.Job.Script != "" {
		k.Array = kubernetes.LargestArray
	}
	return nil
}
