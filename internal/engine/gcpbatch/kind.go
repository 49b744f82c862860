package gcpbatch

import (
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind returns the engine.
func Kind() engine.Kind {
	return engine.Kind{Name: job.Batch, Supports: job.Support{Title: "Batch"}}
}
