package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// startPatience is how long workers may fail to start for a reason that is certain to last.
const startPatience = 5 * time.Minute

func (s *supervisor) observe(ctx context.Context) error {
	attempts, handles := s.pick(func(*attempt) bool { return true })
	if len(attempts) == 0 {
		return nil
	}
	observations, err := s.Engine.Observe(ctx, handles)
	for i, o := range observations {
		if s.mayBeShuttingDown(attempts[i], o) {
			continue
		}
		collectErr := s.collect(ctx, attempts[i], &o)
		if collectErr == nil {
			s.take(ctx, attempts[i], o)
		}
		err = errors.Join(err, collectErr)
	}
	s.reportLosses()
	return err
}

// collect comes before an end is taken on: a task has succeeded only when its outputs are where they belong.
func (s *supervisor) collect(ctx context.Context, a *attempt, o *engine.Observation) error {
	collector, ok := s.Engine.(engine.Collector)
	if !ok || o.State != engine.Succeeded {
		return nil
	}
	replaced, err := collector.Collect(ctx, &s.jobs[a.Key.Job].Job, s.tables[a.Key.Job].Attempt(a.Key))
	o.Kept = append(o.Kept, replaced...)
	return err
}

func (s *supervisor) take(ctx context.Context, a *attempt, o engine.Observation) {
	if wasLost(a, o) {
		o = s.lose(a, o)
	}
	j := s.jobs[a.Key.Job]
	state := ledger.State(o.State)
	a.followed = a.followed || o.State == engine.Running && !o.Killed
	if o.Counters != nil {
		s.takeCounters(j, a, o.Counters)
	}
	if o.State != engine.Queued && !o.Started.IsZero() && a.State == ledger.Queued {
		j.wait = machineWait{}
	}
	switch {
	case o.State.Ended():
		for _, kept := range o.Kept {
			s.update.Kept = append(s.update.Kept, ledger.KeptRecord{Kept: kept, Key: a.Key})
		}
		s.finish(ctx, a, o)
	case state == ledger.Queued && (a.State == state || !o.Ended.IsZero()):
		if a.State != state {
			s.changed(a)
		}
		a.State, a.Started = state, s.stepAt
		a.ran = max(o.Ended.Sub(o.Started), 0)
		j.wait.since = cmp.Or(j.wait.since, s.stepAt)
		s.noteWaiting(j, o.Reason)
		s.takeRestarts(a, o)
	case state == ledger.Running && a.State != state:
		a.State, a.Started = state, cmp.Or(o.Started, s.stepAt)
		j.waiting = ""
		s.noteActivity(j, a)
		s.changed(a)
	case o.Restarts > a.Restarts:
		a.Started = cmp.Or(o.Started, a.Started)
		s.takeRestarts(a, o)
	case j.stuck == "" && a.counters != nil && a.counters.Work == 0 && a.flatFor() >= startPatience:
		// A service may start its workers again for ever, and bill them, as Dataflow does.
		if d := s.diagnose(ctx, j, a); d.IsFinal() || d.Action == explain.GiveUp && a.flatFor() >= StallWarning {
			j.stuck = fmt.Sprintf("%s did nothing for %s: %s", prose.Count(a.counters.Workers, "worker"), prose.Duration(a.flatFor()), d.Summary)
		}
	}
}

// takeRestarts leaves the retries to an engine that has them. Its log does not show where one try ended, so nothing in that is certain.
func (s *supervisor) takeRestarts(a *attempt, o engine.Observation) {
	if o.Restarts > a.Restarts {
		a.Restarts = o.Restarts
		s.changed(a)
	}
}

func (s *supervisor) noteWaiting(j *jobState, reason string) {
	if reason == "" || reason == j.lastWaiting && j.waiting != "" {
		return
	}
	j.waiting = s.Diagnoser.Redact(&j.Job, reason)
	if reason == j.lastWaiting {
		return
	}
	j.lastWaiting = reason
	s.addEvent(ledger.NoteEvent, "%s waits: %s", j.Job.Name, j.waiting)
	if d, err := s.Diagnoser.Diagnose(&j.Job, reason, strings.NewReader("")); err == nil && lacksMachines(d) {
		j.wait.cause = d.Cause
	}
}

