package skypilot

import (
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Engine is SkyPilot itself, for a task that goes to a cloud where gonogo runs nothing.
const Engine job.Engine = "skypilot"

// Kind returns that engine, which cannot be asked for.
func Kind() engine.Kind {
	return engine.Kind{Name: Engine, Supports: job.Support{Title: "SkyPilot", Machines: job.OnCloud}}
}
