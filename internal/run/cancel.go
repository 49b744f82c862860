package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
	"github.com/gonogo-run/gonogo/internal/task"
)

// Cancel stops a run with all its processes, and returns when they have ended.
func (r *Runs) Cancel(ctx context.Context, id string) error {
	// A supervisor that was suspended with Ctrl-Z holds the run, and perhaps the ledger.
	if run, err := r.ledger.Find(ctx, id); err == nil && run.SupervisorPID > 0 && r.Supervised(id) {
		task.Wake(run.SupervisorPID)
	}
	if err := r.requestCancel(ctx, id); err != nil {
		return err
	}
	return r.Drive(ctx, id)
}

// requestCancel records the order. When the ledger cannot be written, as on a full disk, it stops the spending itself.
func (r *Runs) requestCancel(ctx context.Context, id string) error {
	cause := r.ledger.RequestStop(ctx, id, ledger.Outcome{State: ledger.Cancelled})
	if cause == nil {
		return nil
	}
	run, err := r.ledger.Find(ctx, id)
	if err != nil {
		return cause
	}
	_ = os.WriteFile(r.cancelMark(run), nil, 0o600) // without it, the next cancel gives the order
	var handles []engine.Handle
	e, err := r.engine(run.Engine)
	err = cmp.Or(err, r.ledger.LatestAttempts(ctx, id, func(a ledger.AttemptRecord) error {
		if a.State.Live() && a.Handle != "" {
			handles = append(handles, a.Handle)
		}
		return nil
	}))
	if err != nil || len(handles) == 0 || e.Cancel(ctx, handles, engine.Stop{AtOnce: true}) != nil {
		return cause
	}
	return fmt.Errorf("%w\nIts running tasks were stopped all the same; cancel it again once the ledger can be written", cause)
}

// cancelMark names an empty file that stands for an order to cancel which the ledger could not take. A full disk has room for it.
func (r *Runs) cancelMark(run ledger.Run) string {
	return filepath.Join(r.dir, run.ID, fmt.Sprint("cancel-", run.Round))
}

// store is the ledger as a run's supervisor sees it, with the orders to stop that the ledger does not have.
type store struct {
	*ledger.Ledger
	cancelMark string
	// held is what a team's run may use. The free retries after lost machines could otherwise take it beyond that.
	held   ledger.AllowanceAmount
	engine engine.Engine
}

func (s store) Orders(ctx context.Context, run string) (ledger.Orders, error) {
	orders, err := s.Ledger.Orders(ctx, run)
	if err == nil && orders.Stop.State == "" && s.held != 0 {
		// The lag lets a task that reaches its timeout at the same moment fail for that reason.
		lag := 2 * s.engine.Traits().Poll
		var used ledger.AllowanceAmount
		if used, err = s.Used(ctx, run, time.Now().Add(-lag)); used >= s.held {
			orders.Stop = ledger.Outcome{State: ledger.Stopped, Reason: supervise.BudgetReason}
		}
	}
	if orders.Stop.State == "" && files.Exists(s.cancelMark) {
		orders.Stop = ledger.Outcome{State: ledger.Cancelled}
	}
	return orders, err
}
