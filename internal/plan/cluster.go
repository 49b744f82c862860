package plan

import (
	"math"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Seat is what each node of one task asks a cluster for, in that cluster's own words. Zero leaves a field to the cluster.
type Seat struct {
	CPUs, MemoryGiB, DiskGiB float64
	GPUs                     int
	// GPU is the resource on Kubernetes, such as nvidia.com/gpu, and the type of GRES on Slurm, where "" is any.
	GPU string

	// For Kubernetes: the labels that a node must have, and the keys of the taints that it may have.
	Selector    map[string]string
	Tolerations []string

	// For Slurm. Array is the most tasks that one array may have, and Queued the most that the user may have submitted at once.
	Partition, Constraint string
	Array, Queued         int
}

// OnCluster chooses among a job's alternatives. The cluster is nil where nothing is known of it.
func OnCluster(c *catalog.Catalog, _ *account.Cluster, j *job.Job) Seat {
	res := j.Pools[0].Options[0]
	seat := Seat{CPUs: res.CPUs.V.N, MemoryGiB: res.Memory.V.For(max(res.CPUs.V.N, 1)), Partition: j.Cluster.Partition.V, Constraint: j.Cluster.Constraint.V}
	if model := c.Accelerator(res.Accelerator.V); model != nil {
		if seat.GPUs = int(math.Ceil(res.Count.Or(1))); j.Engine == job.Kubernetes {
			seat.GPU, seat.Selector = "nvidia.com/gpu", map[string]string{"cloud.google.com/gke-accelerator": model.ComputeName}
		}
	}
	return seat
}
