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
	collector, collects := s.Engine.(engine.Collector)
	lost := 0
	for i, o := range observations {
		a := attempts[i]
		if s.mayBeShuttingDown(a, o) {
			continue
		}
		// A task has succeeded only when its outputs are where they belong.
		if j := s.jobs[a.Key.Job]; collects && o.State == engine.Succeeded {
			replaced, collectErr := collector.Collect(ctx, &j.Job, j.rows.Attempt(a.Key))
			if collectErr != nil {
				err = errors.Join(err, collectErr)
				continue
			}
			o.Kept = append(o.Kept, replaced...)
		}
		s.take(ctx, a, o)
		if a.StopCause == ledger.Lost {
			lost++
		}
	}
	if lost > 0 && s.Stop.State == "" {
		s.addEvent(ledger.NoteEvent, "a restart of the machine, or a kill, ended %s along with the supervisor; running again, without using a retry",
			prose.Count(lost, "task"))
	}
	return err
}

func (s *supervisor) take(ctx context.Context, a *attempt, o engine.Observation) {
	if o.Killed && o.State.Ended() && !a.followed && a.StopCause == "" {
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
	// The retries are left to an engine that has them. Its log does not show where one try ended, so nothing in that is certain.
	restarted := o.Restarts > a.Restarts
	if restarted {
		a.Restarts = o.Restarts
		s.changed(a)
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
	case state == ledger.Running && a.State != state:
		a.State, a.Started = state, cmp.Or(o.Started, s.stepAt)
		j.waiting = ""
		s.noteActivity(j, a)
		s.changed(a)
	case restarted:
		a.Started = cmp.Or(o.Started, a.Started)
	case j.stuck == "" && a.counters != nil && a.counters.Work == 0 && a.flatFor() >= startPatience:
		// A service may start its workers again for ever, and bill them, as Dataflow does.
		if d := s.diagnose(ctx, j, a); d.IsFinal() || d.Action == explain.GiveUp && a.flatFor() >= StallWarning {
			j.stuck = fmt.Sprintf("%s did nothing for %s: %s", prose.Count(a.counters.Workers, "worker"), prose.Duration(a.flatFor()), d.Summary)
		}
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
	if d := s.diagnoseReason(j, reason); lacksMachines(d) {
		j.wait.cause = d.Cause
	}
}

// finish takes on the end of an active attempt, and queues its task if that is tried again at once. Follow it with sweep.
func (s *supervisor) finish(ctx context.Context, a *attempt, o engine.Observation) {
	j := s.jobs[a.Key.Job]
	if a.Handle != "" && a.Key.Task < chartedTasks {
		s.readOutput(ctx, j, a, true)
	}
	a.State, a.ExitCode, a.Reason = ledger.State(o.State), o.ExitCode, o.Reason
	a.Started, a.Ended = cmp.Or(o.Started, o.Ended), o.Ended
	a.CostUSD = a.cost(a.Ended)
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
	s.count(&a.AttemptRecord)
	again, isDelayed := !j.tasks[a.Key.Task].settled, len(j.delayed) > delayed
	if again && !isDelayed {
		j.queue = append(j.queue, int32(a.Key.Task))
	}
	if a.State == ledger.Failed {
		s.reportFailure(j, a, summary, again, isDelayed)
	}
}

// shutdownSpread is how long after a task its supervisor may get the signal of a machine that shuts down.
const shutdownSpread = 2 * time.Second

// mayBeShuttingDown holds back the end of an attempt that was killed just now, so that a supervisor on its way out does not fail it.
func (s *supervisor) mayBeShuttingDown(a *attempt, o engine.Observation) bool {
	since := s.stepAt.Sub(o.Ended).Abs()
	return o.Killed && o.State.Ended() && a.followed && a.StopCause == "" && since < shutdownSpread
}

// lose takes an attempt that was killed while no supervisor ran either. That is the machine's doing and not the task's,
// so it counts as a stop, which uses no retry. It is charged for as long as it is known to have run.
func (s *supervisor) lose(a *attempt, o engine.Observation) engine.Observation {
	a.StopCause = ledger.Lost
	o.State, o.ExitCode = engine.Cancelled, nil
	o.Reason = "it was killed along with its supervisor, as by a restart of the machine"
	if a.State == ledger.Running && o.Ended.Before(s.chargedUntil) {
		o.Ended = s.chargedUntil
	}
	return o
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

const (
	// diagnosedBytes is how much of a log's end is read for a diagnosis, so that a huge one does not hold up the run.
	diagnosedBytes = 8 << 20
	// maxFailureEvents keeps a run in which everything fails from filling the ledger and the screen.
	maxFailureEvents = 200
)

// classifyFailure diagnoses a failed attempt, and returns what that adds to its reason.
func (s *supervisor) classifyFailure(ctx context.Context, j *jobState, a *attempt, ran bool) (summary string) {
	a.Reason = s.Diagnoser.Redact(&j.Job, a.Reason)
	d, blameless := s.platformFault(j, a, ran)
	if !blameless {
		d = s.diagnose(ctx, j, a)
	}
	a.Signature = d.Signature
	switch {
	case a.Outlook == ledger.Final:
	case lacksMachines(d) && d.Line == 0 && s.excuseShortage(j, a, d):
	case j.Job.Independent && a.Handle != "":
	case blameless:
		a.Outlook = ledger.Transient
	case d.IsFinal() && (d.Cause == explain.Input || d.Cause == explain.Disk || d.Cause == explain.Limit):
		a.Outlook = ledger.Final
	case d.IsFinal():
		a.Outlook = ledger.Shared
	}
	isGuess := d.Confidence == explain.Possible && d.Line > 0
	restatesReason := d.Confidence == explain.Certain && d.Line == 0
	if d.Cause == explain.Unknown || isGuess || restatesReason {
		return ""
	}
	return " (" + d.Summary + ")"
}

// platformFault reports whether the engine itself names a fault that earns a free retry. The task's log has no say in that.
// Once a task has run, a second run repeats its side effects, so only the loss of its machine counts.
func (s *supervisor) platformFault(j *jobState, a *attempt, ran bool) (explain.Diagnosis, bool) {
	if !ran {
		d := s.diagnoseReason(j, a.Reason)
		return d, d.IsTransient()
	}
	ownWords, _, _ := strings.Cut(a.Reason, "\n") // a service may go on to quote the task
	d := s.diagnoseReason(j, ownWords)
	return d, d.IsTransient() && (d.Cause == explain.Preempted || d.Cause == explain.Capacity)
}

// diagnose gives the answer that `gonogo explain` gives. A log that cannot be read leaves the engine's reason to go by.
func (s *supervisor) diagnose(ctx context.Context, j *jobState, a *attempt) explain.Diagnosis {
	if a.Handle != "" {
		if log, err := s.tail(ctx, a, new(int64), diagnosedBytes); err == nil {
			defer log.Close()
			if d, err := s.Diagnoser.Diagnose(&j.Job, a.Reason, log); err == nil {
				return d
			}
		}
	}
	return s.diagnoseReason(j, a.Reason)
}

// diagnoseReason remembers its last answer, as every attempt of a refused array has the same reason.
func (s *supervisor) diagnoseReason(j *jobState, reason string) explain.Diagnosis {
	if s.lastReason != reason || s.lastDiagnosis.Cause == "" {
		s.lastReason = reason
		s.lastDiagnosis, _ = s.Diagnoser.Diagnose(&j.Job, reason, strings.NewReader("")) // a string cannot fail to be read
	}
	return s.lastDiagnosis
}

func (s *supervisor) reportFailure(j *jobState, a *attempt, summary string, again, isDelayed bool) {
	name, next := j.Job.Name, ""
	if len(j.tasks) > 1 {
		name = fmt.Sprintf("%s task %d", name, a.Key.Task)
	}
	switch {
	case s.Stop.State != "":
	case isDelayed:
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
	j.lastRefusal = a.Reason
	if a.Handle == "" && j.arrays {
		name = j.Job.Name
	}
	s.failures++
	if s.failures < maxFailureEvents {
		s.addEvent(ledger.FailureEvent, "%s failed: %s%s%s", name, a.Reason, summary, next)
	} else if s.failures == maxFailureEvents {
		s.addEvent(ledger.FailureEvent, "more tasks fail, and are only counted from here on")
	}
}
