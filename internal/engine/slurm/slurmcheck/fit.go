package slurmcheck

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Submission is what sbatch is given for a fit, besides its node request.
type Submission struct {
	// GPUType is that of the GRES, and "" for any. Partition is "" for the default one.
	GPUType, Partition, Constraint string
	// MaxArray is the most tasks that one array may have, and MaxQueued the most that the user may have submitted at once.
	MaxArray, MaxQueued int

	partition *Partition // nil if it is not known
	denial    denial
}

// SubmissionOf returns that of a fit to a Slurm cluster.
func SubmissionOf(f *cluster.Fit) Submission { return f.Details.(Submission) }

// candidate is a fit in the making.
type candidate struct {
	cluster.Fit
	Submission
	facts *Facts
	// script is nil for a job of gonogo's own.
	script *job.Allocation
	// These are nil where they are not known.
	association *Association
	qos         *QOS
}

// Fits implements cluster.Cluster. There is one for each partition that the job may go to, and each name that the GPU has there.
func (c *Facts) Fits(f cluster.Fit) (all []cluster.Fit) {
	asked := f.Job.Cluster
	start := candidate{Fit: f, Submission: Submission{Constraint: asked.Constraint.V}, facts: c, script: asked.Allocation}
	start.Request.Distinct = true
	if script := asked.Allocation; script != nil {
		start.Request.Devices = script.Devices
		if c.SharesMemory && script.MemoryGiB > 0 {
			start.Request.MemoryGiB = 0
		}
	}
	var overLimit []cluster.Fit
	for _, p := range c.partitionsFor(asked) {
		nodes := slices.DeleteFunc(slices.Clone(c.Nodes), func(n cluster.Node) bool {
			return p != nil && n.Partitions != nil && !slices.Contains(n.Partitions, p.Name)
		})
		for _, each := range start.in(p).withGPUNames(nodes) {
			if nodes != nil {
				each.filter(nodes)
			}
			each.charge()
			each.Details = each.Submission
			all = append(all, each.Fit)
			if slices.ContainsFunc(each.partitionBounds(), cluster.Bound.Broken) {
				overLimit = append(overLimit, each.Fit)
			}
		}
	}
	if asked.Partition.Known() && len(overLimit) > 0 && strings.EqualFold(c.EnforcePartLimits, "ALL") {
		return overLimit
	}
	return all
}

// partitionsFor has nil alone where they are not known. gonogo chooses for its own jobs, and sbatch takes the default.
func (c *Facts) partitionsFor(asked job.ClusterOptions) (all []*Partition) {
	named, script := asked.Partition, asked.Allocation
	if named.Origin == job.Unknown {
		return []*Partition{nil}
	}
	for name := range strings.SplitSeq(named.V, ",") {
		if p := c.partition(name); p != nil {
			all = append(all, p)
		}
	}
	if !named.Given() && (script == nil || script.Open || len(c.Plugins) > 0) {
		for i, p := range c.Partitions {
			if !p.Default {
				all = append(all, &c.Partitions[i])
			}
		}
	}
	if len(all) == 0 {
		return []*Partition{nil}
	}
	return all
}

func (f candidate) in(p *Partition) candidate {
	named := f.Job.Cluster.Partition
	f.partition, f.Submission.Partition = p, named.V
	if p == nil {
		return f
	}
	f.Fit.Partition, f.Paused = p.Name, p.State != ""
	if named.Given() || f.script != nil {
		f.Where = "partition " + p.Name
	}
	if !named.Given() && !p.Default {
		f.Submission.Partition = p.Name
	}
	return f
}

func (f candidate) ofType(gpu string) candidate {
	f.GPUType, f.Request.GPUDevice = gpu, strings.TrimSuffix("gpu:"+gpu, ":")
	return f
}

// withGPUNames returns a candidate for each way of naming the GPU: as a type, as a feature, or not at all.
func (f candidate) withGPUNames(nodes []cluster.Node) (all []candidate) {
	model := f.Request.Model
	if f.script != nil || model == "" {
		return []candidate{f.ofType(model)}
	}
	for _, gpu := range cluster.Matching(f.Catalog, model, cluster.GPUs(nodes...)) {
		all = append(all, f.ofType(gpu.Model))
	}
	var features []cluster.GPU
	for _, n := range nodes {
		for _, feature := range n.Features {
			if len(cluster.GPUs(n)) > 0 {
				features = append(features, cluster.GPU{Model: feature})
			}
		}
	}
	own := f.Constraint
	if strings.Contains(own, "|") {
		own = "(" + own + ")"
	}
	for _, feature := range cluster.Matching(f.Catalog, model, features) {
		featured := f.ofType("")
		featured.Constraint = strings.TrimPrefix(own+"&"+feature.Model, "&")
		all = append(all, featured)
	}
	if len(all) == 0 {
		f.AnyModel = true
		return []candidate{f.ofType("")}
	}
	return all
}

