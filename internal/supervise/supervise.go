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
	"io"
	"os"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// CouldNotStart stands between a job's name and the engine's words in the reason of a run that failed so.
const CouldNotStart = " could not start: "

// forecastEvery is how stale the recorded cost and forecast may get.
const forecastEvery = 500 * time.Millisecond

// RunStore is the part of the ledger that a supervisor uses.
type RunStore interface {
	Find(ctx context.Context, run string) (ledger.Run, error)
	Specs(ctx context.Context, run string) ([]engine.JobSpec, error)
	Attempts(ctx context.Context, run string, after int64, visit func(ledger.AttemptRecord) error) error
	Orders(ctx context.Context, run string) (ledger.Orders, error)
	TaskCancellations(ctx context.Context, run string, after int64) ([]ledger.TaskCancellation, error)
	Apply(ctx context.Context, run string, u ledger.Update) error
}

// Deps is what a supervisor works with.
type Deps struct {
	Store     RunStore
	Engine    engine.Engine
	Diagnoser Diagnoser
	// Storage is for an Observer.
	Storage *blob.Client
	Now     func() time.Time
	// Environment is what the tasks inherit, and GPUs are those of this machine that they share.
	// Either is this process's own if it is nil.
	Environment, GPUs []string
}

// Diagnoser reads what a job's attempts say, without repeating the job's secrets.
type Diagnoser interface {
	Diagnose(job *engine.TaskSpec, reason string, log io.Reader) (explain.Diagnosis, error)
	Redact(job *engine.TaskSpec, text string) string
}

type supervisor struct {
	Deps
	*run

	update   ledger.Update     // what the next record will hold
	dirty    map[*attempt]bool // the attempts that are in it
	warned   map[string]bool
	failures int
	// chargedUntil is how far the last supervisor had counted the cost of its running attempts.
	chargedUntil time.Time

	dueAt, stepAt, decidedAt, followedAt, forecastAt, recordedAt, leasedUntil time.Time

	lastCancellation int64
	lastReason       string
	lastDiagnosis    explain.Diagnosis
}

// Run supervises a run until it ends or ctx is done, which leaves its tasks going. The caller must hold the run's lock.
func Run(ctx context.Context, w Deps, id string) error {
	// What was done is also recorded, even after an interrupt.
	steady := context.WithoutCancel(ctx)
	s, err := load(steady, w, id)
	if s == nil || err != nil {
		return err
	}
	for healthyAt := w.Now(); ; {
		ended, engineErr, err := s.step(ctx)
		if ended || err != nil {
			return err
		}
		if engineErr == nil {
			healthyAt = w.Now()
		} else if w.Now().Sub(healthyAt) > s.traits.Patience {
			return errors.Join(engineErr, s.record(steady, ledger.Outcome{}))
		}
		pause := s.pause()
		s.dueAt = w.Now().Add(pause)
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), s.record(steady, ledger.Outcome{}))
		case <-w.Engine.Changes():
		case <-time.After(pause):
		}
	}
}

// load returns nil for a run that has ended.
func load(ctx context.Context, w Deps, id string) (*supervisor, error) {
	stored, err := w.Store.Find(ctx, id)
	if err != nil || !stored.State.Live() {
		return nil, err
	}
	specs, err := w.Store.Specs(ctx, id)
	if err != nil {
		return nil, err
	}
	traits := w.Engine.Traits()
	if traits.Capacity != nil && w.GPUs != nil {
		traits.Capacity = new(*traits.Capacity)
		traits.Capacity.GPUs = w.GPUs
	}
	s := &supervisor{Deps: w, run: newRun(stored, specs, traits), warned: map[string]bool{}}
	s.resetUpdate()
	verb := "started"
	err = w.Store.Attempts(ctx, id, 0, func(a ledger.AttemptRecord) error {
		verb = "resumed"
		s.replay(a)
		return nil
	})
	s.fillQueues()
	s.chargedUntil = s.whenItCost(stored.CostUSD, w.Now())
	for i, j := range s.jobs {
		j.Job.Environment = w.Environment
		j.recorded = stored.Jobs[i]
		j.lastActive = w.Now()
		for _, a := range j.active {
			s.noteActivity(j, a)
		}
	}
	if s.Stop.State == "" {
		s.addEvent(ledger.StartEvent, "run %s %s", id, verb)
	}
	return s, cmp.Or(err, s.readTables())
}

