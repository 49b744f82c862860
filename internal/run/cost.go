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
func (l *Prepared) canHoldBudget() error {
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

func (l *Prepared) cost() (*Cost, error) {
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

// Draw is how a run stands with its team's allowance.
type Draw struct {
	Unit ledger.AllowanceUnit `json:"unit"`
	// Used is of all its rounds. Most is what that could come to in the latest one.
	Used ledger.AllowanceAmount `json:"used"`
	Most ledger.AllowanceAmount `json:"most"`
	// Held is set aside while the run is live.
	Held ledger.AllowanceAmount `json:"held"`
}

func (r *Runs) draw(ctx context.Context, run ledger.Run) (*Draw, error) {
	earlier, hold, err := r.ledger.Charged(ctx, run.ID, run.Round)
	if err != nil {
		return nil, err
	}
	used, err := r.ledger.Used(ctx, run.ID, time.Now())
	return &Draw{Unit: run.Unit, Used: earlier + min(used, hold), Most: earlier + hold, Held: run.Held}, err
}

// nextHold returns what the unfinished tasks of a team's run need, and nil for any other run.
func (d *Definition) nextHold(author string) (*ledger.Hold, error) {
	if d.Run.Team == ledger.NoTeam {
		return nil, nil
	}
	most, err := MostItCanTake(d.Run, d.unfinished(), d.Engine.Traits(), d.Run.Unit)
	return &ledger.Hold{Amount: most, Author: author}, err
}

// unfinished returns a run's jobs with only as many tasks as have not succeeded.
func (d *Definition) unfinished() []engine.JobSpec {
	left := slices.Clone(d.Specs)
	for i := range left {
		if !left[i].Companion {
			left[i].Job.Tasks -= d.Run.Jobs[i].Succeeded
		}
	}
	return left
}

// MostItCanTake is the most that a run can cost from now on, in a unit. A budget is in dollars, and so bounds only those.
func MostItCanTake(
	run ledger.Run, specs []engine.JobSpec, traits engine.Traits, unit ledger.AllowanceUnit,
) (ledger.AllowanceAmount, error) {
	if unit == ledger.Minutes {
		run.Budget = nil
	}
	isRented := traits.Capacity == nil // and not the server's own machine
	rated := make([]engine.JobSpec, len(specs))
	for i, spec := range specs {
		if unit == ledger.Dollars && spec.Rate == 0 && isRented {
			return 0, fmt.Errorf("the price of %s is not known, so nothing bounds its cost; name its machine type", spec.Job.Name)
		}
		if spec.TryLength(traits) == 0 && (run.Budget == nil || spec.Rate == 0) {
			return 0, fmt.Errorf("%s could run for ever, so nothing bounds its cost; give it a timeout", spec.Job.Name)
		}
		rated[i] = ratedIn(unit, spec)
	}
	most, byBudget := supervise.MostItCanCost(run, rated, traits)
	if byBudget {
		most = max(most-run.CostUSD, 0)
	}
	if run.Team != ledger.NoTeam && isRented {
		most = max(most, leastItTakes(rated))
	}
	return ledger.AmountOf(most), nil
}

// leastItTakes is a minute of the tasks that start at once. A cloud starts their machines however small a timeout or a budget is.
func leastItTakes(rated []engine.JobSpec) (least float64) {
	for _, spec := range rated {
		least += spec.Placements[spec.Placed].Rate * time.Minute.Hours() * float64(min(max(spec.Slots, 1), spec.Job.Tasks))
	}
	return least
}

// ratedIn returns a job whose placements, of which it has at least one, cost so much of a unit an hour.
func ratedIn(unit ledger.AllowanceUnit, spec engine.JobSpec) engine.JobSpec {
	placements := slices.Clone(spec.Placements)
	if len(placements) == 0 {
		placements = []engine.CloudPlacement{{Rate: spec.Rate, OnDemandRate: spec.Rate}}
	}
	for i := 0; i < len(placements) && unit == ledger.Minutes; i++ {
		hourly := spec.Accelerators(i) * time.Hour.Minutes()
		placements[i].Rate, placements[i].OnDemandRate = hourly, hourly
	}
	spec.Placements = placements
	return spec
}
