package supervise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// The reasons of a run that was stopped.
const (
	BudgetReason = "budget"
	StallReason  = "stall"
	PilotReason  = "pilot"
)

const (
	// companionGrace lets an evaluation job see the last thing that training saved.
	companionGrace = 3 * time.Second
	// maxTransient is how many transient faults a task may meet in a round without using up its retries.
	maxTransient = 5
	// maxFirstTasks is how many first tasks must fail for good before the rest are spared.
	maxFirstTasks = 5
)

// decision is what to do next.
type decision struct {
	start []ledger.AttemptRecord
	stop  []stop
	order ledger.Outcome // the end to work towards, if one is newly called for
	move  *move          // to another placement, if one is newly called for
	end   ledger.Outcome // set when nothing is left to do
}

type stop struct {
	attempt *attempt
	cause   ledger.StopCause
}

// decide is pure: it reads the run and the time, and changes nothing.
func decide(r *run, now time.Time) decision {
	var d decision
	working := slices.ContainsFunc(r.jobs, func(j *jobState) bool { return !j.Companion && !j.done() })
	overBudget := !r.warnOnBudget && r.overBudget(r.spend(now))
	if r.Stop.State == "" && working {
		d.order = order(r, overBudget, now)
	}
	stopping := r.Stop.State != "" || d.order.State != ""
	if !stopping && working && !r.isMoving() {
		d.move = chooseMove(r, now)
	}
	moving := d.move != nil || r.isMoving()
	dismissed := !working && (stopping || overBudget || now.Sub(r.lastEnd) >= max(companionGrace, 3*r.traits.Poll))

	active := 0
	for _, j := range r.jobs {
		active += len(j.active)
		for _, a := range j.active {
			switch {
			case a.StopCause != "":
			case dismissed:
				d.stop = append(d.stop, stop{a, ledger.GroupDone})
			case stopping:
				d.stop = append(d.stop, stop{a, ledger.RunStops})
			case j.tasks[a.Key.Task].cancelled:
				d.stop = append(d.stop, stop{a, ledger.TaskCancelled})
			case moving:
				d.stop = append(d.stop, stop{a, ledger.Moved})
			case j.Timeout > 0 && a.State == ledger.Running && now.Sub(a.Started) >= j.Timeout && !r.leavesTimeout(j):
				d.stop = append(d.stop, stop{a, ledger.TimedOut})
			}
		}
	}
	if !stopping && !dismissed && !moving {
		d.start = starts(r, now)
	}
	if active == 0 && len(d.start) == 0 && d.order.State == "" && (stopping || !working) {
		d.end = outcome(r, working)
	}
	return d
}

// leavesTimeout reports whether a job's timeout is for its engine alone to keep.
// On one machine, only that can tell how long a task has run from how long it was suspended.
func (r *run) leavesTimeout(j *jobState) bool { return j.arrays || r.traits.Capacity != nil }

// order returns the reason, if there is one, to stop a run that still has work.
func order(r *run, overBudget bool, now time.Time) ledger.Outcome {
	if overBudget {
		return ledger.Outcome{State: ledger.Stopped, Reason: BudgetReason}
	}
	for _, j := range r.jobs {
		allFirst := len(j.firstTasks) == maxFirstTasks || len(j.queue) == 0
		atOnce := max(2*time.Second, 12*r.traits.Poll)
		switch {
		case j.sharedFailures == 1 && len(j.tasks) == 1 && j.firstFailure.Ended.Sub(j.firstFailure.Started) <= atOnce:
			return j.couldNotStart(j.firstFailure.Reason)
		case j.sharedFailures > 1 && j.sharedFailures == len(j.firstTasks) && allFirst && !j.worked:
			return failure("the first %d tasks of %s all failed: %s", j.sharedFailures, j.Job.Name, j.firstFailure.Reason)
		case j.stuck != "":
			return j.couldNotStart(j.stuck)
		case j.Stall > 0 && j.quietFor(now) >= j.Stall:
			return ledger.Outcome{State: ledger.Stopped, Reason: StallReason}
		}
	}
	return ledger.Outcome{}
}

func failure(format string, args ...any) ledger.Outcome {
	return ledger.Outcome{State: ledger.Failed, Reason: fmt.Sprintf(format, args...)}
}

func (j *jobState) couldNotStart(reason string) ledger.Outcome {
	return failure("%s%s%s", j.Job.Name, CouldNotStart, reason)
}

// quietFor returns how long a job has been running without activity.
func (j *jobState) quietFor(now time.Time) time.Duration {
	if j.lastActive.IsZero() || j.running() == 0 {
		return 0
	}
	quiet := now.Sub(j.lastActive)
	if len(j.active) == 1 {
		quiet = max(quiet, j.active[0].flatFor())
	}
	return quiet
}

// starts fills every job's free slots. The other jobs wait until the companions' first attempts are under way.
func starts(r *run, now time.Time) (all []ledger.AttemptRecord) {
	machine := newMachine(r)
	for _, companions := range []bool{true, false} {
		hold := false
		for position, j := range r.jobs {
			if j.Companion != companions || !r.ready(j) {
				continue
			}
			for index, t := range j.queue[:j.free(r.traits)] {
				key := engine.Key{Run: r.id, Job: position, Task: int(t), Attempt: int(j.tasks[t].attempts) + 1}
				// A wave is all Spot or all on demand.
				if index > 0 && j.isOnDemand(key) != j.isOnDemand(all[len(all)-1].Key) {
					break
				}
				devices, fits := machine.take(j)
				if !fits {
					break
				}
				all = append(all, ledger.AttemptRecord{
					Key: key, Round: r.round, Wave: j.wave + 1, Index: index, Devices: devices, Rate: j.Rate, State: ledger.Queued, Started: now,
				})
			}
			hold = hold || !j.everStarted && !j.done()
		}
		if hold {
			break
		}
	}
	return all
}

