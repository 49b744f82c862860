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

const (
	// diagnosedBytes is how much of a log's end is read for a diagnosis, so that a huge one does not hold up the run.
	diagnosedBytes = 8 << 20
	// maxFailureEvents keeps a run in which everything fails from filling the ledger and the screen.
	maxFailureEvents = 200
	// startPatience is how long workers may fail to start for a reason that is certain to last.
	startPatience = 5 * time.Minute
)

func (s *supervisor) observe(ctx context.Context) error {
	attempts, handles := s.pick(func(*attempt) bool { return true })
	if len(attempts) == 0 {
		return nil
	}
	observations, err := s.Engine.Observe(ctx, handles)
	for i, o := range observations {
		err = errors.Join(err, s.take(ctx, attempts[i], o))
	}
	return err
}

func (s *supervisor) take(ctx context.Context, a *attempt, o engine.Observation) error {
	j, state := s.jobs[a.Key.Job], ledger.State(o.State)
	if o.Counters != nil {
		s.takeCounters(j, a, o.Counters)
	}
	if o.State != engine.Queued && !o.Started.IsZero() && a.State == ledger.Queued {
		j.dry = dryness{}
	}
	switch {
	case o.State.Ended():
		// A task has succeeded only when its outputs are where they belong.
		if collector, ok := s.Engine.(engine.Collector); ok && o.State == engine.Succeeded {
			replaced, err := collector.Collect(ctx, &j.Job, s.tables[a.Key.Job].Attempt(a.Key))
			if err != nil {
				return err
			}
			o.Kept = append(o.Kept, replaced...)
		}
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
		s.takeRestarts(ctx, j, a, o)
	case state == ledger.Running && a.State != state:
		a.State, a.Started, j.waiting = state, cmp.Or(o.Started, s.stepAt), ""
		s.news(j, a)
		s.changed(a)
	case o.Restarts > a.Restarts:
		a.Started = cmp.Or(o.Started, a.Started)
		s.takeRestarts(ctx, j, a, o)
	case j.stuck == "" && a.counters != nil && a.counters.Work == 0 && a.flatFor() >= startPatience:
		// Dataflow starts its workers again for ever, and bills them.
		if d := s.diagnose(ctx, j, a); d.IsFinal() || d.Action == explain.GiveUp && a.flatFor() >= StallWarning {
			j.stuck = fmt.Sprintf("%s did nothing for %s: %s", prose.Count(a.counters.Workers, "worker"), prose.Duration(a.flatFor()), d.Summary)
		}
	}
	return nil
}

// takeRestarts stops an engine's retries where they cannot help.
func (s *supervisor) takeRestarts(ctx context.Context, j *jobState, a *attempt, o engine.Observation) {
	if o.Restarts <= a.Restarts {
		return
	}
	if a.Restarts = o.Restarts; a.StopCause == "" && !j.isIndependent() && s.diagnose(ctx, j, a).IsFinal() {
		a.StopCause = ledger.Hopeless
	}
	s.changed(a)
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
	case a.StopCause == ledger.Hopeless:
		a.State, a.Reason = ledger.Failed, "it failed, and its engine's retries were stopped"
	case a.StopCause == "" && o.Expiry == "":
		a.State, a.Reason, a.Outlook = ledger.Failed, strings.TrimSuffix("it was cancelled from outside gonogo: "+o.Reason, ": "), ledger.Final
	}
	var summary string
	if a.State == ledger.Failed {
		summary = s.judge(ctx, j, a)
	}
	if a.State == ledger.Succeeded {
		s.news(j, a)
	}
	if s.changed(a); j.isIndependent() {
		j.unlogged = append(j.unlogged, a.Attempt)
	}
	resting := len(j.resting)
	if again := s.end(&a.Attempt); a.State == ledger.Failed {
		s.tellFailure(j, a, summary, again, len(j.resting) > resting)
	}
}

func (s *supervisor) tellFailure(j *jobState, a *attempt, summary string, again, rests bool) {
	name, next := j.Job.Name, ""
	if len(j.tasks) > 1 {
		name = fmt.Sprintf("%s task %d", name, a.Key.Task)
	}
	switch {
	case s.Stop.State != "":
	case rests:
		next = "; retrying after a pause, without using a retry"
	case again:
		next = "; retrying"
	case (a.Outlook == ledger.Final || a.Outlook == ledger.Shared) && j.Retries > 0:
		next = "; a retry cannot help"
	}
	// An array that was refused has one reason for all its tasks.
	if a.Handle == "" && j.arrays && a.Reason == j.lastRefusal && a.Index > 0 {
		return
	}
	if j.lastRefusal = a.Reason; a.Handle == "" && j.arrays {
		name = j.Job.Name
	}
	if s.failures++; s.failures < maxFailureEvents {
		s.tell(ledger.FailureEvent, "%s failed: %s%s%s", name, a.Reason, summary, next)
	} else if s.failures == maxFailureEvents {
		s.tell(ledger.FailureEvent, "more tasks fail, and are only counted from here on")
	}
}

// judge diagnoses a failed attempt, and returns what that adds to its reason.
func (s *supervisor) judge(ctx context.Context, j *jobState, a *attempt) (summary string) {
	a.Reason = s.Doctor.Redact(&j.Job, a.Reason)
	d := s.diagnose(ctx, j, a)
	a.Signature = d.Signature
	switch {
	case a.Outlook == ledger.Final:
	case isDry(d) && d.Line == 0 && s.sidestep(j, a, d):
	case j.isIndependent() && a.Handle != "":
	case d.IsPassing():
		a.Outlook = ledger.Passing
	case d.IsFinal() && (d.Cause == explain.Input || d.Cause == explain.Disk || d.Cause == explain.Limit):
		a.Outlook = ledger.Final
	case d.IsFinal():
		a.Outlook = ledger.Shared
	}
	if d.Cause == explain.Unknown || d.Line == 0 && d.Confidence == explain.Certain {
		return ""
	}
	return " (" + d.Summary + ")"
}

// diagnose gives the answer that `gonogo explain` gives. A log that cannot be read leaves the engine's reason to go by.
func (s *supervisor) diagnose(ctx context.Context, j *jobState, a *attempt) explain.Diagnosis {
	if a.Handle != "" {
		if log, err := engine.Tail(ctx, s.Engine, a.Handle, diagnosedBytes); err == nil {
			defer log.Close()
			if d, err := s.Doctor.Diagnose(&j.Job, a.Reason, log); err == nil {
				return d
			}
		}
	}
	// Every attempt of a refused array has the same reason.
	if s.lastReason != a.Reason || s.lastDiagnosis.Cause == "" {
		s.lastReason = a.Reason
		s.lastDiagnosis, _ = s.Doctor.Diagnose(&j.Job, a.Reason, strings.NewReader("")) // a string cannot fail to be read
	}
	return s.lastDiagnosis
}
