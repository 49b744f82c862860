package ledger

import (
	"context"
	"database/sql"
	"time"
)

// Stockout is a machine type that a region had none of.
type Stockout struct {
	Region, Machine string
	Until           time.Time
}

// Stockouts returns those that are still remembered at a time.
func (l *Ledger) Stockouts(ctx context.Context, now time.Time) (all []Stockout, err error) {
	err = l.each(ctx, func(rows *sql.Rows) error {
		var d Stockout
		err := rows.Scan(&d.Region, &d.Machine, millis{&d.Until})
		all = append(all, d)
		return err
	}, `SELECT region, machine, until FROM droughts WHERE until > ?`, toMillis(now))
	return all, err
}
