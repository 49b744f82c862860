//go:build linux

package staged_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/shell"
)

const results = "gs://staging/results"

// writing returns a job with the file $OUT and the folder $DIR for outputs.
func (f fake) writing(script string) *engine.TaskSpec {
	j := f.job(script)
	j.Files = []engine.TaskFile{
		{Variable: "OUT", Path: results + "/out", Output: true}, {Variable: "DIR", Path: results + "/dir", Output: true, Folder: true},
	}
	return j
}

func (f fake) wantObject(url, want string) {
	f.Helper()
	if got, _ := f.google.Get(url); got != want {
		f.Errorf("%s has %q, want %q", url, got, want)
	}
}

// onlyKept returns the one folder that an attempt has left.
func (f fake) onlyKept(kept []engine.Kept, kind engine.KeptKind) string {
	f.Helper()
	if len(kept) != 1 || kept[0].Kind != kind {
		f.Fatalf("got %+v, want one folder of %s files", kept, kind)
	}
	return kept[0].Location
}

func TestEachOfBatchsOwnTriesKeepsWhatItWrote(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	j := f.writing(`echo $GONOGO_ATTEMPT > $OUT; ln -s nowhere $DIR/link; [ $GONOGO_ATTEMPT = 3 ]; rm $DIR/link`)
	o, log := f.run(j, engine.Attempt{Retries: 2})
	if o.State != engine.Succeeded || len(o.Kept) != 2 {
		t.Fatalf("got %+v, want a success that has kept two tries: %s", o, log)
	}
	f.wantObject(o.Kept[0].Location+"/OUT/out", "1\n")
	f.wantObject(o.Kept[1].Location+"/OUT/out", "2\n")
	f.wantObject(results+"/out", "3\n")
}

func TestOnlyObjectsThatChangeAreKept(t *testing.T) {
	onEach(t, func(f fake) {
		f.google.Put(results+"/out", "same\n")
		f.google.Put(results+"/dir/a b/c", "old\n")
		f.google.Put(results+"/dir/other", "other\n")
		o, _ := f.run(f.writing(`echo same > $OUT; mkdir "$DIR/a b"; echo new > "$DIR/a b/c"`), engine.Attempt{})
		kept := f.onlyKept(o.Kept, engine.Replaced)
		f.wantObject(kept+"/DIR/a b/c", "old\n")
		f.wantObject(kept+"/OUT/out", "")
		f.wantObject(kept+"/DIR/other", "")
		f.wantObject(results+"/dir/a b/c", "new\n")
	})
}

func TestOddNamesAreKeptInAnImageWithoutFind(t *testing.T) {
	t.Parallel()
	tools := t.TempDir()
	for name := range strings.FieldsSeq("sh cat cp cut date grep head ln ls mkdir mkfifo mktemp mv rm sleep sort tail tar gzip wc") {
		program, err := exec.LookPath(name)
		if err = errors.Join(err, os.Symlink(program, filepath.Join(tools, name))); err != nil {
			t.Fatal(err)
		}
	}
	f := onBatch.start(t, poll)
	names := []string{"-n", ".hidden/..dots", "a*/[b] $c", `back\slash`, "é/it's"}
	script := "echo > $OUT; cd $DIR; mkdir .hidden 'a*' é"
	for _, name := range names {
		f.google.Put(results+"/dir/"+name, "old\n")
		script += "; echo $GONOGO_ATTEMPT > " + shell.Quote(name)
	}
	j := f.writing(script + "; [ $GONOGO_ATTEMPT = 2 ]")
	j.Env = map[string]string{"PATH": tools}
	o, log := f.run(j, engine.Attempt{Retries: 1})
	if o.State != engine.Succeeded || len(o.Kept) != 2 {
		t.Fatalf("got %+v, want a success that has kept its first try and what it replaced: %s", o, log)
	}
	want := map[engine.KeptKind]string{engine.Unpublished: "1\n", engine.Replaced: "old\n"}
	for _, name := range names {
		f.wantObject(results+"/dir/"+name, "2\n")
		for _, kept := range o.Kept {
			f.wantObject(kept.Location+"/DIR/"+name, want[kept.Kind])
		}
	}
}

