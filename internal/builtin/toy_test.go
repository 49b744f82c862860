package builtin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

func TestAFormatAndAnEngineAreOneLineEach(t *testing.T) {
	adapters := builtin.Adapters()
	adapters.Formats = append(adapters.Formats, toyFormat())
	adapters.Engines = append(adapters.Engines, toyKind())

	t.Chdir(t.TempDir())
	t.Setenv("GONOGO_HOME", "state")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "no-credentials.json")
	for name, text := range map[string]string{
		"good.yaml":   "say: hello\ntimes: 2\n",
		"many.yaml":   "say: hello\ntimes: 11\n",
		"loud.yaml":   "say: HELLO\n",
		"typo.yaml":   "say: hello\ntmies: 2\n",
		"own.yaml":    "gonogo: 1\nengine: echo\nrun: from a job file\n",
		"secret.yaml": "gonogo: 1\nengine: echo\nrun: hello\nsecrets: {KEY: env:HOME}\n",
		"local.yaml":  "gonogo: 1\nrun: HELLO\ntasks: 11\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	for _, step := range []struct {
		command string
		status  int
		want    string
	}{
		{"check good.yaml", 0, "GO: good.yaml"},
		{"check good.yaml --format json", 0, `"format": "toy"`},
		{"check many.yaml", 1, "many.yaml:2:8: error: a toy says a thing at most 10 times [limit/range]"},
		{"check loud.yaml", 1, "loud.yaml:1:6: error: the echo engine does not shout [spec/shouting]"},
		{"check typo.yaml", 1, "[spec/unknown-key]"},
		{"check secret.yaml", 1, "[spec/not-honoured]"}, // it supports no secrets
		{"check local.yaml", 0, "GO: local.yaml"},       // their rules are only for their own jobs
		{"check .", 1, "many.yaml:2:8"},
		{"rules spec/shouting", 0, "the script is in capitals"},
		{"run loud.yaml", 1, "[spec/shouting]"},
		{"run good.yaml --dry-run", 0, `"body": "hello"`},
		{"run good.yaml", 0, "succeeded"},
		{"logs good --task 1", 0, "task 1 says hello"},
		{"status good --format json", 0, `"engine": "echo"`},
		{"run own.yaml", 0, "task 0 says from a job file"},
	} {
		var output lockedBuilder
		status := cli.Run(t.Context(), adapters, strings.Fields(step.command), nil, &output, &output)
		if status != step.status || !strings.Contains(output.String(), step.want) {
			t.Errorf("gonogo %s exits with %d; want %d and %q in:\n%s", step.command, status, step.status, step.want, &output)
		}
	}
}

// lockedBuilder takes both of a command's streams.
type lockedBuilder struct {
	sync.Mutex
	strings.Builder
}

func (b *lockedBuilder) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Builder.Write(p)
}

func (b *lockedBuilder) WriteString(text string) (int, error) { return b.Write([]byte(text)) }

// toyFormat has the keys say and times.
func toyFormat() format.Format {
	request := format.KeyedDocument{Name: "toy", Keys: []string{"say"}, Reader: readToy}
	return format.Format{
		Name:   "toy",
		Traits: job.FormatTraits{Title: "toy", Portable: true, Runnable: true},
		Detect: request.Detect,
		Read:   request.Read,
		Rules: []check.Rule{{ID: "limit/range", Job: func(p *check.Pass, j *job.Job) {
			if j.Tasks.V > 10 {
				p.Fail(j.Tasks.At, "a toy says a thing at most 10 times").WithRemedy("use 10")
			}
		}}},
	}
}

func readToy(r *field.Reader, in *field.Input) *job.Group {
	r.Keys(in.Root, "a toy", "say", "times")
	j := &job.Job{Name: in.JobName(), At: in.Root.At, Engine: "echo", Pools: []*job.Pool{{Options: []*job.Resources{{}}}}}
	j.Script = r.Text(in.Root, "say")
	j.Tasks = r.Count(in.Root, "times")
	return &job.Group{Name: j.Name, Jobs: []*job.Job{j}}
}

// toyKind is an engine whose tasks end at once, with their script as their log.
func toyKind() engine.Kind {
	return engine.Kind{
		Name:     "echo",
		Supports: job.Support{Title: "the echo engine", Machines: job.OnHost, Runs: true},
		Open:     func(string, time.Duration, *blob.Client) engine.Engine { return echo{} },
		Rules: []check.Rule{{
			ID: "spec/shouting", Summary: "the script is in capitals",
			Job: func(p *check.Pass, j *job.Job) {
				if j.Script.V == strings.ToUpper(j.Script.V) {
					p.Fail(j.Script.At, "the echo engine does not shout").WithRemedy("write it in lower case")
				}
			},
		}},
	}
}

// echo keeps an attempt's log in its handle.
type echo struct{}

func (echo) Traits() engine.Traits                                      { return engine.Traits{Poll: time.Millisecond} }
func (echo) Changes() <-chan struct{}                                   { return nil }
func (echo) Prepare(context.Context, *engine.TaskSpec) error            { return nil }
func (echo) Lease(context.Context, *engine.TaskSpec, time.Time) error   { return nil }
func (echo) Cancel(context.Context, []engine.Handle, engine.Stop) error { return nil }

func (echo) Fetch(context.Context, *engine.TaskSpec, string, string) (int, error) { return 0, nil }

func (echo) Request(spec *engine.TaskSpec, _ []engine.Attempt) (json.RawMessage, error) {
	return json.Marshal(spec.Script)
}

func (echo) Submit(_ context.Context, spec *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, _ error) {
	for _, attempt := range attempts {
		handles = append(handles, engine.Handle(fmt.Sprintf("task %d says %s\n", attempt.Key.Task, spec.Script)))
	}
	return handles, nil
}

func (echo) Find(_ context.Context, _ *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	return make([]engine.Handle, len(attempts)), nil
}

func (echo) Observe(_ context.Context, handles []engine.Handle) (seen []engine.Observation, _ error) {
	for range handles {
		seen = append(seen, engine.Observation{State: engine.Succeeded, ExitCode: new(0), Started: time.Now(), Ended: time.Now()})
	}
	return seen, nil
}

func (echo) Logs(_ context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	return engine.Log{ReadCloser: io.NopCloser(strings.NewReader(string(handle)[offset:])), Size: int64(len(handle))}, nil
}
