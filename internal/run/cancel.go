package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/engine"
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
	if err := r.ledger.RequestStop(ctx, id, ledger.Outcome{State: ledger.Cancelled}); err != nil {
		return r.cancelUnrecorded(ctx, id, err)
	}
	return r.Drive(ctx, id)
}

// cancelUnrecorded stops the spending when the ledger cannot be written, as on a full disk.
func (r *Runs) cancelUnrecorded(ctx context.Context, id string, cause error) error {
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

func (r *Runs) hasCancelMark(run ledger.Run) bool {
	_, err := os.Lstat(r.cancelMark(run))
	return err == nil
}

// markedStore adds that order to the ledger's.
type markedStore struct {
	supervise.RunStore
	mark string
}

func (s markedStore) Orders(ctx context.Context, run string) (ledger.Orders, error) {
	orders, err := s.RunStore.Orders(ctx, run)
	if _, absent := os.Lstat(s.mark); absent == nil && orders.Stop.State == "" {
		orders.Stop = ledger.Outcome{State: ledger.Cancelled}
	}
	return orders, err
}
