package account

// Cluster is what is known of a Kubernetes namespace or a Slurm cluster.
type Cluster struct{}

// Trial is a cluster's answer to its own dry run of a job. It has neither field if the job would be taken.
type Trial struct {
	// Refusal is in the cluster's words.
	Refusal string
	// Err is why it could not be asked.
	Err error
}
