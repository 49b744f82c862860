package supervise

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

func spec(tasks, slots int, change ...func(*engine.JobSpec)) engine.JobSpec {
	s := engine.JobSpec{Job: engine.TaskSpec{Name: "job", Tasks: tasks}, Slots: slots}
	for _, f := range change {
		f(&s)
	}
	return s
}

func TestDecide(t *testing.T) {
	now := time.Unix(1e6, 0)
	past := func(job, task, number int, state ledger.State) ledger.AttemptRecord {
		a := ledger.AttemptRecord{Key: engine.Key{Job: job, Task: task, Attempt: number}, Rate: 2, State: state, Handle: "h",
			Started: now.Add(-time.Hour)}
		if !state.Live() {
			a.Ended = now.Add(-time.Minute)
		}
		return a
	}
	failure := func(task, number int, outlook ledger.Outlook, ago time.Duration) ledger.AttemptRecord {
		a := past(0, task, number, ledger.Failed)
		a.Outlook, a.Started, a.Ended = outlook, now.Add(-ago), now.Add(-ago)
		return a
	}
	times := func(n int, attempt func(i int) ledger.AttemptRecord) (all []ledger.AttemptRecord) {
		for i := range n {
			all = append(all, attempt(i))
		}
		return all
	}
	passing := func(i int) ledger.AttemptRecord { return failure(0, i+1, ledger.Transient, time.Hour) }
	shared := func(i int) ledger.AttemptRecord { return failure(i, 1, ledger.Shared, 0) }
	needs := func(n engine.Needs) func(*engine.JobSpec) { return func(s *engine.JobSpec) { s.Job.Needs = n } }
	late := shared(0)
	late.Started = now.Add(-time.Hour)
	justEnded := past(0, 0, 1, ledger.Succeeded)
	justEnded.Ended = now
	var (
		companion = func(s *engine.JobSpec) { s.Companion = true }
		after0    = func(s *engine.JobSpec) { s.After = []int{0} }
		retry     = func(s *engine.JobSpec) { s.Retries = 1 }
		timeout   = func(s *engine.JobSpec) { s.Timeout = time.Hour }
		rate      = func(s *engine.JobSpec) { s.Rate = 2 }
		stall     = func(s *engine.JobSpec) { s.Stall = time.Minute }
		cancelled = ledger.Run{Stop: ledger.Outcome{State: ledger.Cancelled}}
		running   = attempts{past(0, 0, 1, ledger.Running)}
		failed    = attempts{past(0, 0, 1, ledger.Failed)}
		succeeded = attempts{past(0, 0, 1, ledger.Succeeded)}
	)
	for name, c := range map[string]struct {
		run      ledger.Run
		specs    []engine.JobSpec
		attempts []ledger.AttemptRecord
		want     string
	}{
		"fills the free slots":        {specs: specs{spec(9, 3)}, attempts: running, want: "start /0/1.1 start /0/2.1"},
		"waits for an earlier job":    {specs: specs{spec(1, 1), spec(1, 1, after0)}, attempts: running},
		"then starts the later":       {specs: specs{spec(1, 1), spec(1, 1, after0)}, attempts: succeeded, want: "start /1/0.1"},
		"or skips it":                 {specs: specs{spec(1, 1), spec(1, 1, after0)}, attempts: failed, want: "end failed"},
		"one bad task stops no other": {specs: specs{spec(2, 1)}, attempts: failed, want: "start /0/1.1"},
		"retries":                     {specs: specs{spec(1, 1, retry)}, attempts: failed, want: "start /0/0.2"},
		"only so often": {
			specs: specs{spec(1, 1, retry)}, attempts: append(failed, past(0, 0, 2, ledger.Failed)), want: "end failed",
		},
		"a resume tries the failed anew": {
			run: ledger.Run{Round: 1}, specs: specs{spec(2, 2)}, attempts: append(failed, past(0, 1, 1, ledger.Succeeded)),
			want: "start /0/0.2",
		},
		"leaves a timeout to a machine": {specs: specs{spec(1, 1, timeout)}, attempts: running},
		"companions start first":        {specs: specs{spec(1, 1), spec(1, 1, companion)}, want: "start /1/0.1"},
		"and have a grace period": {
			specs: specs{spec(1, 1), spec(1, 1, companion)}, attempts: attempts{justEnded, past(1, 0, 1, ledger.Running)},
		},
		"and then end": {
			specs: specs{spec(1, 1), spec(1, 1, companion)}, attempts: append(succeeded, past(1, 0, 1, ledger.Running)),
			want: "stop group-done",
		},
		"a cancel starts nothing": {run: cancelled, specs: specs{spec(9, 3)}, attempts: running, want: "stop run-stops"},
		"and ends the run":        {run: cancelled, specs: specs{spec(9, 3)}, want: "end cancelled"},
		"unless it came too late": {run: cancelled, specs: specs{spec(1, 1)}, attempts: succeeded, want: "end succeeded"},
		"within budget":           {run: ledger.Run{Budget: new(2.1)}, specs: specs{spec(2, 1, rate)}, attempts: running},
		"over budget": {
			run: ledger.Run{Budget: new(2.0)}, specs: specs{spec(2, 2, rate)}, attempts: running, want: "stop run-stops order stopped",
		},
		"or only warns": {
			run: ledger.Run{Budget: new(1.0), WarnOnBudget: true}, specs: specs{spec(1, 1, rate)}, attempts: running,
		},

		"a transient fault is waited out": {specs: specs{spec(1, 1)}, attempts: attempts{failure(0, 1, ledger.Transient, 0)}},
		"and costs no retry":              {specs: specs{spec(1, 1)}, attempts: times(maxTransient, passing), want: "start /0/0.6"},
		"up to a limit of its own":        {specs: specs{spec(1, 1)}, attempts: times(maxTransient+1, passing), want: "end failed"},
		"a final fault is not retried": {
			specs: specs{spec(2, 1, retry)}, attempts: attempts{failure(0, 1, ledger.Final, 0)}, want: "start /0/1.1",
		},
		"the first tasks all fail alike": {specs: specs{spec(99, 1)}, attempts: times(maxFirstTasks, shared), want: "order failed"},
		"but not while one of them runs": {
			specs: specs{spec(99, 1)}, attempts: append(times(4, shared), past(0, 4, 1, ledger.Running), shared(5)),
		},
		"nor for a few": {specs: specs{spec(99, 1)}, attempts: times(2, shared), want: "start /0/2.1"},
		"a job that cannot work ends all": {
			specs: specs{spec(1, 1), spec(1, 1)}, attempts: append(times(1, shared), past(1, 0, 1, ledger.Running)),
			want: "stop run-stops order failed",
		},
		"unless it had been working": {specs: specs{spec(1, 1), spec(1, 1)}, attempts: attempts{late, past(1, 0, 1, ledger.Running)}},
		"a stall stops the run":      {specs: specs{spec(1, 1, stall)}, attempts: running, want: "stop run-stops order stopped"},
		"a queue is no stall":        {specs: specs{spec(1, 1, stall)}, attempts: attempts{past(0, 0, 1, ledger.Queued)}},
		"a pilot is spread": {
			run: ledger.Run{Pilot: 3}, specs: specs{spec(30, 9)}, want: "start /0/5.1 start /0/15.1 start /0/25.1",
		},
		"and holds back later jobs": {
			run: ledger.Run{Pilot: 1}, specs: specs{spec(3, 1), spec(1, 1, after0)},
			attempts: attempts{past(0, 1, 1, ledger.Succeeded)}, want: "end stopped",
		},
		"jobs share the CPUs": {
			specs: specs{spec(1, 1, needs(engine.Needs{CPUs: 3})), spec(9, 4, needs(engine.Needs{CPUs: 1}))},
			want:  "start /0/0.1 start /1/0.1",
		},
		"and the memory": {specs: specs{spec(9, 9, needs(engine.Needs{MemoryGiB: 7}))}, want: "start /0/0.1 start /0/1.1"},
		"and GPUs, fractions too": {
			specs: specs{spec(2, 2, needs(engine.Needs{GPUs: 0.5})), spec(2, 2, needs(engine.Needs{GPUs: 1}))},
			want:  "start /0/0.1[a] start /0/1.1[a] start /1/0.1[b]",
		},
		"a companion never blocks all": {
			specs:    specs{spec(1, 1, companion, needs(engine.Needs{CPUs: 4})), spec(2, 2, needs(engine.Needs{CPUs: 4}))},
			attempts: running, want: "start /1/0.1",
		},
	} {
		r := newRun(c.run, c.specs, engine.Traits{Backoff: time.Second,
			Capacity: &engine.HostCapacity{CPUs: 4, MemoryGiB: 16, GPUs: []string{"a", "b"}}})
		for _, a := range c.attempts {
			r.replay(a)
		}
		r.fillQueues()
		r.sweep(now)
		r.jobs[0].lastActive = now.Add(-time.Hour)
		if got := describe(decide(r, now)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestATimeoutOnAServiceIsTheSupervisors(t *testing.T) {
	r := newRun(ledger.Run{}, []engine.JobSpec{{Job: engine.TaskSpec{Tasks: 1}, Slots: 1, Timeout: time.Hour}}, engine.Traits{})
	started := time.Now()
	r.replay(ledger.AttemptRecord{Key: engine.Key{Attempt: 1}, State: ledger.Running, Handle: "h", Started: started})
	if got, want := describe(decide(r, started.Add(time.Hour))), "stop timeout"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func describe(d decision) string {
	var words []string
	for _, s := range d.start {
		words = append(words, strings.TrimSuffix(fmt.Sprint("start ", s.Key.String(), s.Devices), "[]"))
	}
	for _, s := range d.stop {
		words = append(words, "stop "+string(s.cause))
	}
	if d.order.State != "" {
		words = append(words, "order "+string(d.order.State))
	}
	if d.end.State != "" {
		words = append(words, "end "+string(d.end.State))
	}
	return strings.Join(words, " ")
}

func TestAPilotHasExactlyItsNumberOfTasks(t *testing.T) {
	for tasks := 1; tasks < 120; tasks++ {
		for n := 1; n <= tasks; n++ {
			picked := 0
			for task := range tasks {
				if inPilot(task, tasks, n) {
					picked++
				}
			}
			if picked != n {
				t.Fatalf("a pilot of %d among %d has %d", n, tasks, picked)
			}
		}
	}
}

type (
	specs    = []engine.JobSpec
	attempts = []ledger.AttemptRecord
)
