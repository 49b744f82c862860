package supervise

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Observer is a job's engine.Owner that wants to hear of its attempts.
type Observer interface {
	// Observe is called in every step before the record. So what it does is done when others see an end, and a crash repeats it.
	// Its first error becomes a warning of the run.
	Observe(context.Context, Report) error
}

// Report is how a job stands in one step.
type Report struct {
	Now     time.Time
	Spec    *engine.JobSpec
	Table   *job.Table
	Engine  engine.Engine
	Storage *blob.Client

	Running iter.Seq[ledger.Attempt]
	// Ended has the attempts that have ended since the last report.
	Ended []ledger.Attempt
	// Refusal is set in the last report of a job that the engine would not prepare, and says why.
	Refusal string
}

func (s *supervisor) tellOwners(ctx context.Context, now time.Time, ending bool) {
	for position, j := range s.jobs {
		observer, ok := j.Owner.(Observer)
		if !ok {
			continue
		}
		report := Report{
			Now: now, Spec: &j.JobSpec, Table: s.tables[position].Table, Engine: s.Engine, Storage: s.Storage,
			Running: j.runningAttempts, Ended: j.unreported,
		}
		j.unreported = nil
		if ending && j.refused && !j.Prepared {
			report.Refusal = s.Stop.Reason
		}
		if err := observer.Observe(ctx, report); err != nil && !s.warned["owner"] {
			s.warned["owner"] = true
			s.tell(ledger.WarningEvent, "%v", err)
		}
	}
}

func (j *jobState) runningAttempts(yield func(ledger.Attempt) bool) {
	for _, a := range j.active {
		if a.State == ledger.Running && !yield(a.Attempt) {
			return
		}
	}
}

// readWithdrawals takes on the orders to cancel single tasks. They stay in the ledger, so a later supervisor reads them all again.
func (s *supervisor) readWithdrawals(ctx context.Context) error {
	if !slices.ContainsFunc(s.jobs, func(j *jobState) bool { return j.Job.Independent }) {
		return nil
	}
	all, err := s.Store.Withdrawals(ctx, s.id, s.lastWithdrawal)
	for _, w := range all {
		j := s.jobs[w.Job]
		j.tasks[w.Task].withdrawn = true
		j.hasWithdrawn = true
		s.lastWithdrawal = w.ID
	}
	return err
}

// dropWithdrawn keeps withdrawn tasks from getting another attempt.
func (j *jobState) dropWithdrawn() {
	if j.hasWithdrawn {
		j.queue = slices.DeleteFunc(j.queue, func(task int32) bool { return j.tasks[task].withdrawn })
		j.resting = slices.DeleteFunc(j.resting, func(r rest) bool { return j.tasks[r.task].withdrawn })
	}
}
