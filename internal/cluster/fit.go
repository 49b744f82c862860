package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// NodeRequest is what one role of a task asks of each of its nodes. Zero leaves an amount to the cluster.
type NodeRequest struct {
	Nodes                    int
	CPUs, MemoryGiB, DiskGiB float64
	// GPUs are of the Model, or of any for "". GPUDevice is the cluster's name for them.
	GPUs             float64
	Model, GPUDevice string
	// Devices are the others, by the cluster's own names.
	Devices map[string]job.Value[float64]
	// Distinct means that no two of a task's nodes may be the same one. Each then takes at least a CPU.
	Distinct bool
}

func newRequest(c offering.Catalog, pool *job.Pool, res *job.Resources) NodeRequest {
	r := NodeRequest{Nodes: pool.NodeCount(), CPUs: res.CPUs.V.N, MemoryGiB: res.Memory.V.For(max(res.CPUs.V.N, 1))}
	m, _ := c.Machine(res.Machine.V)
	switch {
	case IsTPU(c, res.Accelerator.V):
	case res.Accelerator.Given() || res.Count.Known():
		r.GPUs = math.Ceil(res.Count.Or(1))
		if !strings.EqualFold(res.Accelerator.V, job.AnyGPU) {
			r.Model = res.Accelerator.V
		}
	case m != nil && m.Accelerator != "" && !IsTPU(c, m.Accelerator):
		r.GPUs, r.Model = math.Ceil(m.Count), m.Accelerator
	}
	return r
}

// dimension is one amount of a request.
type dimension struct {
	name string // as it follows a number
	// device is the cluster's name for it, if it is one.
	device string
	need   float64
	has    func(Capacity) float64
	// mayBeUnknown means that a node which shows none may have any amount.
	mayBeUnknown bool
	at           func(*job.Resources) source.Span
}

// dimensions are in the order in which nodes are tested.
func (r NodeRequest) dimensions() []dimension {
	all := []dimension{{
		name: r.gpuName(), device: r.GPUDevice, need: r.GPUs, has: func(c Capacity) float64 { return c.DeviceCount(r.GPUDevice) },
		at: func(res *job.Resources) source.Span { return res.Count.At.Or(res.Accelerator.At) },
	}}
	for _, name := range slices.Sorted(maps.Keys(r.Devices)) {
		all = append(all, dimension{
			name: "of " + name, device: name, need: r.Devices[name].V, has: func(c Capacity) float64 { return c.DeviceCount(name) },
			at: func(*job.Resources) source.Span { return r.Devices[name].At },
		})
	}
	cpus := r.CPUs
	if r.Distinct {
		cpus = max(cpus, 1)
	}
	return append(all, dimension{
		name: "CPUs", need: cpus, has: func(c Capacity) float64 { return c.CPUs }, mayBeUnknown: true,
		at: func(res *job.Resources) source.Span { return res.CPUs.At },
	}, dimension{
		name: "GiB of memory", need: r.MemoryGiB, has: func(c Capacity) float64 { return float64(c.Memory) }, mayBeUnknown: true,
		at: func(res *job.Resources) source.Span { return res.Memory.At },
	}, dimension{
		name: "GiB of disk", need: r.DiskGiB, has: func(c Capacity) float64 { return float64(c.Disk) }, mayBeUnknown: true,
		at: func(res *job.Resources) source.Span { return res.At },
	})
}

func (r NodeRequest) gpuName() string { return strings.TrimSpace(r.Model + " GPUs") }

// times returns how often the amount goes into some of a node's capacity.
func (d dimension) times(n Node, part Capacity) float64 {
	if d.need == 0 || d.mayBeUnknown && d.has(n.Capacity) == 0 {
		return math.Inf(1)
	}
	return math.Floor(d.has(part)/d.need + slack)
}

// Times returns how often the request goes into some of a node's capacity.
func (r NodeRequest) Times(n Node, part Capacity) float64 {
	times := math.Inf(1)
	for _, d := range r.dimensions() {
		times = min(times, d.times(n, part))
	}
	return times
}

// Fit is how one alternative of one role stands on a cluster, in one of the ways in which it could be asked for.
type Fit struct {
	Catalog offering.Catalog
	Cluster *Info
	Job     *job.Job
	Pool    *job.Pool
	Option  *job.Resources
	Request NodeRequest

	// Partition is the part of the cluster that the nodes are in, if it has such parts. Where words what was searched.
	Partition, Where string
	// Nodes are those that can hold the request. Where none can, Mismatch says why, and they are those that came nearest.
	Nodes    []Node
	Mismatch *Mismatch
	passed   int // filters
	Bounds   []Bound

	// AnyModel means that the cluster does not say which GPUs these nodes have.
	AnyModel bool
	// Forbidden means that the user may not ask in this way, and Paused that no such job starts for now.
	Forbidden, Paused bool
	// Details are the engine's own.
	Details any
}

// Mismatch is why no node will do, and what comes nearest.
type Mismatch struct {
	At              source.Span
	Message, Remedy string
	// OfModel means that no node has GPUs of the model.
	OfModel bool
}

