package supervise

import (
	"cmp"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// stockoutMemory is how long other runs try a place last that had no stock.
const stockoutMemory = 30 * time.Minute

// machineWait is a job's wait for machines in its placement.
type machineWait struct {
	since time.Time
	cause explain.Cause // if the engine has said
	// exhausted means that waiting longer would fail a task.
	exhausted bool
}

// move is a decision to go to another placement, because of one job.
type move struct {
	to      int
	because *jobState
}

// lacksMachines reports whether a diagnosis says that another placement may have what this one has not.
func lacksMachines(d explain.Diagnosis) bool {
	isOfPlace := d.Cause == explain.Quota || d.Cause == explain.Capacity || d.Cause == explain.Location
	return isOfPlace && d.Action == explain.Move && d.Confidence != explain.Possible
}

func (r *run) isMoving() bool { return r.jobs[0].MovingTo > r.jobs[0].Placed }

// chooseMove leaves at once where waiting cannot help, and otherwise when a job has had no machine for its set time.
func chooseMove(r *run, now time.Time) *move {
	for _, j := range r.jobs {
		if j.wait.since.IsZero() || len(j.Placements) == 0 || j.running() > 0 {
			continue
		}
		isHopeless := j.wait.exhausted || j.wait.cause != "" && j.wait.cause != explain.Capacity
		queuesByDesign := j.Job.Cloud.Placement.Mode == job.FlexStart
		if isHopeless || now.Sub(j.wait.since) >= j.FailoverAfter && !queuesByDesign {
			if to := r.nextPlacement(j, now); to > 0 {
				return &move{to, j}
			}
		}
	}
	return nil
}

// nextPlacement returns the first later one that changes something for a job, and that the budget allows; or 0.
func (r *run) nextPlacement(waiting *jobState, now time.Time) int {
	hourly := func(i int) (usd float64) {
		for _, j := range r.jobs {
			usd += j.Placements[i].Rate * float64(j.Slots)
		}
		return usd
	}
	for i := waiting.Placed + 1; i < len(waiting.Placements); i++ {
		here, there := waiting.Placements[waiting.Placed], waiting.Placements[i]
		same := there.Region == here.Region && there.Accelerator == here.Accelerator && there.Machine == here.Machine
		before, after := hourly(waiting.Placed), hourly(i)
		isAffordable := after <= before || r.warnOnBudget || r.toSpendUSD*after/before <= r.room(r.spend(now))
		if !same && isAffordable {
			return i
		}
	}
	return 0
}

// excuseShortage takes an attempt that failed for want of a machine, and reports whether it need not count as a failure.
func (s *supervisor) excuseShortage(j *jobState, a *attempt, d explain.Diagnosis) bool {
	if len(j.Placements) == 0 {
		return false
	}
	siblings, _ := s.pick(func(other *attempt) bool { return other.Key.Job == a.Key.Job })
	j.wait.since = cmp.Or(j.wait.since, s.stepAt)
	j.wait.cause = d.Cause
	switch canWait := d.IsTransient() && j.tasks[a.Key.Task].transient < maxTransient; {
	case d.Cause == explain.Quota && len(siblings) > 0 && a.Handle == "" && !j.arrays:
		// The quota holds the tasks that have started, so the job goes on that narrow.
		j.Slots = len(siblings)
		j.wait = machineWait{}
	case canWait || j.running() > 0 || s.nextPlacement(j, s.stepAt) == 0:
		return false
	default:
		j.wait.exhausted = true
	}
	wait := j.wait
	s.noteWaiting(j, a.Reason)
	j.wait = wait
	a.State, a.StopCause = ledger.Cancelled, ledger.Moved
	return true
}

// leave records where the group goes, in the same step as its attempts here are told to stop.
func (s *supervisor) leave(m *move) {
	from, to := m.because.Job.Cloud.Placement, m.because.Placements[m.to]
	why := "has had no machine for " + prose.Duration(s.stepAt.Sub(m.because.wait.since))
	if cause := m.because.wait.cause; cause == explain.Quota || cause == explain.Location {
		why = "is refused its machines (" + string(cause) + ")"
	} else {
		stockout := ledger.Stockout{Region: from.Region, Machine: from.Machine, Until: s.stepAt.Add(stockoutMemory)}
		s.update.Stockouts = append(s.update.Stockouts, stockout)
	}
	s.addEvent(ledger.WarningEvent, "%s %s in %s, so the run moves to %s in %s", m.because.Job.Name, why, from.Region, to.Machine, to.Region)
	for position, j := range s.jobs {
		j.MovingTo = m.to
		s.update.Specs[position] = j.JobSpec
	}
}

// arrive takes the new placement once every attempt in the old one is seen to have ended.
func (s *supervisor) arrive() {
	if !s.isMoving() || slices.ContainsFunc(s.jobs, func(j *jobState) bool { return len(j.active) > 0 }) {
		return
	}
	for position, j := range s.jobs {
		j.Place(j.MovingTo)
		for _, d := range j.delayed {
			j.queue = append(j.queue, d.task)
		}
		for i := range j.tasks {
			j.tasks[i].transient = 0
		}
		j.delayed = nil
		j.wait = machineWait{}
		j.waiting, j.lastWaiting = "", ""
		j.everStarted, j.width = false, 0
		s.update.Specs[position] = j.JobSpec
	}
}
