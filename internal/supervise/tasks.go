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
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

// Tasks is what a job's tasks have of their own.
type Tasks struct {
	// Table is nil for a job without one.
	Table *job.Table
	env   []map[string]string
	owner engine.Owner
}

// ReadTasks reads the task table that a job was launched with, if it has one.
func ReadTasks(spec engine.JobSpec) (t Tasks, err error) {
	t = Tasks{env: spec.TaskEnv, owner: spec.Owner}
	if spec.TableText != "" {
		t.Table, err = tasktable.ReadStored(&source.File{Name: spec.TablePath, Text: spec.TableText}, spec.TrimsCells)
	}
	return t, err
}

// Attempt gives a task its row.
func (t Tasks) Attempt(key engine.Key) engine.Attempt {
	if t.owner != nil {
		return t.owner.Attempt(key, t.Table)
	}
	a := engine.Attempt{Key: key}
	if t.env != nil {
		a.Env = t.env[key.Task]
	}
	if t.Table == nil {
		return a
	}
	a.Env = map[string]string{}
	for i, cell := range t.Table.Row(key.Task) {
		switch column := t.Table.Columns[i]; column.Kind {
		case job.EnvColumn:
			a.Env[column.Name] = cell
		case job.InputColumn, job.OutputColumn:
			file := engine.NewFile(t.Table.File, column.Name, cell, column.Kind == job.OutputColumn)
			file.Folder = file.Folder || column.Recursive
			a.Files = append(a.Files, file)
		case job.LabelColumn:
		}
	}
	return a
}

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
	for _, j := range s.jobs {
		observer, ok := j.Owner.(StepObserver)
		if !ok {
			continue
		}
		running := func(yield func(ledger.AttemptRecord) bool) {
			j.runningAttempts(func(a *attempt) bool { return yield(a.AttemptRecord) })
		}
		report := StepReport{
			Now: now, Spec: &j.JobSpec, Table: j.rows.Table, Engine: s.Engine, Storage: s.Storage,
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
	for _, order := range all {
		j := s.jobs[order.Job]
		j.tasks[order.Task].cancelled = true
		j.hasCancelled = true
		s.lastCancellation = order.ID
	}
	return err
}
