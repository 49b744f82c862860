package engine

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Kind is all that gonogo knows of an engine before it is opened. One that runs jobs needs a Name, Supports and Open.
type Kind struct {
	Name job.Engine
	// Supports is given to every job for this engine.
	Supports job.Support
	// Rules run only on those jobs.
	Rules []check.Rule

	// Open touches nothing yet. dir has a folder for each run, and poll is the time between two looks, usually Poll.
	Open func(dir string, poll time.Duration, storage *blob.Client) Engine
	Poll time.Duration
	// Place adds to a group's specs where they run, or says why they cannot. Without it they run as they are.
	Place func(specs []JobSpec, checked Checked) (Site, error)
	// Doctor says what is ready for the engine. Without it the engine needs nothing.
	Doctor func(context.Context, Accounts) []Need
	// Commands are the hidden commands by which the engine calls gonogo itself, by name. Each returns its exit status.
	Commands map[string]func(args []string, storage *blob.Client) int
}

// New opens the engine, or says that gonogo only checks its requests.
func (k Kind) New(dir string, storage *blob.Client) (Engine, error) {
	if !k.Supports.Runs || k.Open == nil {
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

// Checked is a group that is GO and about to run, with what its check knew and found.
type Checked struct {
	Group  *job.Group
	Facts  check.Facts
	Result check.Result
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

// Accounts read what an engine may depend on, once however often they are called.
type Accounts struct {
	Project func() (account.File, error)
	Cluster func() (*account.Cluster, error)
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
