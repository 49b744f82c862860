package ledger

import (
	"context"
	"time"
)

// TaskCancellation is an order to cancel one task.
type TaskCancellation struct {
	ID        int64 // grows in the order of recording
	Job, Task int
	Time      time.Time
}

// CancelTasks orders some of a job's tasks to be cancelled, if its run is live. It may be repeated.
func (l *Ledger) CancelTasks(ctx context.Context, run string, job int, tasks []int, now time.Time) error {
	return l.write(ctx, func(tx *writer) {
		for _, task := range tasks {
			tx.exec(ctx, `INSERT OR IGNORE INTO withdrawals (run, round, job, task, time)
				SELECT id, round, ?, ?, ? FROM runs WHERE id = ? AND ended = 0`, job, task, toMillis(now), run)
		}
	})
}

// TaskCancellations returns those of a run's present round that were recorded after an id, oldest first.
func (l *Ledger) TaskCancellations(ctx context.Context, run string, after int64) ([]TaskCancellation, error) {
	return collect(ctx, l, func(w *TaskCancellation) []any { return []any{&w.ID, &w.Job, &w.Task, millis{&w.Time}} },
		`SELECT id, job, task, time FROM withdrawals WHERE run = ?1 AND id > ?2
		AND round = (SELECT round FROM runs WHERE id = ?1) ORDER BY id`, run, after)
}

// RequestStop asks a live run to end. The first request stands.
func (l *Ledger) RequestStop(ctx context.Context, run string, stop Outcome) error {
	return l.write(ctx, func(tx *writer) { tx.requestStop(ctx, run, stop) })
}

func (w *writer) requestStop(ctx context.Context, run string, stop Outcome) {
	w.exec(ctx, `UPDATE runs SET stop_state = ?, stop_reason = ? WHERE id = ? AND stop_state = '' AND ended = 0`,
		stop.State, stop.Reason, run)
}

// Orders is what others may change while a run is supervised.
type Orders struct {
	Stop   Outcome
	Budget *float64
}

// Orders returns a run's present orders.
func (l *Ledger) Orders(ctx context.Context, run string) (o Orders, err error) {
	err = l.scan(ctx, []any{&o.Stop.State, &o.Stop.Reason, &o.Budget},
		`SELECT stop_state, stop_reason, budget_usd FROM runs WHERE id = ?`, run)
	return o, err
}
