// Package gcp is Google Cloud as a provider.
package gcp

import "github.com/gonogo-run/gonogo/internal/cloud"

// Provider returns Google Cloud.
func Provider() cloud.Provider { return cloud.Provider{Name: "gcp"} }
