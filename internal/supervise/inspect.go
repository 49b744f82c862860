package supervise

import (
	"context"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Standing is how a run that nobody supervises stands now.
type Standing struct {
	Jobs    []ledger.Job
	CostUSD float64
	// States has the present state of each attempt that the ledger holds to be live.
	States map[engine.Key]ledger.State
}

// Inspect asks a run's engine what a new supervisor would find. It starts, stops and records nothing. It is nil for a run that has ended.
func Inspect(ctx context.Context, w World, id string) (*Standing, error) {
	s, err := load(ctx, w, id)
	if s == nil || err != nil {
		return nil, err
	}
	orders, err := s.Store.Orders(ctx, id)
	if err != nil {
		return nil, err
	}
	s.Stop, s.stepAt = orders.Stop, s.Now()
	if err := s.findUnconfirmed(ctx); err != nil {
		return nil, err
	}
	attempts, handles := s.pick(func(*attempt) bool { return true })
	observations, err := engine.Inspect(ctx, s.Engine, handles)
	if err != nil {
		return nil, err
	}
	standing := &Standing{States: map[engine.Key]ledger.State{}}
	for i, o := range observations {
		s.take(ctx, attempts[i], o)
		standing.States[attempts[i].Key] = attempts[i].State
	}
	s.follow(ctx)
	s.sweep(s.stepAt)
	for _, j := range s.jobs {
		progress := j.progress(s.traits, "")
		if progress.State.Live() && progress.Running == 0 {
			progress.State = ledger.Queued
		}
		standing.Jobs = append(standing.Jobs, progress)
	}
	standing.CostUSD = s.spend(s.Now()).usd
	return standing, nil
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
