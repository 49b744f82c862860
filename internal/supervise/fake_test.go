package supervise

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

var (
	errCrash = errors.New("the supervisor died")
	errLost  = errors.New("the connection broke")
)

// simulation is a clock, a ledger and an engine in memory. It fails the test as soon as the supervisor breaks a promise.
type simulation struct {
	engine.Engine // what is not simulated is never called

	t      *testing.T
	name   string
	now    time.Time
	traits engine.Traits
	arrays bool
	// fate scripts an attempt, and fault is asked before and after every call.
	fate  func(engine.Attempt) fate
	fault func() error

	run         ledger.Run
	specs       []engine.JobSpec
	attempts    []ledger.AttemptRecord
	events      []ledger.Event
	samples     []ledger.Sample
	withdrawals []ledger.TaskCancellation

	remote []*remote
	leases map[int]time.Time
}

type fate struct {
	wait, length time.Duration
	failure      string // the reason, or "" for success
	refused      bool
	log          func(elapsed time.Duration) string
	counters     func(elapsed time.Duration) *engine.Counters
}

// remote is an attempt as it truly is.
type remote struct {
	engine.Attempt
	fate
	engine.Observation
	name              engine.Handle
	region            string
	submitted, stopAt time.Time
}

func newSimulation(t *testing.T, run ledger.Run, specs ...engine.JobSpec) *simulation {
	s := &simulation{t: t, now: time.Unix(1e9, 0), run: run, specs: specs, leases: map[int]time.Time{}, fault: func() error { return nil }}
	s.traits = engine.Traits{Poll: 10 * time.Second, Backoff: 20 * time.Second, StopDelay: time.Second}
	s.run.ID, s.run.State, s.run.Jobs = "run", ledger.Queued, make([]ledger.JobProgress, len(specs))
	for i := range specs {
		specs[i].Job.Position = i
	}
	return s
}

func (s *simulation) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf(s.name+": "+format, args...)
}

// live supervises until the run ends or the supervisor dies.
func (s *simulation) live() {
	defer func() {
		if cause := recover(); cause != nil && cause != any(errCrash) {
			panic(cause)
		}
	}()
	ctx := context.Background()
	supervisor, err := load(ctx, Deps{Store: store{s}, Engine: s, Diagnoser: s, Now: func() time.Time { return s.now }}, "run")
	for steps, ended := 0, supervisor == nil; !ended && err == nil; steps++ {
		if ended, _, err = supervisor.step(ctx); steps > 50_000 {
			s.fail("the run never ends")
		}
		s.pass(supervisor.pause())
	}
}

// call does something between two chances of a fault, so that a request or its reply may be lost.
func (s *simulation) call(do func()) error {
	for i := range 2 {
		if err := s.fault(); errors.Is(err, errCrash) {
			panic(errCrash)
		} else if err != nil {
			return err
		} else if i == 0 {
			do()
		}
	}
	return nil
}

// pass moves the clock, and every attempt with it.
func (s *simulation) pass(d time.Duration) {
	s.now = s.now.Add(d)
	for _, r := range s.remote {
		if r.State.Ended() {
			continue
		}
		start := r.submitted.Add(r.wait)
		end := engine.Observation{State: engine.Succeeded, Reason: r.failure, Ended: start.Add(r.length)}
		if r.failure != "" {
			end.State = engine.Failed
		}
		stop := func(at time.Time, expiry engine.Expiry) {
			if !at.IsZero() && at.Before(end.Ended) {
				end = engine.Observation{State: engine.Cancelled, Expiry: expiry,
					Ended: slices.MaxFunc([]time.Time{at, r.submitted}, time.Time.Compare)}
			}
		}
		if stop(r.stopAt, ""); r.Leased {
			stop(s.leases[r.Key.Job], engine.LeaseEnded)
		}
		if r.Timeout > 0 {
			stop(start.Add(r.Timeout), engine.TimedOut)
		}
		if !end.Ended.After(s.now) {
			r.Observation = end
		}
		if !start.After(s.now) && start.Before(end.Ended) {
			if r.Started = start; !r.State.Ended() {
				r.State = engine.Running
			}
		}
	}
}

func (s *simulation) Traits() engine.Traits { return s.traits }

func (s *simulation) Prepare(context.Context, *engine.TaskSpec) error { return s.call(func() {}) }

func (s *simulation) Submit(_ context.Context, job *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, refusal error) {
	err := s.call(func() {
		for _, a := range attempts {
			f := s.fate(a)
			if f.refused && (!s.arrays || len(handles) == 0) {
				refusal = &engine.Refusal{Reason: f.failure}
				return
			}
			s.admit(job, a)
			region := cmp.Or(job.Cloud, &engine.Cloud{}).Placement.Region
			s.remote = append(s.remote, &remote{Attempt: a, fate: f, region: region,
				Observation: engine.Observation{State: engine.Queued}, submitted: s.now})
			handles = append(handles, engine.Handle(a.Key.String()))
		}
	})
	if err != nil {
		return nil, err
	}
	return handles, refusal
}

func (s *simulation) admit(job *engine.TaskSpec, a engine.Attempt) {
	spec := s.specs[job.Position]
	if !slices.ContainsFunc(s.attempts, func(r ledger.AttemptRecord) bool { return r.Key == a.Key }) {
		s.fail("%s is submitted before it is recorded", a.Key)
	}
	live := 0
	for _, r := range s.remote {
		same := r.Key.Job == a.Key.Job && r.Key.Task == a.Key.Task
		if r.Key == a.Key || same && (!r.State.Ended() || r.State == engine.Succeeded && !spec.Companion) {
			s.fail("%s is submitted, and %s is %s", a.Key, r.Key, r.State)
		}
		if job.Cloud != nil && r.region != job.Cloud.Placement.Region && !r.State.Ended() {
			s.fail("%s starts in %s while %s is live in %s", a.Key, job.Cloud.Placement.Region, r.Key, r.region)
		}
		if r.Key.Job == a.Key.Job && !r.State.Ended() {
			live++
		}
	}
	if live >= spec.Slots && !s.arrays {
		s.fail("%s has no free slot", a.Key)
	}
	for _, earlier := range spec.After {
		if s.successes(earlier) < s.specs[earlier].Job.Tasks {
			s.fail("%s starts before job %d has succeeded", a.Key, earlier)
		}
	}
}

