package ledger

import (
	"context"
	"time"
)

// Update is one step of a supervisor.
type Update struct {
	Outcome
	Stop          Outcome
	CostUSD       float64
	SupervisorPID int
	Ended         time.Time

	Jobs     map[int]Job // those that changed, by position
	Attempts []Attempt   // new or changed
	Events   []Event
}

// Apply records all of an update, or none of it.
func (l *Ledger) Apply(ctx context.Context, run string, u Update) error {
	return l.write(ctx, func(tx *writer) {
		if u.Stop.State != "" {
			tx.requestStop(ctx, run, u.Stop)
		}
		tx.exec(ctx, `UPDATE runs SET state = ?, reason = ?, cost_usd = ?, supervisor_pid = ?, ended = ? WHERE id = ?`,
			u.State, u.Reason, u.CostUSD, u.SupervisorPID, toMillis(u.Ended), run)
		for position, j := range u.Jobs {
			tx.exec(ctx, `UPDATE jobs SET state = ?, running = ?, succeeded = ?, failed = ? WHERE run = ? AND position = ?`,
				j.State, j.Running, j.Succeeded, j.Failed, run, position)
		}
		for _, a := range u.Attempts {
			tx.exec(ctx, `
				INSERT INTO attempts (run, job, task, number, round, state, stop_cause, handle, exit_code, reason, started, ended)
				VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
				ON CONFLICT DO UPDATE SET state = ?6, stop_cause = ?7, handle = ?8, exit_code = ?9, reason = ?10, started = ?11, ended = ?12`,
				run, a.Key.Job, a.Key.Task, a.Key.Attempt, a.Round, a.State, a.StopCause, a.Handle, a.ExitCode, a.Reason, toMillis(a.Started), toMillis(a.Ended))
		}
		for _, e := range u.Events {
			tx.exec(ctx, `INSERT INTO events (run, time, kind, message) VALUES (?, ?, ?, ?)`, run, toMillis(e.Time), e.Kind, e.Message)
		}
	})
}
