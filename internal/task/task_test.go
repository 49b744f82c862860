//go:build linux || darwin

package task

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
)

// bare is the least that makes an engine of an Executor.
type bare struct{ *Executor }

func (bare) Traits() engine.Traits {
	return engine.Traits{Poll: 100 * time.Millisecond, Patience: 10 * time.Second, Capacity: &engine.HostCapacity{CPUs: 1}}
}

func (bare) Request(j *engine.TaskSpec, _ []engine.Attempt) (json.RawMessage, error) {
	return json.Marshal(j)
}

func withGrace(grace time.Duration) enginetest.Subject {
	return func(t *testing.T) enginetest.Place {
		root := t.TempDir()
		connect := func() engine.Engine { return bare{NewExecutor(root, grace, gcpapi.NewClient().Blobs())} }
		return enginetest.Place{Connect: connect, Storage: t.TempDir()}
	}
}

// The test binary is the runner too, as gonogo is.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == Command {
		os.Exit(Main(os.Args[2:], gcpapi.NewClient().Blobs()))
	}
	m.Run()
}

func TestContractInContainers(t *testing.T) {
	image := enginetest.Image(t)
	enginetest.Run(t, func(t *testing.T) enginetest.Place {
		place := withGrace(time.Second)(t)
		place.Adapt = func(j *engine.TaskSpec) { j.Image = image }
		t.Cleanup(func() {
			prefix := "name=gonogo-" + strings.ToLower(filepath.Base(filepath.Dir(place.Storage)))
			if left, err := askRuntime(context.Background(), "podman", "ps", "--all", "--quiet", "--filter", prefix); left != "" || err != nil {
				t.Errorf("containers are left: %s %v", left, err)
			}
		})
		return place
	})
}

func TestContractWithABucket(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", enginetest.Storage(t, "bucket").URL())
	enginetest.Run(t, func(t *testing.T) enginetest.Place {
		place := withGrace(200 * time.Millisecond)(t)
		place.Storage = "gs://bucket/" + filepath.Base(filepath.Dir(place.Storage))
		return place
	})
}

func TestALargeObjectIsKeptInItsBucket(t *testing.T) {
	server := enginetest.Storage(t, "bucket")
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL())
	h := enginetest.NewHarness(t, withGrace(0))
	write := func(attempt, size int) []engine.Kept {
		job := h.Job(0, fmt.Sprintf(`head -c %d /dev/zero > "$OUT"`, size))
		job.Files = []engine.TaskFile{{Variable: "OUT", Path: "gs://bucket/model", Output: true}}
		return h.End(h.Submit(job, engine.Attempt{Key: h.Key(0, 0, attempt)})[0]).Kept
	}
	if kept := append(write(1, largeObject), write(2, largeObject)...); len(kept) > 0 {
		t.Errorf("got %v, want nothing kept of the same bytes", kept)
	}
	kept := write(3, 1)
	if len(kept) != 1 {
		t.Fatalf("got %v, want one folder", kept)
	}
	if old, err := server.GetObject(blob.Split(kept[0].Location + "/OUT/model")); err != nil || len(old.Content) != largeObject {
		t.Errorf("got %d bytes and %v in %s, want the old object", len(old.Content), err, kept[0].Location)
	}
}

// alive returns those of the process ids in a log that are still running.
func alive(h *enginetest.Harness, handle engine.Handle) []process {
	all, err := listProcesses()
	if err != nil {
		h.Fatal(err)
	}
	printed := strings.Fields(h.Log(handle, 0))
	return slices.DeleteFunc(all, func(p process) bool { return !slices.Contains(printed, strconv.Itoa(p.pid)) })
}

func TestCancelReachesTheWholeTree(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs setsid and /proc")
	}
	h := enginetest.NewHarness(t, withGrace(200*time.Millisecond))
	handle := h.Start(`
		deaf='trap "" TERM; echo $$; exec sleep 600'
		sh -c "$deaf" &                              # a child
		(setsid sh -c "$deaf" &)                     # a daemon, known only by its mark
		(env -i PATH="$PATH" sh -c "$deaf" &)        # an orphan, known only by its session
		env -i PATH="$PATH" setsid sh -c "$deaf" &   # known only by its parent, which SIGTERM ends
		wait`, h.Key(0, 0, 1))[0]
	h.Until("four processes", func() bool { return len(alive(h, handle)) == 4 })
	if o := h.Stop(handle); o.State != engine.Cancelled || len(alive(h, handle)) > 0 {
		t.Errorf("got %+v, with %v alive; want it cancelled, with none", o, alive(h, handle))
	}
}

func TestAChildHasTheGracePeriodThoughItsShellIsGone(t *testing.T) {
	h := enginetest.NewHarness(t, withGrace(time.Minute))
	handle := h.Start(`sh -c 'trap "sleep 0.3; echo saved; exit" TERM; echo ready; while :; do sleep 0.05; done'; true`, h.Key(0, 0, 1))[0]
	h.Says(handle, "ready")
	if h.Stop(handle); !strings.Contains(h.Log(handle, 0), "saved") {
		t.Errorf("got %q; want saved, from the trap", h.Log(handle, 0))
	}
}

func TestNothingOutlivesItsTask(t *testing.T) {
	for script, want := range map[string]engine.AttemptState{
		"sleep 600 & echo $!":                      engine.Succeeded,
		"sleep 600 & echo $!; kill -9 $PPID; wait": engine.Failed,
	} {
		h := enginetest.NewHarness(t, withGrace(0))
		handle := h.Start(script, h.Key(0, 0, 1))[0]
		if o := h.End(handle); o.State != want {
			t.Errorf("%s: got %+v; want %v", script, o, want)
		}
		if runtime.GOOS == "linux" || want == engine.Succeeded {
			h.Until("the child to go", func() bool { return len(alive(h, handle)) == 0 })
		}
	}
}

func TestSubmittingAKeyAgainStartsNothing(t *testing.T) {
	h := enginetest.NewHarness(t, withGrace(0))
	for range 2 {
		h.End(h.Start("echo ran >> count", h.Key(0, 0, 1))[0])
	}
	if text, _ := os.ReadFile(h.Workdir + "/count"); string(text) != "ran\n" {
		t.Errorf("got %q; want one line, from one start", text)
	}
}

func TestCountGPUs(t *testing.T) {
	card := &fstest.MapFile{Data: []byte("Model: \t\t NVIDIA L4\nIRQ: 1\n")}
	for want, root := range map[account.Host]fstest.MapFS{
		{}:                        {},
		{AcceleratorUnsure: true}: {"dev/dxg": {}},
		{Accelerator: "NVIDIA L4", Count: 2}: {
			"proc/driver/nvidia/gpus/0/information": card, "proc/driver/nvidia/gpus/1/information": card, "dev/nvidiactl": {},
		},
	} {
		var got account.Host
		if countGPUs(&got, root); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
