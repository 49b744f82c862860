package beam

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Format returns the format.
func Format() format.Format {
	return format.Format{
		Name: job.DataflowFormat, Traits: job.FormatTraits{Title: "Dataflow"},
		Rules: []check.Rule{{ID: "deps/sdk", Job: supportedPython}},
	}
}
