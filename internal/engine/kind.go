package engine

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Kind is all that gonogo knows of an engine before it is opened.
type Kind struct {
	Name job.Engine
	// Supports is given to every job for this engine.
	Supports job.Support
	// Rules run only on those jobs.
	Rules []check.Rule
}
