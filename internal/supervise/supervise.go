// Package supervise takes a run to its end: a pure decision function, and the loop around it.
//
// Each step observes, decides, records and only then acts. Recovery is the same loop:
// an attempt that was recorded but has no handle is looked up before it is ever submitted.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

const (
	// tick is the longest that the supervisor goes without looking at the engine, its orders and the clock.
	tick = 100 * time.Millisecond
	// patience is how long the engine may keep failing before the run is left for a later resume.
	patience = 10 * time.Second
	// costEvery is how stale the recorded cost of a quiet run may get.
	costEvery = time.Second
)

type supervisor struct {
	*run
	ledger *ledger.Ledger
	engine engine.Engine
	tables tables

	// fresh marks the attempts that this process recorded and has not tried to submit, which need no look-up.
	fresh      map[*ledger.Attempt]bool
	changed    []*ledger.Attempt
	events     []ledger.Event
	recorded   []ledger.Job
	recordedAt time.Time
	warned     bool
}

// Run supervises a run until it ends or ctx is done, which leaves its tasks going. The caller must hold the run's lock.
func Run(ctx context.Context, l *ledger.Ledger, e engine.Engine, id string) error {
	// A step is finished once begun, so that what was done is also recorded.
	steady := context.WithoutCancel(ctx)
	s, err := load(steady, l, e, id)
	if s == nil || err != nil {
		return err
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for healthyAt := time.Now(); ; {
		engineErr := s.observe(steady)
		if ended, err := s.decideAndRecord(steady); ended || err != nil {
			return err
		}
		if engineErr = errors.Join(engineErr, s.act(steady)); engineErr == nil {
			healthyAt = time.Now()
		} else if time.Since(healthyAt) > patience {
			return errors.Join(engineErr, s.record(steady, ledger.Outcome{}))
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), s.record(steady, ledger.Outcome{}))
		case <-e.Changes():
		case <-ticker.C:
		}
	}
}

// load returns nil for a run that has ended.
func load(ctx context.Context, l *ledger.Ledger, e engine.Engine, id string) (*supervisor, error) {
	stored, err := l.Find(ctx, id)
	if err != nil || !stored.State.Live() {
		return nil, err
	}
	specs, err := l.Specs(ctx, id)
	if err != nil {
		return nil, err
	}
	s := &supervisor{run: newRun(stored, specs), ledger: l, engine: e, fresh: map[*ledger.Attempt]bool{}, recorded: stored.Jobs}
	if s.tables, err = readTables(specs); err != nil {
		return nil, err
	}
	verb := "started"
	err = l.Attempts(ctx, id, 0, func(a ledger.Attempt) error {
		verb = "resumed"
		s.replay(a)
		return nil
	})
	s.fillQueues()
	if s.Stop.State == "" {
		s.tell(ledger.StartEvent, "run %s %s", id, verb)
	}
	return s, err
}

func (s *supervisor) tell(kind ledger.EventKind, format string, args ...any) {
	s.events = append(s.events, ledger.Event{Time: time.Now(), Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (s *supervisor) decideAndRecord(ctx context.Context) (ended bool, err error) {
	orders, err := s.ledger.Orders(ctx, s.id)
	if err != nil {
		return false, err
	}
	s.Budget, s.Stop = orders.Budget, cmp.Or(orders.Stop, s.Stop)
	now := time.Now()
	d := decide(s.run, now)
	s.Stop = cmp.Or(s.Stop, d.order)
	if !s.warned && s.overBudget(now) {
		s.warned = true
		s.tell(ledger.WarningEvent, "the run has spent its budget of %s", prose.Dollars(*s.Budget))
	}
	for _, stop := range d.stop {
		stop.attempt.StopCause = stop.cause
		s.changed = append(s.changed, stop.attempt)
	}
	for _, key := range d.start {
		a := s.start(key, now)
		s.fresh[a], s.changed = true, append(s.changed, a)
	}
	return d.end.State != "", s.record(ctx, d.end)
}

// record writes what has changed since the last time, and the run's end if it has come.
func (s *supervisor) record(ctx context.Context, end ledger.Outcome) error {
	now := time.Now()
	u := ledger.Update{Outcome: ledger.Outcome{State: ledger.Queued}, Stop: s.Stop, CostUSD: s.cost(now), SupervisorPID: os.Getpid(), Jobs: map[int]ledger.Job{}}
	for i, j := range s.jobs {
		if j.everStarted {
			u.State = ledger.Running
		}
		p := j.progress(end.State)
		if p.State != s.recorded[i].State && !p.State.Live() && len(s.jobs) > 1 {
			s.tell(ledger.JobEvent, "job %s %s", p.Name, p.State)
		}
		if p != s.recorded[i] {
			u.Jobs[i], s.recorded[i] = p, p
		}
	}
	if end.State != "" {
		u.Outcome, u.Ended, u.SupervisorPID = end, now, 0
		s.tell(ledger.EndEvent, "run %s %s", s.id, end.State)
	}
	for _, a := range s.changed {
		u.Attempts = append(u.Attempts, *a)
	}
	u.Events, s.events, s.changed = s.events, nil, nil
	costIsStale := u.CostUSD > 0 && now.Sub(s.recordedAt) >= costEvery
	if len(u.Attempts)+len(u.Events)+len(u.Jobs) == 0 && !costIsStale {
		return nil
	}
	s.recordedAt = now
	return s.ledger.Apply(ctx, s.id, u)
}
