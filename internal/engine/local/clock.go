package local

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Stopwatch measures the time for which this process was able to run, as its task then was too.
// It must be read more often than every longestLap. A longer gap means that the process or the machine was suspended.
type Stopwatch struct {
	longestLap time.Duration
	read       time.Time
	elapsed    time.Duration
}

// NewStopwatch starts one that will be read at an interval.
func NewStopwatch(interval time.Duration) *Stopwatch {
	const lateness = time.Second // of a process on a loaded machine
	return &Stopwatch{longestLap: interval + lateness, read: time.Now()}
}

// Lap returns the time since the last reading.
func (s *Stopwatch) Lap() time.Duration {
	now := time.Now()
	lap := min(now.Sub(s.read), s.longestLap)
	s.read, s.elapsed = now, s.elapsed+lap
	return lap
}

// Elapsed returns the time since the start.
func (s *Stopwatch) Elapsed() time.Duration {
	s.Lap()
	return s.elapsed
}

// watchTheClock stops the attempt at its timeout, or when its lease has ended.
func (r *runner) watchTheClock(stop func()) {
	watch := NewStopwatch(runnerTick)
	expiry := r.expiry(0)
	for ; expiry == ""; expiry = r.expiry(watch.Elapsed()) {
		time.Sleep(runnerTick)
	}
	r.note("expired %s", expiry)
	if expiry == engine.LeaseEnded {
		r.endWork(stop, watch.Elapsed())
	}
	for ; ; time.Sleep(runnerTick) {
		_ = r.engine.cancel(r.Handle, listProcesses, engine.Stop{AtOnce: expiry == engine.LeaseEnded}) // it is repeated
		stop()
	}
}

// endWork stops a task whose budget is gone. It gets to save for a small share of the time that it has run.
// Every task of the run does this in the same moment, so it first looks only at the task's own session.
func (r *runner) endWork(stop func(), ran time.Duration) {
	saveUntil := time.Now().Add(min(ran/100, r.Grace))
	_ = r.engine.cancel(r.Handle, listSession, engine.Stop{}) // the caller repeats it
	stop()
	time.Sleep(time.Until(saveUntil))
	_ = r.engine.cancel(r.Handle, listSession, engine.Stop{AtOnce: true})
	noteKill(r.engine.path(r.Handle, recordExtension))
}

func (r *runner) expiry(ran time.Duration) engine.Expiry {
	if r.Attempt.Timeout > 0 && ran >= r.Attempt.Timeout {
		return engine.TimedOut
	}
	if until := r.engine.LeasedUntil(&r.Job); r.Attempt.Leased && !until.IsZero() && time.Now().After(until) {
		return engine.LeaseEnded
	}
	return ""
}
