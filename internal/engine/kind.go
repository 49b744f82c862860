package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Kind is all that gonogo knows of an engine before it is opened. One that runs jobs needs a Name, Supports and Open.
type Kind struct {
	Name job.Engine
	// Supports is given to every job for this engine, so that rules can read it. Its Runs says whether there is an Open.
	Supports job.Support
	// Rules run only on those jobs.
	Rules []check.Rule

	// Complete adds to a group's model what only the engine can tell from a job, before it is checked.
	// read returns the launches of a script that sees some variables besides the launcher's.
	Complete func(g *job.Group, j *job.Job, read ScriptReader)

	// Open touches nothing yet. dir has a folder for each run, and poll is the time between two looks, usually Poll.
	Open func(dir string, poll time.Duration, storage *blob.Client) Engine
	Poll time.Duration
	// Place adds to a group's specs where they run, or says why they cannot. Without it they run as they are.
	Place func(specs []JobSpec, checked Checked) (Site, error)
	// Doctor says what is ready for the engine. Without it the engine needs nothing.
	Doctor func(context.Context, Accounts) []Need
	// Adopt returns the job of that name that something else started, or nil if the name is not of one of this engine's jobs.
	// named is the engine that the user has named, if any.
	Adopt func(name string, named job.Engine) (*Foreign, error)
	// Clusters is set for an engine that runs on a cluster.
	Clusters Clusters
	// Commands are the hidden commands by which the engine calls gonogo itself, by name. Each returns its exit status.
	Commands map[string]func(args []string, storage *blob.Client) int
}

// New opens the engine, or says that gonogo only checks its requests.
func (k Kind) New(dir string, storage *blob.Client) (Engine, error) {
	if k.Open == nil {
		return nil, fmt.Errorf("gonogo checks requests for %s, but does not run them; `gonogo convert` turns one into a job file", k.Name)
	}
	poll, err := PollOr(k.Poll)
	if err != nil {
		return nil, err
	}
	return k.Open(dir, poll, storage), nil
}

// PollOr returns $GONOGO_POLL, or else the usual time between two looks. An engine that has none keeps its own pace.
func PollOr(usual time.Duration) (time.Duration, error) {
	const variable = "GONOGO_POLL"
	text := os.Getenv(variable)
	if text == "" || usual == 0 {
		return usual, nil
	}
	every, err := unit.Duration(text)
	if err != nil {
		return usual, fmt.Errorf("%s must be %w", variable, err)
	}
	return every, nil
}

// ScriptReader returns the launches that it can read in a script.
type ScriptReader func(script *source.File, variables map[string]string) []*job.Group

// Checked is a group that is GO and about to run, with what its check knew and found.
type Checked struct {
	Group  *job.Group
	Facts  check.Facts
	Result check.Evaluation
	// Project returns the cloud's project that the group goes to.
	Project func() (string, error)
	// IsOutOfStock reports whether a recent run found no such machine in a region.
	IsOutOfStock func(region, machine string) bool
	// Dry means that nothing will be sent, so what is only needed for that may be missing.
	Dry bool
}

// Site says where a group was placed, for display. What that may cost follows from the specs' rates.
type Site struct {
	// Name follows "Placed in". Without one, the plan's first placement is shown.
	Name string
	// Tasks says what one task of each job gets.
	Tasks []string
}

// Foreign is a job that something else started.
type Foreign struct {
	// Project and Region are "" where its name leaves them out.
	ID, Project, Region string
	// Resource returns its full name.
	Resource func(project, region string) string
	// Read returns its request, in a format that gonogo reads, and the run that it is labelled with, if any.
	Read func(context.Context, *Cloud) (request json.RawMessage, run string, err error)
	// Markup multiplies the price of that request, unless it is zero.
	Markup float64
}

// Accounts read what an engine may depend on, once however often they are called.
type Accounts struct {
	Project func() (account.Pulled, error)
	Cluster func() (cluster.Cluster, error)
}

// Need is one thing that an engine depends on, with the command that closes the gap if there is one.
type Need struct {
	Name    string    `json:"name"`
	State   Readiness `json:"state"`
	Detail  string    `json:"detail,omitempty"`
	Command string    `json:"command,omitempty"`
}

// Readiness is how one need stands.
type Readiness string

// The readinesses, from best to worst.
const (
	Ready     Readiness = "ready"
	Limited   Readiness = "limited" // some jobs cannot run
	Uncertain Readiness = "unknown"
	Missing   Readiness = "not-ready"
)

// Need returns a need that stands so.
func (r Readiness) Need(name, detail, command string) Need {
	return Need{Name: name, State: r, Detail: detail, Command: command}
}
