//go:build linux || darwin

package dataflow

import (
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task"
)

const template = "gs://templates/count.json"

var fakeCloud = enginetest.Cloud{Project: gcptest.Project, Region: "us-central1", Staging: "gs://staging"}

// The test binary is the local engine's runner and the Beam program too.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == task.Command {
		os.Exit(task.Main(os.Args[2:], blob.NewClient()))
	} else if len(os.Args) > 1 && os.Args[1] == "pipeline" {
		os.Exit(gcptest.LaunchPipeline(os.Args[2:]))
	}
	m.Run()
}

func placeOn(j *engine.TaskSpec, c enginetest.Cloud) {
	j.Cloud = &engine.Cloud{Project: c.Project, Staging: c.Staging, Placement: engine.CloudPlacement{Region: c.Region}}
	Settings.Set(j, PipelineLaunch{Style: python})
}

// placeFor runs a pipeline before each of the contract's scripts, which so stands for the rest of a launch command.
func placeFor(t *testing.T, google *gcpapi.Client, c enginetest.Cloud, beam string, poll time.Duration) enginetest.Place {
	root := t.TempDir()
	return enginetest.Place{
		Connect: func() engine.Engine {
			return New(google, local.Open(root, 200*time.Millisecond, blob.NewClient()), poll)
		},
		Adapt: func(j *engine.TaskSpec) {
			if j.Cloud == nil {
				placeOn(j, c)
				j.Script = beam + " $" + optionsVariable + " >/dev/null 2>&1\n" + j.Script
			}
		},
		Lacks: map[enginetest.Feature]string{
			enginetest.StagedOutputs: "a pipeline's workers write its files themselves",
			enginetest.Leases:        "workers run nothing of ours, so only the deadline that a job was created with holds it",
		},
	}
}

type fake struct {
	*enginetest.Harness
	google *gcptest.Google
	beam   string
}

func newFake(t *testing.T) fake {
	g, beam := gcptest.Start(t), "env GORACE=atexit_sleep_ms=0"
	g.Put(template, "{}")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, word := range append(g.Env(), self, "pipeline") {
		beam += " " + shell.Quote(word)
	}
	client := gcpapi.NewClientIn(g.Getenv)
	client.FirstWait = time.Millisecond
	place := func(t *testing.T) enginetest.Place { return placeFor(t, client, fakeCloud, beam, 50*time.Millisecond) }
	return fake{enginetest.NewHarness(t, place), g, beam}
}

// start has a fake's pipelines behave in one way, ten minutes to the second.
func start(t *testing.T, p gcptest.Pipeline) fake {
	t.Parallel()
	f := newFake(t)
	f.google.SetPipeline(p)
	f.google.SetSpeed(600)
	return f
}

func (f fake) command() *engine.TaskSpec {
	j := f.Job(0, f.beam+" $"+optionsVariable)
	placeOn(j, fakeCloud)
	return j
}

func (f fake) template() *engine.TaskSpec {
	j := f.command()
	j.Script = ""
	Settings.Set(j, PipelineLaunch{Template: template})
	return j
}

func (f fake) launch(j *engine.TaskSpec) engine.Handle {
	return f.Submit(j, engine.Attempt{Key: f.Key(0, 0, 1)})[0]
}

func (f fake) counters(handle engine.Handle) (c *engine.Counters) {
	f.Until("workers", func() bool {
		c = f.Observe(handle).Counters
		return c != nil && c.Workers > 0
	})
	return c
}

func TestContract(t *testing.T) {
	t.Parallel()
	enginetest.Run(t, func(t *testing.T) enginetest.Place { return newFake(t).Place })
}

func TestContractInARealProject(t *testing.T) {
	c, beam := enginetest.RealCloud(t), os.Getenv("GONOGO_TEST_BEAM")
	if beam == "" {
		t.Skip("set GONOGO_TEST_BEAM to a Python command that runs a small pipeline and waits for it")
	}
	enginetest.Run(t, func(t *testing.T) enginetest.Place { return placeFor(t, gcpapi.NewClient(), c, beam, 10*time.Second) })
}

func TestALostReplyToACreateLeavesOneJob(t *testing.T) {
	for name, job := range map[string]func(fake) *engine.TaskSpec{"command": fake.command, "template": fake.template} {
		t.Run(name, func(t *testing.T) {
			f := start(t, gcptest.Pipeline{})
			f.google.LoseReply("POST /dataflow", 1)
			j, attempts := job(f), []engine.Attempt{{Key: f.Key(0, 0, 1)}}
			_, err := f.Engine.Submit(t.Context(), j, attempts)
			if _, refused := errors.AsType[*engine.Refusal](err); refused {
				t.Fatal(err)
			}
			found, err := f.Connect().Find(t.Context(), j, attempts)
			if err != nil || found[0] == "" {
				t.Fatalf("found %q: %v", found, err)
			}
			f.counters(found[0])
			if o, jobs := f.Stop(found[0]), f.google.Jobs(); o.State != engine.Cancelled || o.Expiry != "" || len(jobs) != 1 || jobs[0].Live {
				t.Errorf("got %+v, and %+v; want it cancelled, and its one job ended", o, jobs)
			}
		})
	}
}

