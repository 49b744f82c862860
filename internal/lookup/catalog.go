package lookup

import (
	"context"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
)

// RefreshCatalog updates the cached catalog from what an account sees of its cloud's APIs.
// Given a folder, it updates the tables in that instead.
func RefreshCatalog(ctx context.Context, cfg *config.Config, named, into string) (result cloud.CatalogRefresh, err error) {
	provider, err := cfg.Adapters.CloudAPI("")
	if err != nil {
		return result, err
	}
	cache, err := config.CatalogCache(provider)
	if err != nil && into == "" {
		return result, err
	}
	id, err := cfg.AccountID(provider, named)
	if err != nil {
		return result, err
	}
	return provider.API.RefreshCatalog(ctx, id, provider.Seller, cache, into)
}
