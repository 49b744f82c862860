package supervise

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// shutdownSpread is how long after a task its supervisor may get the signal of a machine that shuts down.
const shutdownSpread = 2 * time.Second

// mayBeShuttingDown holds back the end of an attempt that was killed just now, so that a supervisor on its way out does not judge it.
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
	o.State, o.ExitCode, o.Reason = engine.Cancelled, nil, "it was killed along with its supervisor, as by a restart of the machine"
	if a.State == ledger.Running && o.Ended.Before(s.chargedUntil) {
		o.Ended = s.chargedUntil
	}
	s.lost++
	return o
}

func (s *supervisor) tellOfLosses() {
	if s.lost > 0 && s.Stop.State == "" {
		s.tell(ledger.NoteEvent, "a restart of the machine, or a kill, ended %s along with the supervisor; running again, without using a retry",
			prose.Count(s.lost, "task"))
	}
	s.lost = 0
}

// whenItCost returns the time at which the attempts that were last seen running had brought the run to a recorded cost.
func (r *run) whenItCost(usd float64, now time.Time) time.Time {
	var hourly float64
	for _, j := range r.jobs {
		for _, a := range j.active {
			if a.State == ledger.Running {
				hourly += a.Rate
			}
		}
	}
	if hourly == 0 {
		return time.Time{}
	}
	hours := max(r.spend(now).usd-usd, 0) / hourly
	return now.Add(-time.Duration(hours * float64(time.Hour)))
}
