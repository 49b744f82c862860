// Package config is what gonogo finds on the machine where it runs: its state folder, the user's defaults and the engines.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/task"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Config is gonogo as it is set up on one machine. Each function does its work on first use.
type Config struct {
	Adapters *adapter.Set
	Catalog  offering.Sellers
	Stdin    io.Reader
	Host     func() account.Host
	Defaults func() (Defaults, error)
}

// New returns one that has touched nothing yet.
func New(adapters *adapter.Set, stdin io.Reader) *Config {
	adapters = withRefreshedCatalogs(*adapters)
	cfg := &Config{
		Adapters: adapters, Catalog: adapters.Sellers(), Stdin: stdin,
		Host: sync.OnceValue(task.Host),
	}
	cfg.Defaults = sync.OnceValues(cfg.readDefaults)
	return cfg
}

// Read opens a file, or standard input.
func (cfg *Config) Read(path string) (*source.File, error) {
	return ReadFile(LocalFiles{}, cfg.Stdin, path)
}

// ReadFile opens one of some files, or their standard input.
func ReadFile(files fs.FS, stdin io.Reader, path string) (*source.File, error) {
	if path == Stdin {
		return source.Read("stdin", stdin, source.MaxJSONBytes)
	}
	nowhere := (&source.File{Name: path}).Span(0, 0)
	file, err := files.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &source.Error{At: nowhere, Message: "the file cannot be opened: " + pathErr.Err.Error(), Kind: pathErr.Err}
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, source.Errorf(nowhere, "this is a folder").WithRemedy("name a file in it")
	}
	return source.Read(path, file, source.MaxJSONBytes)
}

// LocalFiles opens any path of this machine, as job files name absolute ones and their parents' too.
type LocalFiles struct{}

// Open implements fs.FS.
func (LocalFiles) Open(name string) (fs.File, error) { return os.Open(name) }

// Stat implements fs.StatFS.
func (LocalFiles) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Home returns the folder for state: $GONOGO_HOME, or gonogo in the XDG state folder.
func Home() (string, error) {
	if home := os.Getenv("GONOGO_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "gonogo"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("set GONOGO_HOME to a folder for runs and logs: %w", err)
	}
	return filepath.Join(user, ".local", "state", "gonogo"), nil
}

// LedgerName is the ledger's file in the state folder.
const LedgerName = "ledger.db"

// RunsDir is for showing what an engine would be sent. Opening the runs reports a state folder that cannot be found.
func RunsDir() string {
	home, _ := Home()
	return filepath.Join(home, "runs")
}

// NewEngine opens an engine whose runs' files are under dir.
func (cfg *Config) NewEngine(name, dir string) (engine.Engine, error) {
	kind, err := cfg.Adapters.Engine(job.Engine(name))
	if err != nil {
		return nil, err
	}
	return kind.New(dir, cfg.Adapters.Storage())
}

// Version is what this program was built from. Go derives the version from the repository's tags.
type Version struct {
	Version string `json:"version"`
	// Commit is "" for a build that was made outside a repository, or by `go run`.
	Commit      string `json:"commit"`
	Modified    bool   `json:"modified"`
	CatalogDate string `json:"catalog_date"`
	PricesAsOf  string `json:"prices_as_of"`
}

// Version gives the dates of the catalog in use, which `gonogo catalog refresh` may have replaced.
func (cfg *Config) Version() Version {
	var dates offering.Dates
	if provider, err := cfg.Adapters.Cloud(""); err == nil {
		dates = provider.Seller.Dates()
	}
	v := Version{Version: "(devel)", CatalogDate: dates.Compiled, PricesAsOf: dates.Prices}
	if info, ok := debug.ReadBuildInfo(); ok {
		v.Version = cmp.Or(info.Main.Version, v.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				v.Commit = setting.Value
			}
			v.Modified = v.Modified || setting == debug.BuildSetting{Key: "vcs.modified", Value: "true"}
		}
	}
	return v
}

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
