package supervise

import (
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// run is all that a decision depends on. It can be rebuilt from the ledger at any time.
type run struct {
	id    string
	round int
	ledger.Orders
	warnOnBudget bool

	jobs     []*jobState
	spentUSD float64   // by attempts that have ended
	lastEnd  time.Time // of an attempt that is no companion's
}

type jobState struct {
	ledger.Spec
	tasks  []task
	queue  []int32 // tasks that wait for an attempt, in order
	active []*ledger.Attempt

	succeeded, failed int
	everStarted       bool
	skipped           bool
	firstFailure      *ledger.Attempt // of a task that has no retries left
}

type task struct {
	attempts, failures int32
	// settled means that the task has an active attempt, or will get no more in this round.
	settled bool
}

func newRun(stored ledger.Run, specs []ledger.Spec) *run {
	r := &run{id: stored.ID, round: stored.Round, Orders: ledger.Orders{Stop: stored.Stop, Budget: stored.Budget}, warnOnBudget: stored.WarnOnBudget}
	for _, spec := range specs {
		r.jobs = append(r.jobs, &jobState{Spec: spec, tasks: make([]task, spec.Job.Tasks)})
	}
	return r
}

// replay takes on an attempt from the ledger. After the last, call fillQueues.
func (r *run) replay(a ledger.Attempt) {
	j := r.jobs[a.Key.Job]
	j.tasks[a.Key.Task].attempts = int32(a.Key.Attempt)
	j.everStarted = j.everStarted || a.Handle != ""
	if a.State.Live() {
		j.tasks[a.Key.Task].settled, j.active = true, append(j.active, &a)
	} else {
		r.count(&a)
	}
}

func (r *run) fillQueues() {
	for _, j := range r.jobs {
		for i, t := range j.tasks {
			if !t.settled {
				j.queue = append(j.queue, int32(i))
			}
		}
	}
	r.markSkipped()
}

// start takes on an attempt that decide asked for, which is always at the head of its queue.
func (r *run) start(key engine.Key, now time.Time) *ledger.Attempt {
	j := r.jobs[key.Job]
	a := &ledger.Attempt{Key: key, Round: r.round, State: ledger.Queued, Started: now}
	j.queue, j.active = j.queue[1:], append(j.active, a)
	j.tasks[key.Task].attempts++
	j.tasks[key.Task].settled = true
	return a
}

// end takes on the end of an active attempt, and reports whether its task will be tried again.
func (r *run) end(a *ledger.Attempt) (again bool) {
	j := r.jobs[a.Key.Job]
	j.active = slices.DeleteFunc(j.active, func(other *ledger.Attempt) bool { return other == a })
	r.count(a)
	if again = !j.tasks[a.Key.Task].settled; again {
		j.queue = append(j.queue, int32(a.Key.Task))
	}
	r.markSkipped()
	return again
}

// count settles a task by an ended attempt. Only a success outlasts its round, and no companion's does.
func (r *run) count(a *ledger.Attempt) {
	j := r.jobs[a.Key.Job]
	t := &j.tasks[a.Key.Task]
	r.spentUSD += j.cost(a, a.Ended)
	if !j.Companion && a.Ended.After(r.lastEnd) {
		r.lastEnd = a.Ended
	}
	thisRound := a.Round == r.round
	t.settled = false
	switch {
	case a.State == ledger.Succeeded && (thisRound || !j.Companion), thisRound && a.State == ledger.Cancelled && a.StopCause == ledger.GroupDone:
		t.settled = true
		j.succeeded++
	case thisRound && a.State == ledger.Failed:
		t.failures++
		if t.settled = int(t.failures) > j.Retries; t.settled {
			j.failed++
			if j.firstFailure == nil {
				j.firstFailure = a
			}
		}
	}
}

func (r *run) markSkipped() {
	for changed := true; changed; {
		changed = false
		for _, j := range r.jobs {
			blocked := slices.ContainsFunc(j.After, func(i int) bool { return r.jobs[i].skipped || r.jobs[i].failed > 0 })
			if blocked && !j.skipped {
				j.skipped, changed = true, true
			}
		}
	}
}

func (j *jobState) cost(a *ledger.Attempt, until time.Time) float64 {
	if a.Handle == "" {
		return 0
	}
	return j.Rate * max(until.Sub(a.Started).Hours(), 0)
}

func (r *run) cost(now time.Time) float64 {
	usd := r.spentUSD
	for _, j := range r.jobs {
		for _, a := range j.active {
			usd += j.cost(a, now)
		}
	}
	return usd
}

func (r *run) overBudget(now time.Time) bool {
	usd := r.cost(now)
	return r.Budget != nil && usd > 0 && usd >= *r.Budget
}

func (r *run) active() []*ledger.Attempt {
	var all []*ledger.Attempt
	for _, j := range r.jobs {
		all = append(all, j.active...)
	}
	return all
}

func (j *jobState) done() bool { return j.skipped || len(j.queue) == 0 && len(j.active) == 0 }

func (r *run) ready(j *jobState) bool {
	return !slices.ContainsFunc(j.After, func(i int) bool { return r.jobs[i].succeeded < len(r.jobs[i].tasks) })
}

// progress returns a job as the ledger shows it. end is the state of a run that has ended, or "".
func (j *jobState) progress(end ledger.State) ledger.Job {
	p := ledger.Job{Name: j.Job.Name, Total: len(j.tasks), Succeeded: j.succeeded, Failed: j.failed}
	for _, a := range j.active {
		if a.State == ledger.Running {
			p.Running++
		}
	}
	groupDone := j.Companion && end == ledger.Succeeded
	switch {
	case j.skipped:
		p.State = ledger.Skipped
	case j.failed > 0 && (j.done() || end == ledger.Failed):
		p.State = ledger.Failed
	case j.done() || groupDone:
		p.State = ledger.Succeeded
	case end == ledger.Failed:
		p.State = ledger.Cancelled
	case end != "":
		p.State = end
	case j.everStarted:
		p.State = ledger.Running
	default:
		p.State = ledger.Queued
	}
	return p
}
