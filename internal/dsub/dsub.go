// Package dsub is what dsub's scripts rely on: its names, its paths and the names of its logs.
package dsub

import (
	"cmp"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const (
	// Name is that of the program, and of its format.
	Name = "dsub"
	// Version is the release of dsub whose behaviour this is.
	Version = "0.5.2"
	// VersionLabel is the same in the letters of a label.
	VersionLabel = "v0-5-2"
	// Line names a command that is about to be launched. Its words are literal, as a shell has expanded them already.
	Line = "<dsub>.sh"
	// NoJob stands for the id of a job that was not submitted.
	NoJob = "NO_JOB"
	// TaskLabel is the column in which the ledger's copy of a table keeps each row's number. No user may take that label.
	TaskLabel = "task-id"
)

// What dsub assumes where a command is silent.
const (
	DefaultImage    = "marketplace.gcr.io/google/ubuntu2204"
	DefaultLocation = "us-central1"
)

// JobOptions is what a dsub command says beyond its machines. The ledger stores it as JSON.
type JobOptions struct {
	Provider    ProviderName `json:"provider"`
	Name        string       `json:"name"`
	User        string       `json:"user"`
	Location    string       `json:"location,omitempty"`
	UserProject string       `json:"user_project,omitempty"`
	ScriptName  string       `json:"script_name"`
	Script      string       `json:"script"`
	// Parameters are those of the command line, which every task has.
	Parameters []Parameter `json:"parameters,omitempty"`

	Logging  string        `json:"logging"`
	LogEvery time.Duration `json:"log_every_ns"`
	// Numbered means that attempts show their numbers, as they do with --retries.
	Numbered bool `json:"numbered,omitempty"`

	// Dir and Home are the submitter's, by which local paths are read.
	Dir  string `json:"dir"`
	Home string `json:"home"`
	// Checkpoints is the folder on this machine that holds one for each task, unless they are in a bucket or on a claim.
	Checkpoints string `json:"checkpoints,omitempty"`
	// TaskFolders holds a folder for each attempt, as dsub's local provider lays them out. No other provider has it.
	TaskFolders string `json:"task_folders,omitempty"`
}

// Labels returns those that mark the job in a cloud or a cluster, with the user's own.
func (j *JobOptions) Labels(id string) map[string]string {
	const longest = 63
	labels := map[string]string{"job-id": id, "job-name": j.Name, "user-id": j.User, "dsub-version": VersionLabel}
	for key, value := range labels {
		labels[key] = value[:min(len(value), longest)]
	}
	for _, p := range j.Parameters {
		if p.Kind == Label {
			labels[p.Name] = p.Value
		}
	}
	return labels
}

// Duration reads a time as dsub writes it, in which w stands for weeks.
func Duration(text string) (time.Duration, error) {
	if weeks, ok := strings.CutSuffix(text, "w"); ok {
		d, err := unit.Duration(weeks + "d")
		return 7 * d, err
	}
	return unit.Duration(text)
}

// TaskStatus is how an attempt stands. One that waits for a machine is running.
type TaskStatus string

// The statuses.
const (
	Running  TaskStatus = "RUNNING"
	Success  TaskStatus = "SUCCESS"
	Failure  TaskStatus = "FAILURE"
	Canceled TaskStatus = "CANCELED"
)

// Statuses returns them in the order of a summary.
func Statuses() []TaskStatus { return []TaskStatus{Running, Success, Failure, Canceled} }

// ProviderName is dsub's word for an engine.
type ProviderName string

// The providers. TestFails refuses every submission.
const (
	Batch      ProviderName = "google-batch"
	Local      ProviderName = "local"
	Kubernetes ProviderName = "kubernetes"
	Slurm      ProviderName = "slurm"
	TestFails  ProviderName = "test-fails"
)

// ProviderNamed returns the provider that --provider stands for, which may be absent.
func ProviderNamed(flag string) ProviderName { return cmp.Or(ProviderName(flag), Batch) }

// Retired reports whether the provider's service has closed.
func (p ProviderName) Retired() bool {
	return p == "google" || p == "google-v2" || p == "google-cls-v2"
}

// Engine returns what runs a provider's jobs, or "" for a provider that gonogo does not have.
func (p ProviderName) Engine() job.Engine {
	return map[ProviderName]job.Engine{
		Batch: gcpbatch.Name, Local: local.Name, TestFails: local.Name, Kubernetes: kubecheck.Name, Slurm: slurmcheck.Name,
	}[p]
}

// IsLocal reports whether the provider's jobs are checked for this machine.
func (p ProviderName) IsLocal() bool { return p == Local || p == TestFails }

// Mounts reports whether a provider can mount a bucket or a folder.
func (p ProviderName) Mounts(uri string) bool {
	return p == Batch && strings.HasPrefix(uri, "gs://") || (p == Local || p == Slurm) && strings.HasPrefix(uri, "file://")
}
