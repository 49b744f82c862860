// Package gcp is Google Cloud as a provider.
package gcp

import (
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
)

// Provider returns Google Cloud.
func Provider(client func() *gcpapi.Client) cloud.Provider {
	return cloud.Provider{
		Name:    "gcp",
		Storage: gcpapi.Scheme(client),
	}
}
