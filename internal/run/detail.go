package run

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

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
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return supervise.Inspect(ctx, r.world(markedStore{r.ledger, r.cancelMark(run)}, e), s.ID)
}

// inspectAll asks side by side, so that engines which are out of reach cost one wait.
func (r *Runs) inspectAll(ctx context.Context, runs []Status) {
	var all sync.WaitGroup
	for i := range runs {
		if runs[i].State == ledger.Interrupted {
			all.Go(func() { runs[i] = r.Inspect(ctx, runs[i]) })
		}
	}
	all.Wait()
}

func (r *Runs) world(store supervise.RunStore, e engine.Engine) supervise.Deps {
	return supervise.Deps{
		Store: store, Engine: e, Storage: r.Config.Adapters.Storage(), Diagnoser: diagnoser{r.checker.Explainer()}, Now: time.Now,
	}
}
