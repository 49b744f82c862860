package dropin

import (
	"cmp"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// history is a task's attempts as dsub counts them.
type history struct {
	attempts  []ledger.Attempt
	next      int
	withdrawn time.Time
}

// add gives each of an engine's own retries a place, and none to an attempt that only gave way to another, as in a move to another region.
func (h *history) add(a ledger.Attempt) {
	for ; a.Restarts > 0; a.Restarts-- {
		earlier := a
		earlier.State, earlier.ExitCode, earlier.Reason, earlier.Ended = ledger.Failed, nil, "it failed or lost its machine, and its engine started it again", a.Started
		earlier.Round, h.attempts = -1, append(h.attempts, earlier)
		a.Key.Attempt++
	}
	if h.next = a.Key.Attempt; a.State != ledger.Cancelled || a.StopCause == ledger.Withdrawn || a.StopCause == ledger.RunStops {
		h.attempts = append(h.attempts, a)
	}
}

// complete adds the attempt that a task is still owed, or would have had.
func (h *history) complete(run *ledger.Run, spec *engine.JobSpec, task int) []ledger.Attempt {
	stopping := run.Stop.State != "" || !h.withdrawn.IsZero()
	if len(h.attempts) > 0 {
		last := &h.attempts[len(h.attempts)-1]
		if last.State == ledger.Queued && stopping && run.Stop.State != ledger.Failed {
			last.State, last.Started, last.Ended = ledger.Cancelled, time.Time{}, cmp.Or(h.withdrawn, last.Started) // its turn may be hours away
		}
		if !h.isOwed(*last, run, spec) || last.State == ledger.Failed && run.State == ledger.Failed {
			return h.attempts
		}
	}
	owed := ledger.Attempt{Key: engine.Key{Run: run.ID, Task: task, Attempt: h.next + 1}, State: ledger.Queued, Reason: run.Jobs[0].Waiting}
	switch {
	case !h.withdrawn.IsZero():
		owed.State, owed.Reason, owed.Ended = ledger.Cancelled, "", h.withdrawn
	case run.State == ledger.Failed:
		owed.State, owed.Reason, owed.Ended = ledger.Failed, run.Reason, run.Ended
	case !run.State.Live():
		owed.State, owed.Reason, owed.Ended = ledger.Cancelled, "", run.Ended
	}
	return append(h.attempts, owed)
}

func (h *history) isOwed(last ledger.Attempt, run *ledger.Run, spec *engine.JobSpec) bool {
	switch {
	case last.State.Live() || last.State == ledger.Succeeded:
		return false
	case last.Round < run.Round || last.Outlook == ledger.Passing:
		return true
	}
	failures := 0
	for _, a := range h.attempts {
		if a.State == ledger.Failed && a.Round == run.Round && a.Outlook != ledger.Passing {
			failures++
		}
	}
	return last.State == ledger.Failed && last.Outlook == "" && failures <= spec.Retries
}
