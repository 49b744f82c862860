// Package engine is the contract between the supervisor and what runs tasks.
//
// An engine translates and nothing else: it owns no loop, retry policy or ledger.
// Its calls take many attempts at once, so that an engine with arrays can send and poll them as one.
// The comments here are the contract, and package enginetest holds every engine to it.
package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// Key names one attempt at one task. It is in the ledger before any engine sees it.
type Key struct {
	Run       string
	Job, Task int // from 0
	Attempt   int // from 1
}

func (k Key) String() string { return fmt.Sprintf("%s/%d/%d.%d", k.Run, k.Job, k.Task, k.Attempt) }

// Job is what all of a job's tasks have in common. The ledger stores it as JSON.
type Job struct {
	Name    string            `json:"name"`
	Script  string            `json:"script"`
	Workdir string            `json:"workdir"`
	Tasks   int               `json:"tasks"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets map[string]string `json:"secrets,omitempty"` // references, never values
	Files   []File            `json:"files,omitempty"`
}

// File is an input or an output, which a task finds through a variable.
type File struct {
	Variable string `json:"variable"`
	Path     string `json:"path"`
	Output   bool   `json:"output,omitempty"`
	Folder   bool   `json:"folder,omitempty"`
}

// Attempt is one try at a task, with what the task has beyond its job.
type Attempt struct {
	Key   Key
	Env   map[string]string
	Files []File
}

// Handle is an engine's own name for an attempt. It stays good across processes.
type Handle string

// State is how far an attempt has got.
type State string

// The states. The last three are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	// Cancelled means that Cancel reached the attempt before it ended, whatever its exit status then was.
	Cancelled State = "cancelled"
)

// Ended reports whether nothing of the attempt is left running.
func (s State) Ended() bool { return s != Queued && s != Running }

// Observation is what an engine sees of an attempt.
type Observation struct {
	State    State
	ExitCode *int      // nil if the task gave none
	Reason   string    // for a failure, in the engine's words
	Ended    time.Time // zero until then
}

// Refusal is an error that proves that an attempt was not created.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Engine runs attempts. They go on if the process that submitted them dies.
type Engine interface {
	// Request returns what Submit would send for a job, without sending it.
	Request(job *Job) (json.RawMessage, error)

	// Submit starts attempts of one job, tagged with their keys, and returns handles for those it started, in order.
	// An error is about the first attempt without a handle. Only a *Refusal proves that it was not created;
	// after any other error, call Find.
	Submit(ctx context.Context, job *Job, attempts []Attempt) ([]Handle, error)

	// Find returns the attempt tagged with key, ended or not, or "" if it was never created.
	Find(ctx context.Context, key Key) (Handle, error)

	// Observe returns an observation for each handle. An error means that it cannot tell, which is not a failed task.
	Observe(ctx context.Context, handles []Handle) ([]Observation, error)

	// Cancel asks attempts to stop, with everything that they started. Repeat it until Observe says that they have ended.
	// It leaves an attempt that has ended as it was.
	Cancel(ctx context.Context, handles []Handle) error

	// Logs returns an attempt's output so far, from a byte offset. The output is whole once the attempt has ended.
	Logs(ctx context.Context, handle Handle, offset int64) (io.ReadCloser, error)

	// Changes signals that Observe may have news. It is only a hint, and may be nil.
	Changes() <-chan struct{}
}
