// Package engine is the contract between the supervisor and what runs tasks.
//
// An engine translates and nothing else: it owns no loop, retry policy or ledger.
// Its calls take many attempts at once, so that an engine with arrays can send and poll them as one.
// The comments here are the contract, and package enginetest holds every engine to it.
package engine

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"
)

// Engine runs attempts. They go on if the process that submitted them dies.
type Engine interface {
	// Traits never change.
	Traits() Traits

	// Request returns what Submit would send for a job's first attempts, without sending it.
	Request(job *TaskSpec, attempts []Attempt) (json.RawMessage, error)

	// Prepare fixes what the job's attempts will share, such as its images' digests, and writes that into the job.
	// It starts nothing, and may be repeated. A *Refusal means that the job cannot start.
	Prepare(ctx context.Context, job *TaskSpec) error

	// Submit starts attempts of one wave, tagged with their keys, and returns handles for those it started, in order.
	// An error is about the first attempt without a handle, or with arrays about them all.
	// Only a *Refusal or a *Full proves that nothing was created; after any other error, call Find.
	Submit(ctx context.Context, job *TaskSpec, attempts []Attempt) ([]Handle, error)

	// Find returns a handle for each attempt of one wave, ended or not, and "" for one that was never created.
	Find(ctx context.Context, job *TaskSpec, attempts []Attempt) ([]Handle, error)

	// Observe returns an observation for each handle. An error means that it cannot tell, which is not a failed task.
	Observe(ctx context.Context, handles []Handle) ([]Observation, error)

	// Cancel asks attempts to stop, with everything that they started.
	// Repeat it until Observe says that they have ended. It leaves an attempt that has ended as it was.
	Cancel(ctx context.Context, handles []Handle, stop Stop) error

	// Lease lets a job's leased attempts run until a time, after which they stop by themselves. The last call holds.
	Lease(ctx context.Context, job *TaskSpec, until time.Time) error

	// Logs returns an attempt's output so far, from a byte offset. The output is whole once the attempt has ended.
	// The values of the job's secrets are masked, as package mask does it, before the output is stored anywhere.
	Logs(ctx context.Context, handle Handle, offset int64) (Log, error)

	// Fetch copies a job's checkpoint folders into one folder, by task, and the run's shared folder into another, unless that is "".
	Fetch(ctx context.Context, job *TaskSpec, checkpoints, shared string) (files int, err error)

	// Changes signals that Observe may have news. It is only a hint, and may be nil.
	Changes() <-chan struct{}
}

// DryRunner is an engine whose cluster has a dry run of its own.
type DryRunner interface {
	// DryRun returns a *Refusal if Submit would get one, or if the tasks would be refused after it. It creates nothing.
	DryRun(ctx context.Context, job *TaskSpec, attempts []Attempt) error
}

// Collector is an engine whose tasks leave their outputs in a bucket.
type Collector interface {
	// Collect brings a succeeded attempt's local outputs here, and returns where it keeps the files that they replaced.
	// It may be repeated, and then returns the same.
	Collect(ctx context.Context, job *TaskSpec, attempt Attempt) ([]Kept, error)
}

// Releaser is an engine that sets things up for a job besides its attempts.
type Releaser interface {
	// Release removes what a job needed only while its run was live, and returns what the run keeps in storage.
	Release(ctx context.Context, job *TaskSpec) (Storage, error)
}

// Storage is what a run has left in a bucket.
type Storage struct {
	URL     string `json:"url"`
	Objects int    `json:"objects"`
	Bytes   int64  `json:"bytes"`
}

// Locator is an engine whose runs may have their shared and checkpoint folders elsewhere than in the folder that it was opened on.
type Locator interface {
	// RunFolder returns the path or the URL that holds shared and POSITION/checkpoints, or "" for a run that has neither.
	// It returns an error where only Fetch can reach them.
	RunFolder(job *TaskSpec) (string, error)
}

// Inspector is an engine whose Observe also tidies up after attempts.
type Inspector interface {
	// Inspect is Observe without any effect. An attempt whose work is over has ended, even if its outputs are not in place yet.
	Inspect(ctx context.Context, handles []Handle) ([]Observation, error)
}

// Inspect observes attempts, and changes nothing.
func Inspect(ctx context.Context, e Engine, handles []Handle) ([]Observation, error) {
	if inspector, ok := e.(Inspector); ok {
		return inspector.Inspect(ctx, handles)
	}
	return e.Observe(ctx, handles)
}

// Stop is how attempts are cancelled.
type Stop struct {
	// AtOnce leaves them no time to save their work.
	AtOnce bool
	// Publish ends companions because the other jobs are done, and is the same in every call for an attempt.
	// Once its processes have ended, with whatever status, what it has written to its outputs is published, and one that it has not
	// written is no fault. It has then Succeeded, or Failed if they could not be put in place. One that never ran, or that has no
	// outputs, may end as Cancelled. Without Publish, what it has written is kept as Unpublished.
	Publish bool
}

