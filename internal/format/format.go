// Package format is the seam for what gonogo reads. Each folder under it owns all that is known of one format.
package format

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Format is one kind of file or request.
type Format struct {
	Name job.Format
	// Traits are given to every group that is read in this format.
	Traits job.FormatTraits
	// Rules run only on those groups.
	Rules []check.Rule
}
