//go:build unix

package backend_test

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

const cloudJob = "gonogo: 1\nname: train\nengine: batch\nregions: [us-central1]\ntimeout: 1h\nrun: echo trained\n"

func TestMain(m *testing.M) { configtest.Main(m, builtin.Adapters()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLocal(t *testing.T) *backend.Local {
	configtest.Isolate(t)
	for _, variable := range gcptest.Start(t).Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Setenv("GONOGO_POLL", "50ms")
	cfg := config.New(builtin.Adapters(), nil)
	checker, err := preflight.NewChecker(cfg, preflight.Options{Project: gcptest.Project})
	must(t, err)
	return &backend.Local{Config: cfg, Checker: checker, Warn: func(err error) { t.Errorf("got the warning %q, want none", err) }}
}

// onEach runs a test on this machine and on a server, as a command must not be able to tell them apart.
func onEach(t *testing.T, test func(*testing.T, backend.Backend)) {
	t.Run("local", func(t *testing.T) {
		local := newLocal(t)
		test(t, local)
		must(t, local.Close())
	})
	t.Run("remote", func(t *testing.T) {
		local := newLocal(t)
		options := server.StartOptions{Listen: "127.0.0.1:0", Token: "t"}
		s, err := server.Start(t.Context(), local.Config, local.Checker, options, slog.New(slog.DiscardHandler))
		must(t, err)
		served := make(chan error)
		go func() { served <- s.Serve() }()
		t.Cleanup(func() { must(t, <-served) })
		client, err := api.NewServerClient(s.URL, "t")
		must(t, err)
		test(t, backend.Remote(client, local.Config, preflight.Options{}))
	})
}

func TestAFixIsMadeToTheFileHere(t *testing.T) {
	onEach(t, func(t *testing.T, b backend.Backend) {
		path := configtest.Write(t, "job.yaml", cloudJob+"resources: {machine: n1-standard-8, accelerator: L4}\n")
		report, err := b.Check(t.Context(), preflight.Targets{Paths: []string{path}, Fixes: preflight.MakeFixes}, false)
		must(t, err)
		if r := report.Results[0]; r.Verdict != preflight.Go || !r.Traits.Own || !r.Jobs[0].Supports.OnCloud() {
			t.Errorf("got %s with %+v and %+v, want a GO for a job file on a cloud", r.Verdict, r.Traits, r.Jobs)
		}
		plan, err := b.Plan(t.Context(), path, 1)
		if err != nil || len(plan.Placements) != 1 || plan.Placements[0].Jobs[0].Machine != "g2-standard-8" {
			t.Errorf("got %+v, %v; want one placement, on a g2-standard-8", plan.Placements, err)
		}
	})
}

func TestALaunchStartsOnlyWhenItIsAgreedTo(t *testing.T) {
	onEach(t, func(t *testing.T, b backend.Backend) {
		proposal, err := b.Prepare(t.Context(), backend.LaunchRequest{Path: configtest.Write(t, "job.yaml", cloudJob)})
		must(t, err)
		runs, err := b.Runs(t.Context())
		must(t, err)
		if list, err := runs.List(t.Context(), -1); len(list.Runs) != 0 || err != nil {
			t.Errorf("before the start: got the runs %+v, %v; want none", list.Runs, err)
		}
		started, err := proposal.Start()
		must(t, err)
		must(t, runs.Attach(t.Context(), started, false, render.NewJSONLogs(io.Discard)))

		status, err := runs.Status(t.Context(), "train", backend.Detailed)
		if status.State != ledger.Succeeded || !status.Supports.OnCloud() || err != nil {
			t.Fatalf("the run is %s (%s) on %+v, %v; want it to succeed on a cloud", status.State, status.Reason, status.Supports, err)
		}
		var output strings.Builder
		logs := render.NewTextLogs(&output, status, run.Selection{})
		must(t, errors.Join(runs.Logs(t.Context(), status, run.Selection{}, false, logs), logs.Close()))
		if !strings.Contains(output.String(), "trained") {
			t.Errorf("got the output %q, want the task's", output.String())
		}
	})
}

func TestANoGoProposesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, b backend.Backend) {
		path := configtest.Write(t, "job.yaml", cloudJob+"resources: {accelerator: K80}\n")
		proposal, err := b.Prepare(t.Context(), backend.LaunchRequest{Path: path})
		if err != nil || proposal.Check.Verdict != preflight.NoGo || proposal.Launch != nil {
			t.Errorf("got %+v, %v; want only a NO-GO", proposal, err)
		}
	})
}
