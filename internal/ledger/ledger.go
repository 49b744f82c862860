// Package ledger stores runs, their attempts and their events in SQLite. Many processes may share one ledger.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver, without cgo
)

//go:embed migrations/*.sql
var migrations embed.FS

// Ledger is an open ledger.
type Ledger struct {
	db *sql.DB
}

// Open creates the ledger at an absolute path, or brings the one there up to date.
func Open(ctx context.Context, path string) (*Ledger, error) {
	// With a write-ahead log, NORMAL loses nothing when a process dies, and stays whole when the power does.
	// Writers take their lock as they begin, because SQLite cannot wait for one in the middle of a transaction.
	options := "_pragma=busy_timeout(30000)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_txlock=immediate"
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	l := &Ledger{db}
	if err := l.migrate(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("open the ledger %s: %w", path, err), db.Close())
	}
	return l, nil
}

// Close releases the ledger.
func (l *Ledger) Close() error { return l.db.Close() }

// migrate applies the migrations that the file's user_version has not counted yet.
func (l *Ledger) migrate(ctx context.Context, path string) error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	if version, err := l.version(ctx, len(steps)); err != nil || version == len(steps) {
		return err
	}
	// Turning on the write-ahead log fails at once, instead of waiting, if another process is doing the same.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	version, err := l.version(ctx, len(steps))
	if err != nil {
		return err
	}
	if _, err := l.db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	return l.write(ctx, func(tx *writer) {
		for _, step := range steps[version:] {
			script, err := migrations.ReadFile("migrations/" + step.Name())
			tx.err = errors.Join(tx.err, err)
			tx.exec(ctx, string(script))
		}
		tx.exec(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
	})
}

func (l *Ledger) version(ctx context.Context, latest int) (version int, err error) {
	if err = l.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err == nil && version > latest {
		err = fmt.Errorf("a newer gonogo wrote it (schema %d, and this one reads up to %d)", version, latest)
	}
	return version, err
}

// writer is a transaction that remembers its first error.
type writer struct {
	*sql.Tx
	err error
}

func (w *writer) exec(ctx context.Context, query string, args ...any) {
	if w.err == nil {
		_, w.err = w.ExecContext(ctx, query, args...)
	}
}

// write makes all of a change, or none.
func (l *Ledger) write(ctx context.Context, change func(*writer)) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("write to the ledger: %w", err)
	}
	w := &writer{Tx: tx}
	if change(w); w.err == nil {
		w.err = tx.Commit()
	}
	if w.err != nil {
		_ = tx.Rollback() // the first error is the one that matters
		return fmt.Errorf("write to the ledger: %w", w.err)
	}
	return nil
}

// each calls visit for every row of a query.
func (l *Ledger) each(ctx context.Context, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := l.db.QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// millis scans a column of Unix milliseconds, in which 0 is no time.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	if *m.into = (time.Time{}); n != 0 {
		*m.into = time.UnixMilli(n)
	}
	return nil
}
