package kubernetes

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind returns Kubernetes.
func Kind() engine.Kind {
	return engine.Kind{
		Name: kubecheck.Name,
		Supports: job.Support{
			Title: "Kubernetes", Machines: job.OnCluster, Format: k8s.Name, Runs: true, MultiNode: true,
			Secrets: []string{job.SecretFromEnv, kubecheck.SecretPrefix}, Schemes: []string{"gs://"},
		},
		Rules:    append(kubecheck.Rules(), check.Rule{ID: check.LabelRule, Job: k8s.Labels}),
		Open:     Open,
		Poll:     2 * time.Second,
		Place:    place,
		Doctor:   doctor,
		Clusters: clusters{},
	}
}
