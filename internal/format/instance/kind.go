package instance

import (
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Engine is the name of Compute Engine as an engine.
const Engine job.Engine = "compute"

// Kind returns Compute Engine, whose requests are only checked.
func Kind() engine.Kind {
	return engine.Kind{
		Name: Engine,
		Supports: job.Support{
			Title: "Compute Engine", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Compute,
			Format: Name, ConvertsTo: gcpbatch.Name,
		},
	}
}
