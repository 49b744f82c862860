package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Draw is how a run stands with its team's allowance.
type Draw struct {
	Unit ledger.AllowanceUnit `json:"unit"`
	// Used is of all its rounds. Most is what that could come to in the latest one.
	Used ledger.Amount `json:"used"`
	Most ledger.Amount `json:"most"`
	// Held is set aside while the run is live.
	Held ledger.Amount `json:"held"`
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
func nextHold(run ledger.Run, specs []engine.JobSpec, traits engine.Traits, budget *float64, author string) (*ledger.Hold, error) {
	if run.Team == ledger.NoTeam {
		return nil, nil
	}
	run.Budget = budget
	most, err := MostItCanTake(run, unfinished(run, specs), traits, run.Unit)
	return &ledger.Hold{Amount: most, Author: author}, err
}

// unfinished returns a run's jobs with only as many tasks as have not succeeded.
func unfinished(run ledger.Run, specs []engine.JobSpec) []engine.JobSpec {
	left := slices.Clone(specs)
	for i := range left {
		if !left[i].Companion {
			left[i].Job.Tasks -= run.Jobs[i].Succeeded
		}
	}
	return left
}

// MostItCanTake is the most that a run can cost from now on, in a unit. A budget is in dollars, and so bounds only those.
func MostItCanTake(run ledger.Run, specs []engine.JobSpec, traits engine.Traits, unit ledger.AllowanceUnit) (ledger.Amount, error) {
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
		placements = []engine.Placement{{Rate: spec.Rate, OnDemandRate: spec.Rate}}
	}
	for i := 0; i < len(placements) && unit == ledger.Minutes; i++ {
		hourly := spec.Accelerators(i) * time.Hour.Minutes()
		placements[i].Rate, placements[i].OnDemandRate = hourly, hourly
	}
	spec.Placements = placements
	return spec
}

// store returns the ledger as a run's supervisor is to see it.
func (r *Runs) store(run ledger.Run, e engine.Engine) supervise.RunStore {
	var store supervise.RunStore = r.ledger
	if run.Held != 0 {
		store = heldStore{r.ledger, run.Held, 2 * e.Traits().Poll}
	}
	return markedStore{store, r.cancelMark(run)}
}

// heldStore orders a run to stop when it has used its hold, which the free retries after lost machines could otherwise take it beyond.
type heldStore struct {
	*ledger.Ledger
	held ledger.Amount
	// lag lets a task that reaches its timeout at the same moment fail for that reason.
	lag time.Duration
}

func (s heldStore) Orders(ctx context.Context, run string) (ledger.Orders, error) {
	orders, err := s.Ledger.Orders(ctx, run)
	if err != nil || orders.Stop.State != "" {
		return orders, err
	}
	used, err := s.Used(ctx, run, time.Now().Add(-s.lag))
	if used >= s.held {
		orders.Stop = ledger.Outcome{State: ledger.Stopped, Reason: supervise.BudgetReason}
	}
	return orders, err
}
