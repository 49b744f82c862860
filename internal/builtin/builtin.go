// Package builtin has the only lists of formats, engines and clouds.
package builtin

import (
	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp"
	"github.com/gonogo-run/gonogo/internal/cloud/other"
	dsub "github.com/gonogo-run/gonogo/internal/dsub/reader"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/auditlog"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/beam"
	"github.com/gonogo-run/gonogo/internal/format/instance"
	"github.com/gonogo-run/gonogo/internal/format/jobfile"
	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/format/mlengine"
	"github.com/gonogo-run/gonogo/internal/format/sbatch"
	"github.com/gonogo-run/gonogo/internal/format/skypilot"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
)

// Adapters returns those that gonogo is built with.
func Adapters() *adapter.Set {
	googleClient := google.NewClient()
	return &adapter.Set{
		Formats: []format.Format{
			jobfile.Format(),
			batch.Format(),
			vertex.Format(),
			mlengine.Format(),
			beam.Format(),
			instance.Format(),
			k8s.Format(),
			sbatch.Format(),
			skypilot.Format(),
			auditlog.Format(),
			dsub.Format(),
		},
		Engines: []engine.Kind{
			local.Kind(),
			gcpbatch.Kind(googleClient),
			vertexai.Kind(googleClient),
			dataflow.Kind(googleClient),
			kubernetes.Kind(),
			slurm.Kind(),
			mlengine.Kind(),
			instance.Kind(),
			skypilot.Kind(),
		},
		Clouds: []cloud.Provider{
			gcp.Provider(googleClient),
			other.Provider(),
		},
	}
}
