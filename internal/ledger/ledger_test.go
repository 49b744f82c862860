package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

var oneJob = []Spec{{Job: engine.Job{Name: "job", Tasks: 1}}}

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
	if runs, err := open(t, path).Recent(t.Context(), -1); len(runs) != 8 || err != nil {
		t.Errorf("got %d runs, %v", len(runs), err)
	}
	_, err := os.Stat(path)
	must(t, err)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	_, err := open(t, path).db.ExecContext(t.Context(), "PRAGMA user_version = 999")
	must(t, err)
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "newer gonogo") {
		t.Errorf("got %v", err)
	}
}

func TestFind(t *testing.T) {
	l := open(t, filepath.Join(t.TempDir(), "ledger.db"))
	for i, id := range []string{"sweep-a1", "sweep-b2"} {
		must(t, l.Create(t.Context(), Run{ID: id, Name: "Sweep 1", Created: time.UnixMilli(int64(i + 1))}, oneJob))
	}
	for name, want := range map[string]string{"sweep-a1": "sweep-a1", "sweep-a": "sweep-a1", "Sweep 1": "sweep-b2", "sweep-": "could be", "%": "no run", "": "no run"} {
		if run, err := l.Find(t.Context(), name); run.ID != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v", name, run.ID, err)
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
		t.Errorf("got %v, and the state %s", err, run.State)
	}
}
