//go:build unix

package run_test

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
)

func TestMain(m *testing.M) { configtest.Main(m, builtin.Adapters()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create records a run of a job file.
func create(t *testing.T, adapters *adapter.Set, text string) (*run.Runs, string) {
	t.Helper()
	configtest.Isolate(t)
	cfg := config.New(adapters, nil)
	checker, err := preflight.NewChecker(cfg, preflight.Options{})
	must(t, err)
	launch, err := run.Prepare(t.Context(), cfg, checker, configtest.Write(t, "job.yaml", "gonogo: 1\n"+text), run.LaunchOptions{})
	must(t, err)
	if checked := launch.Plan.Check; checked.Verdict != preflight.Go {
		t.Fatalf("got %s with %+v, want a GO", checked.Verdict, checked.Findings)
	}
	runs, err := run.Open(t.Context(), cfg, checker)
	must(t, err)
	t.Cleanup(func() { must(t, runs.Close()) })
	id, err := runs.Create(t.Context(), launch)
	must(t, err)
	return runs, id
}

func drive(t *testing.T, runs *run.Runs, id string, want ledger.State) run.Status {
	t.Helper()
	must(t, runs.Drive(t.Context(), id))
	status, err := runs.Status(t.Context(), id)
	if status.State != want || err != nil {
		t.Fatalf("the run is %s (%s), %v; want %s", status.State, status.Reason, err, want)
	}
	return status
}

func TestAResumeRunsOnlyTheUnfinishedTasks(t *testing.T) {
	runs, id := create(t, builtin.Adapters(), "tasks: 2\nrun: echo ran; test $GONOGO_TASK_INDEX = 0 -o -e repaired\n")
	drive(t, runs, id, ledger.Failed)
	configtest.Write(t, "repaired", "")
	_, err := runs.Reopen(t.Context(), id, run.ResumeOptions{})
	must(t, err)
	var tasks []int
	must(t, runs.Logs(t.Context(), drive(t, runs, id, ledger.Succeeded), run.Selection{}, func(line run.Line) error {
		tasks = append(tasks, line.Task)
		return nil
	}))
	if want := []int{0, 1, 1}; !slices.Equal(tasks, want) {
		t.Errorf("the lines are of the tasks %v, want %v", tasks, want)
	}
}

func TestNotifyIsToldOfTheEnd(t *testing.T) {
	runs, id := create(t, builtin.Adapters(), "run: 'true'\nnotify: echo $GONOGO_EVENT $GONOGO_STATE > told; cat >> told\n")
	drive(t, runs, id, ledger.Succeeded)
	told, err := os.ReadFile("told")
	if !strings.HasPrefix(string(told), "end succeeded\n{") || !strings.Contains(string(told), id) {
		t.Errorf("got %q, %v; want the event, the state and JSON with the run's id", told, err)
	}
}

// refusing is an engine that will not take the job called second.
type refusing struct{ engine.Engine }

func (r refusing) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	if j.Name == "second" {
		return &engine.Refusal{Reason: "no such thing"}
	}
	return r.Engine.Prepare(ctx, j)
}

func TestAJobThatCouldNotStartIsTheOneExplained(t *testing.T) {
	adapters := builtin.Adapters()
	open := adapters.Engines[0].Open
	adapters.Engines[0].Open = func(dir string, poll time.Duration, storage *blob.Client) engine.Engine {
		return refusing{open(dir, poll, storage)}
	}
	runs, id := create(t, adapters, "jobs:\n  first: {run: 'true'}\n  second: {run: 'true'}\n")
	x, err := runs.Explain(t.Context(), drive(t, runs, id, ledger.Failed))
	if err != nil || len(x.Diagnoses) != 1 || x.Diagnoses[0].Job != "second" {
		t.Errorf("got %+v, %v; want one diagnosis, of the job second", x.Diagnoses, err)
	}
}

func TestAManagerStopsWhatItHasStarted(t *testing.T) {
	runs, id := create(t, builtin.Adapters(), "run: sleep 600\n")
	manager, err := runs.Manage(t.Context(), slog.New(slog.DiscardHandler))
	must(t, err)
	defer manager.Close()
	must(t, manager.Resume(t.Context(), id, nil, "someone"))
	must(t, manager.Stop(t.Context(), id))
	if status, err := runs.Await(t.Context(), id); status.State != ledger.Cancelled || err != nil {
		t.Errorf("the run is %s, %v; want it cancelled", status.State, err)
	}
}

func TestWhatARunHasSavedIsListedAndFetched(t *testing.T) {
	runs, id := create(t, builtin.Adapters(), "name: j\nrun: printf a > $GONOGO_SHARED_DIR/s; printf bc > $GONOGO_CHECKPOINT_DIR/c\n")
	status := drive(t, runs, id, ledger.Succeeded)
	listed, err := runs.Outputs(t.Context(), status, 10)
	want := []run.Output{{Path: "shared/s", Bytes: 1}, {Path: "checkpoints/j/0/c", Bytes: 2}}
	if !slices.Equal(listed.Outputs, want) || err != nil {
		t.Errorf("got %v, %v; want %v", listed.Outputs, err, want)
	}
	fetched, err := runs.Fetch(t.Context(), status, run.FetchOptions{Folder: "here"})
	if text, _ := os.ReadFile("here/checkpoints/j/0/c"); fetched.Files != 2 || string(text) != "bc" {
		t.Errorf("got %+v, %v and the checkpoint %q; want both files, by their listed paths", fetched, err, text)
	}
}
