package supervise

import (
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/forecast"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// run is all that a decision depends on. But for what the logs add, it can be rebuilt from the ledger at any time.
type run struct {
	id           string
	round, pilot int
	ledger.Orders
	warnOnBudget bool
	traits       engine.Traits

	jobs       []*jobState
	spentUSD   float64 // by attempts that have ended
	toSpendUSD float64 // by the last forecast
	// lag is how long the supervisor has lately taken to act on a time that has come. It grows with the load on this machine.
	lag     time.Duration
	lastEnd time.Time // of an attempt that is no companion's
}

type jobState struct {
	engine.JobSpec
	rows     Tasks
	recorded ledger.JobProgress // as the ledger has it

	arrays  bool // a wave is one array, in which the engine keeps to the slots
	tasks   []task
	queue   []int32 // tasks that wait for an attempt, in order
	delayed []delay // tasks that wait out a transient fault
	active  []*attempt
	wave    int // the last one recorded

	succeeded, failed int
	everStarted       bool   // the engine has taken an attempt in this round
	stuck             string // why its workers will never start
	refused           bool
	skipped           bool                  // it waits for a job that failed
	held              int                   // tasks that a pilot leaves for later
	firstFailure      *ledger.AttemptRecord // of a task that has no retries left

	// firstTasks are the first tasks of this round, but for known failures among tasks that work;
	// sharedFailures counts those that failed as every task would.
	firstTasks     []int32
	sharedFailures int
	worked         bool // a task has succeeded in this round

	lengths forecast.Lengths
	// Task-seconds in attempts that succeeded, and that failed.
	useful, wasted float64

	width int // how many tasks ran at once while more were waiting

	lastActive    time.Time // of progress or new output
	countedActive time.Time // the activity for which usdWhenActive was taken
	usdWhenActive float64
	idleLooks     int // in a row, in which most workers were idle
	warnedOfStall bool
	turn          int // whose log is read next
	seen          seenLines
	wait          machineWait
	lastWaiting   string // before it was redacted
	waiting       string
	lastRefusal   string
	fullUntil     time.Time // nothing is sent before, as other jobs have used up a limit

	hasCancelled bool
	unreported   []ledger.AttemptRecord // have ended since the owner last heard
}

type task struct {
	attempts, failures int32
	transient          uint8 // faults in this round that cost no retry
	// settled means that the task has an active attempt, or will get no more in this round.
	settled   bool
	cancelled bool // by an order for it alone
}

type delay struct {
	task  int32
	until time.Time
}

// attempt is a recorded attempt, with what this process has seen of it.
type attempt struct {
	ledger.AttemptRecord
	// fresh means that this process recorded it and has not tried to submit it, so it needs no look-up.
	fresh bool
	// followed means that this process has started it, or seen it run.
	followed bool
	counters *engine.Counters
	output   output
	ran      time.Duration // in earlier tries, while it waits for the engine to start it again
	workedAt float64       // the workers' seconds when the counters last moved
}

func newRun(stored ledger.Run, specs []engine.JobSpec, traits engine.Traits) *run {
	r := &run{
		id: stored.ID, round: stored.Round, pilot: stored.Pilot, traits: traits,
		Orders: ledger.Orders{Stop: stored.Stop, Budget: stored.Budget}, warnOnBudget: stored.WarnOnBudget,
	}
	for _, spec := range specs {
		r.jobs = append(r.jobs, &jobState{JobSpec: spec, arrays: spec.Job.ArraySize(traits) > 0, tasks: make([]task, spec.Job.Tasks)})
	}
	return r
}

func (r *run) readTables() (err error) {
	for _, j := range r.jobs {
		if j.rows, err = ReadTasks(j.JobSpec); err != nil {
			break
		}
	}
	return err
}

// replay takes on an attempt from the ledger, in the order of recording. After the last, call fillQueues.
func (r *run) replay(a ledger.AttemptRecord) {
	j := r.jobs[a.Key.Job]
	j.delayed = slices.DeleteFunc(j.delayed, func(d delay) bool { return int(d.task) == a.Key.Task })
	r.begin(&a)
	j.everStarted = j.everStarted || a.Handle != "" && a.Round == r.round
	if a.State.Live() {
		j.active = append(j.active, &attempt{AttemptRecord: a})
	} else {
		r.count(&a)
	}
}

func (r *run) fillQueues() {
	for _, j := range r.jobs {
		for _, d := range j.delayed {
			j.tasks[d.task].settled = true
		}
		for i, t := range j.tasks {
			switch {
			case t.settled:
			case j.Companion || inPilot(i, len(j.tasks), r.pilot):
				j.queue = append(j.queue, int32(i))
			default:
				j.held++
			}
		}
	}
	r.markSkipped()
}

// inPilot spreads n tasks evenly over a table: of 100, a pilot of 2 runs tasks 25 and 75.
func inPilot(task, tasks, n int) bool {
	if n == 0 || n >= tasks {
		return true
	}
	stretch := (2*task + 1) * n / (2 * tasks)
	return task == (2*stretch+1)*tasks/(2*n)
}

func (r *run) begin(a *ledger.AttemptRecord) {
	j := r.jobs[a.Key.Job]
	task := int32(a.Key.Task)
	j.tasks[task].attempts = int32(a.Key.Attempt)
	j.tasks[task].settled = true
	j.wave = max(j.wave, a.Wave)
	isTelling := a.Round == r.round && (j.succeeded == 0 || a.Key.Attempt == 1)
	if isTelling && len(j.firstTasks) < maxFirstTasks && !slices.Contains(j.firstTasks, task) {
		j.firstTasks = append(j.firstTasks, task)
	}
}

// start takes on an attempt that decide asked for, which is always at the head of its queue.
func (r *run) start(record ledger.AttemptRecord) *attempt {
	j := r.jobs[record.Key.Job]
	a := &attempt{fresh: true, AttemptRecord: record}
	if j.isOnDemand(a.Key) {
		a.Rate = j.OnDemandRate
	}
	j.queue = j.queue[1:]
	j.active = append(j.active, a)
	if !j.arrays && len(j.queue) > 0 {
		j.width = len(j.active)
	}
	r.begin(&a.AttemptRecord)
	return a
}

func (j *jobState) isOnDemand(key engine.Key) bool {
	return j.SpotAttempts > 0 && key.Attempt > j.SpotAttempts
}

// sweep drops the attempts that have ended and the tasks that were cancelled, and queues the tasks whose delay is over.
func (r *run) sweep(now time.Time) {
	for _, j := range r.jobs {
		j.active = slices.DeleteFunc(j.active, func(a *attempt) bool { return !a.State.Live() })
		running := j.running()
		if j.arrays && running < len(j.active) {
			j.width = max(j.width, running)
		}
		if running > 0 {
			j.wait = machineWait{} // a task that waits for its siblings does not wait for stock
		}
		j.delayed = slices.DeleteFunc(j.delayed, func(d delay) bool {
			isOver := !d.until.After(now)
			if isOver {
				j.queue = append(j.queue, d.task)
			}
			return isOver || j.tasks[d.task].cancelled
		})
		if j.hasCancelled {
			j.queue = slices.DeleteFunc(j.queue, func(task int32) bool { return j.tasks[task].cancelled })
		}
	}
	r.markSkipped()
}

// count settles a task by an ended attempt. Only a success outlasts its round, and no companion's does.
func (r *run) count(a *ledger.AttemptRecord) {
	j := r.jobs[a.Key.Job]
	t := &j.tasks[a.Key.Task]
	r.spentUSD += a.CostUSD
	if !j.Companion && a.Ended.After(r.lastEnd) {
		r.lastEnd = a.Ended
	}
	t.settled = false
	t.attempts = max(t.attempts, int32(a.Key.Attempt+a.Restarts))
	seconds := max(a.Ended.Sub(a.Started).Seconds(), 0)
	thisRound := a.Round == r.round
	wasDismissed := thisRound && a.State == ledger.Cancelled && a.StopCause == ledger.GroupDone
	switch {
	case a.State == ledger.Succeeded && (thisRound || !j.Companion), wasDismissed:
		t.settled = true
		j.worked = j.worked || thisRound
		j.succeeded++
		j.useful += seconds
		j.lengths.Add(seconds)
	case a.State == ledger.Failed && (thisRound || a.Outlook == ledger.Transient):
		j.wasted += seconds
		if thisRound {
			r.countFailure(j, t, a)
		}
	}
}

func (r *run) countFailure(j *jobState, t *task, a *ledger.AttemptRecord) {
	if a.Outlook == ledger.Transient && t.transient < maxTransient {
		j.delayed = append(j.delayed, delay{int32(a.Key.Task), a.Ended.Add(backoff(r.traits, a, int(t.transient)))})
		t.transient++
		return
	}
	t.failures++
	t.settled = int(t.failures) > j.Retries || a.Outlook != "" && a.Outlook != ledger.Transient
	if !t.settled {
		return
	}
	j.failed++
	if j.firstFailure == nil {
		j.firstFailure = new(*a)
	}
	if a.Outlook == ledger.Shared && slices.Contains(j.firstTasks, int32(a.Key.Task)) {
		j.sharedFailures++
	}
}

// markSkipped sets aside the jobs that wait for one that will not succeed in this round.
func (r *run) markSkipped() {
	for changed := true; changed; {
		changed = false
		for _, j := range r.jobs {
			failed := slices.ContainsFunc(j.After, func(i int) bool { return r.jobs[i].skipped || r.jobs[i].failed > 0 })
			held := slices.ContainsFunc(j.After, func(i int) bool { return r.jobs[i].held > 0 })
			if failed && !j.skipped {
				j.skipped, changed = true, true
			}
			if held && len(j.queue) > 0 {
				j.held += len(j.queue)
				j.queue, changed = nil, true
			}
		}
	}
}

func (j *jobState) runningAttempts(yield func(*attempt) bool) {
	for _, a := range j.active {
		if a.State == ledger.Running && !yield(a) {
			return
		}
	}
}

func (j *jobState) running() (n int) {
	for range j.runningAttempts {
		n++
	}
	return n
}

func (j *jobState) done() bool { return j.skipped || len(j.queue)+len(j.delayed)+len(j.active) == 0 }

func (r *run) ready(j *jobState) bool {
	return !slices.ContainsFunc(j.After, func(i int) bool { return r.jobs[i].succeeded < len(r.jobs[i].tasks) })
}

// progress returns a job as the ledger shows it. end is the state of a run that has ended, or "".
func (j *jobState) progress(traits engine.Traits, end ledger.State) ledger.JobProgress {
	p := ledger.JobProgress{Name: j.Job.Name, Total: len(j.tasks), Succeeded: j.succeeded, Failed: j.failed}
	done := float64(j.succeeded + j.failed)
	for a := range j.runningAttempts {
		p.Running++
		done += a.output.last.fraction
	}
	p.Fraction = done / float64(p.Total)
	if p.Running < len(j.active) {
		p.Waiting = j.waiting
	}
	switch {
	case j.skipped:
		p.State = ledger.Skipped
	case j.refused || j.failed > 0 && (j.done() || end == ledger.Failed):
		p.State = ledger.Failed
	case j.succeeded == p.Total || j.Companion && end == ledger.Succeeded:
		p.State = ledger.Succeeded
	case end == ledger.Failed:
		p.State = ledger.Cancelled
	case end != "":
		p.State = end
	case p.Running > 0 || j.everStarted && traits.Capacity != nil: // on one machine, the next task is an instant away
		p.State = ledger.Running
	default:
		p.State = ledger.Queued
	}
	return p
}