func TestAnOutputThatComesHomeKeepsTheLastVersionAndItsMode(t *testing.T) {
	onEach(t, func(f fake) {
		path := filepath.Join(f.TempDir(), "scores")
		f.must(os.WriteFile(path, []byte("old"), 0o600))
		j := f.job(`printf new > $OUT`)
		j.Files = []engine.TaskFile{{Variable: "OUT", Path: path, Output: true}}
		f.run(j, engine.Attempt{})
		for range 2 {
			kept, err := f.Engine.(engine.Collector).Collect(f.Context(), j, f.wave(j)[0])
			f.must(err)
			earlier, _ := os.ReadFile(filepath.Join(f.onlyKept(kept, engine.Replaced), "OUT", "scores"))
			now, _ := os.ReadFile(path)
			if info, _ := os.Stat(path); string(earlier) != "old" || string(now) != "new" || info.Mode() != 0o600 {
				f.Errorf("got %q with mode %v, and %q was kept; want new, 0600 and old", now, info.Mode(), earlier)
			}
		}
	})
}

// The daemon holds the pipe of the slow filter, has a session of its own, and ignores its signal.
func TestAFilterFinishesThoughADaemonHoldsItsPipe(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.writing(`exec 3> >(sort | { sleep 1; gzip; } > $DIR/sorted.gz)
			setsid sh -c 'trap "" TERM; echo $$ > $OUT; exec sleep 600' &
			until [ -s $OUT ]; do sleep 0.05; done; printf 'b\na\n' >&3; echo first; echo second > /dev/stderr`)
		o, log := f.run(j, engine.Attempt{})
		if want := "first\nsecond\ngonogo: ended what the task had left running: sleep\n"; o.State != engine.Succeeded || log != want {
			f.Fatalf("got %+v and %q, want a success and %q", o, log, want)
		}
		zipped, _ := f.google.Get(results + "/dir/sorted.gz")
		sorted, err := gzip.NewReader(strings.NewReader(zipped))
		f.must(err)
		if text, err := io.ReadAll(sorted); err != nil || string(text) != "a\nb\n" {
			f.Errorf("got %q, want both lines: %v", text, err)
		}
		pid, _ := f.google.Get(results + "/out")
		if command, _ := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/cmdline"); bytes.HasPrefix(command, []byte("sleep")) {
			f.Error("the daemon has outlived its task")
		}
	})
}

func TestAnOutputThatIsCutShortFailsItsTaskAndIsKept(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	o, log := f.run(f.writing(`{ echo half; exec sleep 600; } > $OUT &`), engine.Attempt{})
	if o.State != engine.Failed || !strings.Contains(log, "may be incomplete") {
		t.Errorf("got %+v and %q, want a failure that says why", o, log)
	}
	f.wantObject(f.onlyKept(o.Kept, engine.Unpublished)+"/OUT/out", "half\n")
	f.wantObject(results+"/out", "")
}

func TestACompanionHasTimeToPublish(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.writing(`trap 'echo last >> $DIR/scores; exit 3' TERM; echo first > $DIR/scores; echo ready; sleep 600 & wait`)
		handles := f.Submit(j, f.wave(j)...)
		f.Says(handles[0], "ready")
		f.Until("the end", func() bool {
			f.must(f.Engine.Cancel(f.Context(), handles, engine.Stop{Publish: true}))
			return f.Observe(handles[0]).State.Ended()
		})
		if o := f.Observe(handles[0]); o.State != engine.Succeeded || len(o.Kept) > 0 {
			f.Errorf("got %+v, want a success", o)
		}
		f.wantObject(results+"/dir/scores", "first\nlast\n")
	})
}
