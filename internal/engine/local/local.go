// Package local runs tasks as processes on this machine. Package task does the work.
package local

import (
	"context"
	"encoding/json"
	"runtime"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/task"
)

// DefaultGrace is how long a cancelled task has to save its work before it is killed.
const DefaultGrace = 5 * time.Second

// Engine is the local engine.
type Engine struct {
	*task.Executor
	traits func() engine.Traits
}

// Open returns an engine that keeps each run's files in a folder under root, which must be absolute.
func Open(root string, grace time.Duration, storage *blob.Client) *Engine {
	return &Engine{task.NewExecutor(root, grace, storage), sync.OnceValue(traits)}
}

func traits() engine.Traits {
	host := task.Host()
	return engine.Traits{
		Poll: 100 * time.Millisecond, Patience: 10 * time.Second, Backoff: 250 * time.Millisecond, StopDelay: 20 * time.Millisecond,
		Capacity: &engine.HostCapacity{CPUs: host.CPUs, MemoryGiB: host.MemoryGiB, GPUs: task.Devices(host)},
	}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return e.traits() }

// Request implements engine.Engine.
func (e *Engine) Request(job *engine.TaskSpec, _ []engine.Attempt) (json.RawMessage, error) {
	shown := *job
	if shown.Image == "" && shown.Script != "" {
		shown.Shell = e.ShellOf(shown.Step)
	}
	return json.Marshal(shown)
}

// Name is the engine's.
const Name job.Engine = "local"

// Kind returns the engine that runs tasks on this machine.
func Kind() engine.Kind {
	return engine.Kind{
		Name: Name,
		Supports: job.Support{
			Title: "the local engine", Machines: job.OnHost, Runs: true, Served: true, StartsProcesses: true, SharesFiles: true,
			Secrets: []string{job.SecretFromEnv}, Schemes: []string{"gs://"},
		},
		Rules: []check.Rule{{ID: check.NotHonouredRule, Job: notHonoured}},
		Open: func(dir string, _ time.Duration, storage *blob.Client) engine.Engine {
			return Open(dir, DefaultGrace, storage)
		},
		Place:    place,
		Doctor:   doctor,
		Commands: map[string]func([]string, *blob.Client) int{task.Command: task.Main},
	}
}

// place reserves for each task its share of this machine.
func place(specs []engine.JobSpec, checked engine.Checked) (engine.Site, error) {
	host := checked.Facts.Local()
	for i, j := range checked.Group.Jobs {
		spec := &specs[i]
		if checked.Facts.NoContainer {
			spec.Job.DropContainers()
		}
		needs := &spec.Job.Needs
		needs.CPUs, needs.MemoryGiB, needs.GPUs = plan.Reserve(host, j)
		spec.Slots = plan.Slots(host, j)
	}
	return engine.Site{}, nil
}

func doctor(ctx context.Context, _ engine.Accounts) []engine.Need {
	if !task.Supported {
		return []engine.Need{engine.Missing.Need("system", "tasks run only on Linux and macOS, not on "+runtime.GOOS, "")}
	}
	program, err := task.WorkingRuntime(ctx)
	if err == nil {
		return []engine.Need{engine.Ready.Need("containers", program, "")}
	}
	install := "sudo apt-get install podman"
	if runtime.GOOS == "darwin" {
		install = "brew install podman && podman machine init --now"
	}
	const detail = "no Docker or Podman answers, so a job with an image needs --no-container"
	return []engine.Need{engine.Limited.Need("containers", detail, install)}
}
