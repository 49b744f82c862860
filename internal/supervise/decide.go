package supervise

import (
	"fmt"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// companionGrace lets an evaluation job see the last thing that training saved.
const companionGrace = 3 * time.Second

// BudgetReason is the reason of a run that was stopped by its budget.
const BudgetReason = "budget"

// decision is what to do next.
type decision struct {
	start []engine.Key
	stop  []stop
	order ledger.Outcome // the end to work towards, if one is newly called for
	end   ledger.Outcome // set when nothing is left to do
}

type stop struct {
	attempt *ledger.Attempt
	cause   ledger.Cause
}

// decide is pure: it reads the run and the time, and changes nothing.
func decide(r *run, now time.Time) decision {
	var d decision
	working := slices.ContainsFunc(r.jobs, func(j *jobState) bool { return !j.Companion && !j.done() })
	if r.Stop.State == "" && working && !r.warnOnBudget && r.overBudget(now) {
		d.order = ledger.Outcome{State: ledger.Stopped, Reason: BudgetReason}
	}
	stopping := r.Stop.State != "" || d.order.State != ""
	dismissed := !working && (stopping || r.overBudget(now) || now.Sub(r.lastEnd) >= companionGrace)

	active := r.active()
	for _, a := range active {
		switch timeout := r.jobs[a.Key.Job].Timeout; {
		case a.StopCause != "":
		case dismissed:
			d.stop = append(d.stop, stop{a, ledger.GroupDone})
		case stopping:
			d.stop = append(d.stop, stop{a, ledger.RunStops})
		case timeout > 0 && a.State == ledger.Running && now.Sub(a.Started) >= timeout:
			d.stop = append(d.stop, stop{a, ledger.TimedOut})
		}
	}
	if !stopping && !dismissed {
		d.start = starts(r)
	}
	if len(active) == 0 && len(d.start) == 0 && d.order.State == "" {
		d.end = outcome(r, working)
	}
	return d
}

// starts fills every job's free slots. The other jobs wait until the companions' first attempts are under way.
func starts(r *run) []engine.Key {
	var keys []engine.Key
	for _, companions := range []bool{true, false} {
		hold := false
		for i, j := range r.jobs {
			if j.Companion != companions || !r.ready(j) {
				continue
			}
			for _, t := range j.queue[:max(min(j.Slots-len(j.active), len(j.queue)), 0)] {
				keys = append(keys, engine.Key{Run: r.id, Job: i, Task: int(t), Attempt: int(j.tasks[t].attempts) + 1})
			}
			hold = hold || !j.everStarted && !j.done()
		}
		if hold {
			break
		}
	}
	return keys
}

// outcome judges a run in which nothing is active. A stop that came too late to prevent any work changes nothing.
func outcome(r *run, working bool) ledger.Outcome {
	if r.Stop.State != "" && (working || r.Stop.State == ledger.Failed) {
		return r.Stop
	}
	for _, j := range r.jobs {
		switch {
		case j.failed == 0:
		case len(j.tasks) == 1:
			return ledger.Outcome{State: ledger.Failed, Reason: j.Job.Name + " failed: " + j.firstFailure.Reason}
		default:
			return ledger.Outcome{State: ledger.Failed, Reason: fmt.Sprintf("%d of %s of %s failed; task %d: %s",
				j.failed, prose.Count(len(j.tasks), "task"), j.Job.Name, j.firstFailure.Key.Task, j.firstFailure.Reason)}
		}
	}
	return ledger.Outcome{State: ledger.Succeeded}
}
