package ledger

import (
	"context"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Update is one step of a supervisor.
type Update struct {
	Outcome
	Stop          Outcome
	CostUSD       float64
	Forecast      *Forecast
	Storage       *engine.Storage
	SupervisorPID int
	Ended         time.Time

	Jobs     map[int]Job            // those that changed, by position
	Specs    map[int]engine.JobSpec // likewise
	Attempts []*Attempt             // new or changed
	Kept     []Kept                 // by those that have just ended
	Events   []Event
	Samples  []Sample
	Droughts []Stockout
}

// Apply records all of an update, or none of it.
func (l *Ledger) Apply(ctx context.Context, run string, u Update) error {
	return l.write(ctx, func(tx *writer) {
		if u.Stop.State != "" {
			tx.requestStop(ctx, run, u.Stop)
		}
		tx.exec(ctx, `UPDATE runs SET state = ?, reason = ?, cost_usd = ?, forecast = ?, storage = ?, supervisor_pid = ?, ended = ? WHERE id = ?`,
			u.State, u.Reason, u.CostUSD, tx.json(u.Forecast), tx.json(u.Storage), u.SupervisorPID, toMillis(u.Ended), run)
		for position, j := range u.Jobs {
			tx.exec(ctx, `UPDATE jobs SET state = ?, running = ?, succeeded = ?, failed = ?, fraction = ?, waiting = ? WHERE run = ? AND position = ?`,
				j.State, j.Running, j.Succeeded, j.Failed, j.Fraction, j.Waiting, run, position)
		}
		for position, spec := range u.Specs {
			tx.putSpec(ctx, run, position, spec)
		}
		for _, a := range u.Attempts {
			tx.exec(ctx, `
				INSERT INTO attempts (run, job, task, number, round, wave, wave_index, devices, rate_usd,
				                      state, stop_cause, handle, exit_code, reason, started, ended, cost_usd, signature, outlook, restarts, accelerators)
				VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20,
				        coalesce((SELECT accelerators FROM specs WHERE run = ?1 AND position = ?2), 1))
				ON CONFLICT DO UPDATE SET state = ?10, stop_cause = ?11, handle = ?12, exit_code = ?13, reason = ?14, started = ?15, ended = ?16,
				                          cost_usd = ?17, signature = ?18, outlook = ?19, restarts = ?20`,
				run, a.Key.Job, a.Key.Task, a.Key.Attempt, a.Round, a.Wave, a.Index, strings.Join(a.Devices, ","), a.Rate,
				a.State, a.StopCause, a.Handle, a.ExitCode, a.Reason, toMillis(a.Started), toMillis(a.Ended), a.CostUSD, a.Signature, a.Outlook, a.Restarts)
		}
		for _, k := range u.Kept {
			tx.addKept(ctx, run, k)
		}
		for _, e := range u.Events {
			tx.addEvent(ctx, run, e)
		}
		for _, d := range u.Droughts {
			tx.exec(ctx, `INSERT OR REPLACE INTO droughts VALUES (?, ?, ?)`, d.Region, d.Machine, toMillis(d.Until))
		}
		for _, s := range u.Samples {
			tx.exec(ctx, `INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, run, s.Key.Job, s.Name, s.Key.Task, s.Key.Attempt, s.Slot, s.Step, s.Value)
		}
		if !u.Ended.IsZero() {
			tx.settle(ctx, run, u.Ended)
		}
	})
}
