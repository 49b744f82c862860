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
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// CouldNotStart stands between a job's name and the engine's words in the reason of a run that failed so.
const CouldNotStart = " could not start: "

// outlookEvery is how stale the recorded cost and forecast may get.
const outlookEvery = 500 * time.Millisecond

// Store is the part of the ledger that a supervisor uses.
type Store interface {
	Find(ctx context.Context, run string) (ledger.Run, error)
	Specs(ctx context.Context, run string) ([]engine.JobSpec, error)
	Attempts(ctx context.Context, run string, after int64, visit func(ledger.Attempt) error) error
	Orders(ctx context.Context, run string) (ledger.Orders, error)
	Withdrawals(ctx context.Context, run string, after int64) ([]ledger.Withdrawal, error)
	Apply(ctx context.Context, run string, u ledger.Update) error
}

// World is what a supervisor works with.
type World struct {
	Store  Store
	Engine engine.Engine
	Doctor Doctor
	// Storage is for an Observer.
	Storage *blob.Client
	Now     func() time.Time
	// Environment is what the tasks inherit, and GPUs are those of this machine that they share. Either is this process's own if it is nil.
	Environment, GPUs []string
}

func (w World) engineTraits() engine.Traits {
	traits := w.Engine.Traits()
	if traits.Capacity != nil && w.GPUs != nil {
		traits.Capacity = new(*traits.Capacity)
		traits.Capacity.GPUs = w.GPUs
	}
	return traits
}

// Doctor reads what a job's attempts say, without repeating the job's secrets.
type Doctor interface {
	Diagnose(job *engine.TaskSpec, reason string, log io.Reader) (explain.Diagnosis, error)
	Redact(job *engine.TaskSpec, text string) string
}

type supervisor struct {
	World
	*run
	tables []Tasks

	update   ledger.Update // what the next record will hold
	dirty    []*attempt
	recorded []ledger.Job
	warned   map[string]bool
	failures int
	lost     int // attempts of which nobody has been told yet
	// chargedUntil is how far the last supervisor had counted the cost of its running attempts.
	chargedUntil time.Time

	dueAt, stepAt, decidedAt, followedAt, outlookAt, recordedAt, leasedUntil time.Time

	lastWithdrawal int64
	lastReason     string
	lastDiagnosis  explain.Diagnosis
}

// Run supervises a run until it ends or ctx is done, which leaves its tasks going. The caller must hold the run's lock.
func Run(ctx context.Context, w World, id string) error {
	// What was done is also recorded, even after an interrupt.
	steady := context.WithoutCancel(ctx)
	s, err := load(steady, w, id)
	if s == nil || err != nil {
		return err
	}
	timer := time.NewTimer(0)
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
		timer.Reset(pause)
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), s.record(steady, ledger.Outcome{}))
		case <-w.Engine.Changes():
		case <-timer.C:
		}
	}
}

// load returns nil for a run that has ended.
func load(ctx context.Context, w World, id string) (*supervisor, error) {
	stored, err := w.Store.Find(ctx, id)
	if err != nil || !stored.State.Live() {
		return nil, err
	}
	specs, err := w.Store.Specs(ctx, id)
	if err != nil {
		return nil, err
	}
	for i := range specs {
		specs[i].Job.Environment = w.Environment
	}
	s := &supervisor{World: w, run: newRun(stored, specs, w.engineTraits()), recorded: stored.Jobs, warned: map[string]bool{}}
	s.update = ledger.Update{Jobs: map[int]ledger.Job{}, Specs: map[int]engine.JobSpec{}}
	for _, spec := range specs {
		tasks, err := ReadTasks(spec)
		if err != nil {
			return nil, err
		}
		s.tables = append(s.tables, tasks)
	}
	verb := "started"
	err = w.Store.Attempts(ctx, id, 0, func(a ledger.Attempt) error {
		verb = "resumed"
		s.replay(a)
		return nil
	})
	s.fillQueues()
	s.chargedUntil = s.whenItCost(stored.CostUSD, w.Now())
	for _, j := range s.jobs {
		j.lastNews = w.Now()
		for _, a := range j.active {
			s.news(j, a)
		}
	}
	if s.Stop.State == "" {
		s.tell(ledger.StartEvent, "run %s %s", id, verb)
	}
	return s, err
}

