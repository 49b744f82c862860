package kubernetes

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
)

// New stands in until app goes through Kind.
func New(root string, google func() *gcpapi.Client, poll time.Duration) *Engine {
	return Open(root, blob.NewClient(gcpapi.Scheme(google)), poll)
}
