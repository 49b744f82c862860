package vertexai

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the engine's.
const Name job.Engine = "vertex"

// Kind returns Vertex AI.
func Kind(client func() *gcpapi.Client) engine.Kind {
	return engine.Kind{
		Name: Name,
		Supports: job.Support{
			Title: "Vertex AI", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Vertex,
			Format: job.VertexFormat, Runs: true, MultiNode: true,
			Secrets: []string{job.SecretFromEnv, google.SecretVersion}, Schemes: []string{google.Storage},
		},
		Open: func(dir string, poll time.Duration, _ *blob.Client) engine.Engine { return New(dir, client(), poll) },
		Poll: google.Poll,
	}
}
