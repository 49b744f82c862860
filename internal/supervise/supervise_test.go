//go:build linux || darwin

package supervise

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// faulty is the real local engine, with a fault at each Submit. It also fails the test if an attempt is sent twice.
type faulty struct {
	engine.Engine
	t      *testing.T
	sent   map[engine.Key]bool
	faults []string
}

var errCrash = errors.New("the supervisor died")

func (f *faulty) Submit(ctx context.Context, job *engine.Job, attempts []engine.Attempt) ([]engine.Handle, error) {
	fault := ""
	if len(f.faults) > 0 {
		fault, f.faults = f.faults[0], f.faults[1:]
	}
	switch fault {
	case "crash before":
		panic(errCrash)
	case "request lost":
		return nil, errors.New(fault)
	}
	for _, a := range attempts {
		if f.sent[a.Key] {
			f.t.Errorf("%s was sent twice", a.Key)
		}
		f.sent[a.Key] = true
	}
	handles, err := f.Engine.Submit(ctx, job, attempts)
	switch fault {
	case "crash after":
		panic(errCrash)
	case "reply lost":
		return nil, errors.New(fault)
	}
	return handles, err
}

func TestEachTaskRunsOnceWhateverBefallsItsSubmission(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	l, err := ledger.Open(ctx, filepath.Join(dir, "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	job := engine.Job{Name: "job", Tasks: 10, Workdir: dir, Script: "echo $GONOGO_TASK_INDEX >> ran"}
	if err := l.Create(ctx, ledger.Run{ID: "run"}, []ledger.Spec{{Job: job, Slots: 2}}); err != nil {
		t.Fatal(err)
	}
	e := &faulty{t: t, sent: map[engine.Key]bool{}, faults: []string{"crash before", "crash after", "request lost", "reply lost", "crash after"}}
	crashes := func() (crashed bool) {
		defer func() { crashed = recover() != nil }()
		e.Engine = local.New(dir, 0)
		if err := Run(ctx, l, e, "run"); err != nil {
			t.Error(err)
		}
		return false
	}
	lives := 1
	for lives < 10 && crashes() {
		lives++
	}

	text, _ := os.ReadFile(filepath.Join(dir, "ran"))
	ran := strings.Fields(string(text))
	slices.Sort(ran)
	run, err := l.Find(ctx, "run")
	if strings.Join(ran, "") != "0123456789" || run.State != ledger.Succeeded || lives != 4 || err != nil {
		t.Errorf("after %d lives, the tasks that ran are %v, and the run is %+v, %v", lives, ran, run, err)
	}
}
