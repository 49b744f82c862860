package kubernetes

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind returns Kubernetes.
func Kind(google func() *gcpapi.Client) engine.Kind {
	return engine.Kind{
		Name: job.Kubernetes,
		Supports: job.Support{
			Title: "Kubernetes", Machines: job.OnCluster, Format: job.KubernetesFormat, Runs: true, MultiNode: true,
			Secrets: []string{job.SecretFromEnv, job.SecretFromCluster}, Schemes: []string{"gs://"},
		},
		Open: func(dir string, poll time.Duration) engine.Engine { return New(dir, google, poll) },
		Poll: 2 * time.Second,
	}
}
