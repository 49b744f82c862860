package snapshot_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/snapshot"
	"github.com/gonogo-run/gonogo/internal/source"
)

// pulled returns a machine that has pulled the fake project, and has no default one but that.
func pulled(t *testing.T) *config.Config {
	t.Helper()
	configtest.Isolate(t)
	for _, variable := range gcptest.Start(t).Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	cfg := config.New(builtin.Adapters(), nil)
	if _, err := snapshot.Pull(t.Context(), cfg, "", gcptest.Project); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func knownOfProject(t *testing.T, cfg *config.Config, derive func(*snapshot.Evidence) *snapshot.Evidence) snapshot.Known {
	t.Helper()
	file := &source.File{Name: "job.yaml", Text: "gonogo: 1\nengine: batch\nrun: echo\nproject: " + gcptest.Project}
	groups, readErr := cfg.Adapters.Read(field.Input{File: file, Catalog: cfg.Catalog})
	evidence, err := snapshot.NewEvidence(cfg, nil)
	if err = errors.Join(readErr, err); err != nil {
		t.Fatal(err)
	}
	_, known := derive(evidence).FactsFor(groups[0], check.Facts{Accounts: evidence.Accounts})
	return known
}

func TestAConfinedCheckKnowsOnlyItsOwnProject(t *testing.T) {
	cfg := pulled(t)
	for own, want := range map[string]bool{gcptest.Project: true, "another-project": false} {
		known := knownOfProject(t, cfg, func(e *snapshot.Evidence) *snapshot.Evidence { return e.Confined(own) })
		if got := known.Used != nil; got != want {
			t.Errorf("confined to %s: the snapshot of %s is used: %v, want %v", own, gcptest.Project, got, want)
		}
	}
}

func TestADamagedSnapshotIsAGapUntilALiveCheckReplacesIt(t *testing.T) {
	cfg := pulled(t)
	stored := func(e *snapshot.Evidence) *snapshot.Evidence { return e }
	live := func(e *snapshot.Evidence) *snapshot.Evidence { return e.Live(t.Context(), nil) }
	s, err := snapshot.Pulled(cfg, "", gcptest.Project)
	if err != nil {
		t.Fatal(err)
	}
	configtest.Write(t, s.Path, "{")
	if known := knownOfProject(t, cfg, stored); known.Used != nil || len(known.Gaps()) != 1 {
		t.Errorf("got %+v with the gaps %v, want no account and one gap", known.Used, known.Gaps())
	}
	knownOfProject(t, cfg, live)
	if known := knownOfProject(t, cfg, stored); known.Used == nil || len(known.Gaps()) != 0 {
		t.Errorf("after a live check: got %+v with the gaps %v, want the account and none", known.Used, known.Gaps())
	}
}
