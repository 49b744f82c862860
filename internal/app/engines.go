package app

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/batch"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
	"github.com/gonogo-run/gonogo/internal/engine/vertex"
	"github.com/gonogo-run/gonogo/internal/gcp"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// The usual times between two looks. An engine's pauses, patience and grace are multiples of its own.
const (
	cloudPoll   = 10 * time.Second
	clusterPoll = 2 * time.Second
)

func pollOr(usual time.Duration) (time.Duration, error) {
	const variable = "GONOGO_POLL"
	text := os.Getenv(variable)
	if text == "" {
		return usual, nil
	}
	every, err := unit.Duration(text)
	if err != nil {
		return usual, fmt.Errorf("%s must be %w", variable, err)
	}
	return every, nil
}

func newGoogle() *gcp.Client {
	google := gcp.NewClient()
	every, _ := pollOr(cloudPoll) // newEngine reports it
	google.FirstWait = min(google.FirstWait, every/10)
	return google
}

// runsDir is for showing what an engine would be sent. Opening the runs reports a state folder that cannot be found.
func runsDir() string {
	home, _ := Home()
	return filepath.Join(home, "runs")
}

// newEngine touches nothing yet. dir holds the files of what runs on this machine.
func (a *App) newEngine(name, dir string) (engine.Engine, error) {
	here := local.New(dir, local.DefaultGrace)
	every, err := pollOr(cloudPoll)
	if job.Engine(name).IsCluster() {
		every, err = pollOr(clusterPoll)
	}
	switch job.Engine(name) {
	case job.Local:
		return here, nil
	case job.Batch:
		return batch.New(a.Google(), every), err
	case job.Vertex:
		return vertex.New(a.Google(), every), err
	case job.Dataflow:
		return dataflow.New(a.Google(), here, every), err
	case job.Kubernetes:
		return kubernetes.New(dir, a.Google, every), err
	case job.Slurm:
		return slurm.New(dir, every), err
	default:
		return nil, fmt.Errorf("gonogo checks requests for %s, but does not run them; `gonogo convert` turns one into a job file", name)
	}
}

// engine returns the same one each time, as it remembers what it has seen.
func (r *Runs) engine(name string) (e engine.Engine, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e = r.engines[name]; e == nil {
		if e, err = r.app.newEngine(name, r.dir); err == nil {
			r.engines[name] = e
		}
	}
	return e, err
}
