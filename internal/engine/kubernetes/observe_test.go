package kubernetes_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
)

// server is an API server with one Job and its one pod, which both go when the Job is deleted.
type server struct {
	jobStatus, podStatus string
	deleted              atomic.Bool
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch name := path.Base(r.URL.Path); {
	case r.Method == http.MethodDelete:
		s.deleted.Store(true)
	case name == "log":
		fmt.Fprintln(w, "2026-01-01T00:00:01Z hello")
	case r.Method != http.MethodGet || s.deleted.Load():
		fmt.Fprint(w, "{}")
	case name == "jobs":
		fmt.Fprintf(w, `{"items": [{"metadata": {"name": "job"}, "status": {%s}}]}`, s.jobStatus)
	default:
		fmt.Fprintf(w, `{"items": [{"metadata": {"name": "pod"}, "status": {%s}}]}`, s.podStatus)
	}
}

func serve(t *testing.T, api http.Handler) {
	listening := httptest.NewServer(api)
	t.Cleanup(listening.Close)
	const config = `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}]}`
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, fmt.Appendf(nil, config, listening.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", file)
}

func TestAnAttemptEndsAsItsPodDidAndLeavesNothing(t *testing.T) {
	const pod = `"phase": %q, "containerStatuses": [{"name": "task", "state": {%s}}]`
	const job, start = `"conditions": [{"type": %q, "status": "True"}]`, `"startedAt": "2026-01-01T00:00:00Z"`
	const exited = `"terminated": {"reason": %q, "exitCode": %d, "finishedAt": "2026-01-01T00:00:02Z", ` + start + `}`
	for name, test := range map[string]struct {
		jobStatus, phase, container string
		inspected, ended            engine.AttemptState
		reason, log                 string
	}{
		"success": {
			jobStatus: fmt.Sprintf(job, "Complete"), phase: "Succeeded", container: fmt.Sprintf(exited, "Completed", 0),
			inspected: engine.Succeeded, ended: engine.Succeeded, log: "hello\n",
		},
		"out of memory": {
			jobStatus: fmt.Sprintf(job, "Failed"), phase: "Failed", container: fmt.Sprintf(exited, "OOMKilled", 137),
			inspected: engine.Failed, ended: engine.Failed, reason: "OOMKilled", log: "hello\ngonogo: Kubernetes ended its pod",
		},
		"bad image": {
			phase: "Pending", container: `"waiting": {"reason": "InvalidImageName"}`,
			inspected: engine.Queued, ended: engine.Failed, reason: "InvalidImageName",
		},
		"cancelled": {
			phase: "Running", container: `"running": {` + start + `}`,
			inspected: engine.Running, ended: engine.Cancelled, log: "hello\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &server{jobStatus: test.jobStatus, podStatus: fmt.Sprintf(pod, test.phase, test.container)}
			serve(t, s)
			e, j := kubernetes.Open(t.TempDir(), time.Second, nil), &engine.TaskSpec{Run: "run", Tasks: 1, Step: engine.Step{Image: "image"}}
			handles, err := e.Submit(t.Context(), j, []engine.Attempt{{Key: engine.Key{Run: "run", Attempt: 1}}})
			if err != nil {
				t.Fatal(err)
			}
			if seen, err := engine.Inspect(t.Context(), e, handles); err != nil || seen[0].State != test.inspected || s.deleted.Load() {
				t.Fatalf("Inspect gives %+v and %v, want %s and the Job left alone", seen, err, test.inspected)
			}
			if test.ended == engine.Cancelled {
				if err := e.Cancel(t.Context(), handles, engine.Stop{}); err != nil {
					t.Fatal(err)
				}
			}
			if o := await(t, e, handles); o.State != test.ended || !strings.Contains(o.Reason, test.reason) || !s.deleted.Load() {
				t.Errorf("it ended as %+v, want %s for %q and the Job deleted", o, test.ended, test.reason)
			}
			log, err := e.Logs(t.Context(), handles[0], 0)
			if err != nil {
				t.Fatal(err)
			}
			defer log.Close()
			if text, _ := io.ReadAll(log); !strings.HasPrefix(string(text), test.log) {
				t.Errorf("the log is %q, want it to start with %q", text, test.log)
			}
		})
	}
}

func await(t *testing.T, e engine.Engine, handles []engine.Handle) engine.Observation {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		seen, err := e.Observe(t.Context(), handles)
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("Observe gives %+v and %v, want an end", seen, err)
		}
		if seen[0].State.Ended() {
			return seen[0]
		}
	}
}

// A helper that stayed would hold its quota and the claim for hours.
func TestReleaseRemovesTheHelperPodOfTheFirstRelease(t *testing.T) {
	var deleted atomic.Value
	serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			deleted.Store(path.Base(r.URL.Path))
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	root, j := t.TempDir(), &engine.TaskSpec{Run: "run", Step: engine.Step{Script: "true"}}
	(&kubernetes.Settings{Claim: "data"}).Store(j)
	if err := os.CopyFS(root, fstest.MapFS{"run/0/on-claim": {}}); err != nil {
		t.Fatal(err)
	}
	_, _ = kubernetes.Open(root, time.Second, nil).(engine.Releaser).Release(t.Context(), j) // the server refuses the rest
	if got := deleted.Load(); got != "run-0-courier" {
		t.Errorf("deleted the pod %v, want run-0-courier", got)
	}
}
