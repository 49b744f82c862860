package staged

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// look asks the service first, so that the marks of a unit that has ended are all there.
func (e *Engine) look(ctx context.Context, places []place) error {
	var resources []string
	first := map[string]place{} // by resource
	for _, p := range places {
		if _, seen := first[p.resource]; !seen {
			first[p.resource], resources = p, append(resources, p.resource)
		}
	}
	statuses, err := e.platform.Look(ctx, resources)
	if err != nil {
		return err
	}
	whole := map[string]bool{} // by folder
	for i, resource := range resources {
		u, p := e.state(resource), first[resource]
		if u.Status = statuses[i]; p.folder == "" {
			continue
		}
		if e.marks[p.folder] == nil {
			e.marks[p.folder] = &marks{attempts: map[string]*told{}, ended: map[string]map[int]bool{}}
		}
		whole[p.folder] = whole[p.folder] || u.State.Ended()
		if err := e.listTasks(ctx, p); err != nil {
			return err
		}
	}
	for folder, all := range whole {
		err = errors.Join(err, e.readMarks(ctx, folder, all))
	}
	return err
}

func places(handles []engine.Handle) []place {
	all := make([]place, len(handles))
	for i, h := range handles {
		all[i] = parse(h)
	}
	return all
}

// Observe implements engine.Engine.
func (e *Engine) Observe(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := places(handles)
	if err := e.look(ctx, all); err != nil {
		return nil, err
	}
	observations := make([]engine.Observation, len(all))
	last := map[string]int{} // by resource, the last attempt whose end is news
	for i, p := range all {
		observations[i] = e.judge(p)
		if u := e.units[p.resource]; observations[i].State.Ended() && !u.reported[p.index] {
			u.reported[p.index], last[p.resource] = true, i
		}
	}
	// A unit's last task ends only with the unit, so that nothing is left billing unseen.
	for resource, i := range last {
		if u := e.units[resource]; !u.State.Ended() && e.unfinished(all[i]) == 0 {
			observations[i] = engine.Observation{State: engine.Running, Started: observations[i].Started, Restarts: observations[i].Restarts}
			delete(u.reported, all[i].index)
		}
	}
	return observations, nil
}

// unfinished counts the attempts of a live unit that have not ended. The service's own counts lag, and a queued job has none.
func (e *Engine) unfinished(p place) int {
	if p.folder == "" {
		return 1
	}
	u, left := e.units[p.resource], p.count
	for index := range e.marks[p.folder].ended[p.unit] {
		if _, failed := u.failures[index]; !failed && u.confirms(p, index) {
			left--
		}
	}
	return max(left-len(u.failures), 0)
}

// told returns nil for an attempt that has left no mark.
func (e *Engine) told(p place) *told {
	if m := e.marks[p.folder]; m != nil {
		return m.attempts[p.attempt]
	}
	return nil
}

// judge takes how an attempt has ended from its launcher, but when and whether from the service.
func (e *Engine) judge(p place) engine.Observation {
	u := e.units[p.resource]
	if p.folder == "" {
		return u.expire(p, u.Observation)
	}
	t := e.told(p)
	o := u.timed(p, u.outcome(p, t))
	if t != nil && o.State.Ended() {
		o.Kept = slices.Clone(t.kept)
	}
	return o
}

func (u *unitState) outcome(p place, t *told) engine.Observation {
	o := engine.Observation{State: engine.Queued, Reason: u.Reason}
	if t != nil {
		o = engine.Observation{State: engine.Running, Started: time.Unix(t.started, 0), Restarts: t.restarts}
	}
	reason, failed := u.failures[p.index]
	if p.count == 1 && !failed && len(u.failures) > 0 {
		// The service's tasks are the nodes of this one.
		node := slices.Min(slices.Collect(maps.Keys(u.failures)))
		reason, failed = fmt.Sprintf("node %d: %s", node, u.failures[node]), true
	}
	switch {
	case t != nil && t.ended > 0 && u.confirms(p, p.index):
		return t.outcome(o)
	case !failed && !u.State.Ended():
		return o
	}
	o.State, o.Reason, o.Ended = engine.Failed, cmp.Or(reason, u.Reason, "its machine ended before the task had"), cmp.Or(u.Ended, time.Now())
	switch {
	case !failed && u.State == engine.Cancelled:
		o.State, o.Reason = engine.Cancelled, ""
	case !failed && u.State == engine.Failed && len(u.failures) > 0:
		o.State, o.Expiry = engine.Cancelled, engine.NotReached
	}
	return u.expire(p, o)
}
