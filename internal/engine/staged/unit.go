package staged

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// timedTasks is the largest array whose tasks are timed by the service, and no less than a team may launch.
// Listing a larger one would take too many calls, so its tasks are timed by their marks.
const timedTasks = 1000

// unitState is what this process knows of one of the service's jobs.
type unitState struct {
	Status
	tasks    map[int]Task // by index
	failures map[int]string
	// listedAt is the Tally at which the tasks were listed.
	listedAt  string
	reported  map[int]bool // as ended, which is never taken back
	stopAsked time.Time
	cancelled bool
}

func (e *Engine) state(resource string) *unitState {
	if e.units[resource] == nil {
		e.units[resource] = &unitState{reported: map[int]bool{}, failures: map[int]string{}}
	}
	return e.units[resource]
}

func (p place) isTimed() bool { return p.count <= timedTasks }

// listTasks asks for a unit's tasks where the service has news of them.
func (e *Engine) listTasks(ctx context.Context, p place) error {
	u := e.units[p.resource]
	hasNews := u.Failed > len(u.failures)
	if p.isTimed() && !u.Started.IsZero() {
		hasNews = hasNews || u.Tally != u.listedAt
		// The service's tally lags behind its tasks.
		for index := range e.marks[p.folder].ended[p.unit] {
			hasNews = hasNews || !u.tasks[index].Ended
		}
	}
	if !hasNews {
		return nil
	}
	tasks, err := e.platform.Tasks(ctx, p.resource, !p.isTimed())
	if err != nil {
		return err
	}
	u.tasks, u.listedAt = tasks, u.Tally
	for index, task := range tasks {
		if task.Failure != "" {
			u.failures[index] = task.Failure
		}
	}
	return nil
}

// confirms reports whether the service agrees that the task at an index has ended, as far as it is asked.
func (u *unitState) confirms(p place, index int) bool {
	return !p.isTimed() || u.State.Ended() || u.tasks[index].Ended
}

// tries returns when an attempt has had a machine, by the service's own word. One that it still has, or had to the end, has no To.
func (u *unitState) tries(p place) (tries []engine.Span) {
	switch {
	case !p.isTimed():
		return nil
	case p.count > 1:
		return slices.Clone(u.tasks[p.index].Tries)
	case u.tasks == nil && !u.Started.IsZero():
		return []engine.Span{{From: u.Started}}
	}
	// The service's tasks are the nodes of this one.
	for task := range maps.Values(u.tasks) {
		tries = append(tries, task.Tries...)
	}
	return tries
}

// timed replaces the times that an attempt's marks have given it with the service's.
func (u *unitState) timed(p place, o engine.Observation) engine.Observation {
	tries := u.tries(p)
	if len(tries) == 0 {
		return o
	}
	hasMachine := false
	for i, try := range tries {
		if try.To.IsZero() {
			// This machine's clock may be behind the service's.
			end := slices.MaxFunc([]time.Time{try.From, cmp.Or(u.Ended, time.Now())}, time.Time.Compare)
			hasMachine, tries[i].To = true, end
		}
	}
	ran := engine.Join(tries)
	o.Started = ran.From
	switch {
	case o.State.Ended():
		o.Ended = ran.To
	case hasMachine || u.tasks[p.index].Ended:
		o.State, o.Reason = engine.Running, ""
	default:
		o.State, o.Reason, o.Ended = engine.Queued, u.Reason, ran.To
	}
	return o
}

// expire takes a failure at the deadline that was set here for what that deadline stands for.
func (u *unitState) expire(p place, o engine.Observation) engine.Observation {
	if o.State == engine.Failed && p.expiry != "" && u.PastDeadline != nil && u.PastDeadline(o.Reason) {
		o.State, o.Expiry = engine.Cancelled, p.expiry
	}
	return o
}