func (s *supervisor) finish(ctx context.Context, a *attempt, o engine.Observation) {
	j := s.jobs[a.Key.Job]
	if a.Handle != "" && a.Key.Task < chartedTasks {
		s.readOutput(ctx, j, a, true)
	}
	a.State, a.ExitCode, a.Reason = ledger.State(o.State), o.ExitCode, o.Reason
	a.Started, a.Ended = o.Started, o.Ended
	if o.Started.IsZero() {
		a.Started = o.Ended
	}
	a.CostUSD = a.cost(a.Ended)
	a.Restarts = max(a.Restarts, o.Restarts)
	if o.Retried && j.retriesItself(s.traits) {
		a.Outlook = ledger.Retried
	}
	switch {
	case o.State != engine.Cancelled:
	case a.StopCause == ledger.TimedOut || a.StopCause == "" && o.Expiry == engine.TimedOut:
		a.State, a.Reason = ledger.Failed, fmt.Sprintf("the task reached its timeout of %s", j.Timeout)
	case a.StopCause == "" && o.Expiry == "" && s.Stop.State != "":
		a.StopCause = ledger.RunStops // whoever gave the order has also carried it out
	case a.StopCause == "" && o.Expiry == "":
		a.State, a.Outlook = ledger.Failed, ledger.Final
		a.Reason = strings.TrimSuffix("it was cancelled from outside gonogo: "+o.Reason, ": ")
	}
	var summary string
	if a.State == ledger.Failed {
		summary = s.classifyFailure(ctx, j, a, !o.Started.IsZero())
	}
	if a.State == ledger.Succeeded {
		s.noteActivity(j, a)
	}
	s.changed(a)
	if j.Owner != nil {
		j.unreported = append(j.unreported, a.AttemptRecord)
	}
	delayed := len(j.delayed)
	if again := s.end(&a.AttemptRecord); a.State == ledger.Failed {
		s.reportFailure(j, a, summary, again, len(j.delayed) > delayed)
	}
}

// shutdownSpread is how long after a task its supervisor may get the signal of a machine that shuts down.
const shutdownSpread = 2 * time.Second

// mayBeShuttingDown holds back the end of an attempt that was killed just now, so that a supervisor on its way out does not fail it.
func (s *supervisor) mayBeShuttingDown(a *attempt, o engine.Observation) bool {
	since := s.stepAt.Sub(o.Ended).Abs()
	return o.Killed && o.State.Ended() && a.followed && a.StopCause == "" && since < shutdownSpread
}

// wasLost reports whether an attempt was killed while no supervisor ran either. That is the machine's doing, and not the task's.
func wasLost(a *attempt, o engine.Observation) bool {
	return o.Killed && o.State.Ended() && !a.followed && a.StopCause == ""
}

// lose turns the end of a lost attempt into a stop, which uses no retry. It is charged for as long as it is known to have run.
func (s *supervisor) lose(a *attempt, o engine.Observation) engine.Observation {
	a.StopCause = ledger.Lost
	o.State, o.ExitCode = engine.Cancelled, nil
	o.Reason = "it was killed along with its supervisor, as by a restart of the machine"
	if a.State == ledger.Running && o.Ended.Before(s.chargedUntil) {
		o.Ended = s.chargedUntil
	}
	s.lost++
	return o
}

func (s *supervisor) reportLosses() {
	if s.lost > 0 && s.Stop.State == "" {
		s.addEvent(ledger.NoteEvent, "a restart of the machine, or a kill, ended %s along with the supervisor; running again, without using a retry",
			prose.Count(s.lost, "task"))
	}
	s.lost = 0
}

// whenItCost returns the time at which the attempts that were last seen running had brought the run to a recorded cost.
func (r *run) whenItCost(usd float64, now time.Time) time.Time {
	var hourly float64
	for _, j := range r.jobs {
		for a := range j.runningAttempts {
			hourly += a.Rate
		}
	}
	if hourly == 0 {
		return time.Time{}
	}
	hours := max(r.spend(now).usd-usd, 0) / hourly
	return now.Add(-time.Duration(hours * float64(time.Hour)))
}
