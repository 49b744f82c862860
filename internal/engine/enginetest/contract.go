package enginetest

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

func endsAndOutput(h *Harness) {
	handles := h.Start(`echo out; echo err >&2; (exit $((GONOGO_TASK_INDEX * 7))); echo after`, h.Key(0, 0, 1), h.Key(0, 1, 1))
	o := h.End(handles[0])
	if o.State != engine.Succeeded || o.Started.IsZero() || o.Ended.Before(o.Started) || h.Log(handles[0], 4) != "err\nafter\n" {
		h.Errorf("task 0: %+v, %q", o, h.Log(handles[0], 0))
	}
	if o := h.End(handles[1]); o.State != engine.Failed || *o.ExitCode != 7 || o.Reason == "" || h.Log(handles[1], 0) != "out\nerr\n" {
		h.Errorf("task 1: %+v, %q", o, h.Log(handles[1], 0))
	}
}

func variables(h *Harness) {
	const awkward = "a 'b' \"c\" $(exit 1) `d`;\n*"
	job := h.Job(0, `printf '%s|' "$GONOGO_TASK_INDEX" "$GONOGO_TASK_COUNT" "$GONOGO_ATTEMPT" "$SHARED" "$OWN"`)
	job.Tasks, job.Env = 9, map[string]string{"SHARED": awkward}
	handle := h.Submit(job, engine.Attempt{Key: h.Key(0, 4, 2), Env: map[string]string{"OWN": awkward}})[0]
	h.End(handle)
	if got, want := h.Log(handle, 0), "4|9|2|"+awkward+"|"+awkward+"|"; got != want {
		h.Errorf("got %q, want %q", got, want)
	}
}

func folders(h *Harness) {
	const script = `for dir in "$GONOGO_CHECKPOINT_DIR" "$GONOGO_SHARED_DIR"; do printf x >> "$dir/f"; cat "$dir/f"; echo; done`
	for _, step := range []struct {
		key  engine.Key
		want string
	}{{h.Key(0, 0, 1), "x\nx\n"}, {h.Key(0, 0, 2), "xx\nxx\n"}, {h.Key(0, 1, 1), "x\nxxx\n"}, {h.Key(1, 0, 1), "x\nxxxx\n"}} {
		handle := h.Start(script, step.key)[0]
		if h.End(handle); h.Log(handle, 0) != step.want {
			h.Errorf("%s: got %q, want %q", step.key, h.Log(handle, 0), step.want)
		}
	}
	job, to := h.Job(0, script), h.TempDir()
	h.must(h.prepare(job, nil))
	files, err := h.Engine.Fetch(h.Context(), job, filepath.Join(to, "own"), filepath.Join(to, "shared"))
	own, _ := os.ReadFile(filepath.Join(to, "own", "0", "f"))
	shared, _ := os.ReadFile(filepath.Join(to, "shared", "f"))
	if files != 3 || err != nil || string(own) != "xx" || string(shared) != "xxxx" {
		h.Errorf("fetched %d files, %q and %q: %v", files, own, shared, err)
	}
}

func adoption(h *Harness) {
	job, attempts := h.Job(0, "echo ready; sleep 600"), []engine.Attempt{{Key: h.Key(0, 0, 1)}}
	h.must(h.prepare(job, attempts))
	if found := h.find(job, attempts); found != "" {
		h.Fatalf("found %q before it was submitted", found)
	}
	handle := h.send(job, attempts)[0]
	h.Says(handle, "ready")
	h.Engine = h.Connect()
	for _, want := range []bool{false, true} {
		if found := h.find(job, attempts); found != handle || h.Observe(found).State.Ended() != want {
			h.Fatalf("found %q; want %q with ended %v", found, handle, want)
		}
		h.Stop(handle)
	}
}

func cancel(h *Harness) {
	deaf := h.Start(`trap '' TERM; echo ready; sleep 600`, h.Key(0, 0, 1))[0]
	polite := h.Start(`trap 'exit 0' TERM; echo ready; sleep 600 & wait`, h.Key(1, 0, 1))[0]
	for _, handle := range []engine.Handle{deaf, polite} {
		h.Says(handle, "ready")
		if o := h.Stop(handle); o.State != engine.Cancelled {
			h.Errorf("%s: %+v", handle, o)
		}
	}
}

func cancelAfterEnd(h *Harness) {
	handle := h.Start("true", h.Key(0, 0, 1))[0]
	h.End(handle)
	if o := h.Stop(handle); o.State != engine.Succeeded {
		h.Errorf("got %+v", o)
	}
}

// outputs has one task write a file, and a later one read it.
func outputs(h *Harness) {
	h.needs(StagedOutputs)
	path := h.Storage + "/results/a b.txt"
	read := func(attempt int) string {
		job := h.Job(1, `cat "$IN"`)
		job.Files = []engine.TaskFile{{Variable: "IN", Path: path}}
		handle := h.Submit(job, engine.Attempt{Key: h.Key(1, 0, attempt)})[0]
		if h.End(handle).State != engine.Succeeded {
			return "nothing"
		}
		return h.Log(handle, 0)
	}
	job := h.Job(0, `echo $GONOGO_ATTEMPT > "$OUT"; trap 'exit 0' TERM; echo written; case $GONOGO_ATTEMPT in 1) exit 1;; 2) sleep 600 & wait;; esac`)
	for i, want := range []string{"nothing", "nothing", "3\n"} {
		handle := h.Submit(job, engine.Attempt{Key: h.Key(0, 0, i+1), Files: []engine.TaskFile{{Variable: "OUT", Path: path, Output: true}}})[0]
		if h.Says(handle, "written"); i == 1 {
			h.Stop(handle)
		}
		if h.End(handle); read(i+1) != want {
			h.Errorf("after attempt %d the output is not %q; its log: %s", i+1, want, h.Log(handle, 0))
		}
	}
}

func timeout(h *Harness) {
	handle := h.Submit(h.Job(0, "sleep 600"), engine.Attempt{Key: h.Key(0, 0, 1), Timeout: time.Second})[0]
	if o := h.End(handle); o.State != engine.Cancelled || o.Expiry != engine.TimedOut {
		h.Errorf("got %+v", o)
	}
}

func lease(h *Harness) {
	h.needs(Leases)
	job, attempts := h.Job(0, "echo ready; sleep 600"), []engine.Attempt{{Key: h.Key(0, 0, 1), Leased: true}}
	h.must(h.prepare(job, attempts))
	h.must(h.Engine.Lease(h.Context(), job, time.Now().Add(time.Hour)))
	handle := h.send(job, attempts)[0]
	h.Says(handle, "ready")
	h.must(h.Engine.Lease(h.Context(), job, time.Now()))
	if o := h.End(handle); o.State != engine.Cancelled || o.Expiry != engine.LeaseEnded {
		h.Errorf("got %+v", o)
	}
}

func refusal(h *Harness) {
	job, attempts := h.Job(0, "true"), []engine.Attempt{{Key: h.Key(0, 0, 1)}}
	job.Workdir = filepath.Join(h.Workdir, "absent")
	var handles []engine.Handle
	err := h.prepare(job, attempts)
	if err == nil {
		handles, err = h.Engine.Submit(h.Context(), job, attempts)
	}
	if _, refused := errors.AsType[*engine.Refusal](err); !refused || len(handles) > 0 {
		h.Fatalf("got %v, %v", handles, err)
	}
	if found := h.find(job, attempts); found != "" {
		h.Errorf("found %q", found)
	}
}
