package dsub

import (
	"cmp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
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

// ProviderNamed returns the provider that --provider stands for, which may be absent.
func ProviderNamed(flag string) Provider { return cmp.Or(Provider(flag), Batch) }

// Retired reports whether the provider's service has closed.
func (p Provider) Retired() bool { return p == "google" || p == "google-v2" || p == "google-cls-v2" }

// Engine returns what runs a provider's jobs.
func (p Provider) Engine() job.Engine {
	switch p {
	case Local, TestFails:
		return local.Name
	case Kubernetes, Slurm:
		return job.Engine(p)
	default:
		return gcpbatch.Name
	}
}

// TakesJobs reports whether gonogo has the provider.
func (p Provider) TakesJobs() bool { return p == Batch || p == Kubernetes || p == Slurm || p.IsLocal() }

// IsLocal reports whether the provider's jobs are checked for this machine.
func (p Provider) IsLocal() bool { return p == Local || p == TestFails }

// Mounts reports whether a provider can mount a bucket or a folder.
func (p Provider) Mounts(uri string) bool {
	return p == Batch && strings.HasPrefix(uri, "gs://") || (p == Local || p == Slurm) && strings.HasPrefix(uri, "file://")
}
