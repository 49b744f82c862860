package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Ledger {
	t.Helper()
	l, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

var oneJob = []engine.JobSpec{{Job: engine.TaskSpec{Name: "job", Tasks: 1}}}

func TestManyOpenANewLedgerAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			l, err := Open(t.Context(), path)
			if err == nil {
				err = errors.Join(l.Create(t.Context(), Run{ID: fmt.Sprint("run-", i), Created: time.Now()}, oneJob), l.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if runs, err := open(t, path).Select(t.Context(), RunFilter{Limit: -1}); len(runs) != 8 || err != nil {
		t.Errorf("got %d runs, %v; want 8", len(runs), err)
	}
	_, err := os.Stat(path)
	must(t, err)
}

func TestOnlyItsOwnerCanReadALedger(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	path := filepath.Join(t.TempDir(), "ledger.db")
	must(t, open(t, path).Create(t.Context(), Run{ID: "run"}, oneJob))
	for _, file := range []string{path, path + "-wal"} {
		info, err := os.Stat(file)
		must(t, err)
		if mode := info.Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has the mode %o, want 600", file, mode)
		}
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	_, err := open(t, path).db.ExecContext(t.Context(), "PRAGMA user_version = 999")
	must(t, err)
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "newer gonogo") {
		t.Errorf("got %v, want a refusal that blames a newer gonogo", err)
	}
}

func TestFind(t *testing.T) {
	l := open(t, filepath.Join(t.TempDir(), "ledger.db"))
	for i, id := range []string{"sweep-a1", "sweep-b2"} {
		must(t, l.Create(t.Context(), Run{ID: id, Name: "Sweep 1", Created: time.UnixMilli(int64(i + 1))}, oneJob))
	}
	for name, want := range map[string]string{"sweep-a1": "sweep-a1", "sweep-a": "sweep-a1", "Sweep 1": "sweep-b2",
		"sweep-": "could be", "%": "no run", "": "no run"} {
		if run, err := l.Find(t.Context(), name); run.ID != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v; want %q", name, run.ID, err, want)
		}
	}
}

func TestAFailedUpdateChangesNothing(t *testing.T) {
	l := open(t, filepath.Join(t.TempDir(), "ledger.db"))
	must(t, l.Create(t.Context(), Run{ID: "run"}, oneJob))
	_, err := l.db.ExecContext(t.Context(), "DROP TABLE events")
	must(t, err)
	err = l.Apply(t.Context(), "run", Update{Outcome: Outcome{State: Succeeded}, Events: []Event{{}}})
	if run, _ := l.Find(t.Context(), "run"); err == nil || run.State != Queued {
		t.Errorf("got %v, and the state %s; want an error, and the run still queued", err, run.State)
	}
}

func TestTheFirstSchemaOpensWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	first, err := migrations.ReadFile("migrations/001_runs.sql")
	must(t, err)
	_, err = db.ExecContext(t.Context(), string(first)+`
		PRAGMA user_version = 1;
		INSERT INTO runs (id, name, file, engine, state, warn_on_budget, created) VALUES ('run', 'old', '/a.yaml', 'local', 'failed', 0, 1);
		INSERT INTO jobs VALUES ('run', 0, 'job', 'failed', 4, 0, 1, 0);
		INSERT INTO specs VALUES ('run', 0, '{"job": {"name": "job", "script": "true", "tasks": 4}, "slots": 2, "rate_usd": 3}', '');
		INSERT INTO attempts VALUES (1, 'run', 0, 0, 1, 0, 'succeeded', '', 'h', 0, '', 1000, 1801000);`)
	must(t, errors.Join(err, db.Close()))

	l := open(t, path)
	run, err := l.Find(t.Context(), "old")
	must(t, err)
	specs, err := l.Specs(t.Context(), "run")
	must(t, err)
	var cost float64
	must(t, l.Attempts(t.Context(), "run", 0, func(a AttemptRecord) error {
		cost += a.CostUSD
		return nil
	}))
	if run.Jobs[0].Fraction != 0.25 || specs[0].Job.Script != "true" || cost != 1.5 {
		t.Errorf("got %+v, %+v and a cost of %v; want a fraction of 0.25, the script true and a cost of 1.5", run, specs, cost)
	}
}

func TestAFullOrBusyLedgerSaysSoAndLosesNothing(t *testing.T) {
	ctx := t.Context()
	for want, obstruct := range map[string]func(l *Ledger) (undo func() error){
		"its disk is full": func(l *Ledger) func() error {
			l.db.SetMaxOpenConns(2)
			limit := func(pages int) error {
				a, aErr := l.db.Conn(ctx)
				b, bErr := l.db.Conn(ctx)
				must(t, errors.Join(aErr, bErr))
				_, aErr = a.ExecContext(ctx, fmt.Sprint("PRAGMA max_page_count = ", pages))
				_, bErr = b.ExecContext(ctx, fmt.Sprint("PRAGMA max_page_count = ", pages))
				return errors.Join(aErr, bErr, a.Close(), b.Close())
			}
			must(t, limit(1))
			return func() error { return limit(1e6) }
		},
		"another process has been holding it": func(l *Ledger) func() error {
			tx, err := open(t, l.path).db.BeginTx(ctx, nil)
			must(t, err)
			return tx.Rollback
		},
	} {
		l, err := openWaiting(ctx, filepath.Join(t.TempDir(), "ledger.db"), 20*time.Millisecond)
		must(t, err)
		must(t, l.Create(ctx, Run{ID: "run"}, oneJob))
		update := Update{Outcome: Outcome{State: Succeeded}, Events: []Event{{Message: strings.Repeat("x", 1<<16)}}}
		undo := obstruct(l)
		err = l.Apply(ctx, "run", update)
		if run, _ := l.Find(ctx, "run"); err == nil || !strings.Contains(err.Error(), want) || run.State != Queued {
			t.Errorf("got %v and the state %s, want %q", err, run.State, want)
		}
		must(t, errors.Join(undo(), l.Apply(ctx, "run", update), l.Close()))
	}
}
