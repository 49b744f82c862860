package batch

import (
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Format returns the format.
func Format() format.Format {
	return format.Format{Name: job.BatchFormat, Traits: job.FormatTraits{Title: "Batch"}}
}
