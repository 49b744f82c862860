package slurm

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/format/sbatch"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind returns Slurm.
func Kind() engine.Kind {
	return engine.Kind{
		Name: slurmcheck.Name,
		Supports: job.Support{
			Title: "Slurm", Machines: job.OnCluster, Format: sbatch.Name,
			Runs: true, StartsProcesses: true, SharesFiles: true, MultiNode: true, ImageFiles: true,
			Secrets: []string{job.SecretFromEnv}, Schemes: []string{"gs://"},
		},
		Rules:    slurmcheck.Rules(),
		Open:     Open,
		Poll:     2 * time.Second,
		Place:    place,
		Doctor:   doctor,
		Clusters: clusters{},
		Commands: map[string]func([]string, *blob.Client) int{agentCommand: runAgent},
	}
}
