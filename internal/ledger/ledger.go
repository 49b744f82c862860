// Package ledger stores runs, their attempts and their events in SQLite. Many processes may share one ledger.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite" // the driver, without cgo
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/gonogo-run/gonogo/internal/engine"
)

//go:embed migrations/*.sql
var migrations embed.FS

// idleConnections keep their parsed statements, for a server's next requests.
const idleConnections = 16

// ErrNotFound marks the error for something that the ledger does not have.
var ErrNotFound = errors.New("not found")

// Refusal is an error that is no fault of the ledger's: what was asked for cannot be, and nothing has changed.
type Refusal struct {
	Kind    error
	Message string
}

func (r *Refusal) Error() string { return r.Message }
func (r *Refusal) Unwrap() error { return r.Kind }

// Refuse returns a Refusal of a kind, such as ErrNotFound.
func Refuse(kind error, format string, args ...any) error {
	return &Refusal{kind, fmt.Sprintf(format, args...)}
}

// Ledger is an open ledger.
type Ledger struct {
	// Restore, if set, completes each spec that is read.
	Restore func(*engine.JobSpec)

	db   *sql.DB
	path string
	// statements holds a *sql.Stmt for each query. Parsing one anew would cost more than running it.
	statements sync.Map
	// writing queues this process's writers, which SQLite would have sleep and try again.
	writing sync.Mutex
}

// Open creates the ledger at an absolute path, or brings the one there up to date.
func Open(ctx context.Context, path string) (*Ledger, error) {
	return openWaiting(ctx, path, 30*time.Second)
}

func openWaiting(ctx context.Context, path string, wait time.Duration) (*Ledger, error) {
	// With a write-ahead log, NORMAL loses nothing when a process dies, and stays whole when the power does.
	// Writers take their lock as they begin, because SQLite cannot wait for one in the middle of a transaction.
	options := fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_txlock=immediate", wait.Milliseconds())
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(idleConnections)
	l := &Ledger{db: db, path: path}
	if err := l.migrate(ctx, path); err != nil {
		return nil, errors.Join(l.explain("open", err), db.Close())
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
	// The ledger has runs' scripts and environments, and its folder may be one that others can read.
	for _, file := range []string{path, path + "-wal", path + "-shm"} {
		_ = os.Chmod(file, 0o600) // SQLite gives one that is not there yet the mode of the first
	}
	if _, err := l.db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	return l.write(ctx, func(tx *writer) {
		for _, step := range steps[version:] {
			script, err := migrations.ReadFile("migrations/" + step.Name())
			tx.err = errors.Join(tx.err, err)
			tx.script(ctx, string(script))
		}
		tx.script(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
	})
}

func (l *Ledger) version(ctx context.Context, latest int) (version int, err error) {
	if err = l.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err == nil && version > latest {
		err = fmt.Errorf("a newer gonogo wrote it (schema %d, and this one reads up to %d)", version, latest)
	}
	return version, err
}

// fault is an error that names the ledger and what went wrong with it.
type fault struct{ error }

func (f fault) Unwrap() error { return f.error }

// IsFault reports whether an error is the ledger's own, such as a full disk.
func IsFault(err error) bool {
	_, is := errors.AsType[fault](err)
	return is
}

// explain says what a user can do about an error of SQLite's.
func (l *Ledger) explain(doing string, err error) error {
	if _, refused := errors.AsType[*Refusal](err); refused || IsFault(err) || err == nil {
		return err
	}
	advice := ""
	if coded, ok := errors.AsType[*sqlite.Error](err); ok {
		switch coded.Code() & 0xff {
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
			advice = "; its disk is full or failing. Nothing that was recorded is lost: make room, and try again"
		case sqlite3.SQLITE_BUSY:
			advice = "; another process has been holding it, perhaps a suspended one. Nothing is lost: let that go on or end it, and try again"
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			advice = "; it is damaged, and was left as it is. Move it away to start a new one"
		}
	}
	return fault{fmt.Errorf("cannot %s the ledger %s: %w%s", doing, l.path, err, advice)}
}

func (l *Ledger) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := l.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := l.db.PrepareContext(ctx, query) //nolint:sqlclosecheck // it lasts as long as the ledger
	if err == nil {
		l.statements.Store(query, statement)
	}
	return statement, err
}

// writer is a transaction that remembers its first error.
type writer struct {
	*sql.Tx
	ledger     *Ledger
	statements map[string]*sql.Stmt
	err        error
}

func (w *writer) exec(ctx context.Context, query string, args ...any) {
	if w.err == nil && w.statements[query] == nil {
		var shared *sql.Stmt
		if shared, w.err = w.ledger.statement(ctx, query); w.err == nil { //nolint:sqlclosecheck // as above
			w.statements[query] = w.StmtContext(ctx, shared)
		}
	}
	if w.err == nil {
		_, w.err = w.statements[query].ExecContext(ctx, args...)
	}
}

// scan reads a query's first row, and reports whether there is one.
func (w *writer) scan(ctx context.Context, into []any, query string, args ...any) bool {
	if w.err != nil {
		return false
	}
	err := w.QueryRowContext(ctx, query, args...).Scan(into...)
	if !errors.Is(err, sql.ErrNoRows) {
		w.err = err
	}
	return err == nil
}

// refuse undoes the transaction.
func (w *writer) refuse(kind error, format string, args ...any) {
	if w.err == nil {
		w.err = Refuse(kind, format, args...)
	}
}

func (w *writer) script(ctx context.Context, text string) {
	if w.err == nil {
		_, w.err = w.ExecContext(ctx, text)
	}
}

func (w *writer) json(value any) string {
	text, err := json.Marshal(value)
	w.err = errors.Join(w.err, err)
	return string(text)
}

// write makes all of a change, or none.
func (l *Ledger) write(ctx context.Context, change func(*writer)) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return l.explain("write to", err)
	}
	w := &writer{Tx: tx, ledger: l, statements: map[string]*sql.Stmt{}}
	if change(w); w.err == nil {
		w.err = tx.Commit()
	}
	if w.err != nil {
		_ = tx.Rollback() // the first error is the one that matters
	}
	return l.explain("write to", w.err)
}

// each calls visit for every row of a query.
func (l *Ledger) each(ctx context.Context, visit func(*sql.Rows) error, query string, args ...any) error {
	statement, err := l.statement(ctx, query) //nolint:sqlclosecheck // as above
	if err != nil {
		return l.explain("read", err)
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return l.explain("read", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return l.explain("read", rows.Err())
}

// collect returns a value for each row of a query. columns says where in it they go.
func collect[T any](ctx context.Context, l *Ledger, columns func(*T) []any, query string, args ...any) ([]T, error) {
	all := []T{}
	err := l.each(ctx, func(rows *sql.Rows) error {
		all = append(all, *new(T))
		return rows.Scan(columns(&all[len(all)-1])...)
	}, query, args...)
	return all, err
}

// first returns the first of what a query found, or says what there is not.
func first[T any](all []T, err error, format string, args ...any) (one T, _ error) {
	if err != nil {
		return one, err
	} else if len(all) == 0 {
		return one, Refuse(ErrNotFound, format, args...)
	}
	return all[0], nil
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
