package config

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/cloud"
)

// Project returns the account that is meant, in the cloud that a command is for when it names none.
func (cfg *Config) Project(named string) (string, error) {
	provider, err := cfg.Adapters.CloudAPI("")
	if err != nil {
		return "", err
	}
	return cfg.AccountID(provider, named)
}

// AccountID returns the account that is named, or else the one that the user's settings or their only snapshot stand for.
func (cfg *Config) AccountID(provider cloud.Provider, named string) (string, error) {
	own, err := cfg.Defaults()
	if err != nil && named == "" {
		return "", err
	}
	return provider.API.AccountID(named, own.project.V, func() []string { return pulledAccounts(provider) })
}

// SnapshotSuffix ends the name of each pulled account and cluster.
const SnapshotSuffix = ".json"

// SnapshotPath returns the file that keeps a pulled account.
func SnapshotPath(provider cloud.Provider, id string) (string, error) {
	home, err := Home()
	return filepath.Join(home, provider.AccountsFolder, url.QueryEscape(id)+SnapshotSuffix), err
}

func pulledAccounts(provider cloud.Provider) (ids []string) {
	path, _ := SnapshotPath(provider, "")
	files, _ := os.ReadDir(filepath.Dir(path))
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), SnapshotSuffix); ok {
			id, _ := url.QueryUnescape(name)
			ids = append(ids, id)
		}
	}
	return ids
}

// CatalogCache returns the file that keeps a cloud's refreshed catalog.
func CatalogCache(provider cloud.Provider) (string, error) {
	if home := os.Getenv("GONOGO_HOME"); home != "" {
		return filepath.Abs(filepath.Join(home, "cache", provider.CatalogFile))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("set GONOGO_HOME to a folder for the catalog: %w", err)
	}
	return filepath.Join(cache, "gonogo", provider.CatalogFile), nil
}

// withRefreshedCatalogs gives each cloud its refreshed catalog, if there is a sound one.
func withRefreshedCatalogs(adapters adapter.Set) *adapter.Set {
	adapters.Clouds = slices.Clone(adapters.Clouds)
	for i, provider := range adapters.Clouds {
		path, err := CatalogCache(provider)
		if err != nil || provider.API == nil {
			continue
		}
		if file, _ := os.ReadFile(path); len(file) > 0 {
			if refreshed, err := provider.API.UnpackCatalog(file); err == nil {
				adapters.Clouds[i].Seller = refreshed
			}
		}
	}
	return &adapters
}
