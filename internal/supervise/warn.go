package supervise

import (
	"context"
	"fmt"
	"time"

	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// StallWarning is how long a job may run without progress or new output before that draws a warning.
const StallWarning = 15 * time.Minute

// once gives a warning the first time that its condition holds.
func (s *supervisor) once(kind string, holds bool, format string, args ...any) {
	if holds && !s.warned[kind] {
		s.warned[kind] = true
		s.addEvent(ledger.WarningEvent, format, args...)
	}
}

// warn says what someone should know while there is time to act on it.
func (s *supervisor) warn(ctx context.Context, now time.Time) {
	spending := s.spend(now)
	f := s.update.Forecast
	if s.Budget != nil {
		budget := prose.Dollars(*s.Budget)
		if f != nil && s.Stop.State == "" && !s.overBudget(spending) {
			var advice string
			if s.traits.NoResume && !s.warnOnBudget {
				advice = "; a pipeline that the budget stops cannot resume, so cancel it or raise the budget now"
			}
			s.once("projection "+budget, f.USD.Likely > *s.Budget, "the run is heading for %s (%s to %s), over its budget of %s%s",
				prose.Dollars(f.USD.Likely), prose.Dollars(f.USD.Low), prose.Dollars(f.USD.High), budget, advice)
		}
		s.once("spent "+budget, s.warnOnBudget && spending.usd > *s.Budget, "the run has spent its budget of %s, and goes on", budget)
	}
	for _, j := range s.jobs {
		if len(j.active) == 0 {
			continue
		}
		if longest := s.traits.LongestRun; f != nil && longest > 0 {
			length := now.Sub(j.active[0].Started) + time.Duration(min(f.Seconds.Likely, 1e9))*time.Second
			s.once("longest", length > longest, "%s would run for %s, and its engine ends a job after %s",
				j.Job.Name, prose.Duration(length), prose.Duration(longest))
		}
		if j.lastActive.After(j.countedActive) {
			j.usdWhenActive, j.countedActive = spending.usd, j.lastActive
		}
		s.warnOfStall(ctx, j, spending, now)
		s.warnOfIdleWorkers(j, now)
	}
}

func (s *supervisor) warnOfStall(ctx context.Context, j *jobState, spending spend, now time.Time) {
	after := StallWarning
	if j.Stall > 0 {
		after = min(after, j.Stall)
	} else if j.Companion {
		return // it may well have nothing to do until the others have
	}
	if j.warnedOfStall || j.quietFor(now) < after {
		return
	}
	j.warnedOfStall = true
	text := fmt.Sprintf("%s has made no progress and written nothing new for %s", j.Job.Name, prose.Duration(j.quietFor(now)))
	if spent := spending.usd - j.usdWhenActive; spent > 0 {
		text += ", in which the run has spent " + prose.Dollars(spent)
	}
	if stuck, _ := s.pick(func(a *attempt) bool { return a.Key.Job == j.Job.Position && a.State == ledger.Running }); len(stuck) > 0 {
		if d := s.diagnose(ctx, j, stuck[0]); d.Cause != explain.Unknown {
			text += fmt.Sprintf("; its log says that %s (%s)", d.Summary, d.Cause)
		} else if d.Line > 0 && d.Text != "" {
			text += "; its log has: " + d.Text
		}
	}
	s.addEvent(ledger.WarningEvent, "%s", text)
}

// warnOfIdleWorkers goes by the engine's own count of busy workers, or else by which tasks have had activity.
func (s *supervisor) warnOfIdleWorkers(j *jobState, now time.Time) {
	const fewest, farFewer, lasting = 4, 4, 3
	var paid, busy int
	for a := range j.runningAttempts {
		switch {
		case a.counters != nil && a.counters.Workers > 0:
			paid, busy = paid+a.counters.Workers, busy+a.counters.Busy
		case now.Sub(a.output.lastActive) < StallWarning:
			paid, busy = paid+1, busy+1
		default:
			paid++
		}
	}
	// With none busy it is a stall, which has a warning of its own.
	j.idleLooks++
	if paid < fewest || busy == 0 || busy*farFewer > paid || j.Companion {
		j.idleLooks = 0
	}
	s.once("idle "+j.Job.Name, j.idleLooks >= lasting,
		"only %d of the %d workers of %s are busy, and all are paid for", busy, paid, j.Job.Name)
}
