package supervise

import (
	"context"
	"fmt"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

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
		if log, err := engine.Tail(ctx, s.Engine, a.Handle, diagnosedBytes); err == nil {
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
