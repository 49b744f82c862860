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

// StepObserver is a job's engine.Owner that wants to hear of its attempts.
type StepObserver interface {
	// Observe is called in every step before the record. So what it does is done when others see an end, and a crash repeats it.
	// Its first error becomes a warning of the run.
	Observe(context.Context, StepReport) error
}

// StepReport is how a job stands in one step.
type StepReport struct {
	Now     time.Time
	Spec    *engine.JobSpec
	Table   *job.Table
	Engine  engine.Engine
	Storage *blob.Client

	Running iter.Seq[ledger.AttemptRecord]
	// Ended has the attempts that have ended since the last report.
	Ended []ledger.AttemptRecord
	// Refusal is set in the last report of a job that the engine would not prepare, and says why.
	Refusal string
}

func (s *supervisor) reportToOwners(ctx context.Context, now time.Time, ending bool) {
	for position, j := range s.jobs {
		observer, ok := j.Owner.(StepObserver)
		if !ok {
			continue
		}
		running := func(yield func(ledger.AttemptRecord) bool) {
			j.runningAttempts(func(a *attempt) bool { return yield(a.AttemptRecord) })
		}
		report := StepReport{
			Now: now, Spec: &j.JobSpec, Table: s.tables[position].Table, Engine: s.Engine, Storage: s.Storage,
			Running: running, Ended: j.unreported,
		}
		j.unreported = nil
		if ending && j.refused && !j.Prepared {
			report.Refusal = s.Stop.Reason
		}
		err := observer.Observe(ctx, report)
		s.once("owner", err != nil, "%v", err)
	}
}

// readCancellations takes on the orders to cancel single tasks. They stay in the ledger, so a later supervisor reads them all again.
func (s *supervisor) readCancellations(ctx context.Context) error {
	if !slices.ContainsFunc(s.jobs, func(j *jobState) bool { return j.Job.Independent }) {
		return nil
	}
	all, err := s.Store.TaskCancellations(ctx, s.id, s.lastCancellation)
	for _, w := range all {
		j := s.jobs[w.Job]
		j.tasks[w.Task].cancelled = true
		j.hasCancelled = true
		s.lastCancellation = w.ID
	}
	return err
}

// dropCancelled keeps cancelled tasks from getting another attempt.
func (j *jobState) dropCancelled() {
	if j.hasCancelled {
		j.queue = slices.DeleteFunc(j.queue, func(task int32) bool { return j.tasks[task].cancelled })
		j.delayed = slices.DeleteFunc(j.delayed, func(d delay) bool { return j.tasks[d.task].cancelled })
	}
}
