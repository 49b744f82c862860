package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Cause is why an attempt is stopped.
type Cause string

// The causes.
const (
	TimedOut  Cause = "timeout"
	GroupDone Cause = "group-done" // a companion is no longer needed
	RunStops  Cause = "run-stops"
	Moved     Cause = "moved" // the group goes to another placement
	Lost      Cause = "lost"  // it was killed while no supervisor ran, as by a restart
)

// Outlook is what a failure's diagnosis says of another attempt. Empty is not known.
type Outlook string

// The outlooks.
const (
	Passing Outlook = "passing" // the platform says that it was at fault
	Final   Outlook = "final"   // this task would fail alike
	Retried Outlook = "retried" // the engine has used up the task's retries
	Shared  Outlook = "shared"  // so, very likely, would every task of the job
)

// Attempt is one try at a task. It is Queued from when it is recorded until its engine has started it.
type Attempt struct {
	ID          int64 // grows in the order of recording; set by reads only
	Key         engine.Key
	Round       int
	Wave, Index int
	Devices     []string
	Rate        float64 // dollars an hour
	State       State
	StopCause   Cause
	Handle      engine.Handle
	ExitCode    *int
	Reason      string
	Started     time.Time
	Ended       time.Time
	CostUSD     float64 // once it has ended
	Restarts    int
	Signature   string // of a failure's diagnosis
	Outlook     Outlook
}

// Attempts visits a run's attempts that were recorded after an id, oldest first.
func (l *Ledger) Attempts(ctx context.Context, run string, after int64, visit func(Attempt) error) error {
	return l.attempts(ctx, visit, "run = ? AND id > ? ORDER BY id", run, after)
}

// LatestAttempts visits the latest attempt of each of a run's tasks, by job and task.
func (l *Ledger) LatestAttempts(ctx context.Context, run string, visit func(Attempt) error) error {
	return l.attempts(ctx, visit, "id IN (SELECT max(id) FROM attempts WHERE run = ? GROUP BY job, task) ORDER BY job, task", run)
}

// AttemptsByID visits the attempts with those ids.
func (l *Ledger) AttemptsByID(ctx context.Context, ids []int64, visit func(Attempt) error) error {
	list, err := json.Marshal(ids)
	if err != nil {
		return err
	}
	return l.attempts(ctx, visit, "id IN (SELECT value FROM json_each(?))", string(list))
}

func (l *Ledger) attempts(ctx context.Context, visit func(Attempt) error, condition string, args ...any) error {
	return l.each(ctx, func(rows *sql.Rows) error {
		var a Attempt
		var devices string
		if err := rows.Scan(&a.ID, &a.Key.Run, &a.Key.Job, &a.Key.Task, &a.Key.Attempt, &a.Round, &a.State, &a.StopCause, &a.Handle,
			&a.ExitCode, &a.Reason, millis{&a.Started}, millis{&a.Ended},
			&a.Wave, &a.Index, &devices, &a.Rate, &a.CostUSD, &a.Signature, &a.Outlook, &a.Restarts); err != nil {
			return err
		}
		if devices != "" {
			a.Devices = strings.Split(devices, ",")
		}
		return visit(a)
	}, `SELECT id, run, job, task, number, round, state, stop_cause, handle, exit_code, reason, started, ended,
		wave, wave_index, devices, rate_usd, cost_usd, signature, outlook, restarts FROM attempts WHERE `+condition, args...)
}
