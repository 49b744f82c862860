package enginetest

import (
	"errors"
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/engine"
)

func endsAndOutput(h *Harness) {
	handles := h.Start(`echo out; echo err >&2; (exit $((GONOGO_TASK_INDEX * 7))); echo after`, h.Key(0, 0, 1), h.Key(0, 1, 1))
	if o := h.End(handles[0]); o.State != engine.Succeeded || o.Ended.IsZero() || h.Log(handles[0], 4) != "err\nafter\n" {
		h.Errorf("task 0: %+v, %q", o, h.Log(handles[0], 0))
	}
	if o := h.End(handles[1]); o.State != engine.Failed || *o.ExitCode != 7 || o.Reason == "" || h.Log(handles[1], 0) != "out\nerr\n" {
		h.Errorf("task 1: %+v, %q", o, h.Log(handles[1], 0))
	}
}

func variables(h *Harness) {
	const awkward = "a 'b' \"c\" $(exit 1) `d`;\n*"
	job := &engine.Job{
		Name: "job", Workdir: h.Workdir, Tasks: 9, Env: map[string]string{"SHARED": awkward},
		Script: `printf '%s|' "$GONOGO_TASK_INDEX" "$GONOGO_TASK_COUNT" "$GONOGO_ATTEMPT" "$SHARED" "$OWN"`,
	}
	handle := h.submit(job, []engine.Attempt{{Key: h.Key(0, 4, 2), Env: map[string]string{"OWN": awkward}}})[0]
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
}

func adoption(h *Harness) {
	key := h.Key(0, 0, 1)
	if found, err := h.Engine.Find(h.Context(), key); found != "" || err != nil {
		h.Fatalf("found %q, %v before it was submitted", found, err)
	}
	handle := h.Start("sleep 600", key)[0]
	h.Engine = h.connect()
	for _, want := range []bool{false, true} {
		if found, err := h.Engine.Find(h.Context(), key); found != handle || err != nil || h.Observe(found).State.Ended() != want {
			h.Fatalf("found %q, %v; want %q with ended %v", found, err, handle, want)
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

func refusal(h *Harness) {
	key := h.Key(0, 0, 1)
	job := &engine.Job{Name: "job", Script: "true", Workdir: filepath.Join(h.Workdir, "absent"), Tasks: 1}
	handles, err := h.Engine.Submit(h.Context(), job, []engine.Attempt{{Key: key}})
	if _, refused := errors.AsType[*engine.Refusal](err); !refused || len(handles) > 0 {
		h.Fatalf("got %v, %v", handles, err)
	}
	if found, err := h.Engine.Find(h.Context(), key); found != "" || err != nil {
		h.Errorf("found %q, %v", found, err)
	}
}
