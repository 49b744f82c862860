package app

import (
	"context"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

// recentEvents is how many events a status shows.
const recentEvents = 10

// Status is how a run stands. An estimate that cannot be made is null.
type Status struct {
	ID            string         `json:"id"`
	Name          string         `json:"name"`
	State         ledger.State   `json:"state"`
	Reason        string         `json:"reason"`
	SupervisorPID int            `json:"supervisor_pid"`
	CostUSD       float64        `json:"cost_usd"`
	ProjectedUSD  *float64       `json:"projected_usd"`
	ETASeconds    *float64       `json:"eta_seconds"`
	File          string         `json:"file"`
	Engine        string         `json:"engine"`
	Created       time.Time      `json:"created"`
	Ended         time.Time      `json:"ended,omitzero"`
	Jobs          []JobStatus    `json:"jobs"`
	Events        []ledger.Event `json:"events,omitempty"`
}

// JobStatus is how one job stands.
type JobStatus struct {
	Name  string       `json:"name"`
	State ledger.State `json:"state"`
	Tasks TaskCounts   `json:"tasks"`
}

// TaskCounts sorts a job's tasks. One that will be tried again, or was cancelled, is pending.
type TaskCounts struct {
	Total     int `json:"total"`
	Pending   int `json:"pending"`
	Running   int `json:"running"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
}

// RunList is the newest runs first.
type RunList struct {
	Runs []Status `json:"runs"`
}

// Status finds a run by its id, its name or the start of its id.
func (r *Runs) Status(ctx context.Context, name string) (Status, error) {
	run, err := r.ledger.Find(ctx, name)
	if err != nil {
		return Status{}, err
	}
	s, err := r.status(ctx, run)
	if err == nil {
		s.Events, err = r.ledger.Events(ctx, run.ID, 0, recentEvents)
	}
	return s, err
}

// List returns the newest runs. A limit below 0 is none.
func (r *Runs) List(ctx context.Context, limit int) (RunList, error) {
	runs, err := r.ledger.Recent(ctx, limit)
	list := RunList{Runs: make([]Status, len(runs))}
	for i := 0; i < len(runs) && err == nil; i++ {
		list.Runs[i], err = r.status(ctx, runs[i])
	}
	return list, err
}

func (r *Runs) status(ctx context.Context, run ledger.Run) (s Status, err error) {
	if run.State.Live() && !r.supervised(run.ID) {
		// Its supervisor may have ended it, and left, since it was read.
		if run, err = r.ledger.Find(ctx, run.ID); run.State.Live() {
			run.State, run.Reason, run.SupervisorPID = ledger.Interrupted, "its supervisor is gone", 0
		}
	}
	s = Status{
		ID: run.ID, Name: run.Name, State: run.State, Reason: run.Reason, SupervisorPID: run.SupervisorPID, CostUSD: run.CostUSD,
		File: run.File, Engine: run.Engine, Created: run.Created, Ended: run.Ended,
	}
	if run.State == ledger.Succeeded {
		s.ProjectedUSD, s.ETASeconds = &run.CostUSD, new(0.0)
	}
	for _, j := range run.Jobs {
		s.Jobs = append(s.Jobs, JobStatus{j.Name, j.State, TaskCounts{j.Total, j.Total - j.Running - j.Succeeded - j.Failed, j.Running, j.Succeeded, j.Failed}})
	}
	return s, err
}
