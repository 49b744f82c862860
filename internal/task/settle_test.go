//go:build linux

package task

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/files"
)

// withOutput starts a script that has the output $OUT, and returns where that goes.
func withOutput(h *enginetest.Harness, script string, a engine.Attempt) (engine.Handle, string) {
	job, path := h.Job(0, script), filepath.Join(h.Storage, "out")
	job.Files, a.Key = []engine.TaskFile{{Variable: "OUT", Path: path, Output: true}}, h.Key(0, 0, 1)
	return h.Submit(job, a)[0], path
}

func TestNoKindOfDaemonOutlivesItsTask(t *testing.T) {
	const daemons = `
		daemon='echo $$; echo >> started; exec sleep 600'
		timeout 600 sh -c "$daemon" &                     # in a process group of its own
		(setsid sh -c "trap '' TERM; $daemon" &)          # in a session of its own, and deaf
		(env -i PATH="$PATH" setsid sh -c "$daemon" &)    # and without its mark
		until [ "$(cat started 2>/dev/null | wc -l)" = 3 ]; do sleep 0.01; done
	`
	for name, c := range map[string]struct {
		end     string
		timeout time.Duration // brings in the runner
		want    engine.AttemptState
	}{
		"a success":            {end: "true", want: engine.Succeeded},
		"a failure":            {end: "false", want: engine.Failed},
		"a runner's failure":   {end: "false", timeout: time.Hour, want: engine.Failed},
		"a runner that's gone": {end: "kill -9 $PPID; wait", timeout: time.Hour, want: engine.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := enginetest.NewHarness(t, withGrace(200*time.Millisecond))
			handle := h.Submit(h.Job(0, daemons+c.end), engine.Attempt{Key: h.Key(0, 0, 1), Timeout: c.timeout})[0]
			if o := h.End(handle); o.State != c.want || len(alive(h, handle)) > 0 {
				t.Errorf("got %+v with %v alive, want %s with none", o, alive(h, handle), c.want)
			}
		})
	}
}

func TestASharedServerOutlivesTheTaskThatStartedIt(t *testing.T) {
	t.Parallel()
	h := enginetest.NewHarness(t, withGrace(0))
	// Like tmux, it has a name of its own and starts others' processes, which inherit the task's marks.
	handle := h.Start(`
		ln -s /bin/sh 'tmux: server'
		(setsid './tmux: server' -c 'sleep 600 & echo $$ $! > pids; wait' >/dev/null 2>&1 &)
		until [ -s pids ]; do sleep 0.01; done; cat pids`, h.Key(0, 0, 1))[0]
	h.End(handle)
	left := alive(h, handle)
	if kill(left); len(left) != 2 {
		t.Errorf("got %v alive, want the server and its child", left)
	}
}

func TestAProgramThatOpensItsStreamsLosesNoneOfTheLog(t *testing.T) {
	t.Parallel()
	h := enginetest.NewHarness(t, withGrace(0))
	handle := h.Start(`echo first; dev=/dev; echo second > $dev/stderr; echo third | dd of=$dev/fd/1 status=none`, h.Key(0, 0, 1))[0]
	if h.End(handle); h.Log(handle, 0) != "first\nsecond\nthird\n" {
		t.Errorf("got %q, want all three lines", h.Log(handle, 0))
	}
}

func TestAWriterFinishesThoughItsFileIsNoOutput(t *testing.T) {
	t.Parallel()
	h := enginetest.NewHarness(t, withGrace(0))
	h.End(h.Start("echo whole | tee >(sleep 4; cat > copy)", h.Key(0, 0, 1))[0])
	if text, _ := os.ReadFile(filepath.Join(h.Workdir, "copy")); string(text) != "whole\n" {
		t.Errorf("got %q, want the whole line", text)
	}
}

