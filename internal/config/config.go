// Package config is what gonogo finds on the machine where it runs: its state folder, the user's defaults and the engines.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/adapter"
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
