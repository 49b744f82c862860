package staged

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

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// look asks the service first, so that the marks of a unit that has ended are all there.
func (e *Engine) look(ctx context.Context, places []place) error {
	var resources []string
	first := map[string]place{} // by resource
	for _, p := range places {
		if _, seen := first[p.resource]; !seen {
			first[p.resource] = p
			resources = append(resources, p.resource)
		}
	}
	statuses, err := e.platform.Look(ctx, resources)
	if err != nil {
		return err
	}
	whole := map[string]bool{} // by folder
	for i, resource := range resources {
		u, p := e.state(resource), first[resource]
		u.UnitStatus = statuses[i]
		if p.folder == "" {
			continue
		}
		if e.marks[p.folder] == nil {
			e.marks[p.folder] = &marks{attempts: map[string]*progress{}, ended: map[string]map[int]bool{}}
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
		observations[i] = e.observation(p)
		if u := e.units[p.resource]; observations[i].State.Ended() && !u.reported[p.index] {
			u.reported[p.index] = true
			last[p.resource] = i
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

// progress returns nil for an attempt that has left no mark.
func (e *Engine) progress(p place) *progress {
	if m := e.marks[p.folder]; m != nil {
		return m.attempts[p.attempt]
	}
	return nil
}

// observation takes how an attempt has ended from its launcher, but when and whether from the service.
func (e *Engine) observation(p place) engine.Observation {
	u := e.units[p.resource]
	if p.folder == "" {
		return u.expire(p, u.Observation)
	}
	t := e.progress(p)
	o := u.timed(p, u.outcome(p, t))
	if t != nil && o.State.Ended() {
		o.Kept = slices.Clone(t.kept)
	}
	return o
}

func (u *unitState) outcome(p place, t *progress) engine.Observation {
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
	o.State = engine.Failed
	o.Reason = cmp.Or(reason, u.Reason, "its machine ended before the task had")
	o.Ended = cmp.Or(u.Ended, time.Now())
	switch {
	case !failed && u.State == engine.Cancelled:
		o.State, o.Reason = engine.Cancelled, ""
	case !failed && u.State == engine.Failed && len(u.failures) > 0:
		o.State, o.Expiry = engine.Cancelled, engine.NotReached
	}
	return u.expire(p, o)
}

// timedTasks is the largest array whose tasks are timed by the service, and no less than a team may launch.
// Listing a larger one would take too many calls, so its tasks are timed by their marks.
const timedTasks = 1000

// unitState is what this process knows of one of the service's jobs.
type unitState struct {
	UnitStatus
	tasks    map[int]TaskRecord // by index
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
func (u *unitState) tries(p place) (tries []engine.TimeSpan) {
	switch {
	case !p.isTimed():
		return nil
	case p.count > 1:
		return slices.Clone(u.tasks[p.index].Tries)
	case u.tasks == nil && !u.Started.IsZero():
		return []engine.TimeSpan{{From: u.Started}}
	}
	// The service's tasks are the nodes of this one.
	for _, task := range u.tasks {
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

// markSlack is how late a mark may appear after the time in its name. One that is later still is found when its unit ends.
const markSlack = 2 * time.Minute

// marks is what a job's launchers have said. A task's own code can say the same, so nothing that is charged rests on them.
//
// A mark's name starts with its time, as launcher.Bucket says. So a listing from a recent time finds the new ones,
// in one call for every thousand.
type marks struct {
	newest   int64
	attempts map[string]*progress
	ended    map[string]map[int]bool // by unit and index
}

// progress is what the marks say of one attempt.
type progress struct {
	started, ended   int64
	restarts, status int
	why              string
	// stopping means that the launcher has seen its order, and is seeing to the task and its outputs.
	stopping bool
	kept     []engine.Kept
}

func (e *Engine) readMarks(ctx context.Context, folder string, all bool) error {
	m, start := e.marks[folder], ""
	if !all && m.newest > 0 {
		start = strconv.FormatInt(m.newest-int64(markSlack.Seconds()), 10)
	}
	return e.storage.ListFrom(ctx, folder+"/state/", start, func(o blob.Object) error {
		if words := strings.Split(path.Base(o.URL), "."); len(words) >= 5 {
			m.add(folder, words)
		}
		return nil
	})
}

func (m *marks) add(folder string, words []string) {
	at, _ := strconv.ParseInt(words[0], 10, 64)
	attempt, kind := words[1]+"."+words[2], words[3]
	number, _ := strconv.Atoi(words[4])
	if m.attempts[attempt] == nil {
		m.attempts[attempt] = &progress{started: at}
	}
	t := m.attempts[attempt]
	m.newest = max(m.newest, at)
	switch {
	case kind == "start":
		t.started = min(t.started, at)
		t.restarts = max(t.restarts, number)
	case kind == "stopping":
		t.stopping = true
	case kind == string(engine.Unpublished) || kind == string(engine.Replaced):
		kept := engine.Kept{Kind: engine.KeptKind(kind), Location: fmt.Sprintf("%s/%s/%s.%d", folder, kind, attempt, number)}
		t.kept = prose.Add(t.kept, kept)
	case kind == "end" && len(words) == 8:
		t.ended, t.status, t.why = at, number, words[5]
		unit := words[6]
		if m.ended[unit] == nil {
			m.ended[unit] = map[int]bool{}
		}
		index, _ := strconv.Atoi(words[7])
		m.ended[unit][index] = true
	}
}

func (t *progress) outcome(o engine.Observation) engine.Observation {
	o.State, o.Reason = engine.Cancelled, ""
	o.ExitCode = new(t.status)
	o.Ended = time.Unix(t.ended, 0)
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