// Traits are what a supervisor has to know of an engine.
type Traits struct {
	// Poll is the time between two looks, and Patience how long calls may keep failing before the run is left for a resume.
	Poll, Patience time.Duration
	// Backoff is the first wait after a passing fault.
	Backoff time.Duration
	// StopDelay is how long an attempt may still cost money after it was cancelled at once.
	StopDelay time.Duration
	// LongestRun is how long the engine lets a job run. Zero is for ever.
	LongestRun time.Duration
	// Array is the most tasks of one node that the engine takes as one array, which is created whole or not at all. Zero is none.
	Array int
	// MostRetries is how often an array may start one of its tasks again. Zero is no limit.
	MostRetries int
	// NoResume means that a task which was stopped starts again from nothing.
	NoResume bool
	// Capacity is set where the supervisor has to share out one machine.
	Capacity *HostCapacity
}

// HostCapacity is what a machine has.
type HostCapacity struct {
	CPUs, MemoryGiB float64
	GPUs            []string
}

// Handle is an engine's own name for an attempt. It stays good across processes.
type Handle string

// AttemptState is how far an attempt has got.
type AttemptState string

// The states. The last three are final.
const (
	Queued    AttemptState = "queued"
	Running   AttemptState = "running"
	Succeeded AttemptState = "succeeded"
	Failed    AttemptState = "failed"
	// Cancelled means that the attempt was stopped before it ended, whatever its exit status then was.
	Cancelled AttemptState = "cancelled"
)

// Ended reports whether nothing of the attempt is left running.
func (s AttemptState) Ended() bool { return s != Queued && s != Running }

// Expiry is why an attempt stopped by itself.
type Expiry string

// The expiries.
const (
	TimedOut   Expiry = "timeout"
	LeaseEnded Expiry = "lease"
	NotReached Expiry = "not-reached" // its array ended before its turn
)

// Observation is what an engine sees of an attempt.
type Observation struct {
	State    AttemptState
	ExitCode *int // nil if the task gave none
	// Reason is why it failed or why it waits, in the engine's words.
	Reason string
	Expiry Expiry // of a cancelled attempt
	// Started is zero for an attempt that has not run, and Ended until it has ended. Where the engine starts a task again, Started moves
	// so that the waits between its tries are left out, and during one the attempt is Queued, with the end of its last try.
	Started, Ended time.Time
	// Restarts counts the times that the engine has started the task again.
	Restarts int
	// Retried marks a failure that the engine retried as often as it was told.
	Retried bool
	// Killed means that an attempt on this machine ended by a signal from outside, or without a word, as all do in a restart.
	// It is Running for as long as processes are left of it.
	Killed bool
	// Counters are nil unless the engine measures the attempt itself.
	Counters *Counters
	// Kept is where an attempt that has ended has left files. Every later look says the same.
	Kept []Kept
}

// Counters are an engine's own measures of an attempt. What is not known is zero.
type Counters struct {
	Fraction float64 // of the work
	// Work is any total that grows while work is done.
	Work      float64
	CostUSD   float64
	HourlyUSD float64
	// Busy is of the Workers. WorkerSeconds is all that they have run.
	Workers, Busy int
	WorkerSeconds float64
}

// Log is output from an offset on.
type Log struct {
	io.ReadCloser
	Size int64 // of all the output so far
}

// Refusal is an error that proves that nothing was created.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Full is an error that proves that nothing was created, and that only other jobs are in the way. Submit again later.
type Full struct{ Reason string }

func (f *Full) Error() string { return f.Reason }

// Kept is a folder of files that would otherwise have been lost. It stays until the user removes it, and is never empty.
//
// Each file keeps its name, and its path within a folder output, so that it can be found by that. The usual layout is
// LOCATION/VARIABLE/NAME, where outputs that go to one folder may lie together under the variable of the first.
type Kept struct {
	Kind KeptKind `json:"kind"`
	// Location is an absolute path on the supervisor's machine, or a URL. It holds the files of one attempt only.
	Location string `json:"location"`
}

// KeptKind is why files were kept.
type KeptKind string

// The kinds.
const (
	// Unpublished files are what an attempt that failed or was stopped had written to its outputs.
	Unpublished KeptKind = "unpublished"
	// Replaced files are the last versions of those that an attempt's outputs took the place of.
	Replaced KeptKind = "replaced"
)

// TimeSpan is when one try of an attempt ran, or one of its nodes.
type TimeSpan struct{ From, To time.Time }

// Join makes one span of several, which is as long as the time that they cover and ends with the last.
// That is how an Observation leaves out the waits between two tries.
func Join(spans []TimeSpan) (all TimeSpan) {
	var length time.Duration
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b TimeSpan) int { return a.From.Compare(b.From) }) {
		if s.From.Before(all.To) {
			s.From = all.To
		}
		if !s.To.Before(s.From) {
			length += s.To.Sub(s.From)
			all.To = s.To
		}
	}
	return TimeSpan{all.To.Add(-length), all.To}
}
