// Package cloud is the seam for who sells machines. Each folder under it owns all that is known of one cloud.
package cloud

import (
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
)

// Provider is one cloud.
type Provider struct {
	Name  string
	Rules []check.Rule
	// Storage is its buckets.
	Storage blob.Scheme
}
