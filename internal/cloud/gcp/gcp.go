// Package gcp is Google Cloud as a provider. It joins the facts and rules in the folders below, which do no I/O, to the client in gcpapi.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/advice"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog/refresh"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/rules"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Provider returns Google Cloud.
func Provider(client *gcpapi.Client) cloud.Provider {
	return cloud.Provider{
		Name:           catalog.Cloud,
		Seller:         offer.Seller{Catalog: catalog.Embedded()},
		Rules:          rules.All(),
		Adviser:        advice.Adviser{},
		NewAccount:     func() account.Account { return &gcpaccount.Project{} },
		API:            api{Client: client, ambientProject: sync.OnceValue(ambientProject)},
		Storage:        client.Scheme(),
		AccountsFolder: "accounts",
		CatalogFile:    "catalog",
	}
}

// api implements cloud.API, with the client's own LookUp and ProposeIncreases.
type api struct {
	*gcpapi.Client
	ambientProject func() string
}

// AccountID returns the project that is named, else the user's default, else gcloud's, else the only one that has been pulled.
func (a api) AccountID(named, configured string, pulled func() []string) (string, error) {
	id := cmp.Or(named, configured)
	if id == "" {
		id = a.ambientProject()
	}
	if id == "" {
		if all := pulled(); len(all) == 1 {
			id = all[0]
		}
	}
	switch {
	case id == "":
		return "", &cloud.SetupError{
			Lacks:   cloud.ErrNoAccount,
			Message: "no Google Cloud project is named; pass --project, or set one with `gcloud config set project PROJECT`",
		}
	case !projectForm().MatchString(id):
		return "", fmt.Errorf("%q is not a project's id, which has lower-case letters, digits and dashes; `gcloud projects list` shows them", id)
	}
	return id, nil
}

// projectForm takes an id, one with a domain before it, or a number. It becomes part of paths and addresses.
var projectForm = lazyregexp.New(`^([a-z0-9][a-z0-9.-]*:)?[a-z0-9][a-z0-9-]*$`)

func ambientProject() string {
	return cmp.Or(os.Getenv("CLOUDSDK_CORE_PROJECT"), os.Getenv("GOOGLE_CLOUD_PROJECT"), gcloudProject())
}

// gcloudProject reads gcloud's active configuration, as running gcloud would take a second.
func gcloudProject() string {
	user, _ := os.UserHomeDir()
	settings := filepath.Join(user, ".config")
	if runtime.GOOS == "windows" {
		settings = os.Getenv("APPDATA")
	}
	dir := cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(settings, "gcloud"))
	active, _ := os.ReadFile(filepath.Join(dir, "active_config"))
	name := cmp.Or(os.Getenv("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	text, _ := os.ReadFile(filepath.Join(dir, "configurations", "config_"+name))
	var section string
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		if strings.HasPrefix(key, "[") {
			section = key
		} else if section == "[core]" && key == "project" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (a api) Pull(ctx context.Context, id string, current offering.Seller) (account.Pulled, error) {
	f, err := a.Client.Pull(ctx, id, rules.Permissions(), catalog.In(current).IsQuota)
	if err != nil {
		return nil, err
	}
	// Keeping such a pull would only replace what is known with nothing.
	if f.Billing == nil && f.APIs == nil && len(f.Quotas) == 0 && (f.Permissions == nil || len(*f.Permissions) == 0) {
		return nil, fmt.Errorf("nothing of project %s can be read, so check its id and your access to it (%s)", id, f.Unknown[0])
	}
	return &f, nil
}

func (api) IsReply(err error) bool { return gcpapi.Status(err) != 0 }

func (api) NewFile() account.Pulled { return &gcpaccount.ProjectFile{} }

func (api) Names(g *job.Group) account.Named { return rules.Names(g) }

func (api) UnpackCatalog(file []byte) (cloud.Lister, error) {
	refreshed, err := catalog.Unpack(file)
	return offer.Seller{Catalog: refreshed}, err
}

// RefreshCatalog writes nothing unless every call succeeds.
func (a api) RefreshCatalog(ctx context.Context, id string, old offering.Seller, cache, folder string) (r cloud.CatalogRefresh, err error) {
	before := catalog.In(old)
	if folder != "" {
		if before, err = catalogIn(folder); err != nil {
			return r, err
		}
	}
	listing, err := a.Listing(ctx, id)
	if err != nil {
		return r, fmt.Errorf("the catalog is unchanged, as %w", err)
	}
	tables, changes, err := refresh.Apply(before, listing, time.Now())
	if err != nil {
		return r, fmt.Errorf("the catalog is unchanged, as Google's replies cannot be right: %w", err)
	}
	written := map[string][]byte{}
	if folder == "" {
		written[cache] = catalog.Pack(tables)
	} else {
		for name, text := range tables {
			written[filepath.Join(folder, name+".csv")] = []byte(text)
		}
	}
	if err := files.Replace(written, 0o644); err != nil {
		return r, fmt.Errorf("the catalog cannot be written: %w", err)
	}
	return cloud.CatalogRefresh{
		Project: id, Path: cmp.Or(folder, cache), Changes: changes,
		Date: catalog.From(tables).Dates().Compiled, PreviousDate: before.Dates().Compiled,
	}, nil
}

// catalogIn reads a folder of tables. The embedded ones stand in for any that it lacks.
func catalogIn(dir string) (*catalog.Catalog, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %s", dir)
	}
	tables := catalog.Tables{}
	for name := range catalog.Embedded().AllTables() {
		if text, err := os.ReadFile(filepath.Join(dir, name+".csv")); err == nil {
			tables[name] = string(text)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	c := catalog.From(tables)
	return c, c.Verify()
}
