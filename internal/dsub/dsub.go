// Package dsub is what dsub's scripts rely on: its names, its paths and the names of its logs.
package dsub

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const (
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

// Provider is dsub's word for an engine.
type Provider string

// The providers. TestFails refuses every submission.
const (
	Batch      Provider = "google-batch"
	Local      Provider = "local"
	Kubernetes Provider = "kubernetes"
	Slurm      Provider = "slurm"
	TestFails  Provider = "test-fails"
)

// Retired reports whether the provider's service has closed.
func (p Provider) Retired() bool { return p == "google" || p == "google-v2" || p == "google-cls-v2" }

// Job is what a dsub command says beyond its machines. The ledger stores it as JSON.
type Job struct {
	Provider    Provider `json:"provider"`
	Name        string   `json:"name"`
	User        string   `json:"user"`
	Location    string   `json:"location,omitempty"`
	UserProject string   `json:"user_project,omitempty"`
	ScriptName  string   `json:"script_name"`
	Script      string   `json:"script"`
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
}

// Labels returns those that mark the job in a cloud or a cluster, with the user's own.
func (j *Job) Labels(id string) map[string]string {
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

// AsLabel returns a name or a user as it appears in ids and in dstat.
func AsLabel(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
}

// Names returns a job's name and that of its script's file, from --name, --script and --command.
func Names(name, script, command string) (jobName, file string) {
	if file = path.Base(script); script == "" {
		file = strings.ReplaceAll(cmp.Or(name, programOf(command)), "/", "-")
	}
	if strings.Trim(file, ".") == "" {
		file = "command"
	}
	stem, _, _ := strings.Cut(file, ".")
	return AsLabel(cmp.Or(name, stem, "command")), file[:min(len(file), 200)]
}

func programOf(command string) string {
	for line := range strings.Lines(command) {
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '#' && words[0] != `\` {
			return path.Base(words[0])
		}
	}
	return ""
}

// JobID returns the id of a job that is submitted at a time. It starts with no dash, which would make it a flag.
func JobID(name, user string, at time.Time) string {
	return fmt.Sprintf("%.10s--%s--%s-%02d", cmp.Or(strings.TrimLeft(name, "-"), "job"), user, at.Format("060102-150405"), at.Nanosecond()/1e7)
}

// UniqueJobID makes a UUID start with a letter.
func UniqueJobID(uuid [16]byte) string {
	id := []byte(hex.EncodeToString(uuid[:]))
	if id[0] <= '9' {
		id[0] += 'g' - '0'
	}
	return string(id)
}

// Engine returns what runs a provider's jobs.
func (p Provider) Engine() job.Engine {
	switch p {
	case Local, TestFails:
		return job.Local
	case Kubernetes, Slurm:
		return job.Engine(p)
	default:
		return job.Batch
	}
}

// Duration reads a time as dsub writes it, in which w stands for weeks.
func Duration(text string) (time.Duration, error) {
	if weeks, ok := strings.CutSuffix(text, "w"); ok {
		d, err := unit.Duration(weeks + "d")
		return 7 * d, err
	}
	return unit.Duration(text)
}

// Providers returns those that take jobs.
func Providers() []Provider { return []Provider{Batch, Local, Kubernetes, Slurm, TestFails} }

// Status is how an attempt stands. One that waits for a machine is running.
type Status string

// The statuses.
const (
	Running  Status = "RUNNING"
	Success  Status = "SUCCESS"
	Failure  Status = "FAILURE"
	Canceled Status = "CANCELED"
)

// Statuses returns them in the order of a summary.
func Statuses() []Status { return []Status{Running, Success, Failure, Canceled} }
