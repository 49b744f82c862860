package check

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

func clusterFit(s seating) {
	if s.Failed(s.Job, "spec/cluster-name", "fit/pod") {
		return
	}
	if s.Lack == plan.NoLack {
		s.waits()
		return
	}
	at, lack, remedy := s.lack()
	f := s.Report(s.never(), at.Or(s.Job.At), "%s", lack)
	switch f.Remedy = remedy; s.Cluster.Autoscaler {
	case "":
		f.Message += ", so the job never starts"
	case account.UnknownAutoscaler:
		f.Severity, f.Message = Warning, f.Message+", so the job stays pending unless an autoscaler adds such a node"
	default:
		f.Severity, f.Message = Warning, f.Message+", so the job waits for "+s.Cluster.Autoscaler+" to add such a node, if it can"
	}
	if s.Lack == plan.NoModel && s.Job.Cluster.Allocation != nil {
		f.Change(s.Option.Accelerator, suggest.Closest(s.Demand.Model, s.models()))
	}
	s.offerPartitions(f)
}

func (s seating) waits() {
	if !s.Fits() {
		return
	}
	at, asked := s.Option.Span(), s.Job.Cluster
	switch {
	case s.Partition != nil && s.Partition.State != "":
		// A partition that is down takes jobs and holds them; one that is drained or inactive refuses them.
		f := s.Report(ErrorIf(s.Try != nil && s.Partition.State != "DOWN"), asked.Partition.At.Or(at), "partition %s is %s, so no new job starts there for now", s.Partition.Name, s.Partition.State)
		f.WithRemedy("wait until it is up")
		s.offerPartitions(f)
	case s.Down():
		s.Warn(at, "too few of the nodes that can hold a task are up (%s), so the job waits until they return", nodeNames(s.Nodes)).WithRemedy("wait, or ask the cluster's administrator")
	case s.Busy() && s.Cluster.Autoscaler == "":
		s.Warn(at, "the nodes that can hold a task (%s) are in use, so the job waits its turn", nodeNames(s.Nodes)).WithRemedy("wait, or ask for less")
	case s.Seat.Partition != "" && !asked.Partition.Given() && asked.Allocation == nil:
		s.Report(Note, at, "the default partition does not take this job, so it goes to %s", s.Seat.Partition).WithRemedy("name a partition under slurm to choose another")
	}
	if s.AnyModel {
		s.Warn(s.Option.Accelerator.At.Or(at), "%s does not say which model its GPUs are, so a task may get another than %s", s.Cluster.Title(), s.Demand.Model).
			WithRemedy("choose the nodes with node_selector or constraint")
	}
}

func nodeNames(nodes []account.Node) string {
	var names []string
	for _, n := range nodes {
		name := cmp.Or(n.Name, "a node")
		if n.Number() > 1 {
			name += fmt.Sprintf(" and %d like it", n.Number()-1)
		}
		names = append(names, name)
	}
	return prose.Some(names, 3)
}

// where names what was searched.
func (s seating) where() string {
	if asked := s.Job.Cluster; s.Partition != nil && (asked.Partition.Given() || asked.Allocation != nil) {
		return "partition " + s.Partition.Name
	}
	return s.Cluster.Title()
}

func (s seating) models() (names []string) {
	for _, gpu := range plan.GPUsOn(s.Cluster.Nodes) {
		if gpu.Model != "" && !slices.Contains(names, gpu.Model) {
			names = append(names, gpu.Model)
		}
	}
	return names
}

