package job

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Pool is the like machines of one role in a task.
type Pool struct {
	Role    string // "" in a job with one pool
	Nodes   Value[int]
	Options []*Resources // alternatives, any one of which will do; never empty
	Ordered bool         // the options are in order of preference
	// Phase orders the roles. Those of one phase run at once, when those of the phases before it have ended.
	Phase int
	// Pod is set where a manifest writes the role's pods out.
	Pod *Pod
}

// NodeCount returns how many of the pool's machines one task has.
func (p *Pool) NodeCount() int { return max(p.Nodes.Or(1), 1) }

// AnyCloud lets a request go to whichever cloud has what it asks for, those that gonogo does not know too.
const AnyCloud = "*"

// CloudOf returns the cloud that one of the job's alternatives names, and else its engine's. It is "" where neither has one.
func (j *Job) CloudOf(res *Resources) string { return cmp.Or(res.Cloud, j.Supports.Cloud) }

// MayUse reports whether a cloud may be asked to create the job's machines. A cluster's nodes are there already.
func (j *Job) MayUse(cloud string) bool {
	allows := func(res *Resources) bool { return res.Cloud == AnyCloud || j.CloudOf(res) == cloud }
	return j.Service != "" && !j.Supports.OnCluster() && slices.ContainsFunc(j.Pools[0].Options, allows)
}

// Naming is the API whose spelling of accelerators a format demands. Each cloud declares its own.
type Naming string

// AnyName takes every spelling.
const AnyName Naming = ""

// Service is what creates a job's machines in a cloud. Each cloud declares its own.
type Service string

// Mode is a way of buying a machine.
type Mode string

// The modes. Legacy preemptible VMs count as Spot.
const (
	OnDemand    Mode = "on-demand"
	Spot        Mode = "spot"
	FlexStart   Mode = "flex-start"
	Reservation Mode = "reservation"
)

// Resources is what one machine must be, and where.
type Resources struct {
	At        source.Span
	Cloud     string          // a name, AnyCloud, or "" for none
	Locations []Value[string] // regions and zones; none means anywhere

	Machine, Accelerator, Topology, Arch Value[string]
	Count                                Value[float64]
	Naming                               Naming

	CPUs, Memory Value[Amount] // for one task; memory in GiB
	Mode         Value[Mode]
	Disks        []Disk
	MaxHourly    Value[float64]

	// Elsewhere names what defines the machine instead, such as an instance template.
	Elsewhere Value[string]
}

// Amount is a quantity asked for: a minimum, unless it is exact.
type Amount struct {
	N      float64
	Exact  bool
	PerCPU bool
}

// AtLeast returns a minimum.
func AtLeast(n float64) Amount { return Amount{N: n} }

// Disk is a disk that is created with the machine.
type Disk struct {
	Type Value[string] // an implied type gives way to one that the machine takes
	GiB  Value[float64]
	// ForData is set on a second disk that a launcher adds for the files of its tasks.
	ForData bool
}

// Clone returns a copy that shares nothing with r.
func (r *Resources) Clone() *Resources {
	clone := *r
	clone.Locations, clone.Disks = slices.Clone(r.Locations), slices.Clone(r.Disks)
	return &clone
}

// Purchase returns the mode, which is on-demand unless the request says otherwise.
func (r *Resources) Purchase() Mode { return r.Mode.Or(OnDemand) }

// Span returns the place that best stands for the request.
func (r *Resources) Span() source.Span {
	return r.Machine.At.Or(r.Accelerator.At, r.CPUs.At, r.Memory.At, r.At)
}

// Size words the vCPUs and memory asked for, or returns "".
func (r *Resources) Size() string {
	var parts []string
	if cpus := r.CPUs; cpus.Known() {
		parts = append(parts, cpus.V.bound()+prose.Count(cpus.V.N, "vCPU"))
	}
	if memory := r.Memory; memory.Known() {
		text := memory.V.bound() + prose.Number(memory.V.N) + " GiB"
		if memory.V.PerCPU {
			text += " for each vCPU"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " and ")
}

func (a Amount) bound() string {
	if a.Exact {
		return "exactly "
	}
	return ""
}

// For returns the amount on a machine with that many vCPUs.
func (a Amount) For(vcpus float64) float64 {
	if a.PerCPU {
		return a.N * vcpus
	}
	return a.N
}

// Sized reports whether anything says what machine is needed.
func (r *Resources) Sized() bool {
	return r.Machine.Known() || r.CPUs.Given() || r.Memory.Given() || r.Accelerator.Given()
}
