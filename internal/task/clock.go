package task

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// stopwatch measures the time for which this process was able to run, as its task then was too.
// It must be read more often than every longestLap. A longer gap means that the process or the machine was suspended.
type stopwatch struct {
	longestLap time.Duration
	read       time.Time
	elapsed    time.Duration
}

// newStopwatch starts one that will be read at an interval.
func newStopwatch(interval time.Duration) *stopwatch {
	const lateness = time.Second // of a process on a loaded machine
	return &stopwatch{longestLap: interval + lateness, read: time.Now()}
}

// Lap returns the time since the last reading.
func (s *stopwatch) Lap() time.Duration {
	now := time.Now()
	lap := min(now.Sub(s.read), s.longestLap)
	s.read, s.elapsed = now, s.elapsed+lap
	return lap
}

// Elapsed returns the time since the start.
func (s *stopwatch) Elapsed() time.Duration {
	s.Lap()
	return s.elapsed
}

// watchTheClock stops the attempt at its timeout, or when its lease has ended.
func (r *runner) watchTheClock(stop func()) {
	tick := runnerTick
	if r.Node != nil {
		tick = r.Node.Poll
	}
	watch := newStopwatch(tick)
	expiry := r.Root.Expiry(&r.Job, r.Attempt, 0)
	for ; expiry == ""; expiry = r.Root.Expiry(&r.Job, r.Attempt, watch.Elapsed()) {
		time.Sleep(tick)
	}
	r.note("expired %s", expiry)
	// A cluster's tasks get their whole grace period.
	atOnce := expiry == engine.LeaseEnded && r.Node == nil
	if atOnce {
		r.endWork(stop, watch.Elapsed())
	}
	for ; ; time.Sleep(tick) {
		_ = r.executor.cancel(r.Handle, listProcesses, engine.Stop{AtOnce: atOnce}) // it is repeated
		stop()
	}
}

// endWork stops a task whose budget is gone. It gets to save for a small share of the time that it has run.
// Every task of the run does this in the same moment, so it first looks only at the task's own session.
func (r *runner) endWork(stop func(), ran time.Duration) {
	saveUntil := time.Now().Add(min(ran/100, r.Grace))
	_ = r.executor.cancel(r.Handle, listSession, engine.Stop{}) // the caller repeats it
	stop()
	time.Sleep(time.Until(saveUntil))
	_ = r.executor.cancel(r.Handle, listSession, engine.Stop{AtOnce: true})
	noteKill(r.Root.path(r.Handle, recordExtension))
}
