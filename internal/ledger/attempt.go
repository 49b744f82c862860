package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// StopCause is why an attempt is stopped.
type StopCause string

// The causes.
const (
	TimedOut      StopCause = "timeout"
	GroupDone     StopCause = "group-done" // a companion is no longer needed
	RunStops      StopCause = "run-stops"
	Moved         StopCause = "moved"     // the group goes to another placement
	Lost          StopCause = "lost"      // it was killed while no supervisor ran, as by a restart
	TaskCancelled StopCause = "withdrawn" // it was cancelled alone, and its siblings go on
)

// Outlook is what a failure's diagnosis says of another attempt. Empty is not known.
type Outlook string

// The outlooks.
const (
	Transient Outlook = "passing" // the platform says that it was at fault
	Final     Outlook = "final"   // this task would fail alike
	Retried   Outlook = "retried" // the engine has used up the task's retries
	Shared    Outlook = "shared"  // so, very likely, would every task of the job
)

// AttemptRecord is one try at a task. It is Queued from when it is recorded until its engine has started it.
type AttemptRecord struct {
	ID          int64 // grows in the order of recording; set by reads only
	Key         engine.Key
	Round       int
	Wave, Index int
	Devices     []string
	Rate        float64 // dollars an hour
	State       State
	StopCause   StopCause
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
func (l *Ledger) Attempts(ctx context.Context, run string, after int64, visit func(AttemptRecord) error) error {
	return l.attempts(ctx, visit, "run = ? AND id > ? ORDER BY id", run, after)
}

// LatestAttempts visits the latest attempt of each of a run's tasks, by job and task.
func (l *Ledger) LatestAttempts(ctx context.Context, run string, visit func(AttemptRecord) error) error {
	return l.attempts(ctx, visit, "id IN (SELECT max(id) FROM attempts WHERE run = ? GROUP BY job, task) ORDER BY job, task", run)
}

// AttemptsByID visits the attempts with those ids.
func (l *Ledger) AttemptsByID(ctx context.Context, ids []int64, visit func(AttemptRecord) error) error {
	list, _ := json.Marshal(ids) // numbers have an encoding
	return l.attempts(ctx, visit, "id IN (SELECT value FROM json_each(?))", string(list))
}

func (l *Ledger) attempts(ctx context.Context, visit func(AttemptRecord) error, condition string, args ...any) error {
	return l.each(ctx, func(rows *sql.Rows) error {
		var a AttemptRecord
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

func (w *writer) putAttempt(run string, a *AttemptRecord) {
	w.exec(`
		INSERT INTO attempts (run, job, task, number, round, wave, wave_index, devices, rate_usd, state, stop_cause,
		                      handle, exit_code, reason, started, ended, cost_usd, signature, outlook, restarts, accelerators)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20,
		        coalesce((SELECT accelerators FROM specs WHERE run = ?1 AND position = ?2), 1))
		ON CONFLICT DO UPDATE SET state = ?10, stop_cause = ?11, handle = ?12, exit_code = ?13, reason = ?14, started = ?15, ended = ?16,
		                          cost_usd = ?17, signature = ?18, outlook = ?19, restarts = ?20`,
		run, a.Key.Job, a.Key.Task, a.Key.Attempt, a.Round, a.Wave, a.Index, strings.Join(a.Devices, ","), a.Rate,
		a.State, a.StopCause, a.Handle, a.ExitCode, a.Reason, toMillis(a.Started), toMillis(a.Ended),
		a.CostUSD, a.Signature, a.Outlook, a.Restarts)
}

// KeptRecord is a folder that an attempt has left.
type KeptRecord struct {
	engine.Kept
	Key engine.Key
	// Number counts the run's folders of this kind from 1. It is set by reads only.
	Number int
}

// Kept returns a run's latest folders of one kind, newest first. A limit below 0 is none.
func (l *Ledger) Kept(ctx context.Context, run string, kind engine.KeptKind, limit int) ([]KeptRecord, error) {
	return collect(ctx, l, func(k *KeptRecord) []any {
		return []any{&k.Kind, &k.Number, &k.Key.Run, &k.Key.Job, &k.Key.Task, &k.Key.Attempt, &k.Location}
	}, `SELECT kind, number, run, job, task, attempt, location FROM kept WHERE run = ? AND kind = ? ORDER BY number DESC LIMIT ?`,
		run, kind, limit)
}

// Sample is one value of a metric that a task printed.
type Sample struct {
	Key   engine.Key
	Name  string
	Slot  int // a later sample in the same slot replaces it
	Step  *float64
	Value float64
}

// Samples visits a run's samples by job, name and task, oldest first.
func (l *Ledger) Samples(ctx context.Context, run string, visit func(Sample)) error {
	return l.each(ctx, func(rows *sql.Rows) error {
		s := Sample{Key: engine.Key{Run: run}}
		err := rows.Scan(&s.Key.Job, &s.Name, &s.Key.Task, &s.Key.Attempt, &s.Slot, &s.Step, &s.Value)
		visit(s)
		return err
	}, `SELECT job, name, task, attempt, slot, step, value FROM samples WHERE run = ? ORDER BY job, name, task, attempt, slot`, run)
}
