package plan

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Bar is why the user may not use a partition in the way that the job asks.
type Bar uint8

// The bars.
const (
	NoBar Bar = iota
	ClosedPartition
	NoAssociation
	DeniedAccount
	DeniedQOS
	UngrantedQOS
)

// onSlurm returns a fitting for each partition that the job may go to.
func (f Fit) onSlurm(c *catalog.Catalog, cluster *account.Cluster) (all []Fit) {
	named := f.Job.Cluster.Partition
	var broken []Fit
	for _, partition := range partitionsFor(cluster, f.Job) {
		for _, each := range f.inPartition(c, cluster, partition) {
			if each.Seat.Partition = named.V; !named.Given() && partition != nil && !partition.Default {
				each.Seat.Partition = partition.Name
			}
			if all = append(all, each); slices.ContainsFunc(each.Bounds, func(b Bound) bool { return b.Broken() && strings.HasPrefix(b.Owner, "partition") }) {
				broken = append(broken, each)
			}
		}
	}
	if named.Known() && len(broken) > 0 && strings.EqualFold(cluster.EnforcePartLimits, "ALL") {
		return broken
	}
	return all
}

// partitionsFor has nil alone where they are not known. gonogo chooses for its own jobs, and sbatch takes the default.
func partitionsFor(cluster *account.Cluster, j *job.Job) (all []*account.Partition) {
	named, script := j.Cluster.Partition, j.Cluster.Allocation
	if named.Origin == job.Unknown {
		return []*account.Partition{nil}
	}
	for name := range strings.SplitSeq(named.V, ",") {
		if p := cluster.Partition(name); p != nil {
			all = append(all, p)
		}
	}
	if !named.Given() && (script == nil || script.Open || len(cluster.Plugins) > 0) {
		for i, p := range cluster.Partitions {
			if !p.Default {
				all = append(all, &cluster.Partitions[i])
			}
		}
	}
	if len(all) == 0 {
		return []*account.Partition{nil}
	}
	return all
}

// inPartition returns a fitting for each way of naming the GPU there: as a type, as a feature, or not at all.
func (f Fit) inPartition(c *catalog.Catalog, cluster *account.Cluster, p *account.Partition) (all []Fit) {
	nodes := slices.DeleteFunc(slices.Clone(cluster.Nodes), func(n account.Node) bool {
		return p != nil && n.Partitions != nil && !slices.Contains(n.Partitions, p.Name)
	})
	f.Partition, f.Seat = p, f.Demand.seat()
	f.Seat.Constraint = f.Job.Cluster.Constraint.V
	if script := f.Job.Cluster.Allocation; script != nil && cluster.SharesMemory && script.MemoryGiB > 0 {
		f.Demand.MemoryGiB = 0
	}
	for _, f := range f.withGPUNames(c, nodes) {
		if nodes != nil {
			f.sift(nodes, func(n account.Node) bool {
				return f.Demand.GPUs == 0 || f.GPUsOf(n.Room) > 0 && (!f.AnyModel || !namesAModel(c, n))
			}, func(n account.Node) bool {
				arch := n.Labels[account.ArchLabel]
				return HasFeatures(n, f.Seat.Constraint) && (arch == "" || f.Option.Arch.Or(arch) == arch)
			})
			if processes, gpus := f.InAll(cluster); f.Lack == NoLack && f.Job.Cluster.Allocation != nil &&
				(processes < float64(f.Job.Cluster.Allocation.Processes.V) || gpus < f.Job.Cluster.Allocation.TotalGPUs.V) {
				f.Lack = FewInAll
			}
			// Where every GPU is known to be another, Slurm must refuse the job, and not give it one of those.
			isUnnamed := func(n account.Node) bool { return len(n.GPUs()) > 0 && !namesAModel(c, n) }
			if f.AnyModel && len(GPUsOn(nodes)) > 0 && !slices.ContainsFunc(nodes, isUnnamed) {
				f.Seat.GPU = strings.ToLower(f.Demand.Model)
			}
		}
		f.account(cluster)
		all = append(all, f)
	}
	return all
}

func (f Fit) withGPUNames(c *catalog.Catalog, nodes []account.Node) (all []Fit) {
	model := f.Demand.Model
	if f.Job.Cluster.Allocation != nil || model == "" {
		f.Seat.GPU = model
		return []Fit{f}
	}
	for _, gpu := range namesFor(c, model, GPUsOn(nodes)) {
		typed := f
		typed.Seat.GPU = gpu.Model
		all = append(all, typed)
	}
	var features []account.GPU
	for _, n := range nodes {
		for _, feature := range n.Features {
			if len(n.GPUs()) > 0 {
				features = append(features, account.GPU{Model: feature})
			}
		}
	}
	for _, feature := range namesFor(c, model, features) {
		featured := f
		if own := f.Seat.Constraint; strings.Contains(own, "|") {
			featured.Seat.Constraint = "(" + own + ")"
		}
		featured.Seat.Constraint = strings.TrimPrefix(featured.Seat.Constraint+"&"+feature.Model, "&")
		all = append(all, featured)
	}
	if f.AnyModel = true; len(all) == 0 {
		return []Fit{f}
	}
	return all
}

func namesAModel(c *catalog.Catalog, n account.Node) bool {
	return n.GPUs()[0].Model != "" || slices.ContainsFunc(n.Features, func(name string) bool { return c.Accelerator(name) != nil || c.SoldElsewhere(name) })
}

// InAll returns the most processes and GPUs that an sbatch script can spread over the nodes.
func (f Fit) InAll(cluster *account.Cluster) (processes, gpus float64) {
	script := f.Job.Cluster.Allocation
	if script == nil {
		return 0, 0
	}
	each := Fit{Job: f.Job, Seat: f.Seat, Demand: Demand{CPUs: script.CPUs, GPUs: script.GPUs}}
	if !cluster.SharesMemory {
		each.Demand.MemoryGiB = script.MemoryGiB
	}
	best := func(of func(account.Node) float64) (sum float64) {
		left := cmp.Or(script.MostNodes, math.MaxInt)
		for _, n := range slices.SortedFunc(slices.Values(f.Nodes), func(a, b account.Node) int { return cmp.Compare(of(b), of(a)) }) {
			if taken := min(left, n.Number()); taken > 0 {
				sum, left = sum+of(n)*float64(taken), left-taken
			}
		}
		return sum
	}
	return best(func(n account.Node) float64 { return each.times(n.Room, n) }), best(func(n account.Node) float64 { return f.GPUsOf(n.Room) })
}

// Features returns the names in a constraint.
func Features(constraint string) (names []string) {
	for _, term := range strings.FieldsFunc(constraint, func(r rune) bool { return strings.ContainsRune("&|,()[] ", r) }) {
		name, _, _ := strings.Cut(term, "*")
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// HasFeatures judges a constraint that has only "and", or only "or". Any other may be met by nodes that differ, and passes.
func HasFeatures(n account.Node, constraint string) bool {
	names := Features(constraint)
	has := func(name string) bool { return slices.Contains(n.Features, name) }
	switch isAll, isAny := strings.ContainsAny(constraint, "&,"), strings.Contains(constraint, "|"); {
	case isAll && isAny || strings.Contains(constraint, "*"):
		return true
	case isAny:
		return slices.ContainsFunc(names, has)
	}
	return len(slices.DeleteFunc(names, has)) == 0
}
