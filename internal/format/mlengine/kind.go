package mlengine

import (
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Engine is the name of the service as an engine.
const Engine job.Engine = "mlengine"

// Kind returns AI Platform Training, whose requests are only checked.
func Kind() engine.Kind {
	return engine.Kind{
		Name: Engine,
		Supports: job.Support{
			Title: "AI Platform Training", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.MLEngine,
			Format: Name, ConvertsTo: vertexai.Name,
		},
	}
}
