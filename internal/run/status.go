package run

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// recentEvents is how many events a status shows.
const recentEvents = 10

// Status is how a run stands. An estimate that cannot be made is null.
type Status struct {
	ID            string       `json:"id"`
	Name          string       `json:"name"`
	State         ledger.State `json:"state"`
	Reason        string       `json:"reason"`
	SupervisorPID int          `json:"supervisor_pid"`
	CostUSD       float64      `json:"cost_usd"`
	ProjectedUSD  *float64     `json:"projected_usd"`
	ETASeconds    *float64     `json:"eta_seconds"`
	BudgetUSD     *float64     `json:"budget_usd"`
	// Forecast has the ranges of the two figures above.
	Forecast *Forecast   `json:"forecast"`
	File     string      `json:"file"`
	Engine   string      `json:"engine"`
	Created  time.Time   `json:"created"`
	Ended    time.Time   `json:"ended,omitzero"`
	Jobs     []JobStatus `json:"jobs"`
	// Inspected is when the engine of an interrupted run was asked for the counts and the cost. Stale is why it could not be.
	Inspected time.Time `json:"inspected,omitzero"`
	Stale     string    `json:"stale,omitempty"`
	// Team pays for a run on a team server, where Author launched it.
	Team      string `json:"team,omitempty"`
	Author    string `json:"author,omitempty"`
	Allowance *Draw  `json:"allowance,omitempty"`
	// Kept is where its unpublished outputs are, and the files that its outputs replaced. A list of runs leaves it out.
	Kept []KeptFiles `json:"kept,omitempty"`
	// Storage is what a run on a cloud has left there at its end.
	Storage   *engine.Storage       `json:"storage,omitempty"`
	Events    []ledger.Event        `json:"events,omitempty"`
	Metrics   []Series              `json:"metrics,omitempty"`
	Diagnoses []preflight.Diagnosis `json:"diagnoses,omitempty"`

	// Supports is what its engine can do.
	Supports job.Support `json:"-"`

	attempts map[engine.Key]ledger.State // as the engine has them now
}

// Forecast is the time left and the final cost. Of a run that has stopped, it is what a resume would take.
type Forecast struct {
	Seconds ledger.Estimate `json:"eta_seconds"`
	USD     ledger.Estimate `json:"projected_usd"`
	// LeavesOut names the jobs of which nothing is known yet. The figures are then lower bounds.
	LeavesOut []string `json:"leaves_out,omitempty"`
}

// WentWell reports whether the run has ended as it should: in success, or with a pilot in which nothing failed.
func (s Status) WentWell() bool {
	return s.State == ledger.Succeeded || s.State == ledger.Stopped && s.Reason == supervise.PilotReason
}

