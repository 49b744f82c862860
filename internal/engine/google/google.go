// Package google is what the engines of Google Cloud share: their stored settings, placement, rules and doctor.
package google

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
)

// Poll is the usual time between two looks. An engine's pauses, patience and grace are multiples of it.
const Poll = 10 * time.Second

// How references to a version in Secret Manager, and URLs in Cloud Storage, start.
const (
	SecretVersion = "projects/"
	Storage       = "gs://"
)

// NewClient returns a client that waits less between its tries where $GONOGO_POLL is short.
func NewClient() *gcpapi.Client {
	client := gcpapi.NewClient()
	poll, _ := engine.PollOr(Poll) // opening an engine reports it
	client.FirstWait = min(client.FirstWait, poll/10)
	return client
}
