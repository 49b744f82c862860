package enginetest

import (
	"os"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// write starts an attempt at the first job, with the file out.txt in $OUT and the folder parts in $DIR.
func (h *Harness) write(script string, attempt int) engine.Handle {
	h.Helper()
	job := h.Job(0, script)
	job.Files = []engine.TaskFile{
		{Variable: "OUT", Path: h.Storage + "/results/out.txt", Output: true},
		{Variable: "DIR", Path: h.Storage + "/results/parts/", Output: true, Folder: true},
	}
	return h.Submit(job, engine.Attempt{Key: h.Key(0, 0, attempt)})[0]
}

// holds requires that a folder has just these files, each given as NAME=TEXT, at any depth. A task reads it, as it may be in a bucket.
func (h *Harness) holds(folder string, want ...string) {
	h.Helper()
	job := h.Job(1, `find "$IN/" -type f | while read -r path; do echo "${path##*/}=$(cat "$path")"; done`)
	job.Files = []engine.TaskFile{{Variable: "IN", Path: folder + "/", Folder: true}}
	handle := h.Submit(job, engine.Attempt{Key: h.Key(1, 0, h.waves+1)})[0]
	h.End(handle)
	if got := slices.Sorted(slices.Values(strings.Fields(h.Log(handle, 0)))); !slices.Equal(got, want) {
		h.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

// keeps requires that an attempt has kept one folder.
func (h *Harness) keeps(o engine.Observation, kind engine.KeptKind, want ...string) {
	h.Helper()
	if len(o.Kept) != 1 || o.Kept[0].Kind != kind {
		h.Fatalf("got %+v, want one folder of %s files", o, kind)
	}
	h.holds(strings.TrimSuffix(o.Kept[0].Location, "/"), want...)
}

func companion(h *Harness) {
	h.needs(StagedOutputs)
	handle := h.write(`
		trap 'echo last > "$OUT"; exit 3' TERM
		{ echo first; until [ -e "$DIR/a" ]; do sleep 0.05; done; echo ready >&2; sleep 600; } | sort > "$DIR/a" &
		wait`, 1)
	h.Says(handle, "ready")
	if o := h.cancel(handle, engine.Stop{Publish: true}); o.State != engine.Succeeded || len(o.Kept) > 0 {
		h.Fatalf("got %+v, want a success with nothing kept; its log: %s", o, h.Log(handle, 0))
	}
	h.holds(h.Storage+"/results", "a=first", "out.txt=last")
}

func unpublished(h *Harness) {
	h.needs(StagedOutputs)
	const script = `echo half > "$DIR/a"; case $GONOGO_ATTEMPT in 1) exit 1;; 2) echo ready; sleep 600;; 3) ;; 4) rm "$DIR/a"; exit 1;; esac`
	h.keeps(h.End(h.write(script, 1)), engine.Unpublished, "a=half")
	cancelled := h.write(script, 2)
	h.Says(cancelled, "ready")
	h.keeps(h.Stop(cancelled), engine.Unpublished, "a=half")
	h.keeps(h.End(h.write(script, 3)), engine.Unpublished, "a=half") // it has not written $OUT
	if o := h.End(h.write(script, 4)); len(o.Kept) > 0 {
		h.Errorf("got %+v, want nothing kept of a task that left no file", o)
	}
}

func replaced(h *Harness) {
	h.needs(StagedOutputs)
	const script = `echo $GONOGO_ATTEMPT > "$OUT"; echo $GONOGO_ATTEMPT > "$DIR/$GONOGO_ATTEMPT"`
	if o := h.End(h.write(script, 1)); o.State != engine.Succeeded || len(o.Kept) > 0 {
		h.Fatalf("got %+v, want a success with nothing kept", o)
	}
	h.keeps(h.End(h.write(script, 2)), engine.Replaced, "out.txt=1")
	h.holds(h.Storage+"/results", "1=1", "2=2", "out.txt=2")
}

func backgroundWriters(h *Harness) {
	h.needs(StagedOutputs)
	handle := h.write(`sleep 600 & echo whole | { sleep 1; cat > "$OUT"; } &`, 1)
	if o, log := h.End(handle), h.Log(handle, 0); o.State != engine.Succeeded || !strings.Contains(log, "left running: sleep") {
		h.Fatalf("got %+v and %q, want a success whose log names what was ended", o, log)
	}
	h.holds(h.Storage+"/results", "out.txt=whole")
}

func secrets(h *Harness) {
	const variable = "GONOGO_TEST_SECRET"
	h.must(os.Setenv(variable, "first-line\nsecond-line")) // Setenv of the test is closed to parallel ones
	job := h.Job(0, `echo "$KEY"; printf first- >&2; sleep 1; echo line`)
	job.Secrets = map[string]string{"KEY": "env:" + variable}
	handle := h.Submit(job, engine.Attempt{Key: h.Key(0, 0, 1)})[0]
	h.End(handle)
	if got, want := h.Log(handle, 0), strings.Repeat("[redacted]\n", 3); got != want {
		h.Errorf("got %q, want %q", got, want)
	}
}