func TestAFilterFinishesThoughADaemonHoldsItsPipe(t *testing.T) {
	t.Parallel()
	h := enginetest.NewHarness(t, withGrace(time.Second))
	handle, path := withOutput(h, `exec > >(sort > "$OUT"); sleep 600 & echo b; echo a`, engine.Attempt{})
	o := h.End(handle)
	if text, _ := os.ReadFile(path); o.State != engine.Succeeded || string(text) != "a\nb\n" {
		t.Errorf("got %+v and %q, want a success with both lines", o, text)
	}
}

func TestAnOutputThatIsCutShortIsKeptAndNotPublished(t *testing.T) {
	t.Parallel()
	h := enginetest.NewHarness(t, withGrace(time.Second))
	handle, path := withOutput(h, `{ echo half; sleep 600; echo rest; } > "$OUT" &`, engine.Attempt{})
	if o := h.End(handle); o.State != engine.Failed || !strings.Contains(o.Reason, "had not finished") || len(o.Kept) != 1 ||
		files.Exists(path) {
		t.Errorf("got %+v, want a failure with its draft kept", o)
	}
}

func TestACompanionThatHasToBeKilledIsPublished(t *testing.T) {
	h := enginetest.NewHarness(t, withGrace(0))
	handle, path := withOutput(h, `trap '' TERM; echo score > "$OUT"; echo ready; sleep 600`, engine.Attempt{})
	h.Says(handle, "ready")
	if err := h.Engine.Cancel(t.Context(), []engine.Handle{handle}, engine.Stop{AtOnce: true, Publish: true}); err != nil {
		t.Fatal(err)
	}
	if o := h.Stop(handle); o.State != engine.Succeeded || !files.Exists(path) {
		t.Errorf("got %+v, want a success with its output", o)
	}
}

func TestSuspendedTimeDoesNotCountTowardsATimeout(t *testing.T) {
	t.Parallel()
	const timeout = 5 * time.Second
	h := enginetest.NewHarness(t, withGrace(0))
	script := `echo $PPID; until [ -e resumed ]; do sleep 0.05; done; sleep 0.2; touch "$OUT"`
	handle, _ := withOutput(h, script, engine.Attempt{Timeout: timeout})
	h.Says(handle, "\n")
	runner, err := strconv.Atoi(strings.TrimSpace(h.Log(handle, 0)))
	if err != nil {
		t.Fatal(err)
	}
	send([]process{{identity: identity{pid: runner}}}, syscall.SIGSTOP)
	time.Sleep(timeout)
	err = os.WriteFile(filepath.Join(h.Workdir, "resumed"), nil, 0o600)
	Wake(runner)
	if o := h.End(handle); o.State != engine.Succeeded || err != nil {
		t.Errorf("got %+v and %v, want a success", o, err)
	}
}

func TestDraftsOnAnotherDiskLeaveOnlyWhatIsKept(t *testing.T) {
	h := enginetest.NewHarness(t, withGrace(0))
	other, err := os.MkdirTemp("/dev/shm", "gonogo-test") //nolint:usetesting // it has to be on another disk
	if err != nil {
		t.Skip("there is no second disk:", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(other) })
	job := h.Job(0, `echo $GONOGO_ATTEMPT > "$OUT"`)
	job.Files = []engine.TaskFile{{Variable: "OUT", Path: filepath.Join(other, "results", "out"), Output: true}}
	h.End(h.Submit(job, engine.Attempt{Key: h.Key(0, 0, 1)})[0])
	if entries, _ := os.ReadDir(other); len(entries) != 1 {
		t.Errorf("got %v, want only the output", entries)
	}
	o := h.End(h.Submit(job, engine.Attempt{Key: h.Key(0, 0, 2)})[0])
	results, _ := os.ReadDir(filepath.Join(other, "results"))
	if len(o.Kept) != 1 || !files.Exists(filepath.Join(o.Kept[0].Location, "OUT", "out")) || len(results) != 1 {
		t.Errorf("got %+v and %v, want the first version kept outside the results", o, results)
	}
}