// Subject names what makes the request in a sentence.
func (f *Fit) Subject() string {
	if len(f.Job.Pools) > 1 && f.Pool.Role != "" {
		return "role " + f.Pool.Role
	}
	return "a task"
}

// Filter keeps the nodes that pass a test. If none does it keeps them all, asks for the reason, and makes later filters do nothing.
func (f *Fit) Filter(passes func(Node) bool, reason func() Mismatch) {
	if f.Mismatch != nil {
		return
	}
	kept := slices.DeleteFunc(slices.Clone(f.Nodes), func(n Node) bool { return !passes(n) })
	if len(kept) == 0 {
		f.Mismatch = new(reason())
		return
	}
	f.Nodes = kept
	f.passed++
}

// FilterByModel starts with some nodes, and keeps those that have the GPUs' model.
func (f *Fit) FilterByModel(nodes []Node, hasModel func(Node) bool) {
	f.Nodes = nodes
	f.Filter(func(Node) bool { return true }, func() Mismatch {
		return Mismatch{At: f.Job.Cluster.Partition.At, Message: f.Where + " has no nodes", Remedy: "use another cluster"}
	})
	f.Filter(func(n Node) bool { return f.Request.GPUs == 0 || hasModel(n) }, func() Mismatch {
		remedy := "ask for no GPU, or use another cluster"
		if models := f.Cluster.Models(); len(models) > 0 {
			remedy = "ask for a GPU that the cluster has: " + prose.Or(models)
		}
		at := f.Option.Accelerator.At.Or(f.Option.Count.At, f.Option.Machine.At)
		return Mismatch{At: at, Message: f.Where + " has no node with " + f.Request.gpuName(), Remedy: remedy, OfModel: true}
	})
}

// FilterBySize keeps the nodes that have all the request's amounts.
func (f *Fit) FilterBySize() {
	for _, d := range f.Request.dimensions() {
		f.Filter(func(n Node) bool { return d.times(n, n.Capacity) >= 1 }, func() Mismatch { return f.tooLarge(d) })
	}
}

func (f *Fit) tooLarge(d dimension) Mismatch {
	largest := slices.MaxFunc(f.Nodes, func(a, b Node) int { return cmp.Compare(d.has(a.Capacity), d.has(b.Capacity)) })
	has := d.has(largest.Capacity)
	most := prose.Number(math.Floor(has*100) / 100) // rounded down, so that the remedy fits
	m := Mismatch{At: d.at(f.Option), Remedy: "ask for at most " + most + " " + d.name}
	m.Message = fmt.Sprintf("%s needs %s %s on one node, and the largest that suits it in %s (%s) has %s",
		f.Subject(), prose.Number(d.need), d.name, f.Where, NodeNames(largest), most)
	if has == 0 {
		m.Remedy = "leave that out, or use another cluster"
	}
	return m
}

// FilterByCount demands that the nodes hold all those of the role at once.
func (f *Fit) FilterByCount() {
	places := f.places()
	if f.Request.Distinct {
		all, _ := Count(f.Nodes)
		places = float64(all)
	}
	f.Filter(func(Node) bool { return places >= float64(f.Request.Nodes) }, func() Mismatch {
		const format = "%s needs %d such nodes at once, and %s has room for %s"
		message := fmt.Sprintf(format, f.Subject(), f.Request.Nodes, f.Where, prose.Number(places))
		return Mismatch{At: f.Pool.Nodes.At, Message: message, Remedy: "ask for at most " + prose.Count(places, "node")}
	})
}

// places returns how often the request goes into the nodes.
func (f *Fit) places() (places float64) {
	for _, n := range f.Nodes {
		places += float64(n.Number()) * f.Request.Times(n, n.Capacity)
	}
	return places
}

// Fits reports whether the role can ever start in this way.
func (f *Fit) Fits() bool {
	return f.Mismatch == nil && !f.Forbidden && !slices.ContainsFunc(f.Bounds, Bound.Broken)
}

// Down reports whether too few of the nodes take jobs for now.
func (f *Fit) Down() bool {
	_, up := Count(f.Nodes)
	return len(f.Nodes) > 0 && (up < 1 || f.Request.Distinct && up < f.Request.Nodes)
}

// Busy reports whether every node was just seen to be too full for the request, and nothing adds one.
func (f *Fit) Busy() bool {
	return len(f.Nodes) > 0 && f.Cluster.Autoscaler == "" && !slices.ContainsFunc(f.Nodes, func(n Node) bool {
		return n.Down < n.Number() && (n.Free == nil || f.Request.Times(n, *n.Free) >= 1)
	})
}

// compare puts the best first, and then the failures that got the furthest, as they make the best explanation.
func compare(a, b Fit) int {
	if a.Mismatch != nil && b.Mismatch != nil {
		return b.passed - a.passed
	}
	return a.grade() - b.grade()
}

// grade is higher for a worse fault.
func (f *Fit) grade() int {
	worstFirst := []bool{f.Mismatch != nil, f.Forbidden, !f.Fits(), f.Down() || f.Paused, f.AnyModel, true}
	return -slices.Index(worstFirst, true)
}
