package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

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
	ctx        context.Context
	ledger     *Ledger
	statements map[string]*sql.Stmt
	err        error
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil && w.statements[query] == nil {
		var shared *sql.Stmt
		if shared, w.err = w.ledger.statement(w.ctx, query); w.err == nil { //nolint:sqlclosecheck // as above
			w.statements[query] = w.StmtContext(w.ctx, shared)
		}
	}
	if w.err == nil {
		_, w.err = w.statements[query].ExecContext(w.ctx, args...)
	}
}

// scan reads a query's first row, and reports whether there is one.
func (w *writer) scan(into []any, query string, args ...any) bool {
	if w.err != nil {
		return false
	}
	err := w.QueryRowContext(w.ctx, query, args...).Scan(into...)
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
	w := &writer{Tx: tx, ctx: ctx, ledger: l, statements: map[string]*sql.Stmt{}}
	change(w)
	if w.err == nil {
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

// scan reads a query's one row. If there is none, it leaves the values as they are.
func (l *Ledger) scan(ctx context.Context, into []any, query string, args ...any) error {
	return l.each(ctx, func(rows *sql.Rows) error { return rows.Scan(into...) }, query, args...)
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
	}
	if len(all) == 0 {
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
	var n sql.NullInt64
	err := n.Scan(value)
	if n.Int64 != 0 {
		*m.into = time.UnixMilli(n.Int64)
	}
	return err
}

// fromJSON scans a column of JSON.
type fromJSON struct{ into any }

func (j fromJSON) Scan(value any) error {
	text, _ := value.(string) // the tables are strict, and anything else is no JSON either
	return json.Unmarshal([]byte(text), j.into)
}
