package slurm

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
)

// These stand in until app and cli go through Kind.

func New(root string, poll time.Duration) *Engine {
	return Open(root, poll, gcpapi.NewClient().Blobs())
}
func RunAgent(args []string) int { return runAgent(args, gcpapi.NewClient().Blobs()) }
