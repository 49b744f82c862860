package engine

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/gonogo-run/gonogo/internal/job"
)

// Cloud is where on a cloud a job runs, and as whom. What only one service takes is in that engine's Settings.
type Cloud struct {
	Project string `json:"project"`
	// Staging is the URL of the folder that holds a folder for each run. OwnBucket lets Prepare create its bucket.
	Staging        string            `json:"staging,omitempty"`
	OwnBucket      bool              `json:"own_bucket,omitempty"`
	ServiceAccount string            `json:"service_account,omitempty"`
	Network        string            `json:"network,omitempty"`
	Subnetwork     string            `json:"subnetwork,omitempty"`
	PrivateIP      bool              `json:"private_ip,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	Placement      Placement         `json:"placement"`

	// Native is the service's own request, which is sent with the placement written in. It counts as one task.
	Native json.RawMessage `json:"native,omitempty"`
	// SecretsInRequest sends the job's secrets as the user's own command would, and not through the cloud's store of secrets.
	// Native holds a SecretMark for each, and any other request has them among its variables.
	SecretsInRequest bool `json:"secrets_in_request,omitempty"`
	// Adopted is the resource of a job that something else started. It is found, and never created.
	Adopted string `json:"adopted,omitempty"`
	// Snapshot names the archive of the workdir, once Prepare has made it.
	Snapshot string `json:"snapshot,omitempty"`
}

// SecretMark stands for the value of a secret in a request that is stored or shown.
func SecretMark(name string) string { return "[secret " + name + "]" }

// escaped returns a text as it stands between the quotes of a request.
func escaped(text string) []byte {
	quoted, _ := json.Marshal(text) // every string has an encoding
	return quoted[1 : len(quoted)-1]
}

// WithSecretsInRequest returns the job to send, which must not be stored: a copy with this process's values in its own request.
func (j *TaskSpec) WithSecretsInRequest() (*TaskSpec, error) {
	if !j.Cloud.SecretsInRequest || j.Cloud.Native == nil {
		return j, nil
	}
	values, err := j.LentSecrets()
	whole, cloud := *j, *j.Cloud
	for name, value := range values {
		cloud.Native = bytes.ReplaceAll(cloud.Native, escaped(SecretMark(name)), escaped(value))
	}
	whole.Cloud, whole.Secrets = &cloud, nil
	return &whole, err
}

// Placement is the machines of one job.
type Placement struct {
	Region    string   `json:"region"`
	Zones     []string `json:"zones,omitempty"`
	Machine   string   `json:"machine,omitempty"`
	VCPUs     float64  `json:"vcpus,omitempty"`
	MemoryGiB float64  `json:"memory_gib,omitempty"`
	Mode      job.Mode `json:"mode,omitempty"`
	// Accelerator is in the engine's own spelling. Attached means that the machine type does not imply it.
	Accelerator string  `json:"accelerator,omitempty"`
	Count       float64 `json:"count,omitempty"`
	Attached    bool    `json:"attached,omitempty"`
	Topology    string  `json:"topology,omitempty"`
	DiskType    string  `json:"disk_type,omitempty"`
	DiskGiB     float64 `json:"disk_gib,omitempty"`

	Nodes           int `json:"nodes,omitempty"` // for each task
	TasksPerMachine int `json:"tasks_per_machine,omitempty"`
	Parallelism     int `json:"parallelism,omitempty"`
	// Dollars for each hour of a task, as it is bought and on demand.
	Rate         float64 `json:"rate_usd"`
	OnDemandRate float64 `json:"on_demand_rate_usd"`
}

// The labels that tie a cloud job to its run.
const (
	RunLabel  = "gonogo-run"
	UnitLabel = "gonogo-unit"
)

// Collector is an engine whose tasks leave their outputs in a bucket.
type Collector interface {
	// Collect brings a succeeded attempt's local outputs here, and returns where it keeps the files that they replaced.
	// It may be repeated, and then returns the same.
	Collect(ctx context.Context, job *TaskSpec, attempt Attempt) ([]Kept, error)
}

// Releaser is an engine that sets things up for a job besides its attempts.
type Releaser interface {
	// Release removes what a job needed only while its run was live, and returns what the run keeps in storage.
	Release(ctx context.Context, job *TaskSpec) (Storage, error)
}

// Storage is what a run has left in a bucket.
type Storage struct {
	URL     string `json:"url"`
	Objects int    `json:"objects"`
	Bytes   int64  `json:"bytes"`
}
