package run_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
)

func TestJobsForDifferentEnginesAreCheckedAndPlannedButNotRun(t *testing.T) {
	t.Setenv("GONOGO_HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "two.yaml")
	text := "gonogo: 1\nregions: [us-central1]\njobs: {a: {run: x, resources: {cpus: 1}}, b: {run: x, resources: {cpus: 1}}}\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, engines := range [][]job.Engine{{"local", "batch"}, {"batch", "local"}} {
		adapters := builtin.Adapters()
		read := adapters.Formats[0].Read
		adapters.Formats[0].Read = func(in *field.Input) ([]*job.Group, error) {
			groups, err := read(in)
			for i, j := range groups[0].Jobs {
				j.SetEngine(engines[i])
			}
			return groups, err
		}
		cfg := config.New(adapters, nil)
		checker, err := preflight.NewChecker(cfg, preflight.Options{})
		if err != nil {
			t.Fatal(err)
		}
		launch, err := run.Prepare(t.Context(), cfg, checker, path, run.LaunchOptions{Dry: true})
		if err == nil || !strings.Contains(err.Error(), "a run goes to one engine") {
			t.Fatalf("%v: got %v, want the run refused for its two engines", engines, err)
		}
		plan, onCloud := launch.Plan, []string{"a", "b"}[slices.Index(engines, "batch")]
		if len(plan.Placements) == 0 || len(plan.Placements[0].Jobs) != 1 || plan.Placements[0].Jobs[0].Name != onCloud {
			t.Errorf("%v: got %+v, want a placement of %s alone", engines, plan.Placements, onCloud)
		}
		if notes := strings.Join(plan.Notes, "\n"); !strings.Contains(notes, "is for the local engine") {
			t.Errorf("%v: got the notes %q, want one on the job that is left out", engines, notes)
		}
	}
}

func TestAJobForAnotherCloudCanBeRehearsedHere(t *testing.T) {
	t.Setenv("GONOGO_HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "sky.yaml")
	if err := os.WriteFile(path, []byte("resources: {infra: aws, cpus: 1}\nrun: echo hello\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg := config.New(builtin.Adapters(), nil)
	checker, err := preflight.NewChecker(cfg, preflight.Options{Engine: "local"})
	if err != nil {
		t.Fatal(err)
	}
	if launch, err := run.Prepare(t.Context(), cfg, checker, path, run.LaunchOptions{Dry: true}); err != nil || len(launch.Specs) != 1 {
		t.Errorf("got %v with %+v, want one job to run", err, launch.Plan.Check.Findings)
	}
}
