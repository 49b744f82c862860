// Package cloud is the seam for who sells machines. Each folder under it owns all that is known of one cloud.
package cloud

import (
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Provider is one cloud.
type Provider struct {
	Name string
	// Seller is nil for a cloud of which only some rules are known.
	Seller offering.Seller
	// Rules test the alternatives that go to the Seller, or without one those that go to none.
	Rules []check.Rule
	// Storage is its buckets.
	Storage blob.Scheme
}