// step goes round once. An engine's error is worth another try.
// The store's ends the supervision, with nothing done that is not recorded.
func (s *supervisor) step(ctx context.Context) (ended bool, engineErr, err error) {
	steady := context.WithoutCancel(ctx)
	orders, err := s.Store.Orders(steady, s.id)
	if err := errors.Join(err, s.readCancellations(steady)); err != nil {
		return false, nil, err
	}
	wasStopping := s.Stop.State != ""
	s.Orders = ledger.Orders{Budget: orders.Budget, Stop: cmp.Or(orders.Stop, s.Stop)}
	s.stepAt = s.Now()
	prepareErr := s.prepare(ctx)
	observeErr := s.observe(ctx)
	s.follow(ctx)

	now := s.Now()
	s.discountSuspension(now)
	s.sweep(now)
	s.arrive()
	d := decide(s.run, now)
	isDue := now.Sub(s.forecastAt) >= forecastEvery || s.update.Forecast == nil && len(s.dirty) > 0
	if isDue || d.end.State != "" || d.order.State != "" {
		s.updateForecast(now)
		s.warn(ctx, now)
	}
	s.Stop = cmp.Or(s.Stop, d.order)
	if s.Stop.State == ledger.Stopped && !wasStopping {
		limit := map[string]string{BudgetReason: "budget", StallReason: "stall limit"}[s.Stop.Reason]
		s.addEvent(ledger.StopEvent, "run %s is being stopped by its %s", s.id, limit)
	}
	if d.move != nil {
		s.leave(d.move)
	}
	for _, stop := range d.stop {
		stop.attempt.StopCause = stop.cause
		s.changed(stop.attempt)
	}
	for _, start := range d.start {
		if prepareErr == nil {
			s.changed(s.start(start))
		}
	}
	s.reportToOwners(steady, now, d.end.State != "")
	if d.end.State != "" {
		s.release(steady)
	}
	if err := s.record(steady, d.end); err != nil || d.end.State != "" {
		return err == nil, nil, err
	}
	s.measureLag()
	return false, errors.Join(prepareErr, observeErr, s.act(ctx)), nil
}

// measureLag counts from when a step was due. A remote engine has its own StopDelay, and a suspended process no lag to learn from.
func (s *supervisor) measureLag() {
	const longest = 2 * time.Second
	now := s.Now()
	if lag := max(now.Sub(s.dueAt), now.Sub(s.stepAt)); s.traits.Capacity != nil && !s.dueAt.IsZero() && lag < longest {
		s.noteLag(lag)
	}
}

// pause returns how long to wait for a change: until the next look, or until the budget calls for the next move.
func (s *supervisor) pause() time.Duration {
	if s.Budget == nil || s.warnOnBudget {
		return s.traits.Poll
	}
	spending := s.spend(s.Now())
	room := s.room(spending)
	if room <= 0 {
		room += savingShare * *s.Budget
	}
	return max(spending.lasts(room, s.traits.Poll), s.traits.Poll/50)
}

