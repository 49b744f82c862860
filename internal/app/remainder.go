package app

import (
	"context"
	"slices"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Remainder is what a resume of a run on a cloud may cost.
type Remainder struct {
	Run      string
	SpentUSD float64
	// HourlyUSD and MostUSD are nil where a price is not known. MostUSD comes on top of what is spent.
	HourlyUSD, MostUSD *float64
	ByBudget           bool
}

// Remainder prices a run's unfinished tasks under a new budget, or its own for nil. It is nil where a resume would start no machine.
func (r *Runs) Remainder(ctx context.Context, s Status, budget *float64) (*Remainder, error) {
	if s.State.Live() || s.State == ledger.Succeeded {
		return nil, nil
	}
	specs, err := r.ledger.Specs(ctx, s.ID)
	if err != nil || specs[0].Job.Cloud == nil || specs[0].Job.Cloud.Adopted != "" {
		return nil, err
	}
	run, err := r.ledger.Find(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	if run.Budget, err = nextBudget(run, budget, nil); err != nil {
		return nil, err
	}
	e, err := r.engine(run.Engine)
	rest := &Remainder{Run: s.ID, SpentUSD: s.CostUSD}
	if err != nil || slices.ContainsFunc(specs, func(s ledger.Spec) bool { return s.Rate == 0 }) {
		return rest, err
	}
	var hourly float64
	for i, j := range s.Jobs {
		if !j.Companion {
			specs[i].Job.Tasks -= j.Tasks.Succeeded
		}
		hourly += specs[i].Rate * float64(min(specs[i].Slots, specs[i].Job.Tasks))
	}
	most, byBudget := supervise.MostItCanCost(run, specs, e.Traits())
	if byBudget {
		most = max(most-s.CostUSD, 0)
	}
	rest.HourlyUSD, rest.MostUSD, rest.ByBudget = &hourly, &most, byBudget
	return rest, nil
}