// lack words why no node will do, and what comes nearest.
func (s seating) lack() (at source.Span, message, remedy string) {
	d, res := s.Demand, s.Option
	switch s.Lack {
	case plan.NoModel:
		if remedy = "ask for no GPU, or use another cluster"; len(s.models()) > 0 {
			remedy = "ask for a GPU that the cluster has: " + prose.Or(s.models())
		}
		return res.Accelerator.At.Or(res.Count.At, res.Machine.At), fmt.Sprintf("%s has no node with %s", s.where(), strings.TrimSpace(d.Model+" GPUs")), remedy
	case plan.NoLabels:
		return s.unmetLabel()
	case plan.FewGPUs:
		return s.tooLarge(res.Count.At.Or(res.Accelerator.At), strings.TrimSpace(d.Model+" GPUs"), d.GPUs, func(n account.Node) float64 { return s.GPUsOf(n.Room) })
	case plan.FewDevices:
		names := slices.Sorted(maps.Keys(d.Devices))
		name := names[max(slices.IndexFunc(names, func(name string) bool {
			return !slices.ContainsFunc(s.Nodes, func(n account.Node) bool { return plan.Devices(n.Room, name) >= d.Devices[name].V })
		}), 0)]
		return s.tooLarge(d.Devices[name].At, "of "+name, d.Devices[name].V, func(n account.Node) float64 { return plan.Devices(n.Room, name) })
	case plan.SmallCPUs:
		return s.tooLarge(res.CPUs.At, "CPUs", d.CPUs, func(n account.Node) float64 { return n.CPUs })
	case plan.SmallMemory:
		return s.tooLarge(res.Memory.At, "GiB of memory", d.MemoryGiB, func(n account.Node) float64 { return float64(n.Memory) })
	case plan.SmallDisk:
		return s.tooLarge(res.At, "GiB of disk", d.DiskGiB, func(n account.Node) float64 { return float64(n.Disk) })
	case plan.Tainted:
		return res.Span(), fmt.Sprintf("every node that could hold a task has a taint that the pod does not tolerate (%s on %s)", prose.And(s.Untolerated(s.Nodes[0])), nodeNames(s.Nodes[:1])),
			"add the taint's key under tolerations, if those nodes are meant for this job"
	case plan.FewNodes:
		return s.Job.Pools[0].Nodes.At, fmt.Sprintf("a task needs %d such nodes at once, and %s has room for %s", d.Nodes, s.where(), prose.Number(s.Places())), "ask for at most " + prose.Count(s.Places(), "node")
	case plan.FewInAll:
		script := s.Job.Cluster.Allocation
		processes, gpus := s.InAll(s.Cluster)
		if gpus < script.TotalGPUs.V {
			return script.TotalGPUs.At, fmt.Sprintf("the job asks for %s, and the nodes that it may have in %s have %s", prose.Count(script.TotalGPUs.V, "GPU"), s.where(), prose.Number(gpus)), "ask for at most " + prose.Count(gpus, "GPU")
		}
		return script.Processes.At, fmt.Sprintf("the job asks for %d such tasks, and the nodes that it may have in %s hold %s", script.Processes.V, s.where(), prose.Number(processes)), "ask for at most " + prose.Count(processes, "task")
	default:
		return s.Job.Cluster.Partition.At, s.where() + " has no nodes", "use another cluster"
	}
}

func (s seating) tooLarge(at source.Span, what string, need float64, has func(account.Node) float64) (_ source.Span, message, remedy string) {
	largest := slices.MaxFunc(s.Nodes, func(a, b account.Node) int { return cmp.Compare(has(a), has(b)) })
	// Rounded down, so that the remedy fits.
	most := prose.Number(math.Floor(has(largest)*100) / 100)
	message = fmt.Sprintf("a task needs %s %s on one node, and the largest that suits it in %s (%s) has %s", prose.Number(need), what, s.where(), nodeNames([]account.Node{largest}), most)
	if has(largest) == 0 {
		return at, message, "leave that out, or use another cluster"
	}
	return at, message, "ask for at most " + most + " " + what
}

func (s seating) unmetLabel() (at source.Span, message, remedy string) {
	if s.Job.Engine == job.Slurm {
		asked := strings.TrimSpace(s.Seat.Constraint + " " + s.Option.Arch.V)
		return s.Job.Cluster.Constraint.At.Or(s.Option.Arch.At), fmt.Sprintf("no node that suits the job in %s is %s", s.where(), asked), "ask for less of the nodes"
	}
	all := slices.Concat(s.Demand.Selector, slices.Concat(s.Demand.Terms...))
	for _, r := range all {
		if slices.ContainsFunc(s.Nodes, func(n account.Node) bool { return plan.Meets(n, r) }) {
			continue
		}
		var values, keys []string
		for _, n := range s.Nodes {
			values, keys = append(values, n.Values(r.Key)...), slices.AppendSeq(keys, maps.Keys(n.Labels))
		}
		slices.Sort(values)
		slices.Sort(keys)
		if remedy = cmp.Or(suggest.Hint(r.Key, keys), "leave it out, as none has that label"); len(values) > 0 {
			remedy = "the nodes have " + prose.Some(slices.Compact(values), 5)
		}
		test := strings.TrimSpace(r.Key + " " + r.Operator + " " + strings.Join(r.Values, ","))
		return r.At, fmt.Sprintf("no node that suits the job in %s has %s", s.where(), strings.Replace(test, " In ", "=", 1)), remedy
	}
	return all[0].At, "no node of " + s.where() + " has all the labels that the pod selects", "select fewer; `kubectl get nodes --show-labels` lists them"
}
