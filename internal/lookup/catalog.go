package lookup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog/refresh"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/files"
)

// CatalogRefresh is the result of RefreshCatalog.
type CatalogRefresh struct {
	Project      string `json:"project"`
	Path         string `json:"path"`
	Date         string `json:"date"`
	PreviousDate string `json:"previous_date"`
	refresh.Changes
}

// RefreshCatalog updates the cached catalog from what a project sees of Google's APIs.
// Given a folder, it updates the CSV files in that instead. Nothing is written unless every call succeeds.
func RefreshCatalog(ctx context.Context, cfg *config.Config, project, into string) (result CatalogRefresh, err error) {
	old, path := cfg.Catalog, into
	if into == "" {
		path, err = config.CatalogCache()
	} else {
		old, err = catalogIn(into)
	}
	if err != nil {
		return result, err
	}
	if project, err = cfg.Project(project); err != nil {
		return result, err
	}
	listing, err := cfg.Google().Listing(ctx, project)
	if err != nil {
		return result, fmt.Errorf("the catalog is unchanged, as %w", err)
	}
	tables, changes, err := refresh.Apply(old, listing, time.Now())
	if err != nil {
		return result, fmt.Errorf("the catalog is unchanged, as Google's replies cannot be right: %w", err)
	}
	cached := map[string][]byte{}
	if into == "" {
		cached[path] = catalog.Pack(tables)
	} else {
		for name, text := range tables {
			cached[filepath.Join(into, name+".csv")] = []byte(text)
		}
	}
	if err := files.Replace(cached, 0o644); err != nil {
		return result, fmt.Errorf("the catalog cannot be written: %w", err)
	}
	return CatalogRefresh{project, path, catalog.From(tables).Dates().Compiled, old.Dates().Compiled, changes}, nil
}

// catalogIn reads a folder of tables. The embedded ones stand in for any that it lacks.
func catalogIn(dir string) (*catalog.Catalog, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %s", dir)
	}
	tables := catalog.Tables{}
	for _, name := range catalog.TableNames() {
		if text, err := os.ReadFile(filepath.Join(dir, name+".csv")); err == nil {
			tables[name] = string(text)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	c := catalog.From(tables)
	return c, c.Verify()
}
