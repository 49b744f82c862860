// Package ledger stores runs, their attempts and their events in SQLite. Many processes may share one ledger.
package ledger

import (
	"context"
	"database/sql"
	"embed"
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

// Kinds of Rejection.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict") // the change contradicts what is recorded
	ErrPaused   = errors.New("launches are paused")
)

// RejectedError is an error that is no fault of the ledger's: what was asked for cannot be, and nothing has changed.
type RejectedError struct {
	Kind    error
	Message string
}

func (r *RejectedError) Error() string { return r.Message }
func (r *RejectedError) Unwrap() error { return r.Kind }

// Refuse returns a Rejection of a kind, such as ErrNotFound.
func Refuse(kind error, format string, args ...any) error {
	return &RejectedError{kind, fmt.Sprintf(format, args...)}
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
	const options = "_pragma=busy_timeout(%d)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_txlock=immediate"
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: fmt.Sprintf(options, wait.Milliseconds())}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(idleConnections)
	l := &Ledger{db: db, path: path}
	if err := l.migrate(ctx); err != nil {
		return nil, errors.Join(l.explain("open", err), db.Close())
	}
	return l, nil
}

// Close releases the ledger.
func (l *Ledger) Close() error { return l.db.Close() }

// migrate applies the migrations that the file's user_version has not counted yet.
func (l *Ledger) migrate(ctx context.Context) error {
	steps, _ := migrations.ReadDir("migrations") // they are embedded
	if version, err := l.version(ctx, len(steps)); err != nil || version == len(steps) {
		return err
	}
	// Turning on the write-ahead log fails at once, instead of waiting, if another process is doing the same.
	lock := flock.New(l.path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	version, err := l.version(ctx, len(steps))
	if err != nil {
		return err
	}
	// The ledger has runs' scripts and environments, and its folder may be one that others can read.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Chmod(l.path+suffix, 0o600) // SQLite gives one that is not there yet the mode of the first
	}
	if _, err := l.db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	script := fmt.Appendf(nil, "PRAGMA user_version = %d;\n", len(steps))
	for _, step := range steps[version:] {
		text, _ := migrations.ReadFile("migrations/" + step.Name())
		script = append(script, text...)
	}
	return l.write(ctx, func(tx *writer) { _, tx.err = tx.ExecContext(ctx, string(script)) })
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
	if _, refused := errors.AsType[*RejectedError](err); refused || IsFault(err) || err == nil {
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
