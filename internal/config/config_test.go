package config_test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

var onCloud = job.Support{Machines: job.OnCloud, Runs: true}

func readDefaults() (config.Defaults, error) {
	return config.New(&adapter.Set{Engines: []engine.Kind{{Name: "toy", Supports: onCloud}}}, nil).Defaults()
}

func TestTheStateFolder(t *testing.T) {
	configtest.Isolate(t)
	usual, other := filepath.Join(os.Getenv("HOME"), ".local", "state", "gonogo"), t.TempDir()
	for _, c := range []struct{ own, xdg, want string }{
		{"", "", usual},
		{"", "relative", usual},
		{"", other, filepath.Join(other, "gonogo")},
		{other, other, other},
	} {
		t.Setenv("GONOGO_HOME", c.own)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		if got, err := config.Home(); got != c.want || err != nil {
			t.Errorf("with GONOGO_HOME=%q and XDG_STATE_HOME=%q: got %q, %v; want %q", c.own, c.xdg, got, err, c.want)
		}
	}
}

func TestDefaultsFillInOnlyWhatIsLeftOpen(t *testing.T) {
	configtest.Isolate(t)
	t.Setenv("GONOGO_CONFIG", configtest.Write(t, "config.yaml", "regions: [north]\nbudget: 5\n"))
	t.Setenv("GONOGO_BUDGET", "7")
	defaults, err := readDefaults()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name       string
		supports   job.Support
		portable   bool
		written    []job.Value[string]
		wantRegion string
		wantBudget float64
	}{
		{"a job file on a cloud", onCloud, true, nil, "north", 7},
		{"one that names a region", onCloud, true, []job.Value[string]{job.Write("south", source.Span{})}, "south", 7},
		{"a service's own request", onCloud, false, nil, "", 7},
		{"a job that has no price", job.Support{Machines: job.OnCluster}, true, nil, "", 0},
	} {
		machine := &job.Resources{Locations: c.written}
		g := &job.Group{Jobs: []*job.Job{{Supports: c.supports, Pools: []*job.Pool{{Options: []*job.Resources{machine}}}}}}
		g.Traits.Portable = c.portable
		defaults.Apply(g)
		region := cmp.Or(machine.Locations...).V
		if region != c.wantRegion || g.Budget.V != c.wantBudget {
			t.Errorf("%s: got region %q and budget %v, want %q and %v", c.name, region, g.Budget.V, c.wantRegion, c.wantBudget)
		}
	}
}

func TestAFaultInTheDefaultsIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"engine: other\n":             "toy",
		"budgett: 5\n":                "budget",
		"budget: 5\n---\nbudget: 6\n": "a second document",
	} {
		configtest.Isolate(t)
		t.Setenv("GONOGO_CONFIG", configtest.Write(t, "config.yaml", text))
		_, err := readDefaults()
		if fault, ok := errors.AsType[*source.Error](err); !ok || !strings.Contains(fault.Message+fault.Remedy, want) {
			t.Errorf("%q: got %v, want a fault that mentions %q", text, err, want)
		}
	}
}

func TestOnlyAConfigFileThatIsNamedMustExist(t *testing.T) {
	configtest.Isolate(t)
	if _, err := readDefaults(); err != nil {
		t.Errorf("without a file: got %v, want no error", err)
	}
	t.Setenv("GONOGO_CONFIG", "absent.yaml")
	if _, err := readDefaults(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with a name that is no file: got %v, want %v", err, fs.ErrNotExist)
	}
}
