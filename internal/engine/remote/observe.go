package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/gcp"
)

// markSlack is how late a mark may appear after the time in its name. One that is later still is found when its unit ends.
const markSlack = 2 * time.Minute

// marks is what a job's launchers have said. A mark's name is TIME.TASK.ATTEMPT.start.RESTARTS or TIME.TASK.ATTEMPT.end.STATUS.WHY.UNIT.INDEX,
// so a listing from a recent time finds the new ones, in one call for every thousand.
type marks struct {
	newest   int64
	attempts map[string]*told
	ended    map[string]map[int]bool // by unit and index
}

type told struct {
	started, ended   int64
	restarts, status int
	why              string
}

// unitState is what this process knows of one of the service's jobs.
type unitState struct {
	Status
	failures  map[int]string
	reported  map[int]bool // as ended, which is never taken back
	stopAsked time.Time
	cancelled bool
}

func (e *Engine) state(resource string) *unitState {
	if e.units[resource] == nil {
		e.units[resource] = &unitState{reported: map[int]bool{}}
	}
	return e.units[resource]
}

func (e *Engine) readMarks(ctx context.Context, folder string, all bool) error {
	m, start := e.marks[folder], ""
	if !all && m.newest > 0 {
		start = strconv.FormatInt(m.newest-int64(markSlack.Seconds()), 10)
	}
	return e.storage.ListFrom(ctx, folder+"/state/", start, func(o gcp.Object) error {
		words := strings.Split(path.Base(o.URL), ".")
		if len(words) < 5 {
			return nil
		}
		at, _ := strconv.ParseInt(words[0], 10, 64)
		n, _ := strconv.Atoi(words[4])
		attempt := words[1] + "." + words[2]
		if m.attempts[attempt] == nil {
			m.attempts[attempt] = &told{started: at}
		}
		if t := m.attempts[attempt]; words[3] == "end" && len(words) == 8 {
			t.ended, t.status, t.why = at, n, words[5]
			if m.ended[words[6]] == nil {
				m.ended[words[6]] = map[int]bool{}
			}
			index, _ := strconv.Atoi(words[7])
			m.ended[words[6]][index] = true
		} else {
			t.started, t.restarts = min(t.started, at), max(t.restarts, n)
		}
		m.newest = max(m.newest, at)
		return nil
	})
}

// look asks the service first, so that the marks of a unit that has ended are all there.
func (e *Engine) look(ctx context.Context, places []place) error {
	var resources []string
	folders := map[string]string{} // by resource
	for _, p := range places {
		if _, seen := folders[p.resource]; !seen {
			folders[p.resource], resources = p.folder, append(resources, p.resource)
		}
	}
	statuses, err := e.platform.Look(ctx, resources)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if e.marks[folder] == nil {
			e.marks[folder] = &marks{attempts: map[string]*told{}, ended: map[string]map[int]bool{}}
		}
	}
	whole := map[string]bool{} // by folder
	for i, resource := range resources {
		u, folder := e.state(resource), folders[resource]
		if u.Status = statuses[i]; folder == "" {
			continue
		}
		if whole[folder] = whole[folder] || u.State.Ended(); u.Failed > len(u.failures) {
			if u.failures, err = e.platform.Failures(ctx, resource); err != nil {
				return err
			}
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

// unfinished counts the attempts of a live unit that have not ended. The service's own counts lag behind the marks, and a queued job has none.
func (e *Engine) unfinished(p place) int {
	if p.folder == "" {
		return 1
	}
	ended := e.marks[p.folder].ended[p.unit]
	left := p.count - len(ended)
	for index := range e.units[p.resource].failures {
		if !ended[index] {
			left--
		}
	}
	return max(left, 0)
}

func (e *Engine) judge(p place) engine.Observation {
	u := e.units[p.resource]
	if p.folder == "" {
		return u.expire(p, u.Observation)
	}
	t := e.marks[p.folder].attempts[p.attempt]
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
	case t != nil && t.ended > 0:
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

// expire takes a failure at the deadline that was set here for what that deadline stands for.
func (u *unitState) expire(p place, o engine.Observation) engine.Observation {
	if o.State == engine.Failed && p.expiry != "" && u.PastDeadline != nil && u.PastDeadline(o.Reason) {
		o.State, o.Expiry = engine.Cancelled, p.expiry
	}
	return o
}

func (t *told) outcome(o engine.Observation) engine.Observation {
	o.State, o.ExitCode, o.Ended = engine.Cancelled, new(t.status), time.Unix(t.ended, 0)
	switch {
	case t.why == "timeout":
		o.Expiry, o.Retried = engine.TimedOut, true
	case t.why == "lease":
		o.Expiry = engine.LeaseEnded
	case t.why == "lost":
		o.State, o.ExitCode, o.Reason = engine.Failed, nil, "its machine was lost, most likely to Spot preemption"
	case t.why != "":
	case t.status == 0:
		o.State = engine.Succeeded
	default:
		o.State, o.Reason, o.Retried = engine.Failed, fmt.Sprintf("exit status %d", t.status), true
	}
	return o
}

// Cancel implements engine.Engine. A task is asked through the bucket, which gives it time to save and spares the rest of its array.
// Once nothing else of a unit is wanted, the service is told too.
func (e *Engine) Cancel(ctx context.Context, handles []engine.Handle, stop engine.Stop) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := places(handles)
	// A task that has started since the last look is owed its time to save too.
	if slices.ContainsFunc(all, func(p place) bool {
		u := e.state(p.resource)
		return u.State == "" || !stop.AtOnce && u.stopAsked.IsZero() && e.judge(p).State == engine.Queued
	}) {
		if err := e.look(ctx, all); err != nil {
			return err
		}
	}
	byUnit := map[string][]place{}
	for _, p := range all {
		if !e.units[p.resource].State.Ended() {
			byUnit[p.resource] = append(byUnit[p.resource], p)
		}
	}
	var errs []error
	for resource, stopping := range byUnit {
		errs = append(errs, e.cancelUnit(ctx, resource, stopping, stop.AtOnce))
	}
	return errors.Join(errs...)
}

func (e *Engine) cancelUnit(ctx context.Context, resource string, stopping []place, atOnce bool) (err error) {
	u, first := e.units[resource], stopping[0]
	running := 0
	stopping = slices.DeleteFunc(stopping, func(p place) bool {
		state := e.judge(p).State
		if state == engine.Running {
			running++
		}
		return state.Ended()
	})
	ask := func(name string) error {
		url := first.folder + "/stop/" + name
		return e.once(url, func() error { return e.storage.Put(ctx, url, strings.NewReader("")) })
	}
	if len(stopping) < e.unfinished(first) {
		var all errgroup.Group
		all.SetLimit(uploadsAtOnce)
		for _, p := range stopping {
			all.Go(func() error { return ask(p.attempt) })
		}
		return all.Wait()
	}
	if u.stopAsked.IsZero() {
		u.stopAsked = time.Now()
	}
	if first.folder != "" && running > 0 && !atOnce && time.Since(u.stopAsked) < 2*e.poll+e.grace() {
		return ask(first.unit)
	}
	if !u.cancelled {
		err = e.platform.Cancel(ctx, resource)
		u.cancelled = err == nil
	}
	return err
}
