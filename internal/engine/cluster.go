package engine

import "encoding/json"

// Cluster is what a job asks of Kubernetes or Slurm, besides its Needs. What is empty is left to the cluster.
type Cluster struct {
	Nodes       int `json:"nodes,omitempty"` // for each task
	Parallelism int `json:"parallelism,omitempty"`
	// Array is the most tasks in one array. Zero sends each alone.
	Array int `json:"array,omitempty"`
	// GPU is the resource on Kubernetes, and the type of GRES on Slurm.
	GPU string `json:"gpu,omitempty"`

	Context        string            `json:"context,omitempty"`
	Namespace      string            `json:"namespace,omitempty"`
	Queue          string            `json:"queue,omitempty"`
	ServiceAccount string            `json:"service_account,omitempty"`
	Selector       map[string]string `json:"selector,omitempty"`
	Tolerations    []string          `json:"tolerations,omitempty"`
	PullSecrets    []string          `json:"pull_secrets,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	// RunAs is the user and the group of a pod that has no privileges. Zero leaves both to the image.
	RunAs   int     `json:"run_as,omitempty"`
	DiskGiB float64 `json:"disk_gib,omitempty"`
	// Claim is a PersistentVolumeClaim, on which ClaimFolder holds a folder for each run.
	Claim       string `json:"claim,omitempty"`
	ClaimFolder string `json:"claim_folder,omitempty"`
	// Native is a Job's own manifest. It counts as one task.
	Native json.RawMessage `json:"native,omitempty"`
	// Snapshot names the archive of the workdir, once Prepare has made it.
	Snapshot string `json:"snapshot,omitempty"`

	Partition  string `json:"partition,omitempty"`
	Account    string `json:"account,omitempty"`
	QOS        string `json:"qos,omitempty"`
	Constraint string `json:"constraint,omitempty"`
}
