package job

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
	Objects []Object
	// Allocation is set for an sbatch script, which speaks the cluster's own language already.
	Allocation *Allocation
}

// AnyGPU is the accelerator that asks a cluster for GPUs of whatever model it has.
const AnyGPU = "gpu"