// step goes round once. An engine's error is worth another try; the store's ends the supervision, with nothing done that is not recorded.
func (s *supervisor) step(ctx context.Context) (ended bool, engineErr, err error) {
	steady := context.WithoutCancel(ctx)
	orders, err := s.Store.Orders(steady, s.id)
	if err = errors.Join(err, s.readWithdrawals(steady)); err != nil {
		return false, nil, err
	}
	wasStopping := s.Stop.State != ""
	s.Budget, s.Stop, s.stepAt = orders.Budget, cmp.Or(orders.Stop, s.Stop), s.Now()
	prepareErr, observeErr := s.prepare(ctx), s.observe(ctx)
	s.follow(ctx)

	now := s.Now()
	s.discountSuspension(now)
	s.sweep(now)
	s.arrive()
	d := decide(s.run, now)
	if now.Sub(s.outlookAt) >= outlookEvery || d.end.State != "" || d.order.State != "" || s.update.Forecast == nil && len(s.dirty) > 0 {
		// A stop takes away the running tasks' reports, and leaves what they said true.
		if f := s.forecast(now); f != nil || s.Stop.State == "" {
			s.update.Forecast = f
		}
		if f := s.update.Forecast; f != nil {
			s.toSpendUSD = f.USD.Likely - s.spend(now).usd
		}
		s.outlookAt = now
		s.warn(ctx, now)
	}
	if s.Stop = cmp.Or(s.Stop, d.order); s.Stop.State == ledger.Stopped && !wasStopping {
		s.tell(ledger.StopEvent, "run %s is being stopped by its %s", s.id, map[string]string{BudgetReason: "budget", StallReason: "stall limit"}[s.Stop.Reason])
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
			s.changed(s.start(start, now))
		}
	}
	s.tellOwners(steady, now, d.end.State != "")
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
	if s.traits.Capacity == nil || s.dueAt.IsZero() {
		return
	}
	now := s.Now()
	if lag := max(now.Sub(s.dueAt), now.Sub(s.stepAt)); lag < longest {
		s.noteLag(lag)
	}
}

// pause returns how long to wait for news: until the next look, or until the budget calls for the next move.
func (s *supervisor) pause() time.Duration {
	if s.Budget == nil || s.warnOnBudget {
		return s.traits.Poll
	}
	money := s.spend(s.Now())
	room := s.room(money)
	if room <= 0 {
		room += savingShare * *s.Budget
	}
	return max(money.lasts(room, s.traits.Poll), s.traits.Poll/50)
}

func (s *supervisor) tell(kind ledger.EventKind, format string, args ...any) {
	s.update.Events = append(s.update.Events, ledger.Event{Time: s.Now(), Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (s *supervisor) changed(a *attempt) {
	if !a.dirty {
		a.dirty, s.dirty = true, append(s.dirty, a)
	}
}

// record writes what has changed since the last time, and the run's end if it has come.
func (s *supervisor) record(ctx context.Context, end ledger.Outcome) error {
	now, u := s.Now(), &s.update
	u.Outcome, u.Stop, u.CostUSD, u.SupervisorPID = ledger.Outcome{State: ledger.Queued}, s.Stop, s.spend(now).usd, os.Getpid()
	for i, j := range s.jobs {
		p := j.progress(s.traits, end.State)
		if p.State != s.recorded[i].State && !p.State.Live() && len(s.jobs) > 1 {
			s.tell(ledger.JobEvent, "job %s %s", p.Name, p.State)
		}
		if p != s.recorded[i] {
			u.Jobs[i], s.recorded[i] = p, p
		}
	}
	if slices.ContainsFunc(s.recorded, func(j ledger.Job) bool { return j.State == ledger.Running }) || s.isBetweenJobs() {
		u.State = ledger.Running
	}
	if end.State != "" {
		u.Outcome, u.Ended, u.SupervisorPID = end, now, 0
		s.tell(ledger.EndEvent, "run %s %s", s.id, end)
	}
	for _, a := range s.dirty {
		a.dirty, u.Attempts = false, append(u.Attempts, &a.Attempt)
	}
	outlookIsNew := s.outlookAt.After(s.recordedAt) && (u.CostUSD > 0 || u.Forecast != nil)
	if len(u.Attempts)+len(u.Events)+len(u.Jobs)+len(u.Specs)+len(u.Samples) == 0 && !outlookIsNew {
		return nil
	}
	err := s.Store.Apply(ctx, s.id, *u)
	s.update, s.dirty, s.recordedAt = ledger.Update{Forecast: u.Forecast, Jobs: map[int]ledger.Job{}, Specs: map[int]engine.JobSpec{}}, nil, now
	return err
}

// isBetweenJobs keeps a run on one machine from showing as queued for the instant in which its next job starts.
func (r *run) isBetweenJobs() bool {
	return r.traits.Capacity != nil && slices.ContainsFunc(r.jobs, func(j *jobState) bool { return j.everStarted })
}
