package doctor_test

import (
	"context"
	"maps"
	"testing"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

func TestAnEngineIsAsReadyAsItsWorstNeed(t *testing.T) {
	configtest.Isolate(t)
	needing := func(name job.Engine, states ...engine.Readiness) engine.Kind {
		examine := func(context.Context, engine.Accounts) (needs []engine.Need) {
			for _, state := range states {
				needs = append(needs, engine.Need{Name: "something", State: state})
			}
			return needs
		}
		return engine.Kind{Name: name, Supports: job.Support{Runs: true}, Doctor: examine}
	}
	cfg := config.New(&adapter.Set{Engines: []engine.Kind{
		needing("limited", engine.Ready, engine.Limited),
		needing("missing", engine.Missing, engine.Uncertain),
		{Name: "needless", Supports: job.Support{Runs: true}},
		{Name: "only-checked"},
	}}, nil)
	for only, want := range map[string]map[job.Engine]engine.Readiness{
		"":        {"limited": engine.Limited, "missing": engine.Missing, "needless": engine.Ready},
		"limited": {"limited": engine.Limited},
	} {
		checkup, err := doctor.Examine(t.Context(), snapshot.Subject{Config: cfg, Engine: only})
		got := map[job.Engine]engine.Readiness{}
		for _, e := range checkup.Engines {
			got[e.Engine] = e.State
		}
		if !maps.Equal(got, want) || err != nil {
			t.Errorf("with --engine %q: got %v, %v; want %v", only, got, err, want)
		}
	}
}