func (f *candidate) filter(nodes []cluster.Node) {
	f.FilterByModel(nodes, func(n cluster.Node) bool {
		return n.DeviceCount(f.Request.GPUDevice) > 0 && (!f.AnyModel || hasUnnamedGPUs(n))
	})
	f.Filter(func(n cluster.Node) bool {
		arch := n.Labels[cluster.ArchLabel]
		return hasFeatures(n, f.Constraint) && (arch == "" || f.Option.Arch.Or(arch) == arch)
	}, func() cluster.Mismatch {
		return cluster.Mismatch{
			At:      f.Job.Cluster.Constraint.At.Or(f.Option.Arch.At),
			Message: "no node that suits the job in " + f.Where + " is " + strings.TrimSpace(f.Constraint+" "+f.Option.Arch.V),
			Remedy:  "ask for less of the nodes",
		}
	})
	f.FilterBySize()
	f.FilterByCount()
	if f.script != nil {
		f.filterByTotals()
	}
	// Where every GPU is known to be another, Slurm must refuse the job, and not give it one of those.
	if f.AnyModel && len(cluster.GPUs(nodes...)) > 0 && !slices.ContainsFunc(nodes, hasUnnamedGPUs) {
		f.GPUType = strings.ToLower(f.Request.Model)
	}
}

// hasUnnamedGPUs reports whether neither a type nor a feature says which model they are.
func hasUnnamedGPUs(n cluster.Node) bool {
	gpus, known := cluster.GPUs(n), catalog.Embedded()
	isModel := func(name string) bool { return known.Accelerator(name) != nil || known.SoldElsewhere(name) }
	return len(gpus) > 0 && gpus[0].Model == "" && !slices.ContainsFunc(n.Features, isModel)
}

// filterByTotals demands room for the processes and the GPUs that a script spreads over the nodes.
func (f *candidate) filterByTotals() {
	script := f.script
	process := cluster.NodeRequest{CPUs: script.CPUs, GPUs: script.GPUs, GPUDevice: f.Request.GPUDevice, Distinct: true}
	if !f.facts.SharesMemory {
		process.MemoryGiB = script.MemoryGiB
	}
	processes := f.most(func(n cluster.Node) float64 { return process.Times(n, n.Capacity) })
	gpus := f.most(func(n cluster.Node) float64 { return n.DeviceCount(process.GPUDevice) })
	isEnough := processes >= float64(script.Processes.V) && gpus >= script.TotalGPUs.V
	f.Filter(func(cluster.Node) bool { return isEnough }, func() cluster.Mismatch {
		const format = "the job asks for %s, and the nodes that it may have in %s %s"
		if gpus < script.TotalGPUs.V {
			message := fmt.Sprintf(format, prose.Count(script.TotalGPUs.V, "GPU"), f.Where, "have "+prose.Number(gpus))
			return cluster.Mismatch{At: script.TotalGPUs.At, Message: message, Remedy: "ask for at most " + prose.Count(gpus, "GPU")}
		}
		message := fmt.Sprintf(format, strconv.Itoa(script.Processes.V)+" such tasks", f.Where, "hold "+prose.Number(processes))
		return cluster.Mismatch{At: script.Processes.At, Message: message, Remedy: "ask for at most " + prose.Count(processes, "task")}
	})
}

// most adds up an amount over the best of the nodes, as many as the script may have.
func (f *candidate) most(of func(cluster.Node) float64) (sum float64) {
	left := cmp.Or(f.script.MostNodes, math.MaxInt)
	largestFirst := func(a, b cluster.Node) int { return cmp.Compare(of(b), of(a)) }
	for _, n := range slices.SortedFunc(slices.Values(f.Nodes), largestFirst) {
		if taken := min(left, n.Number()); taken > 0 {
			sum += of(n) * float64(taken)
			left -= taken
		}
	}
	return sum
}

// features returns the names in a constraint.
func features(constraint string) (names []string) {
	for _, term := range strings.FieldsFunc(constraint, func(r rune) bool { return strings.ContainsRune("&|,()[] ", r) }) {
		if name, _, _ := strings.Cut(term, "*"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// hasFeatures tests a constraint that has only "and", or only "or". Any other may be met by nodes that differ, and passes.
func hasFeatures(n cluster.Node, constraint string) bool {
	names := features(constraint)
	has := func(name string) bool { return slices.Contains(n.Features, name) }
	switch isAll, isAny := strings.ContainsAny(constraint, "&,"), strings.Contains(constraint, "|"); {
	case isAll && isAny || strings.Contains(constraint, "*"):
		return true
	case isAny:
		return slices.ContainsFunc(names, has)
	}
	return len(slices.DeleteFunc(names, has)) == 0
}
