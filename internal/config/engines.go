package config

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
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

func newGoogle() *gcpapi.Client {
	google := gcpapi.NewClient()
	every, _ := pollOr(cloudPoll) // newEngine reports it
	google.FirstWait = min(google.FirstWait, every/10)
	return google
}

// RunsDir is for showing what an engine would be sent. Opening the runs reports a state folder that cannot be found.
func RunsDir() string {
	home, _ := Home()
	return filepath.Join(home, "runs")
}

// runner is how gonogo runs jobs on one engine.
type runner struct {
	// open touches nothing yet. dir holds the files of what runs on this machine, and of what a cluster would forget.
	open func(cfg *Config, dir string, poll time.Duration) engine.Engine
	poll time.Duration
	// StartsProcesses means that it needs what the local engine does.
	StartsProcesses bool
}

func RunnerOf(name job.Engine) (runner, error) {
	here := func(dir string) *local.Engine { return local.New(dir, local.DefaultGrace) }
	r, ok := map[job.Engine]runner{
		job.Local: {
			open:            func(_ *Config, dir string, _ time.Duration) engine.Engine { return here(dir) },
			StartsProcesses: true,
		},
		job.Batch: {
			open: func(cfg *Config, dir string, poll time.Duration) engine.Engine {
				return gcpbatch.New(dir, cfg.Google(), poll)
			},
			poll: cloudPoll,
		},
		job.Vertex: {
			open: func(cfg *Config, dir string, poll time.Duration) engine.Engine {
				return vertexai.New(dir, cfg.Google(), poll)
			},
			poll: cloudPoll,
		},
		job.Dataflow: {
			open: func(cfg *Config, dir string, poll time.Duration) engine.Engine {
				return dataflow.New(cfg.Google(), here(dir), poll)
			},
			poll: cloudPoll, StartsProcesses: true,
		},
		job.Kubernetes: {
			open: func(cfg *Config, dir string, poll time.Duration) engine.Engine {
				return kubernetes.New(dir, cfg.Google, poll)
			},
			poll: clusterPoll,
		},
		job.Slurm: {
			open: func(_ *Config, dir string, poll time.Duration) engine.Engine { return slurm.New(dir, poll) },
			poll: clusterPoll, StartsProcesses: true,
		},
	}[name]
	if !ok {
		return r, fmt.Errorf("gonogo checks requests for %s, but does not run them; `gonogo convert` turns one into a job file", name)
	}
	return r, nil
}

func (cfg *Config) NewEngine(name, dir string) (engine.Engine, error) {
	r, err := RunnerOf(job.Engine(name))
	if err == nil && r.poll > 0 {
		r.poll, err = pollOr(r.poll)
	}
	if err != nil {
		return nil, err
	}
	return r.open(cfg, dir, r.poll), nil
}
