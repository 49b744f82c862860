package run

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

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
	supervise.Store
	mark string
}

func (s markedStore) Orders(ctx context.Context, run string) (ledger.Orders, error) {
	orders, err := s.Store.Orders(ctx, run)
	if _, absent := os.Lstat(s.mark); absent == nil && orders.Stop.State == "" {
		orders.Stop = ledger.Outcome{State: ledger.Cancelled}
	}
	return orders, err
}
