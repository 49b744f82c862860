package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
)

// NodeRequest is what each node of one task asks a cluster for, in that cluster's own words. Zero leaves a field to the cluster.
type NodeRequest struct {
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

// Fit is how one alternative of a job stands on a cluster, and on Slurm in one partition.
type Fit struct {
	Seat   NodeRequest
	Job    *job.Job
	Option *job.Resources
	Demand Demand

	// Lack is the first test that no node passed, and Nodes are those that passed all before it.
	Lack  Lack
	Nodes []account.Node
	// AnyModel means that the cluster does not say which GPUs these nodes have.
	AnyModel bool
	Bounds   []Bound
	// Unsettled names the quotas whose scopes may or may not take in the pod.
	Unsettled []string

	// These are nil where they are not known.
	Partition   *account.Partition
	Association *account.Association
	QOS         *account.QOS
	Bar         Bar
}

// OnCluster chooses among a job's alternatives. The cluster is nil where nothing is known of it.
func OnCluster(c *catalog.Catalog, cluster *account.Cluster, j *job.Job) NodeRequest {
	return Fits(c, cluster, j)[0].Seat
}

// Fits returns every way in which a job could go to a cluster, best first. There is at least one.
func Fits(c *catalog.Catalog, cluster *account.Cluster, j *job.Job) (all []Fit) {
	options := j.Pools[0].Options
	if j.Cluster.Pod != nil {
		options = options[:1] // the others are only the nodes that GKE could have
	}
	for _, option := range options {
		f := Fit{Job: j, Option: option, Demand: demandOf(c, j, option)}
		if j.Engine == job.Slurm {
			all = append(all, f.onSlurm(c, cmp.Or(cluster, &account.Cluster{}))...)
		} else {
			all = append(all, f.onKubernetes(c, cluster)...)
		}
	}
	slices.SortStableFunc(all, func(a, b Fit) int { return a.rank() - b.rank() })
	return all
}

// Fits reports whether the job can ever start in this way.
func (f Fit) Fits() bool {
	return f.Lack == NoLack && f.Bar == NoBar && !slices.ContainsFunc(f.Bounds, Bound.Broken)
}

// rank puts the failures that got the furthest first, as they make the best explanation.
func (f Fit) rank() int {
	switch {
	case f.Fits() && (f.Down() || f.Partition != nil && f.Partition.State != ""):
		return 2
	case f.Fits() && f.AnyModel:
		return 1
	case f.Fits():
		return 0
	case f.Lack != NoLack:
		return 5 + int(FewInAll-f.Lack)
	case f.Bar != NoBar:
		return 4
	}
	return 3
}

// Down reports whether too few of the nodes take jobs for now.
func (f Fit) Down() bool {
	up := 0
	for _, n := range f.Nodes {
		up += n.Number() - n.Down
	}
	return len(f.Nodes) > 0 && up < f.leastNodes()
}

// Busy reports whether every node was just seen to be too full for a task.
func (f Fit) Busy() bool {
	return len(f.Nodes) > 0 && !slices.ContainsFunc(f.Nodes, func(n account.Node) bool {
		return n.Down < n.Number() && (n.Free == nil || f.times(*n.Free, n) >= 1)
	})
}

// AtOnce returns how many tasks the nodes and the limits allow at once, if nobody else is there.
func (f Fit) AtOnce() int {
	most := float64(f.Job.Width())
	var room float64
	for _, n := range f.Nodes {
		room += f.times(n.Room, n) * float64(n.Number())
	}
	if f.Lack == NoLack && len(f.Nodes) > 0 {
		most = min(most, room/float64(f.Demand.Nodes))
	}
	for _, b := range f.Bounds {
		most = min(most, b.Times())
	}
	return max(int(math.Floor(most)), 1)
}
