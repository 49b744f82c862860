package ledger

import (
	"context"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Update is one step of a supervisor.
type Update struct {
	Outcome
	Stop          Outcome
	CostUSD       float64
	Forecast      *StoredForecast
	Storage       *engine.Storage
	SupervisorPID int
	Ended         time.Time

	Jobs      map[int]JobProgress    // those that changed, by position
	Specs     map[int]engine.JobSpec // likewise
	Attempts  []*AttemptRecord       // new or changed
	Kept      []KeptRecord           // by those that have just ended
	Events    []Event
	Samples   []Sample
	Stockouts []Stockout
}

// Apply records all of an update, or none of it.
func (l *Ledger) Apply(ctx context.Context, run string, u Update) error {
	return l.write(ctx, func(tx *writer) {
		if u.Stop.State != "" {
			tx.requestStop(ctx, run, u.Stop)
		}
		tx.exec(ctx, `UPDATE runs SET state = ?, reason = ?, cost_usd = ?, forecast = ?, storage = ?, supervisor_pid = ?, ended = ?
			WHERE id = ?`, u.State, u.Reason, u.CostUSD, tx.json(u.Forecast), tx.json(u.Storage), u.SupervisorPID, toMillis(u.Ended), run)
		for position, j := range u.Jobs {
			tx.exec(ctx, `UPDATE jobs SET state = ?, running = ?, succeeded = ?, failed = ?, fraction = ?, waiting = ?
				WHERE run = ? AND position = ?`, j.State, j.Running, j.Succeeded, j.Failed, j.Fraction, j.Waiting, run, position)
		}
		for position, spec := range u.Specs {
			tx.putSpec(ctx, run, position, spec)
		}
		for _, a := range u.Attempts {
			tx.putAttempt(ctx, run, a)
		}
		for _, k := range u.Kept {
			tx.addKept(ctx, run, k)
		}
		for _, e := range u.Events {
			tx.addEvent(ctx, run, e)
		}
		for _, d := range u.Stockouts {
			tx.exec(ctx, `INSERT OR REPLACE INTO droughts VALUES (?, ?, ?)`, d.Region, d.Machine, toMillis(d.Until))
		}
		for _, s := range u.Samples {
			tx.exec(ctx, `INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				run, s.Key.Job, s.Name, s.Key.Task, s.Key.Attempt, s.Slot, s.Step, s.Value)
		}
		if !u.Ended.IsZero() {
			tx.settle(ctx, run, u.Ended)
		}
	})
}

// Stockout is a machine type that a region had none of.
type Stockout struct {
	Region, Machine string
	Until           time.Time
}

// Stockouts returns those that are still remembered at a time.
func (l *Ledger) Stockouts(ctx context.Context, now time.Time) ([]Stockout, error) {
	return collect(ctx, l, func(s *Stockout) []any { return []any{&s.Region, &s.Machine, millis{&s.Until}} },
		`SELECT region, machine, until FROM droughts WHERE until > ?`, toMillis(now))
}
