//go:build linux || darwin

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
)

// story is one user with one job file, called job, and a fake Google Cloud.
type story struct {
	*testing.T
	*gcptest.Google
	dir, marks string
	env        []string
}

// newStory gives the tasks a folder, $MARKS, in which they can leave proof that they ran.
func newStory(t *testing.T, file string) *story {
	t.Parallel()
	s := &story{T: t, Google: gcptest.Start(t), dir: t.TempDir(), marks: t.TempDir()}
	s.env = append(append(os.Environ(), s.Env()...), testPoll, "GONOGO_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	s.AddImage("python:3.12", "amd64")
	file = "gonogo: 1\nname: job\nregions: [us-central1]\n" + strings.ReplaceAll(file, "$MARKS", s.marks)
	if err := os.WriteFile(filepath.Join(s.dir, "gonogo.yaml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *story) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "gonogo", append(args, "--format", "json")...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// gonogo returns the status that a command prints, and what it says besides.
func (s *story) gonogo(args ...string) (status run.Status, said string) {
	s.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, &status); err != nil || status.ID == "" {
		s.Fatalf("gonogo %v: %v\n%s%s", args, err, out, &stderr)
	}
	return status, stderr.String()
}

func (s *story) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *story) billing() bool {
	return slices.ContainsFunc(s.Jobs(), func(j gcptest.Job) bool { return j.Live })
}

// ran returns what the tasks have added to $MARKS/ran.
func (s *story) ran() []string {
	text, _ := os.ReadFile(filepath.Join(s.marks, "ran"))
	return slices.Sorted(slices.Values(strings.Fields(string(text))))
}

// Each supervisor is killed at its first call, the next at its second, and so on, with that call's reply lost.
func TestSupervisorsKilledBetweenCallsLeaveNothingTwiceOrBilling(t *testing.T) {
	const work = "jobs:\n  train: {tasks: 2, run: echo $GONOGO_TASK_INDEX >> $MARKS/ran}\n  eval: {companion: true, run: echo eval >> $MARKS/ran; sleep 600}"
	for _, c := range []struct {
		engine, file, creates string
		jobs                  int
		ran                   []string
	}{
		{"batch", work, "POST .*/jobs\\?", 2, []string{"0", "1", "eval"}},
		{"vertex", strings.ReplaceAll(work, "run:", "image: 'python:3.12', run:"), "POST .*/customJobs($|\\?)", 3, []string{"0", "1", "eval"}},
		{"dataflow", "tasks: 2\ntemplate: gs://templates/count.json", "POST .*flexTemplates", 2, nil},
	} {
		t.Run(c.engine, func(t *testing.T) {
			s := newStory(t, "engine: "+c.engine+"\nbudget: 50\n"+c.file)
			s.SetPipeline(gcptest.Pipeline{Workers: 1, Busy: 1, Length: time.Second})
			s.AddBucket("templates", "us-central1")
			s.Put("gs://templates/count.json", "{}")
			s.LoseReply(c.creates, 1)
			var pid, left atomic.Int64
			byTasks := regexp.MustCompile(`token|computeMetadata`)
			s.OnCall(func(call string) {
				if victim := pid.Load(); victim > 0 && !byTasks.MatchString(call) && left.Add(-1) == 0 {
					_ = syscall.Kill(int(victim), syscall.SIGKILL)
				}
			})
			var status run.Status
			kills := 0
			for args := []string{"run", "--yes"}; status.State == "" || status.State == ledger.Interrupted; kills++ {
				cmd := s.command(args...)
				left.Store(int64(kills + 1))
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				pid.Store(int64(cmd.Process.Pid))
				_ = cmd.Wait()
				pid.Store(0)
				if out, _ := s.command("status", "job").Output(); json.Unmarshal(out, &status) == nil && status.ID != "" {
					args = []string{"resume", "job", "--yes"}
				}
				if status.State == ledger.Interrupted && cmd.Args[1] == "run" {
					kills = -1 // the live check is behind, and the count starts again
				}
			}
			if status.State != ledger.Succeeded || kills < 3 || len(s.Jobs()) != c.jobs || s.billing() || !slices.Equal(s.ran(), c.ran) {
				t.Errorf("after %d kills the run has %s (%s), with %d jobs, billing %v, and ran %v; "+
					"want success after 3 or more, with %d jobs, no billing, and %v",
					kills, status.State, status.Reason, len(s.Jobs()), s.billing(), s.ran(), c.jobs, c.ran)
			}
		})
	}
}

func TestIdleWorkersAreDiagnosedAndCancelled(t *testing.T) {
	const workers = 450
	s := newStory(t, "engine: dataflow\nresources: {nodes: 450}\nrun: pipeline")
	// After six minutes the clock slows down, so that a busy machine cannot make the supervisor late.
	s.SetSpeed(120)
	const pipError = "ERROR: tools/ is not a valid editable requirement. It should either be a path to a local project or a VCS URL"
	s.SetPipeline(gcptest.Pipeline{Workers: workers, StartupError: pipError})
	s.OnCall(func(string) {
		if jobs := s.Jobs(); len(jobs) > 0 && jobs[0].MachineSeconds/workers > 6*60 {
			s.SetSpeed(10)
		}
	})
	status, said := s.gonogo("run", "--yes")
	if len(status.Diagnoses) == 0 || status.Diagnoses[0].Cause != "deps" || !strings.Contains(status.Reason, "450 workers did nothing") {
		t.Fatalf("got %+v; want the cause deps, and 450 workers that did nothing\n%s", status, said)
	}
	if idle := time.Duration(s.Jobs()[0].MachineSeconds/workers) * time.Second; idle > 15*time.Minute || s.billing() || len(s.Jobs()) > 1 {
		t.Errorf("the workers idled for %s; %d jobs, billing %v", idle, len(s.Jobs()), s.billing())
	}
}

func TestAnAbandonedRunEndsWithinTheCostThatWasShown(t *testing.T) {
	for _, engine := range []string{"batch", "vertex"} {
		t.Run(engine, func(t *testing.T) {
			// Each task costs a dollar a second.
			s := newStory(t, "engine: "+engine+`
budget: 30
jobs:
  train: {image: "python:3.12", tasks: 2, rate: 3600, run: echo train >> $MARKS/ran; sleep 600}
  eval: {image: "python:3.12", companion: true, rate: 3600, run: echo eval >> $MARKS/ran; sleep 600}`)
			status, said := s.gonogo("run", "--yes", "--detach")
			s.until("all have started", func() bool { return len(s.ran()) == 3 })
			if err := syscall.Kill(status.SupervisorPID, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			s.until("all have ended", func() bool { return !s.billing() })
			shown, _ := strconv.ParseFloat(regexp.MustCompile(`at most \$([\d.]+\d)`).FindStringSubmatch(said)[1], 64)
			var cost float64
			for _, j := range s.Jobs() {
				cost += j.MachineSeconds
			}
			if cost > shown || cost < shown/2 {
				t.Errorf("it cost $%.2f, and $%.2f was shown", cost, shown)
			}
			if status, _ = s.gonogo("cancel", "job"); status.Jobs[0].Tasks.Failed > 0 {
				t.Errorf("the budget's end counts as a failure: %+v", status)
			}
		})
	}
}

func TestAWaitBetweenTwoTasksIsNoStockOut(t *testing.T) {
	s := newStory(t, "engine: batch\nfailover_after: 4s\ntasks: 2\nparallelism: 1\nrun: echo started >> $MARKS/ran; sleep $((5 - 5 * GONOGO_TASK_INDEX))")
	file := filepath.Join(s.dir, "gonogo.yaml")
	text, err := os.ReadFile(file)
	text = bytes.Replace(text, []byte("us-central1"), []byte("us-central1, us-east1"), 1)
	if err = errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	s.gonogo("run", "--yes", "--detach")
	s.until("the first task", func() bool { return len(s.ran()) > 0 })
	s.Hold(true)
	s.until("its end", func() bool {
		status, _ := s.gonogo("status", "job")
		return status.Jobs[0].Tasks.Succeeded > 0
	})
	s.Hold(false)
	if status, said := s.gonogo("resume", "job"); status.State != ledger.Succeeded || len(s.Jobs()) != 1 {
		t.Errorf("%s in %d jobs\n%s", status.State, len(s.Jobs()), said)
	}
}

func TestOneBadTaskOfAThousandIsAllThatAResumeRuns(t *testing.T) {
	s := newStory(t, `
engine: batch
tasks: 1000
parallelism: 8
run: echo $GONOGO_TASK_INDEX >> $MARKS/ran; [ $GONOGO_TASK_INDEX != 617 ] || [ -e $MARKS/mended ]`)
	s.env = append(s.env, "GONOGO_POLL=0.5s")
	status, said := s.gonogo("run", "--yes")
	if got := status.Jobs[0].Tasks; status.State != ledger.Failed || got.Succeeded != 999 || got.Failed != 1 || len(s.Jobs()) != 1 {
		t.Fatalf("got %+v; want a failed run of one job, in which 999 tasks succeeded and 1 failed\n%s", status, said)
	}
	if err := errors.Join(os.Remove(filepath.Join(s.marks, "ran")), os.WriteFile(filepath.Join(s.marks, "mended"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if status, _ = s.gonogo("resume", "job", "--yes"); status.State != ledger.Succeeded || !slices.Equal(s.ran(), []string{"617"}) {
		t.Errorf("the resume ran %v: %+v", s.ran(), status)
	}
}

func TestAHundredThousandTasksAreOneSmallRequestAndCheapToPoll(t *testing.T) {
	s := newStory(t, "engine: batch\ntasks: shards.tsv\nparallelism: 100\nrun: echo $SHARD")
	var table strings.Builder
	table.WriteString("--env SHARD\n")
	for i := range 100_000 {
		fmt.Fprintf(&table, "a-shard-with-a-name-as-long-as-real-ones-are-%06d\n", i)
	}
	if err := os.WriteFile(filepath.Join(s.dir, "shards.tsv"), []byte(table.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Hold(true)
	s.gonogo("run", "--yes", "--detach")
	const look = `GET .*/jobs/[\w-]+($|\?)`
	s.until("the first look", func() bool { return s.Calls(look) > 0 })
	looks, calls := s.Calls(look), s.Calls(".")
	s.until("three more", func() bool { return s.Calls(look) >= looks+3 })
	if each := (s.Calls(".") - calls) / (s.Calls(look) - looks); each > 3 {
		t.Errorf("a poll takes %d calls", each)
	}
	if jobs := s.Jobs(); len(jobs) != 1 || jobs[0].Tasks != 100_000 || len(jobs[0].Request) > 20_000 {
		t.Errorf("%d jobs, the first with %d tasks in %d bytes", len(jobs), jobs[0].Tasks, len(jobs[0].Request))
	}
	if status, _ := s.gonogo("cancel", "job"); status.State != ledger.Cancelled || s.billing() {
		t.Errorf("got %+v; want a cancelled run, and no billing", status)
	}
}