func (s *supervisor) addEvent(kind ledger.EventKind, format string, args ...any) {
	s.update.Events = append(s.update.Events, ledger.Event{Time: s.Now(), Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (s *supervisor) changed(a *attempt) {
	if !s.dirty[a] {
		s.dirty[a] = true
		s.update.Attempts = append(s.update.Attempts, &a.AttemptRecord)
	}
}

// record writes what has changed since the last time, and the run's end if it has come.
func (s *supervisor) record(ctx context.Context, end ledger.Outcome) error {
	now := s.Now()
	u := &s.update
	u.State, u.Stop = ledger.Queued, s.Stop
	u.CostUSD = s.spend(now).usd
	u.SupervisorPID = os.Getpid()
	for i, j := range s.jobs {
		p := j.progress(s.traits, end.State)
		if p.State != j.recorded.State && !p.State.Live() && len(s.jobs) > 1 {
			s.addEvent(ledger.JobEvent, "job %s %s", p.Name, p.State)
		}
		if p != j.recorded {
			u.Jobs[i], j.recorded = p, p
		}
		// A run on one machine does not show as queued for the instant in which its next job starts.
		if p.State == ledger.Running || j.everStarted && s.traits.Capacity != nil {
			u.State = ledger.Running
		}
	}
	if end.State != "" {
		u.Outcome, u.Ended, u.SupervisorPID = end, now, 0
		s.addEvent(ledger.EndEvent, "run %s %s", s.id, end)
	}
	forecastIsNew := s.forecastAt.After(s.recordedAt) && (u.CostUSD > 0 || u.Forecast != nil)
	if len(u.Attempts)+len(u.Events)+len(u.Jobs)+len(u.Specs)+len(u.Samples) == 0 && !forecastIsNew {
		return nil
	}
	err := s.Store.Apply(ctx, s.id, *u)
	s.resetUpdate()
	s.recordedAt = now
	return err
}

func (s *supervisor) resetUpdate() {
	s.update = ledger.Update{Forecast: s.update.Forecast, Jobs: map[int]ledger.JobProgress{}, Specs: map[int]engine.JobSpec{}}
	s.dirty = map[*attempt]bool{}
}

// Inspection is how a run that nobody supervises stands now.
type Inspection struct {
	Jobs    []ledger.JobProgress
	CostUSD float64
	// States has the present state of each attempt that the ledger holds to be live.
	States map[engine.Key]ledger.State
}

// Inspect asks a run's engine what a new supervisor would find, or returns nil if the run has ended. It changes nothing.
func Inspect(ctx context.Context, w Deps, id string) (*Inspection, error) {
	s, err := load(ctx, w, id)
	if s == nil || err != nil {
		return nil, err
	}
	orders, err := s.Store.Orders(ctx, id)
	if err != nil {
		return nil, err
	}
	s.Stop = orders.Stop
	s.stepAt = s.Now()
	for _, j := range s.jobs {
		// This finds the attempts whose supervisor went before it could record the engine's answer, and sends nothing.
		if err := s.submit(ctx, j, false); err != nil {
			return nil, err
		}
	}
	attempts, handles := s.pick(func(*attempt) bool { return true })
	observations, err := engine.Inspect(ctx, s.Engine, handles)
	if err != nil {
		return nil, err
	}
	inspection := &Inspection{States: map[engine.Key]ledger.State{}}
	for i, o := range observations {
		s.take(ctx, attempts[i], o)
		inspection.States[attempts[i].Key] = attempts[i].State
	}
	s.follow(ctx)
	s.sweep(s.stepAt)
	for _, j := range s.jobs {
		progress := j.progress(s.traits, "")
		if progress.State.Live() && progress.Running == 0 {
			progress.State = ledger.Queued
		}
		inspection.Jobs = append(inspection.Jobs, progress)
	}
	inspection.CostUSD = s.spend(s.Now()).usd
	return inspection, nil
}

// FirstAttempts returns the first wave of each job of a new run, as a supervisor would describe it to the engine.
func FirstAttempts(stored ledger.Run, specs []engine.JobSpec, traits engine.Traits) ([][]engine.Attempt, error) {
	r := newRun(stored, specs, traits)
	if err := r.readTables(); err != nil {
		return nil, err
	}
	r.fillQueues()
	waves := make([][]engine.Attempt, len(specs))
	for position, j := range r.jobs {
		wave := make([]*attempt, max(j.free(traits), 1)) // a job that a pilot holds back shows its first task
		for index := range wave {
			key := engine.Key{Run: stored.ID, Job: position, Attempt: 1}
			if index < len(j.queue) {
				key.Task = int(j.queue[index])
			}
			wave[index] = &attempt{AttemptRecord: ledger.AttemptRecord{Key: key, Wave: 1, Index: index}}
		}
		waves[position] = r.describe(j, wave, time.Now())
	}
	return waves, nil
}