// free returns how many queued tasks may start. An array holds them all, and its engine keeps to the slots,
// so a later one waits until it can have them all too.
func (j *jobState) free(traits engine.Traits) int {
	if !j.arrays {
		return max(min(j.Slots-len(j.active), len(j.queue)), 0)
	}
	if next := min(len(j.queue), j.Job.ArraySize(traits)); len(j.active) == 0 || len(j.active)+next <= j.Slots {
		return next
	}
	return 0
}

// backoff doubles with each transient fault, and spreads tasks that failed together.
func backoff(traits engine.Traits, a *ledger.AttemptRecord, earlier int) time.Duration {
	wait := traits.Backoff << earlier
	if traits.Array > 0 {
		return wait // they go into one array again
	}
	return wait + wait*time.Duration((a.Key.Task*7+a.Key.Attempt*3)%10)/20
}

// outcome returns the end of a run in which nothing is active. A stop that came too late to prevent any work changes nothing.
func outcome(r *run, working bool) ledger.Outcome {
	if r.Stop.State != "" && (working || r.Stop.State == ledger.Failed) {
		return r.Stop
	}
	for _, j := range r.jobs {
		switch {
		case j.failed == 0:
		case len(j.tasks) == 1:
			return failure("%s failed: %s", j.Job.Name, j.firstFailure.Reason)
		default:
			return failure("%d of %s of %s failed; task %d: %s",
				j.failed, prose.Count(len(j.tasks), "task"), j.Job.Name, j.firstFailure.Key.Task, j.firstFailure.Reason)
		}
	}
	for _, j := range r.jobs {
		if left := len(j.tasks) - j.succeeded; j.hasCancelled && left > 0 {
			return ledger.Outcome{State: ledger.Cancelled, Reason: fmt.Sprintf("%d of %s", left, prose.Count(len(j.tasks), "task"))}
		}
	}
	if slices.ContainsFunc(r.jobs, func(j *jobState) bool { return j.held > 0 && !j.Companion }) {
		return ledger.Outcome{State: ledger.Stopped, Reason: PilotReason}
	}
	return ledger.Outcome{State: ledger.Succeeded}
}

// slack absorbs the rounding of fractions that add up to a whole.
const slack = 1e-6

// machine is what is free of an engine's one machine while starts are chosen. A nil machine has room for anything.
type machine struct {
	*engine.HostCapacity
	cpus, memory float64
	gpus         []float64 // the free share of each
	working      bool      // a task that is no companion runs
}

func newMachine(r *run) *machine {
	capacity := r.traits.Capacity
	if capacity == nil {
		return nil
	}
	m := &machine{HostCapacity: capacity, cpus: capacity.CPUs, memory: capacity.MemoryGiB}
	m.gpus = slices.Repeat([]float64{1}, len(capacity.GPUs))
	for _, j := range r.jobs {
		for _, a := range j.active {
			m.reserve(j, a.Devices)
		}
	}
	return m
}

func (m *machine) reserve(j *jobState, devices []string) {
	needs := j.Job.Needs
	m.cpus -= needs.CPUs
	m.memory -= needs.MemoryGiB
	m.working = m.working || !j.Companion
	for _, device := range devices {
		if i := slices.Index(m.GPUs, device); i >= 0 {
			m.gpus[i] -= needs.GPUs / float64(len(devices))
		}
	}
}

// take reserves room for one more task of a job. Companions, and one other task, start even without room, or the run could never end.
func (m *machine) take(j *jobState) (devices []string, fits bool) {
	if m == nil {
		return nil, true
	}
	needs := j.Job.Needs
	devices, hasGPUs := m.choose(needs.GPUs)
	hasCPUs := needs.CPUs == 0 || needs.CPUs <= m.cpus+slack
	hasMemory := needs.MemoryGiB == 0 || m.MemoryGiB == 0 || needs.MemoryGiB <= m.memory+slack
	fits = hasGPUs && hasCPUs && hasMemory || j.Companion || !m.working
	if fits {
		m.reserve(j, devices)
	}
	return devices, fits
}

// choose fills the fullest GPUs that still have room, which keeps whole ones free. Failing that, it names the emptiest.
func (m *machine) choose(gpus float64) (devices []string, fits bool) {
	count := min(int(math.Ceil(gpus)), len(m.gpus))
	if count == 0 {
		return nil, true
	}
	share := gpus / math.Ceil(gpus)
	misfit := func(i int) float64 {
		if m.gpus[i]+slack >= share {
			return m.gpus[i]
		}
		return 2 - m.gpus[i]
	}
	order := make([]int, len(m.gpus))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(misfit(a), misfit(b)) })
	for _, i := range slices.Sorted(slices.Values(order[:count])) {
		devices = append(devices, m.GPUs[i])
	}
	return devices, m.gpus[order[count-1]]+slack >= share
}
