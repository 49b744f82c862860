//go:build linux || darwin

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

func (s *served) words(file string) []string {
	text, _ := os.ReadFile(filepath.Join(s.home, file)) // a task may be yet to write it
	return strings.Fields(string(text))
}

func TestAServerResumesARunInTheEnvironmentThatItBeganWith(t *testing.T) {
	s := serve(t, []string{"LR=0.9", "SEED=7"})
	s.write("sweep.yaml", `{gonogo: 1, tasks: 2, run: 'echo "$LR/$SEED" >> seen'}`)
	s.env = slices.DeleteFunc(s.env, func(variable string) bool { return variable == "SEED=7" })
	s.gonogo([]string{"LR=0.1"}, "run", "sweep.yaml", "--pilot", "1")
	s.write("sweep.yaml", `{gonogo: 1, tasks: 2, run: 'echo edited >> seen'}`)

	run := s.owner().ended(ask[run.Status](s.owner(), "POST /runs/sweep/resume", api.Resume{}).ID)
	if got, want := s.words("seen"), []string{"0.1/", "0.1/"}; !slices.Equal(got, want) {
		t.Errorf("the tasks saw %q, want %q", got, want)
	}
	if !slices.ContainsFunc(run.Events, func(e ledger.Event) bool { return strings.Contains(e.Message, "sweep.yaml has changed") }) {
		t.Errorf("no event says that the file has changed: %+v", run.Events)
	}

	s.gonogo([]string{"HF_TOKEN=a-token"}, "run", "sweep.yaml", "--pilot", "1")
	s.owner().refusedWith(http.StatusBadRequest, "lacks HF_TOKEN; in a terminal", "POST /runs/sweep/resume", api.Resume{})
}

func TestAServerRerunsTheTasksThatWentDownWithIt(t *testing.T) {
	s := serve(t, nil)
	s.write("long.yaml", `{gonogo: 1, tasks: 2, run: 'echo $PPID >> groups; [ $(wc -l < groups) != 2 ] || sleep 600'}`)
	s.gonogo(nil, "run", "long.yaml", "--pilot", "1")
	run := ask[run.Status](s.owner(), "POST /runs/long/resume", api.Resume{})
	waitUntil(t, "the second task runs", func() bool { return len(s.words("groups")) == 2 })

	_ = s.signal(syscall.SIGKILL) // its error is that signal
	group, err := strconv.Atoi(s.words("groups")[1])
	must(t, err)
	must(t, syscall.Kill(-group, syscall.SIGKILL))
	s.start()
	if run = s.owner().ended(run.ID); run.State != ledger.Succeeded {
		t.Errorf("the run is %s (%s), want it to succeed", run.State, run.Reason)
	}
}

func TestInABrowserAResumeOnACloudShowsItsCostAndAsks(t *testing.T) {
	g := gcptest.Start(t)
	s := serve(t, append(g.Env(), testPoll, "GOOGLE_CLOUD_PROJECT="+gcptest.Project))
	s.write("job.yaml", `{gonogo: 1, engine: batch, regions: [us-central1], tasks: 2, resources: {accelerator: T4}, run: "true"}`)
	s.gonogo(nil, "run", "job.yaml", "--yes", "--pilot", "1")
	b := openBrowser(t, s)
	b.visit(s.SignInLink)

	g.SetQuota("NVIDIA_T4_GPUS", "us-central1", 0, 0)
	b.visit("/runs/job")
	b.press("#resume")
	b.sees("main", "NO-GO", "NVIDIA_T4_GPUS")

	g.SetQuota("NVIDIA_T4_GPUS", "us-central1", 8, 0)
	b.visit("/runs/job")
	b.press("#resume")
	b.sees("#most", "$")
	b.inspect("resume")
	if run := ask[run.Status](s.owner(), "GET /runs/job", api.StatusQuery{}); run.State != ledger.Stopped {
		t.Fatalf("the run is %s before the question is answered, want it still stopped", run.State)
	}
	b.press("#confirm")
	b.sees("#summary", "succeeded")
}

func TestATeamSeesWhatAResumeWouldHold(t *testing.T) {
	_, _, member, _ := serveOnGoogle(t)
	failing := "{gonogo: 1, engine: batch, timeout: 10m, resources: {accelerator: 'T4:2'}, run: 'false'}"
	run := member.ended(ask[run.Status](member, "POST /runs", failing).ID)
	rest := ask[api.ResumePreview](member, "POST /runs/"+run.ID+"/remainder", api.Resume{}).Rest
	if rest == nil || rest.Hold == nil || *rest.Hold != ledger.AmountOf(20) || rest.Unit != ledger.Minutes {
		t.Errorf("got %+v, want a hold of 20 minutes", rest)
	}
}
