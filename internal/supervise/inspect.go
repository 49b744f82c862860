package supervise

import (
	"context"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Inspection is how a run that nobody supervises stands now.
type Inspection struct {
	Jobs    []ledger.JobProgress
	CostUSD float64
	// States has the present state of each attempt that the ledger holds to be live.
	States map[engine.Key]ledger.State
}

// Inspect asks a run's engine what a new supervisor would find, or returns nil if the run has ended. It changes nothing.
func Inspect(ctx context.Context, w Deps, id string) (*Inspection, error) {
	s, err := load(ctx, w, id)
	if s == nil || err != nil {
		return nil, err
	}
	orders, err := s.Store.Orders(ctx, id)
	if err != nil {
		return nil, err
	}
	s.Stop = orders.Stop
	s.stepAt = s.Now()
	if err := s.findUnconfirmed(ctx); err != nil {
		return nil, err
	}
	attempts, handles := s.pick(func(*attempt) bool { return true })
	observations, err := engine.Inspect(ctx, s.Engine, handles)
	if err != nil {
		return nil, err
	}
	inspection := &Inspection{States: map[engine.Key]ledger.State{}}
	for i, o := range observations {
		s.take(ctx, attempts[i], o)
		inspection.States[attempts[i].Key] = attempts[i].State
	}
	s.follow(ctx)
	s.sweep(s.stepAt)
	for _, j := range s.jobs {
		progress := j.progress(s.traits, "")
		if progress.State.Live() && progress.Running == 0 {
			progress.State = ledger.Queued
		}
		inspection.Jobs = append(inspection.Jobs, progress)
	}
	inspection.CostUSD = s.spend(s.Now()).usd
	return inspection, nil
}

// findUnconfirmed looks up the attempts whose supervisor went before it could record the engine's answer.
func (s *supervisor) findUnconfirmed(ctx context.Context) error {
	for _, j := range s.jobs {
		for _, wave := range j.unconfirmed() {
			handles, err := s.Engine.Find(ctx, &j.Job, s.describe(j, wave))
			if err != nil {
				return err
			}
			for i, handle := range handles {
				wave[i].Handle = handle
			}
		}
	}
	return nil
}

// FirstAttempts returns the first wave of each job of a new run, as a supervisor would describe it to the engine.
func FirstAttempts(stored ledger.Run, specs []engine.JobSpec, traits engine.Traits) ([][]engine.Attempt, error) {
	s := &supervisor{Deps: Deps{Now: time.Now}, run: newRun(stored, specs, traits)}
	if err := s.readTables(); err != nil {
		return nil, err
	}
	s.fillQueues()
	waves := make([][]engine.Attempt, len(specs))
	for position, j := range s.jobs {
		wave := make([]*attempt, max(j.free(traits), 1)) // a job that a pilot holds back shows its first task
		for index := range wave {
			key := engine.Key{Run: stored.ID, Job: position, Attempt: 1}
			if index < len(j.queue) {
				key.Task = int(j.queue[index])
			}
			wave[index] = &attempt{AttemptRecord: ledger.AttemptRecord{Key: key, Wave: 1, Index: index}}
		}
		waves[position] = s.describe(j, wave)
	}
	return waves, nil
}
