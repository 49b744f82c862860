package ledger

import (
	"context"
	"database/sql"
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
	events := []Event{}
	err := l.each(ctx, func(rows *sql.Rows) error {
		var e Event
		err := rows.Scan(&e.ID, millis{&e.Time}, &e.Kind, &e.Message)
		events = append(events, e)
		return err
	}, `SELECT * FROM (SELECT id, time, kind, message FROM events WHERE run = ? AND id > ? ORDER BY id DESC LIMIT ?) ORDER BY id`, run, after, limit)
	return events, err
}
