// Package local runs tasks as processes on this machine. Package task does the work.
package local

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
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
		Capacity: &engine.Capacity{CPUs: host.CPUs, MemoryGiB: host.MemoryGiB, GPUs: task.Devices(host)},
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
