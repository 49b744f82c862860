// Package app holds the operations that every front end calls. Its results are the JSON of the interface.
package app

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
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// App is gonogo on one machine.
type App struct {
	Adapters *adapter.Set
	Catalog  *catalog.Catalog
	Stdin    io.Reader
	Google   func() *gcpapi.Client

	host           func() account.Host
	defaults       func() (defaults, error)
	defaultProject func() string
	// sent is set in an app that checks what someone else sent, and has no files but that.
	sent *submission
}

// New returns an app that has touched nothing yet.
func New(stdin io.Reader) *App {
	a := &App{
		Adapters: builtin.Adapters(), Catalog: currentCatalog(), Stdin: stdin, Google: sync.OnceValue(newGoogle),
		host: sync.OnceValue(local.Host),
	}
	a.defaults, a.defaultProject = sync.OnceValues(a.readDefaults), sync.OnceValue(a.findDefaultProject)
	return a
}

// read opens a file, or standard input.
func (a *App) read(path string) (*source.File, error) {
	if a.sent != nil {
		return a.sent.read(path)
	}
	if path == Stdin {
		return source.Read("stdin", a.Stdin, source.MaxJSONBytes)
	}
	nowhere := (&source.File{Name: path}).Span(0, 0)
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &source.Error{At: nowhere, Message: "the file cannot be opened: " + pathErr.Err.Error(), Kind: pathErr.Err}
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, source.Errorf(nowhere, "this is a folder").WithRemedy("name a file in it")
	}
	return source.Read(path, file, source.MaxJSONBytes)
}

// surroundings returns the files and the environment that a job may see as it is read. Every reader must get them from here.
func (a *App) surroundings() (fs.FS, func(name string) (string, bool)) {
	if a.sent != nil {
		return &noFiles{}, func(string) (string, bool) { return "", false }
	}
	return disk{}, os.LookupEnv
}

// disk opens any path of this machine, as job files name absolute ones and their parents' too.
type disk struct{}

func (disk) Open(name string) (fs.File, error)     { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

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
