// Package backend carries out the commands that can go either to this machine or to a server.
package backend

import (
	"context"

	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/team"
)

// Backend is this machine or a server, with the options of one command.
type Backend interface {
	// Check goes by the project or the cluster as that is now, if it is live.
	Check(ctx context.Context, targets preflight.Targets, live bool) (preflight.Report, error)
	// Plan keeps the first top placements, or all for 0.
	Plan(ctx context.Context, path string, top int) (preflight.Plan, error)
	// Explain diagnoses a file or standard input. It takes a name that is no file for a run's.
	Explain(ctx context.Context, name string) (preflight.Explanation, error)
	GPUs(ctx context.Context, filter lookup.Filter) (lookup.GPUs, error)
	// Prepare starts nothing. With an error, the proposal may still have its Check.
	Prepare(ctx context.Context, request LaunchRequest) (Proposal, error)
	Runs(ctx context.Context) (RunService, error)
}

// RunService works on the runs of a Backend. A name is a run's id, its name or the start of its id.
type RunService interface {
	PrepareResume(ctx context.Context, status run.Status, request ResumeRequest) (Proposal, error)
	// Adopt makes a run of a job that something else started, and returns its id. The name of a run is returned as it is.
	Adopt(ctx context.Context, name string, budget *float64) (string, error)
	// Attach reports a started run's progress, until it ends or ctx is done. Of one that was resumed, it leaves out the past.
	Attach(ctx context.Context, status run.Status, resumed bool, to run.Observer) error
	// Detach leaves a started run going in the background.
	Detach(ctx context.Context, id string) error
	// Cancel returns when the run's tasks are gone.
	Cancel(ctx context.Context, id string) error

	// List returns the newest runs. A limit below 0 is none.
	List(ctx context.Context, limit int) (run.RunList, error)
	Status(ctx context.Context, name string, depth Depth) (run.Status, error)
	// Logs reports a run's output so far, or with follow until the run is no longer live.
	Logs(ctx context.Context, status run.Status, tasks run.Selection, follow bool, to run.Observer) error
	Fetch(ctx context.Context, status run.Status, options run.FetchOptions) (run.Fetched, error)
}

// LaunchRequest is a file to run, or else a server's template with its NAME=VALUE parameters.
type LaunchRequest struct {
	run.LaunchOptions
	Path       string
	Template   string
	Parameters []string
	// Team pays, where an admin launches.
	Team string
}

// ResumeRequest is what a resume changes. Each part may be left out.
type ResumeRequest struct {
	// Budget is the new total, and File the repaired job file.
	Budget     *float64
	File       string
	CurrentEnv bool
	// Report is told what the resume has found, if that is done on this machine.
	Report func(run.Resumption)
}

// Proposal is a launch or a resume that is checked and priced, for its user to agree to.
type Proposal struct {
	// Check is nil for a resume that asks for nothing new. Without a GO, there is nothing else.
	Check *preflight.Result
	// At most one of these says what it may cost.
	Launch    *run.Prepared
	Preview   *team.Preview
	Remainder *run.Remainder

	// DryRun takes the place of Start, if it was asked for.
	DryRun *run.DryRun
	// Start records the run, or reopens it. Follow it with Attach or Detach.
	Start func() (run.Status, error)
}

// Depth is the least that a status must hold.
type Depth int

// The depths.
const (
	Recorded  Depth = iota // what the ledger has
	Inspected              // for an interrupted run, what its engine has now
	Diagnosed              // the diagnoses of a failure
	Detailed               // all of those, the metrics and the state of each task
)
