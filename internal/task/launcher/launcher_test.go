//go:build linux

package launcher_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// A plain folder stands in for the bucket, and the task itself leaves the supervisor's orders in it.
func TestATaskEndsAsTheProtocolSays(t *testing.T) {
	const published, kept = "b/results/out", "b/job/unpublished/0.1.0/OUT/out"
	const write, wait = `cat "$IN" > "$OUT"; cd "$GONOGO_CHECKPOINT_DIR/../.."; `, "; sleep 600"
	for name, c := range map[string]struct {
		script    string
		timeout   time.Duration
		end, file string
	}{
		"a success":         {script: "true", end: "0.", file: published},
		"a failure":         {script: "exit 3", end: "3.", file: kept},
		"an order":          {script: "mkdir stop; : > stop/0.1" + wait, end: "143.cancelled", file: kept},
		"an order for all":  {script: "mkdir s; printf publish > s/unit; mv s stop" + wait, end: "0.", file: published},
		"the lease's end":   {script: "echo 1 > lease" + wait, end: "143.lease", file: kept},
		"a timeout":         {script: "true" + wait, timeout: 3 * time.Second, end: "143.timeout", file: kept},
		"a deaf task's end": {script: `trap "" TERM; echo 1 > lease` + wait, end: "137.lease", file: kept},
	} {
		for _, shell := range []string{"dash", "busybox"} {
			t.Run(name+" under "+shell, func(t *testing.T) {
				t.Parallel()
				mounts, said := launch(t, shell, write+c.script, c.timeout)
				marks, _ := filepath.Glob(mounts + "/b/job/state/*")
				text, _ := os.ReadFile(filepath.Join(mounts, c.file))
				if mark := ".0.1.end." + c.end + ".unit.0"; !strings.Contains(strings.Join(marks, " "), mark) || string(text) != "data" {
					t.Errorf("got %q and %q, want the mark %s and the input's copy in %s\n%s", marks, text, mark, c.file, said)
				}
			})
		}
	}
}

// launch runs a script with the input $IN and the output $OUT. It returns the folder of the buckets, and what was printed.
func launch(t *testing.T, shell, script string, timeout time.Duration) (mounts string, said []byte) {
	t.Helper()
	program, err := exec.LookPath(shell)
	if err != nil {
		t.Skip("it is not installed")
	}
	mounts = t.TempDir()
	path := os.Getenv("PATH")
	if shell == "busybox" {
		path = t.TempDir()
		if err := exec.CommandContext(t.Context(), program, "--install", "-s", path).Run(); err != nil {
			t.Fatal(err)
		}
		program = filepath.Join(path, "sh")
	}
	a := engine.Attempt{Key: engine.Key{Attempt: 1}, Timeout: timeout, Leased: true}
	a.Files = []engine.TaskFile{{Variable: "IN", Path: "toy://b/in"}, {Variable: "OUT", Path: "toy://b/results/out", Output: true}}
	l := launcher.Launcher{
		Job: &engine.TaskSpec{Tasks: 1}, Unit: "unit", First: a, Locate: "_index=0 _rank=0 _hosts=127.0.0.1",
		Beat: 100 * time.Millisecond, Grace: time.Second,
		Transport: launcher.BucketTransport{Mounts: mounts, Folder: "toy://b/job", Shared: "toy://b/shared"},
	}
	for name, text := range map[string]string{"b/in": "data", "b/job/units/unit/0.sh": l.Rows([]engine.Attempt{a})} {
		if err := files.Install(filepath.Join(mounts, name), strings.NewReader(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), program, "-c", l.Script(), "gonogo", script)
	cmd.Env = []string{"PATH=" + path, "TMPDIR=" + t.TempDir()}
	if said, err = cmd.CombinedOutput(); err != nil {
		t.Errorf("got %v, want the marks alone to tell of a task in an array", err)
	}
	return mounts, said
}

// A shell loses a signal that reaches a subshell before that has dropped the traps of its parent.
func TestAWatcherThatHasOnlyJustStartedIsEnded(t *testing.T) {
	text, err := os.ReadFile("main.sh")
	functions, _, found := strings.Cut(string(text), "\n_status=1 ")
	if !found {
		t.Fatalf("got %v, want main.sh with its functions first", err)
	}
	const script = `
		read_orders() { :; }; on_beat() { :; }
		_work=$1 _beat=0.1
		trap : TERM
		watch & _watcher=$!
		end_watch; exit 0`
	for range 10 {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		if err := exec.CommandContext(ctx, "sh", "-c", functions+script, "gonogo", t.TempDir()).Run(); err != nil {
			t.Fatalf("got %v, want the watcher to end", err)
		}
	}
}
