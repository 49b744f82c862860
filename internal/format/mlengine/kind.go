package mlengine

import (
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind returns AI Platform Training, whose requests are only checked.
func Kind() engine.Kind {
	return engine.Kind{
		Name: job.MLEngine,
		Supports: job.Support{
			Title: "AI Platform Training", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.MLEngine,
			Format: job.MLEngineFormat, ConvertsTo: job.Vertex,
		},
	}
}
