// Package gcp is Google Cloud as a provider.
package gcp

import (
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/rules"
)

// Provider returns Google Cloud.
func Provider(client func() *gcpapi.Client) cloud.Provider {
	return cloud.Provider{
		Name:    catalog.Cloud,
		Seller:  offer.Seller{Catalog: catalog.Embedded()},
		Rules:   rules.All(),
		Storage: gcpapi.Scheme(client),
	}
}
