//go:build linux

package staged_test

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
)

const poll = 50 * time.Millisecond

type platform struct {
	name string
	open func(string, *gcpapi.Client, time.Duration, *blob.Client) engine.Engine
	// creates matches the call that creates a job.
	creates string
}

var (
	onBatch   = platform{"batch", gcpbatch.Open, `POST .*/jobs\?`}
	onVertex  = platform{"vertex", vertexai.Open, `POST .*/customJobs$`}
	platforms = []platform{onBatch, onVertex}
	fakeCloud = enginetest.Cloud{Project: gcptest.Project, Region: "us-central1", Staging: "gs://staging/runs"}
)

func cloud(c enginetest.Cloud) *engine.Cloud {
	return &engine.Cloud{
		Project: c.Project, Staging: c.Staging,
		Placement: engine.CloudPlacement{Region: c.Region, Machine: "e2-standard-4", VCPUs: 4, MemoryGiB: 16, Parallelism: 4},
	}
}

func (p platform) place(t *testing.T, google *gcpapi.Client, c enginetest.Cloud, poll time.Duration) enginetest.Place {
	root := t.TempDir()
	return enginetest.Place{
		Connect: func() engine.Engine { return p.open(root, google, poll, nil) },
		Storage: c.Staging + "/" + rand.Text(),
		Adapt: func(j *engine.TaskSpec) {
			if j.Cloud == nil {
				j.Cloud = cloud(c)
			}
		},
	}
}

// fake drives a platform on a fake of its own.
type fake struct {
	*enginetest.Harness
	platform
	google *gcptest.Google
}

func (p platform) start(t *testing.T, poll time.Duration) fake {
	g := gcptest.Start(t)
	g.AddBucket("staging", fakeCloud.Region)
	client := gcpapi.NewClientIn(g.Getenv)
	client.FirstWait = time.Millisecond
	return fake{enginetest.NewHarness(t, func(*testing.T) enginetest.Place { return p.place(t, client, fakeCloud, poll) }), p, g}
}

func onEach(t *testing.T, test func(fake)) {
	t.Parallel()
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(p.start(t, poll))
		})
	}
}

func (f fake) job(script string) *engine.TaskSpec {
	j := f.Job(0, script)
	j.Cloud = cloud(fakeCloud)
	return j
}

// wave returns the first attempts at all of a job's tasks.
func (f fake) wave(j *engine.TaskSpec) []engine.Attempt {
	attempts, key := make([]engine.Attempt, j.Tasks), f.Key(0, 0, 1)
	for key.Task = range attempts {
		attempts[key.Task] = engine.Attempt{Key: key, Index: key.Task}
	}
	return attempts
}

// run returns the end and the output of a job's one task.
func (f fake) run(j *engine.TaskSpec, a engine.Attempt) (engine.Observation, string) {
	f.Helper()
	a.Key = f.Key(0, 0, 1)
	handle := f.Submit(j, a)[0]
	return f.End(handle), f.Log(handle, 0)
}

// refusal returns the reason for which a job cannot start, or "".
func (f fake) refusal(j *engine.TaskSpec) string {
	err := f.Engine.Prepare(f.Context(), j)
	if err == nil {
		_, err = f.Engine.Submit(f.Context(), j, f.wave(j))
	}
	if refused, ok := errors.AsType[*engine.Refusal](err); ok {
		return refused.Reason
	}
	return ""
}

func (f fake) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			enginetest.Run(t, func(t *testing.T) enginetest.Place { return p.start(t, poll).Place })
		})
	}
}

func TestContractInARealProject(t *testing.T) {
	c := enginetest.RealCloud(t)
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			enginetest.Run(t, func(t *testing.T) enginetest.Place { return p.place(t, gcpapi.NewClient(), c, 10*time.Second) })
		})
	}
}
