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
	s.tellOfLosses()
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
	j, state := s.jobs[a.Key.Job], ledger.State(o.State)
	a.followed = a.followed || o.State == engine.Running && !o.Killed
	if o.Counters != nil {
		s.takeCounters(j, a, o.Counters)
	}
	if o.State != engine.Queued && !o.Started.IsZero() && a.State == ledger.Queued {
		j.dry = dryness{}
	}
	switch {
	case o.State.Ended():
		for _, kept := range o.Kept {
			s.update.Kept = append(s.update.Kept, ledger.Kept{Kept: kept, Key: a.Key})
		}
		s.finish(ctx, a, o)
	case state == ledger.Queued && (a.State == state || !o.Ended.IsZero()):
		if a.State != state {
			s.changed(a)
		}
		a.State, a.Started, a.ran, j.dry.since = state, s.stepAt, max(o.Ended.Sub(o.Started), 0), cmp.Or(j.dry.since, s.stepAt)
		s.noteWaiting(j, o.Reason)
		s.takeRestarts(a, o)
	case state == ledger.Running && a.State != state:
		a.State, a.Started, j.waiting = state, cmp.Or(o.Started, s.stepAt), ""
		s.news(j, a)
		s.changed(a)
	case o.Restarts > a.Restarts:
		a.Started = cmp.Or(o.Started, a.Started)
		s.takeRestarts(a, o)
	case j.stuck == "" && a.counters != nil && a.counters.Work == 0 && a.flatFor() >= startPatience:
		// Dataflow starts its workers again for ever, and bills them.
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
	j.waiting = s.Doctor.Redact(&j.Job, reason)
	if reason == j.lastWaiting {
		return
	}
	j.lastWaiting = reason
	s.tell(ledger.NoteEvent, "%s waits: %s", j.Job.Name, j.waiting)
	if d, err := s.Doctor.Diagnose(&j.Job, reason, strings.NewReader("")); err == nil && isDry(d) {
		j.dry.cause = d.Cause
	}
}

func (s *supervisor) finish(ctx context.Context, a *attempt, o engine.Observation) {
	j := s.jobs[a.Key.Job]
	if a.Handle != "" && a.Key.Task < chartedTasks {
		s.readOutput(ctx, j, a, true)
	}
	if a.Started = o.Started; o.Started.IsZero() {
		a.Started = o.Ended
	}
	a.State, a.ExitCode, a.Reason, a.Ended = ledger.State(o.State), o.ExitCode, o.Reason, o.Ended
	if a.CostUSD, a.Restarts = a.cost(a.Ended), max(a.Restarts, o.Restarts); o.Retried && j.retriesItself() {
		a.Outlook = ledger.Retried
	}
	switch {
	case o.State != engine.Cancelled:
	case a.StopCause == ledger.TimedOut || a.StopCause == "" && o.Expiry == engine.TimedOut:
		a.State, a.Reason = ledger.Failed, fmt.Sprintf("the task reached its timeout of %s", j.Timeout)
	case a.StopCause == "" && o.Expiry == "" && s.Stop.State != "":
		a.StopCause = ledger.RunStops // whoever gave the order has also carried it out
	case a.StopCause == "" && o.Expiry == "":
		a.State, a.Reason, a.Outlook = ledger.Failed, strings.TrimSuffix("it was cancelled from outside gonogo: "+o.Reason, ": "), ledger.Final
	}
	var summary string
	if a.State == ledger.Failed {
		summary = s.judge(ctx, j, a, !o.Started.IsZero())
	}
	if a.State == ledger.Succeeded {
		s.news(j, a)
	}
	s.changed(a)
	if j.Owner != nil {
		j.unreported = append(j.unreported, a.Attempt)
	}
	resting := len(j.resting)
	if again := s.end(&a.Attempt); a.State == ledger.Failed {
		s.tellFailure(j, a, summary, again, len(j.resting) > resting)
	}
}