func (s *simulation) successes(job int) (n int) {
	for _, r := range s.remote {
		if r.Key.Job == job && r.State == engine.Succeeded {
			n++
		}
	}
	return n
}

func (s *simulation) at(handle engine.Handle) *remote {
	if i := slices.IndexFunc(s.remote, func(r *remote) bool { return r.handle() == handle }); i >= 0 {
		return s.remote[i]
	}
	return nil
}

func (r *remote) handle() engine.Handle {
	if r.name == "" {
		r.name = engine.Handle(r.Key.String())
	}
	return r.name
}

func (s *simulation) Find(_ context.Context, _ *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	handles := make([]engine.Handle, len(attempts))
	for i, a := range attempts {
		if r := s.at(engine.Handle(a.Key.String())); r != nil {
			handles[i] = r.handle()
		}
	}
	return handles, s.call(func() {})
}

func (s *simulation) Observe(_ context.Context, handles []engine.Handle) (all []engine.Observation, err error) {
	if err := s.call(func() {}); err != nil {
		return nil, err
	}
	for _, handle := range handles {
		r := s.at(handle)
		if r.counters != nil && r.State == engine.Running {
			r.Counters = r.counters(s.now.Sub(r.Started))
		}
		all = append(all, r.Observation)
	}
	return all, nil
}

func (s *simulation) Cancel(_ context.Context, handles []engine.Handle, stop engine.Stop) error {
	const grace = 30 * time.Second
	return s.call(func() {
		for _, handle := range handles {
			r, at := s.at(handle), s.now.Add(grace)
			if stop.AtOnce {
				at = s.now.Add(s.traits.StopDelay)
			}
			if r.stopAt.IsZero() || at.Before(r.stopAt) {
				r.stopAt = at
			}
		}
	})
}

func (s *simulation) Lease(_ context.Context, job *engine.TaskSpec, until time.Time) error {
	return s.call(func() { s.leases[job.Position] = until })
}

func (s *simulation) Logs(_ context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	var text string
	if r := s.at(handle); r.log != nil && !r.Started.IsZero() {
		text = r.log(min(s.now.Sub(r.Started), r.length))
	}
	return engine.Log{ReadCloser: io.NopCloser(strings.NewReader(text[offset:])), Size: int64(len(text))}, nil
}

// Diagnose takes a reason or a log at its word, if that is a cause.
func (*simulation) Diagnose(_ *engine.TaskSpec, reason string, log io.Reader) (explain.Diagnosis, error) {
	text, err := io.ReadAll(log)
	for _, d := range []explain.Diagnosis{{Cause: explain.Preempted, Transient: true}, {Cause: explain.Deps, Action: explain.GiveUp},
		{Cause: explain.Input, Action: explain.GiveUp}} {
		if d.Confidence, d.Summary = explain.Certain, "it is "+string(d.Cause); strings.Contains(reason+string(text), string(d.Cause)) {
			return d, err
		}
	}
	return explain.Diagnosis{Cause: explain.Unknown}, err
}

func (*simulation) Redact(_ *engine.TaskSpec, text string) string { return text }

type store struct{ *simulation }

func (s store) Find(context.Context, string) (ledger.Run, error) {
	run := s.run
	run.Jobs = slices.Clone(run.Jobs)
	return run, nil
}

func (s store) Specs(context.Context, string) ([]engine.JobSpec, error) {
	return slices.Clone(s.specs), nil
}

func (s store) Attempts(_ context.Context, _ string, _ int64, visit func(ledger.AttemptRecord) error) (err error) {
	for _, a := range s.attempts {
		err = errors.Join(err, visit(a))
	}
	return err
}

func (s store) Orders(context.Context, string) (ledger.Orders, error) {
	return ledger.Orders{Stop: s.run.Stop, Budget: s.run.Budget}, nil
}

func (s store) TaskCancellations(_ context.Context, _ string, after int64) ([]ledger.TaskCancellation, error) {
	return s.withdrawals[after:], nil
}

func (s store) Apply(_ context.Context, _ string, u ledger.Update) error {
	return s.call(func() {
		if s.run.Outcome, s.run.CostUSD, s.run.Forecast = u.Outcome, u.CostUSD, u.Forecast; s.run.Stop.State == "" {
			s.run.Stop = u.Stop
		}
		for i, j := range u.Jobs {
			s.run.Jobs[i] = j
		}
		for i, spec := range u.Specs {
			s.specs[i] = spec
		}
		for _, a := range u.Attempts {
			if i := slices.IndexFunc(s.attempts, func(r ledger.AttemptRecord) bool { return r.Key == a.Key }); i >= 0 {
				s.attempts[i] = *a
			} else {
				s.attempts = append(s.attempts, *a)
			}
		}
		s.events, s.samples = append(s.events, u.Events...), append(s.samples, u.Samples...)
	})
}

func (s *simulation) reopen() {
	s.run.Outcome, s.run.Stop, s.run.Pilot = ledger.Outcome{State: ledger.Queued}, ledger.Outcome{}, 0
	s.run.Round++
}
