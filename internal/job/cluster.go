package job

import (
	"github.com/gonogo-run/gonogo/internal/source"
)

// ClusterOptions say where on a cluster a job goes. What is absent is the user's or the cluster's default.
type ClusterOptions struct {
	// For Kubernetes. Queue is a LocalQueue of Kueue's, and Tolerations are the keys of taints.
	Context, Namespace, Queue Value[string]
	NodeSelector              []Variable
	Tolerations, PullSecrets  []Value[string]
	RunAs                     Value[int]

	// For Slurm.
	Partition, Account, QOS, Constraint Value[string]

	// Objects are those of a manifest's file that are no jobs.
	Objects []ManifestObject
	// Allocation is set for an sbatch script, which speaks the cluster's own language already.
	Allocation *Allocation
}

// AnyGPU is the accelerator that asks a cluster for GPUs of whatever model it has.
const AnyGPU = "gpu"

// Allocation is what sbatch is asked for beyond each node's least, which the job's resources hold. Slurm spreads it over nodes as it can.
type Allocation struct {
	Processes Value[int]
	// These are for each process.
	CPUs, MemoryGiB, GPUs float64

	TotalGPUs Value[float64]
	MostNodes int // 0: any number
	// Devices is the other GRES of each node.
	Devices   map[string]Value[float64]
	LastIndex Value[int]
	// LeastTime is what the job will settle for, in minutes.
	LeastTime float64

	// Open means that some of the options could not be seen.
	Open bool
	// Heterogeneous means that the job has several components, of which only the first is here.
	Heterogeneous bool
	// Text and Options repeat the submission for a dry run. Text is "" where that cannot be done.
	Text    string
	Options []string
}

// Pod is what the pods of one role ask of a cluster.
type Pod struct {
	// Template is their PodTemplateSpec, wherever their manifest has it.
	Template   *source.Node
	Containers []Container
	// Selector must all hold, and so must all of one of the Terms, if there are any.
	Selector    []NodeRequirement
	Terms       [][]NodeRequirement
	Tolerations []Toleration
	Claims      []Value[string] // but for those that its file creates

	PriorityClass string
	HasDeadline   bool
	// Amended means that the cluster adds tolerations which the manifest does not show, as a RuntimeClass does.
	Amended bool
}

// ManifestObject is one of those in a manifest's file.
type ManifestObject struct {
	Kind string
	At   source.Span
	// IsWorkload means that it starts pods of its own.
	IsWorkload bool
}

// Container has its amounts by resource, in Kubernetes' units.
type Container struct {
	At               source.Span
	Requests, Limits map[string]Value[float64]
	// Init means that it ends before the others start.
	Init bool
}

// NodeRequirement is a test of a node's label, with Kubernetes' operators.
type NodeRequirement struct {
	Key, Operator string
	Values        []string
	At            source.Span
}

// Toleration takes any value where it has none, and any key likewise.
type Toleration struct {
	Key   string
	Value Value[string]
}
