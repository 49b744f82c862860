package tasks_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

func restored(t *testing.T, stored string) *engine.JobSpec {
	t.Helper()
	var spec engine.JobSpec
	if err := json.Unmarshal([]byte(stored), &spec); err != nil {
		t.Fatal(err)
	}
	spec.Job.Run = "ID"
	tasks.Restore(&spec)
	return &spec
}

// The first release stored only dsub's own part, from which all that an engine is told must follow.
func TestRestoreCompletesASpecOfTheFirstRelease(t *testing.T) {
	spec := restored(t, `{"job": {"tasks": 1, "cloud": {"project": "p"}, "dsub": {
		"provider": "google-batch", "name": "align", "user": "ana", "user_project": "payer", "script": "work", "logging": "gs://b/logs/a.log",
		"parameters": [{"kind": "mount", "name": "M", "value": "gs://ref"}, {"kind": "label", "name": "lab", "value": "one"}]}}}`)
	e := spec.Job
	got := []any{e.Independent, e.CleanEnv, e.UserScript, e.BillingProject, e.LogFolder, e.Data, e.Cloud.Labels}
	want := []any{
		true, true, "work", "payer", "gs://b/logs",
		&engine.DataFolder{At: "/mnt/data", Mounts: []engine.Mount{{Source: "gs://ref", Inside: "mount/gs/ref"}}},
		map[string]string{"job-id": "ID", "job-name": "align", "user-id": "ana", "dsub-version": "v0-5-2", "lab": "one"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the spec differs (-want +got):\n%s", diff)
	}
	attempt := spec.Owner.Attempt(engine.Key{Run: "ID", Attempt: 1}, nil)
	if got, want := attempt.Env["GONOGO_DSUB_TASK"], "_log 'a'; _mount M M 'mount/gs/ref'"; got != want {
		t.Errorf("dsub.sh is told %q, want %q", got, want)
	}
}

func TestRestoreLeavesOtherJobsAlone(t *testing.T) {
	if spec := restored(t, `{"job": {"tasks": 1}}`); spec.Owner != nil || spec.Job.Data != nil {
		t.Errorf("got the owner %v and the data folder %v, want neither", spec.Owner, spec.Job.Data)
	}
}

func TestAJobThatCannotStartSaysSoInItsLog(t *testing.T) {
	logs := filepath.ToSlash(t.TempDir())
	spec := &engine.JobSpec{Job: engine.TaskSpec{Run: "ID", Tasks: 1}}
	tasks.Settings.Set(&spec.Job, &dsub.JobOptions{Provider: dsub.Local, Logging: logs, LogEvery: time.Minute})
	tasks.Restore(spec)
	report := supervise.StepReport{
		Now: time.Now(), Spec: spec, Storage: blob.NewClient(), Running: slices.Values([]ledger.AttemptRecord{}), Refusal: "no such image",
	}
	if err := spec.Owner.(supervise.StepObserver).Observe(t.Context(), report); err != nil {
		t.Fatal(err)
	}
	wanted := map[string]string{"ID.log": "gonogo: the task failed (no such image)\n", "ID-stdout.log": "", "ID-stderr.log": ""}
	for name, want := range wanted {
		if got, err := os.ReadFile(filepath.Join(logs, name)); err != nil || string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}
