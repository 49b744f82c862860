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

// droughtMemory is how long other runs try a place last that had no stock.
const droughtMemory = 30 * time.Minute

// dryness is a job's wait for machines in its placement.
type dryness struct {
	since time.Time
	cause explain.Cause // if the engine has said
	// spent means that waiting longer would fail a task.
	spent bool
}

// move is a decision to go to another placement, because of one job.
type move struct {
	to      int
	because *jobState
}

func isDry(d explain.Diagnosis) bool {
	return d.Action == explain.Move && d.Confidence != explain.Possible && slices.Contains([]explain.Cause{explain.Quota, explain.Capacity, explain.Location}, d.Cause)
}

func (r *run) isMoving() bool { return r.jobs[0].MovingTo > r.jobs[0].Placed }

// chooseMove leaves at once where waiting cannot help, and otherwise when a job has had no machine for its set time.
func chooseMove(r *run, now time.Time) *move {
	for _, j := range r.jobs {
		if j.dry.since.IsZero() || len(j.Placements) == 0 || j.running() > 0 {
			continue
		}
		queuesByDesign := j.Job.Cloud.Placement.Mode == job.FlexStart
		if j.dry.spent || j.dry.cause != "" && j.dry.cause != explain.Capacity || now.Sub(j.dry.since) >= j.FailoverAfter && !queuesByDesign {
			if to := r.nextPlacement(j, now); to > 0 {
				return &move{to, j}
			}
		}
	}
	return nil
}

// nextPlacement returns the first later one that changes something for a job, and that the budget allows; or 0.
func (r *run) nextPlacement(dry *jobState, now time.Time) int {
	hourly := func(i int) (usd float64) {
		for _, j := range r.jobs {
			usd += j.Placements[i].Rate * float64(j.Slots)
		}
		return usd
	}
	for i := dry.Placed + 1; i < len(dry.Placements); i++ {
		here, there := dry.Placements[dry.Placed], dry.Placements[i]
		same := there.Region == here.Region && there.Accelerator == here.Accelerator && there.Machine == here.Machine
		dearer := hourly(i) > hourly(dry.Placed)
		if !same && (!dearer || r.warnOnBudget || r.toSpendUSD*hourly(i)/hourly(dry.Placed) <= r.room(r.spend(now))) {
			return i
		}
	}
	return 0
}

// sidestep takes an attempt that failed for want of a machine, and reports whether it need not count as a failure.
func (s *supervisor) sidestep(j *jobState, a *attempt, d explain.Diagnosis) bool {
	if len(j.Placements) == 0 {
		return false
	}
	siblings, _ := s.pick(func(other *attempt) bool { return other.Key.Job == a.Key.Job })
	j.dry.since, j.dry.cause = cmp.Or(j.dry.since, s.stepAt), d.Cause
	switch canWait := d.IsPassing() && j.tasks[a.Key.Task].passing < maxPassing; {
	case d.Cause == explain.Quota && len(siblings) > 0 && a.Handle == "" && !j.arrays:
		// The quota holds the tasks that have started, so the job goes on that narrow.
		j.Slots, j.dry = len(siblings), dryness{}
	case canWait || j.running() > 0 || s.nextPlacement(j, s.stepAt) == 0:
		return false
	default:
		j.dry.spent = true
	}
	dry := j.dry
	s.noteWaiting(j, a.Reason)
	j.dry = dry
	a.State, a.StopCause = ledger.Cancelled, ledger.Moved
	return true
}

// leave records where the group goes, in the same step as its attempts here are told to stop.
func (s *supervisor) leave(m *move) {
	from, to, why := m.because.Job.Cloud.Placement, m.because.Placements[m.to], "has had no machine for "+prose.Duration(s.stepAt.Sub(m.because.dry.since))
	if cause := m.because.dry.cause; cause == explain.Quota || cause == explain.Location {
		why = "is refused its machines (" + string(cause) + ")"
	} else {
		s.update.Droughts = append(s.update.Droughts, ledger.Stockout{Region: from.Region, Machine: from.Machine, Until: s.stepAt.Add(droughtMemory)})
	}
	s.tell(ledger.WarningEvent, "%s %s in %s, so the run moves to %s in %s", m.because.Job.Name, why, from.Region, to.Machine, to.Region)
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
		for _, rest := range j.resting {
			j.queue = append(j.queue, rest.task)
		}
		for i := range j.tasks {
			j.tasks[i].passing = 0
		}
		j.resting, j.dry, j.waiting, j.lastWaiting, j.everStarted, j.width = nil, dryness{}, "", "", false, 0
		s.update.Specs[position] = j.JobSpec
	}
}
