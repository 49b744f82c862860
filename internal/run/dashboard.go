package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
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
	err = r.ledger.Samples(ctx, s.ID, func(sample ledger.Sample) {
		name := s.Jobs[sample.Key.Job].Name
		if n := len(s.Metrics); n == 0 || s.Metrics[n-1].Job != name || s.Metrics[n-1].Name != sample.Name || s.Metrics[n-1].Task != sample.Key.Task {
			s.Metrics = append(s.Metrics, Series{Job: name, Task: sample.Key.Task, Name: sample.Name})
		}
		last := &s.Metrics[len(s.Metrics)-1]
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
	return s, r.ledger.LatestAttempts(ctx, s.ID, func(a ledger.Attempt) error {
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
