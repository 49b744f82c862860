package dataflow

import (
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind returns the engine.
func Kind() engine.Kind {
	return engine.Kind{Name: job.Dataflow, Supports: job.Support{Title: "Dataflow"}}
}
