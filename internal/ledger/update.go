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
			tx.requestStop(run, u.Stop)
		}
		tx.exec(`UPDATE runs SET state = ?, reason = ?, cost_usd = ?, forecast = ?, storage = ?, supervisor_pid = ?, ended = ?
			WHERE id = ?`, u.State, u.Reason, u.CostUSD, tx.json(u.Forecast), tx.json(u.Storage), u.SupervisorPID, toMillis(u.Ended), run)
		for position, j := range u.Jobs {
			tx.exec(`UPDATE jobs SET state = ?, running = ?, succeeded = ?, failed = ?, fraction = ?, waiting = ?
				WHERE run = ? AND position = ?`, j.State, j.Running, j.Succeeded, j.Failed, j.Fraction, j.Waiting, run, position)
		}
		for position, spec := range u.Specs {
			tx.putSpec(run, position, spec)
		}
		for _, a := range u.Attempts {
			tx.putAttempt(run, a)
		}
		for _, k := range u.Kept {
			tx.exec(`INSERT INTO kept (run, kind, number, job, task, attempt, location)
				VALUES (?1, ?2, (SELECT coalesce(max(number), 0) + 1 FROM kept WHERE run = ?1 AND kind = ?2), ?3, ?4, ?5, ?6)`,
				run, k.Kind, k.Key.Job, k.Key.Task, k.Key.Attempt, k.Location)
		}
		tx.addEvents(run, u.Events...)
		for _, s := range u.Stockouts {
			tx.exec(`INSERT OR REPLACE INTO droughts VALUES (?, ?, ?)`, s.Region, s.Machine, toMillis(s.Until))
		}
		for _, s := range u.Samples {
			tx.exec(`INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				run, s.Key.Job, s.Name, s.Key.Task, s.Key.Attempt, s.Slot, s.Step, s.Value)
		}
		if !u.Ended.IsZero() {
			tx.settle(run, u.Ended)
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
			tx.exec(`INSERT OR IGNORE INTO withdrawals (run, round, job, task, time)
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
	return l.write(ctx, func(tx *writer) { tx.requestStop(run, stop) })
}

func (w *writer) requestStop(run string, stop Outcome) {
	w.exec(`UPDATE runs SET stop_state = ?, stop_reason = ? WHERE id = ? AND stop_state = '' AND ended = 0`,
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

// EventKind sorts events for those who read them.
type EventKind string

// The kinds of event.
const (
	StartEvent   EventKind = "start"
	EndEvent     EventKind = "end"
	JobEvent     EventKind = "job"
	FailureEvent EventKind = "failure"
	WarningEvent EventKind = "warning"
	StopEvent    EventKind = "stop" // the run is being stopped
	NoteEvent    EventKind = "note"
)

// Event is something that happened in a run.
type Event struct {
	ID      int64     `json:"-"`
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Message string    `json:"message"`
}

// Events returns the last events of a run that came after an id, oldest first. A limit below 0 is none.
func (l *Ledger) Events(ctx context.Context, run string, after int64, limit int) ([]Event, error) {
	return collect(ctx, l, func(e *Event) []any { return []any{&e.ID, millis{&e.Time}, &e.Kind, &e.Message} },
		`SELECT * FROM (SELECT id, time, kind, message FROM events WHERE run = ? AND id > ? ORDER BY id DESC LIMIT ?) ORDER BY id`,
		run, after, limit)
}

func (w *writer) addEvents(run string, events ...Event) {
	for _, e := range events {
		w.exec(`INSERT INTO events (run, time, kind, message) VALUES (?, ?, ?, ?)`, run, toMillis(e.Time), e.Kind, e.Message)
	}
}

// AddNotes records remarks on a run as its events.
func (l *Ledger) AddNotes(ctx context.Context, run string, notes []string) error {
	return l.write(ctx, func(tx *writer) {
		for _, note := range notes {
			tx.addEvents(run, Event{Time: time.Now(), Kind: NoteEvent, Message: note})
		}
	})
}

// SetNotified records that a run's notify was told of an event, with any notes on how that went.
func (l *Ledger) SetNotified(ctx context.Context, run string, event int64, notes ...Event) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(`UPDATE runs SET notified = ? WHERE id = ?`, event, run)
		tx.addEvents(run, notes...)
	})
}
