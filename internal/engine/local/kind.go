package local

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task"
)

// Name is the engine's.
const Name job.Engine = "local"

// Kind returns the engine that runs tasks on this machine.
func Kind() engine.Kind {
	return engine.Kind{
		Name: Name,
		Supports: job.Support{
			Title: "the local engine", Machines: job.OnHost, Runs: true, StartsProcesses: true, SharesFiles: true,
			Secrets: []string{job.SecretFromEnv}, Schemes: []string{"gs://"},
		},
		Open: func(dir string, _ time.Duration, storage *blob.Client) engine.Engine {
			return Open(dir, DefaultGrace, storage)
		},
		Commands: map[string]func([]string, *blob.Client) int{task.Command: task.Main},
	}
}
