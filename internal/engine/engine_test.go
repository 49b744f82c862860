package engine_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestAUnitsIDFitsEveryService(t *testing.T) {
	for run, want := range map[string]string{
		"Train_é.1":                           "train---1-0-2",
		"7b":                                  "r7b-0-2",
		strings.Repeat("a", 60) + "-12345678": strings.Repeat("a", 31) + "-12345678-0-2",
	} {
		if got := engine.UnitID(run, 0, 2); got != want {
			t.Errorf("%q: got %q, want %q", run, got, want)
		}
	}
}

func TestJoinedSpansLeaveOutTheWaits(t *testing.T) {
	span := func(from, to int64) engine.TimeSpan {
		return engine.TimeSpan{From: time.Unix(from, 0), To: time.Unix(to, 0)}
	}
	got := engine.Join([]engine.TimeSpan{span(50, 60), span(10, 20), span(15, 25)})
	if want := span(35, 60); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATokenIsSentInARequestButNotStoredInIt(t *testing.T) {
	const request = `{"abc123":1,"args":["--key=abc123"]}`
	specs := []engine.JobSpec{{Job: engine.TaskSpec{Cloud: &engine.Cloud{Native: json.RawMessage(request)}}}}
	command := &job.Group{Flags: &source.Node{}, Jobs: []*job.Job{{}}}
	if err := engine.ReferToTokens(specs, command, map[string]string{"KEY": "abc123"}); err != nil {
		t.Fatal(err)
	}
	if got, want := string(specs[0].Job.Cloud.Native), `{"abc123":1,"args":["--key=[secret KEY]"]}`; got != want {
		t.Errorf("got %s stored, want %s", got, want)
	}
	sent, err := specs[0].Job.WithSecretsInRequest()
	if err != nil || string(sent.Cloud.Native) != request {
		t.Errorf("got %s (%v) to send, want %s", sent.Cloud.Native, err, request)
	}
}

func TestAnEngineRunsJobsIfAndOnlyIfItOpens(t *testing.T) {
	for _, kind := range builtin.Adapters().Engines {
		if opens := kind.Open != nil; kind.Supports.Runs != opens {
			t.Errorf("%s: got Runs %v, want %v, as it is for having an Open", kind.Name, kind.Supports.Runs, opens)
		}
	}
}
