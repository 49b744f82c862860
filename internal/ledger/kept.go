package ledger

import (
	"context"
	"database/sql"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Kept is a folder that an attempt has left.
type Kept struct {
	engine.Kept
	Key engine.Key
	// Number counts the run's folders of this kind from 1. It is set by reads only.
	Number int
}

// Kept returns a run's latest folders of one kind, newest first. A limit below 0 is none.
func (l *Ledger) Kept(ctx context.Context, run string, kind engine.KeptKind, limit int) ([]Kept, error) {
	var all []Kept
	err := l.each(ctx, func(rows *sql.Rows) error {
		k := Kept{Kept: engine.Kept{Kind: kind}, Key: engine.Key{Run: run}}
		err := rows.Scan(&k.Number, &k.Key.Job, &k.Key.Task, &k.Key.Attempt, &k.Location)
		all = append(all, k)
		return err
	}, `SELECT number, job, task, attempt, location FROM kept WHERE run = ? AND kind = ? ORDER BY number DESC LIMIT ?`, run, kind, limit)
	return all, err
}

func (w *writer) addKept(ctx context.Context, run string, k Kept) {
	w.exec(ctx, `
		INSERT INTO kept (run, kind, number, job, task, attempt, location)
		VALUES (?1, ?2, (SELECT coalesce(max(number), 0) + 1 FROM kept WHERE run = ?1 AND kind = ?2), ?3, ?4, ?5, ?6)`,
		run, k.Kind, k.Key.Job, k.Key.Task, k.Key.Attempt, k.Location)
}
