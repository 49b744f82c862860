package ledger

import (
	"context"
	"time"
)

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

func (w *writer) addEvent(ctx context.Context, run string, e Event) {
	w.exec(ctx, `INSERT INTO events (run, time, kind, message) VALUES (?, ?, ?, ?)`, run, toMillis(e.Time), e.Kind, e.Message)
}

// AddNotes records remarks on a run as its events.
func (l *Ledger) AddNotes(ctx context.Context, run string, notes []string) error {
	return l.write(ctx, func(tx *writer) {
		for _, note := range notes {
			tx.addEvent(ctx, run, Event{Time: time.Now(), Kind: NoteEvent, Message: note})
		}
	})
}

// SetNotified records that a run's notify was told of an event, with any notes on how that went.
func (l *Ledger) SetNotified(ctx context.Context, run string, event int64, notes ...Event) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(ctx, `UPDATE runs SET notified = ? WHERE id = ?`, event, run)
		for _, note := range notes {
			tx.addEvent(ctx, run, note)
		}
	})
}
