package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Cost is what a run on a cloud may cost, and what bounds that.
type Cost struct {
	// HourlyUSD and MostUSD are nil where a price is not known.
	HourlyUSD, MostUSD *float64
	ByBudget           bool
	// Deadlines are when the engine would end an attempt of each job by itself.
	Deadlines []time.Duration
	// Fallbacks are the regions to which the run may move, in order.
	Fallbacks []string
	// Cuts say where the budget shortens a time limit.
	Cuts []string
}

func hasNoRate(spec engine.JobSpec) bool { return spec.Rate == 0 }

// canHoldBudget refuses a budget that nothing would count against. A pipeline reports what it costs as it goes.
func (l *Launch) canHoldBudget() error {
	unpriced := slices.IndexFunc(l.Specs, hasNoRate)
	hasRate := slices.ContainsFunc(l.Specs, func(spec engine.JobSpec) bool { return spec.Rate > 0 })
	switch {
	case l.Run.Budget == nil || l.Run.WarnOnBudget:
	case l.Supports.OnCluster() && !hasRate:
		return errors.New("a cluster has no list price, so a budget cannot hold this run; " +
			"in a job file give each job its rate, or run it without a budget")
	case l.Supports.OnCloud() && !l.Supports.Pipelines && unpriced >= 0:
		return fmt.Errorf("the price of %s is not known, so a budget cannot hold it; "+
			"name a machine type that gonogo knows, or in a job file its rate, or run it without a budget", l.Specs[unpriced].Job.Name)
	}
	return nil
}

// recentStockouts returns a test of whether a run has just found a machine out of stock. It reads the ledger when first asked.
func recentStockouts(ctx context.Context) func(region, machine string) bool {
	recent := sync.OnceValue(func() []ledger.Stockout { return stockouts(ctx) })
	return func(region, machine string) bool {
		return slices.ContainsFunc(recent(), func(s ledger.Stockout) bool { return s.Region == region && s.Machine == machine })
	}
}

// stockouts are only a preference, so a ledger that cannot be read has none.
func stockouts(ctx context.Context) []ledger.Stockout {
	home, _ := config.Home()
	path := filepath.Join(home, config.LedgerName)
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	l, err := ledger.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer l.Close()
	all, _ := l.Stockouts(ctx, time.Now())
	return all
}

func (l *Launch) cost() (*Cost, error) {
	cost, traits := &Cost{}, l.Engine.Traits()
	first, err := supervise.FirstAttempts(l.Run, l.Specs, traits)
	if err != nil {
		return nil, err
	}
	var hourly float64
	for i, spec := range l.Specs {
		deadline := spec.TryLength(traits)
		share := first[i][0].Deadline / time.Duration(max(spec.Turns, 1))
		if share > 0 && share < deadline {
			hasOwnLimit := spec.Timeout > 0 || spec.OwnTimeout > 0
			if hasOwnLimit && l.Run.Budget != nil || spec.Turns > 1 {
				cost.Cuts = append(cost.Cuts, fmt.Sprintf("so that the budget holds, each try of a task of %s is ended after %s, not %s",
					spec.Job.Name, prose.Duration(share), prose.Duration(deadline)))
			}
			deadline = share
		}
		cost.Deadlines = append(cost.Deadlines, deadline)
		hourly += spec.Rate * float64(spec.Slots)
	}
	for i, p := range l.Specs[0].Placements {
		if i > 0 && !slices.Contains(cost.Fallbacks, p.Region) {
			cost.Fallbacks = append(cost.Fallbacks, p.Region)
		}
	}
	if !slices.ContainsFunc(l.Specs, hasNoRate) {
		most, byBudget := supervise.MostItCanCost(l.Run, l.Specs, traits)
		cost.HourlyUSD, cost.MostUSD, cost.ByBudget = &hourly, &most, byBudget
	}
	return cost, nil
}