// JobStatus is how one job stands.
type JobStatus struct {
	Name  string       `json:"name"`
	State ledger.State `json:"state"`
	Tasks TaskCounts   `json:"tasks"`
	// Companion means that it ends with the others, and has no work of its own to get through.
	Companion bool `json:"companion,omitempty"`
	// Fraction is the share of the work that is done, with what running tasks report.
	Fraction float64 `json:"fraction"`
	// Waiting is why tasks are queued, in the engine's words.
	Waiting string `json:"waiting,omitempty"`
	// Map is the state of each task, where a dashboard asked for it and there are not too many.
	Map []ledger.State `json:"map,omitempty"`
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
type RunList struct { //nolint:revive // the OpenAPI document names it so
	Runs []Status `json:"runs"`
}

// Status finds a run by its id, its name or the start of its id. It reads only the ledger: see Inspect.
func (r *Runs) Status(ctx context.Context, name string) (Status, error) {
	return r.StatusIn(ctx, ledger.NoTeam, name)
}

// StatusIn is Status among one team's runs.
func (r *Runs) StatusIn(ctx context.Context, team ledger.TeamID, name string) (Status, error) {
	run, err := r.ledger.FindIn(ctx, team, name)
	if err != nil {
		return Status{}, err
	}
	s, err := r.status(ctx, run)
	if err == nil {
		s.Events, err = r.ledger.Events(ctx, run.ID, 0, recentEvents)
	}
	if err == nil {
		s.Kept, err = r.keptFiles(ctx, run)
	}
	if err == nil && run.Team != ledger.NoTeam {
		s.Allowance, err = r.draw(ctx, run)
	}
	return s, err
}

// Select returns the newest runs that a query picks.
func (r *Runs) Select(ctx context.Context, q ledger.RunFilter) (RunList, error) {
	runs, err := r.ledger.Select(ctx, q)
	list := RunList{Runs: make([]Status, len(runs))}
	for i := 0; i < len(runs) && err == nil; i++ {
		list.Runs[i], err = r.status(ctx, runs[i])
	}
	var all sync.WaitGroup // so that engines which are out of reach cost one wait
	for i, s := range list.Runs {
		all.Go(func() { list.Runs[i] = r.Inspect(ctx, s) })
	}
	all.Wait()
	return list, err
}

func (r *Runs) status(ctx context.Context, run ledger.Run) (s Status, err error) {
	if run.State.Live() && !r.Supervised(run.ID) {
		// Its supervisor may have ended it, and left, since it was read.
		if run, err = r.ledger.Find(ctx, run.ID); run.State.Live() {
			run.State, run.Reason, run.SupervisorPID = ledger.Interrupted, "its supervisor is gone", 0
		}
	}
	s = Status{
		ID: run.ID, Name: run.Name, State: run.State, Reason: run.Reason, SupervisorPID: run.SupervisorPID,
		CostUSD: run.CostUSD, BudgetUSD: run.Budget,
		File: run.File, Engine: run.Engine, Created: run.Created, Ended: run.Ended, Team: run.TeamName, Author: run.Author,
		Supports: r.Config.Adapters.Supports(run.Engine),
	}
	if !run.State.Live() {
		s.Storage = run.Storage
	}
	if run.State == ledger.Succeeded {
		s.ProjectedUSD, s.ETASeconds = &run.CostUSD, new(0.0)
	} else if f := run.Forecast; f != nil && run.State != ledger.Failed && run.State != ledger.Interrupted {
		s.Forecast = &Forecast{f.Seconds, f.USD, f.LeavesOut}
		s.ProjectedUSD, s.ETASeconds = &f.USD.Likely, &f.Seconds.Likely
	}
	for _, j := range run.Jobs {
		s.Jobs = append(s.Jobs, jobStatus(j, slices.Contains(run.Companions, j.Name)))
	}
	return s, err
}

func jobStatus(j ledger.JobProgress, companion bool) JobStatus {
	counts := TaskCounts{j.Total, j.Total - j.Running - j.Succeeded - j.Failed, j.Running, j.Succeeded, j.Failed}
	return JobStatus{Name: j.Name, State: j.State, Tasks: counts, Companion: companion, Fraction: j.Fraction, Waiting: j.Waiting}
}

// keptShown is how many folders of each kind a status names.
const keptShown = 3

var keptKinds = []engine.KeptKind{engine.Unpublished, engine.Replaced}

// KeptFiles sums up the folders of one kind that a run's attempts have left. Fetch copies them all.
type KeptFiles struct {
	Kind    engine.KeptKind `json:"kind"`
	Folders int             `json:"folders"`
	Latest  []KeptFolder    `json:"latest"`
}

// KeptFolder is where one attempt's files are.
type KeptFolder struct {
	Job      string `json:"job"`
	Task     int    `json:"task"`
	Attempt  int    `json:"attempt"`
	Location string `json:"location"`
}

func (r *Runs) keptFiles(ctx context.Context, run ledger.Run) ([]KeptFiles, error) {
	var all []KeptFiles
	for _, kind := range keptKinds {
		latest, err := r.ledger.Kept(ctx, run.ID, kind, keptShown)
		if err != nil {
			return nil, err
		}
		if len(latest) == 0 {
			continue
		}
		files := KeptFiles{Kind: kind, Folders: latest[0].Number}
		for _, k := range latest {
			files.Latest = append(files.Latest, KeptFolder{run.Jobs[k.Key.Job].Name, k.Key.Task, k.Key.Attempt, k.Location})
		}
		all = append(all, files)
	}
	return all, nil
}

// mappedTasks is the most tasks in a run whose states are read one by one.
const mappedTasks = 2000

// Series is the values of one metric of one task, oldest first. A long one is thinned.
type Series struct {
	Job    string  `json:"job"`
	Task   int     `json:"task"`
	Name   string  `json:"name"`
	Points []Point `json:"points"`
}

// Point is a value, with its step if the task gave one.
type Point struct {
	Step  *float64 `json:"step"`
	Value float64  `json:"value"`
}

// Detail returns a run's status with its metrics and the state of each task.
func (r *Runs) Detail(ctx context.Context, id string) (Status, error) {
	s, err := r.Status(ctx, id)
	if err != nil {
		return s, err
	}
	s = r.Inspect(ctx, s)
	var last *Series
	err = r.ledger.Samples(ctx, s.ID, func(sample ledger.Sample) {
		name := s.Jobs[sample.Key.Job].Name
		if last == nil || last.Job != name || last.Name != sample.Name || last.Task != sample.Key.Task {
			s.Metrics = append(s.Metrics, Series{Job: name, Task: sample.Key.Task, Name: sample.Name})
			last = &s.Metrics[len(s.Metrics)-1]
		}
		last.Points = append(last.Points, Point{sample.Step, sample.Value})
	})
	total := 0
	for _, j := range s.Jobs {
		total += j.Tasks.Total
	}
	if err != nil || total > mappedTasks {
		return s, err
	}
	for i, j := range s.Jobs {
		s.Jobs[i].Map = slices.Repeat([]ledger.State{ledger.Queued}, j.Tasks.Total)
	}
	return s, r.ledger.LatestAttempts(ctx, s.ID, func(a ledger.AttemptRecord) error {
		s.Jobs[a.Key.Job].Map[a.Key.Task] = cmp.Or(s.attempts[a.Key], a.State)
		return nil
	})
}

// Await returns a run's status once it has ended. It only reads.
func (r *Runs) Await(ctx context.Context, id string) (Status, error) {
	for {
		s, err := r.Status(ctx, id)
		if err != nil || !s.Ended.IsZero() {
			return s, err
		}
		select {
		case <-ctx.Done():
			return s, ctx.Err()
		case <-time.After(Poll):
		}
	}
}

// inspectTimeout is how long a status waits for an engine.
const inspectTimeout = 10 * time.Second

// Inspect brings the status of an interrupted run up to what its engine has now, and changes nothing.
// Where the engine cannot be asked, the status says why.
func (r *Runs) Inspect(ctx context.Context, s Status) Status {
	if s.State != ledger.Interrupted {
		return s
	}
	standing, err := r.inspect(ctx, s)
	if err != nil {
		s.Stale, _, _ = strings.Cut(err.Error(), "\n")
	}
	if standing == nil {
		return s
	}
	s.Inspected, s.CostUSD, s.attempts = time.Now(), standing.CostUSD, standing.States
	s.Jobs = slices.Clone(s.Jobs)
	for i, j := range standing.Jobs {
		s.Jobs[i] = jobStatus(j, s.Jobs[i].Companion)
	}
	return s
}

// inspect opens an engine of its own, as what one has seen changes what it tells a supervisor.
func (r *Runs) inspect(ctx context.Context, s Status) (*supervise.Inspection, error) {
	e, err := r.Config.NewEngine(s.Engine, r.dir)
	if err != nil {
		return nil, err
	}
	run, err := r.ledger.Find(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	run.Held = 0 // it is for a supervisor to stop a run at its hold
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return supervise.Inspect(ctx, r.deps(run, e), s.ID)
}
