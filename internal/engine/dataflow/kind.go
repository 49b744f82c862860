package dataflow

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the engine's.
const Name job.Engine = "dataflow"

// Kind returns Dataflow, whose Beam commands run on this machine.
func Kind(client func() *gcpapi.Client) engine.Kind {
	return engine.Kind{
		Name: Name,
		Supports: job.Support{
			Title: "Dataflow", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Compute,
			Format: job.DataflowFormat,
			Runs:   true, StartsProcesses: true, MultiNode: true, Pipelines: true,
			Secrets: []string{job.SecretFromEnv}, Schemes: []string{google.Storage},
		},
		Open: func(dir string, poll time.Duration, storage *blob.Client) engine.Engine {
			return New(client(), local.Open(dir, local.DefaultGrace, storage), poll)
		},
		Poll: google.Poll,
	}
}
