// Package enginetest holds an engine to the contract that package engine describes.
package enginetest

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Subject prepares a place for one test's runs.
type Subject func(t *testing.T) Place

// Place is where an engine runs a test's attempts.
type Place struct {
	// Connect stands for another process that reaches the place, each time that it is called.
	Connect func() engine.Engine
	// Adapt, if it is set, gives each job what this engine needs besides, such as an image.
	Adapt func(*engine.TaskSpec)
	// Storage is the folder or gs:// URL for inputs and outputs.
	Storage string
	// Lacks says why the engine does not have a feature, for each that it does not. The clause on that is skipped.
	Lacks map[Feature]string
}

// Feature is a part of the contract that an engine may be without.
type Feature string

// The features.
const (
	StagedOutputs Feature = "staged outputs"
	Leases        Feature = "leases"
)

func (h *Harness) needs(f Feature) {
	if why, lacks := h.Lacks[f]; lacks {
		h.Skipf("the engine has no %s: %s", f, why)
	}
}

// Run runs the whole suite.
func Run(t *testing.T, subject Subject) {
	for name, test := range map[string]func(*Harness){
		"each attempt has its own end and output": endsAndOutput,
		"a task sees its variables as text":       variables,
		"folders outlast an attempt":              folders,
		"another process finds and adopts":        adoption,
		"cancel stops a task that resists":        cancel,
		"cancel leaves an ended attempt alone":    cancelAfterEnd,
		"outputs appear only with success":        outputs,
		"or when a companion is ended":            companion,
		"and are otherwise kept":                  unpublished,
		"as are the files that they replace":      replaced,
		"background writers finish first":         backgroundWriters,
		"a log is masked as it is written":        secrets,
		"an attempt stops at its timeout":         timeout,
		"and when its lease ends":                 lease,
		"a refusal creates nothing":               refusal,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(NewHarness(t, subject))
		})
	}
}

// Harness drives one engine in one test, and cancels what the test leaves running.
type Harness struct {
	*testing.T
	Engine  engine.Engine
	Workdir string
	Place
	waves int
}

// NewHarness connects to a fresh place.
func NewHarness(t *testing.T, subject Subject) *Harness {
	place := subject(t)
	return &Harness{T: t, Place: place, Engine: place.Connect(), Workdir: t.TempDir()}
}

func (h *Harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// Key names an attempt in this test's own run.
func (h *Harness) Key(job, task, attempt int) engine.Key {
	return engine.Key{Run: strings.ToLower(filepath.Base(filepath.Dir(h.Workdir))), Job: job, Task: task, Attempt: attempt}
}

// Job returns a job of this test's own run.
func (h *Harness) Job(position int, script string) *engine.TaskSpec {
	return &engine.TaskSpec{
		Run: h.Key(0, 0, 0).Run, Position: position, Name: "job", Step: engine.Step{Script: script}, Workdir: h.Workdir, Tasks: 1,
	}
}

// Start submits attempts at a script.
func (h *Harness) Start(script string, keys ...engine.Key) []engine.Handle {
	h.Helper()
	job, attempts := h.Job(keys[0].Job, script), make([]engine.Attempt, len(keys))
	for i, key := range keys {
		attempts[i].Key, job.Tasks = key, max(job.Tasks, key.Task+1)
	}
	return h.Submit(job, attempts...)
}

// prepare numbers attempts as the next wave.
func (h *Harness) prepare(job *engine.TaskSpec, attempts []engine.Attempt) error {
	h.waves++
	for i := range attempts {
		attempts[i].Wave, attempts[i].Index = h.waves, i
	}
	if h.Adapt != nil {
		h.Adapt(job)
	}
	return h.Engine.Prepare(h.Context(), job)
}

// Submit prepares a job, and starts attempts at it as one wave.
func (h *Harness) Submit(job *engine.TaskSpec, attempts ...engine.Attempt) []engine.Handle {
	h.Helper()
	h.must(h.prepare(job, attempts))
	return h.send(job, attempts)
}

func (h *Harness) send(job *engine.TaskSpec, attempts []engine.Attempt) []engine.Handle {
	h.Helper()
	handles, err := h.Engine.Submit(h.Context(), job, attempts)
	h.must(err)
	h.Cleanup(func() {
		for _, handle := range handles {
			h.Stop(handle)
		}
	})
	return handles
}

func (h *Harness) find(job *engine.TaskSpec, attempts []engine.Attempt) engine.Handle {
	h.Helper()
	handles, err := h.Engine.Find(h.Context(), job, attempts)
	h.must(err)
	return handles[0]
}

// Until waits for a condition, for longer than any healthy engine needs.
func (h *Harness) Until(what string, holds func() bool) {
	h.Helper()
	traits := h.Engine.Traits()
	for deadline := time.Now().Add(max(time.Minute, traits.Patience)); !holds(); time.Sleep(max(traits.Poll/10, 10*time.Millisecond)) {
		if time.Now().After(deadline) {
			h.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Observe returns how an attempt stands.
func (h *Harness) Observe(handle engine.Handle) engine.Observation {
	h.Helper()
	observations, err := h.Engine.Observe(context.Background(), []engine.Handle{handle})
	h.must(err)
	return observations[0]
}

// End waits for an attempt to end.
func (h *Harness) End(handle engine.Handle) engine.Observation {
	h.Helper()
	h.Until("the end", func() bool { return h.Observe(handle).State.Ended() })
	return h.Observe(handle)
}

// Stop cancels an attempt until it has ended.
func (h *Harness) Stop(handle engine.Handle) engine.Observation {
	h.Helper()
	return h.cancel(handle, engine.Stop{})
}

func (h *Harness) cancel(handle engine.Handle, stop engine.Stop) engine.Observation {
	h.Helper()
	h.Until("the cancellation", func() bool {
		h.must(h.Engine.Cancel(context.Background(), []engine.Handle{handle}, stop))
		return h.Observe(handle).State.Ended()
	})
	return h.Observe(handle)
}

// Log returns an attempt's output from an offset.
func (h *Harness) Log(handle engine.Handle, offset int64) string {
	h.Helper()
	log, err := h.Engine.Logs(h.Context(), handle, offset)
	h.must(err)
	text, err := io.ReadAll(log)
	h.must(errors.Join(err, log.Close()))
	return string(text)
}

// Says waits for an attempt to print something.
func (h *Harness) Says(handle engine.Handle, text string) {
	h.Helper()
	h.Until(text, func() bool { return strings.Contains(h.Log(handle, 0), text) })
}