func TestOptionsReachTheJobThroughTFDS(t *testing.T) {
	f := start(t, gcptest.Pipeline{Length: time.Minute})
	j := f.command()
	Settings.Set(j, PipelineLaunch{Style: tfds})
	j.Script = f.beam + " --beam_pipeline_options=experiments=own$" + optionsVariable
	j.Cloud.Labels, j.Cloud.PrivateIP = map[string]string{"team": "nlp"}, true
	j.Cloud.Placement.Machine, j.Cloud.Placement.Nodes = "n2-standard-2", 7
	if handle := f.Submit(j, engine.Attempt{Key: f.Key(0, 0, 1), Deadline: time.Hour})[0]; f.End(handle).State != engine.Succeeded {
		t.Fatal(f.Log(handle, 0))
	}
	for _, want := range []string{
		`["own"]`, `"team":"nlp"`, engine.RunLabel, "WORKER_IP_PRIVATE", "n2-standard-2", `"maxNumWorkers":7`, deadlineOption + "=3600",
	} {
		if request := string(f.google.Jobs()[0].Request); !strings.Contains(request, want) {
			t.Errorf("%s lacks %s", request, want)
		}
	}
}

func TestWorkersThatCannotStartCostMoneyAndSayWhy(t *testing.T) {
	const complaint = "ERROR: datasets/ is not a valid editable requirement"
	f := start(t, gcptest.Pipeline{Workers: 450, StartupError: complaint})
	handle := f.launch(f.command())
	if c := f.counters(handle); c.Workers != 450 || c.Work != 0 || c.CostUSD == 0 || math.Round(c.HourlyUSD) != 32 {
		t.Errorf("got %+v; want 450 workers that cost $32 an hour and do no work", c)
	}
	f.Says(handle, complaint)
}

func TestBusyWorkersAreCountedAcrossPages(t *testing.T) {
	f := start(t, gcptest.Pipeline{Workers: 450, Busy: 71, Length: 100 * time.Hour})
	if c := f.counters(f.launch(f.template())); c.Workers != 450 || c.Busy != 71 || c.Work == 0 || c.Fraction == 0 {
		t.Errorf("got %+v; want 71 of 450 workers busy, and progress", c)
	}
}

func TestAFailedJobHasItsFirstErrorAndItsCostOnce(t *testing.T) {
	f := start(t, gcptest.Pipeline{Workers: 60, Length: time.Minute, Fails: "NameError: name 'x' is not defined"})
	o, want := f.End(f.launch(f.command())), vcpuHour+3.75*memoryGBHour+25*diskGBHour
	if o.State != engine.Failed || !strings.HasPrefix(o.Reason, "NameError") || math.Abs(o.Counters.CostUSD-want) > 1e-9 {
		t.Errorf("got %+v, %+v; want $%g", o, o.Counters, want)
	}
}

func TestTheServiceStopsAJobAtItsDeadline(t *testing.T) {
	for want, a := range map[engine.Expiry]engine.Attempt{
		engine.TimedOut:   {Timeout: time.Minute},
		engine.LeaseEnded: {Deadline: time.Minute, Leased: true},
	} {
		t.Run(string(want), func(t *testing.T) {
			f := start(t, gcptest.Pipeline{})
			a.Key = f.Key(0, 0, 1)
			if o := f.End(f.Submit(f.template(), a)[0]); o.State != engine.Cancelled || o.Expiry != want || f.google.Jobs()[0].MachineSeconds != 60 {
				t.Errorf("got %+v; want it cancelled by its deadline after a minute", o)
			}
		})
	}
}

func TestACommandThatCreatesNoJobFails(t *testing.T) {
	f := start(t, gcptest.Pipeline{})
	j := f.command()
	j.Script = "true"
	if o := f.End(f.launch(j)); o.State != engine.Failed || !strings.Contains(o.Reason, "without creating") {
		t.Errorf("got %+v; want a failure for want of a job", o)
	}
}

func TestAJobIsAdoptedByItsResource(t *testing.T) {
	f := start(t, gcptest.Pipeline{})
	own, adopted := f.launch(f.template()), f.command()
	adopted.Cloud.Adopted = f.google.Jobs()[0].Resource
	if f.Stop(f.launch(adopted)); f.Observe(own).State != engine.Cancelled || len(f.google.Jobs()) != 1 {
		t.Errorf("got %+v; want the one job, cancelled", f.google.Jobs())
	}
}
