package supervise

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

func spec(tasks, slots int, change ...func(*ledger.Spec)) ledger.Spec {
	s := ledger.Spec{Job: engine.Job{Name: "job", Tasks: tasks}, Slots: slots}
	for _, f := range change {
		f(&s)
	}
	return s
}

func TestDecide(t *testing.T) {
	now := time.Unix(1e6, 0)
	past := func(job, task, number int, state ledger.State) ledger.Attempt {
		a := ledger.Attempt{Key: engine.Key{Job: job, Task: task, Attempt: number}, State: state, Handle: "h", Started: now.Add(-time.Hour)}
		if !state.Live() {
			a.Ended = now.Add(-time.Minute)
		}
		return a
	}
	justEnded := past(0, 0, 1, ledger.Succeeded)
	justEnded.Ended = now
	var (
		companion = func(s *ledger.Spec) { s.Companion = true }
		after0    = func(s *ledger.Spec) { s.After = []int{0} }
		retry     = func(s *ledger.Spec) { s.Retries = 1 }
		timeout   = func(s *ledger.Spec) { s.Timeout = time.Hour }
		rate      = func(s *ledger.Spec) { s.Rate = 2 }
		cancelled = ledger.Run{Stop: ledger.Outcome{State: ledger.Cancelled}}
		running   = []ledger.Attempt{past(0, 0, 1, ledger.Running)}
		failed    = []ledger.Attempt{past(0, 0, 1, ledger.Failed)}
		succeeded = []ledger.Attempt{past(0, 0, 1, ledger.Succeeded)}
	)
	for name, c := range map[string]struct {
		run      ledger.Run
		specs    []ledger.Spec
		attempts []ledger.Attempt
		want     string
	}{
		"fills the free slots":           {specs: []ledger.Spec{spec(9, 3)}, attempts: running, want: "start /0/1.1 start /0/2.1"},
		"waits for an earlier job":       {specs: []ledger.Spec{spec(1, 1), spec(1, 1, after0)}, attempts: running},
		"then starts the later":          {specs: []ledger.Spec{spec(1, 1), spec(1, 1, after0)}, attempts: succeeded, want: "start /1/0.1"},
		"or skips it":                    {specs: []ledger.Spec{spec(1, 1), spec(1, 1, after0)}, attempts: failed, want: "end failed"},
		"one bad task stops no other":    {specs: []ledger.Spec{spec(2, 1)}, attempts: failed, want: "start /0/1.1"},
		"retries":                        {specs: []ledger.Spec{spec(1, 1, retry)}, attempts: failed, want: "start /0/0.2"},
		"only so often":                  {specs: []ledger.Spec{spec(1, 1, retry)}, attempts: append(failed, past(0, 0, 2, ledger.Failed)), want: "end failed"},
		"a resume tries the failed anew": {run: ledger.Run{Round: 1}, specs: []ledger.Spec{spec(2, 2)}, attempts: append(failed, past(0, 1, 1, ledger.Succeeded)), want: "start /0/0.2"},
		"times out":                      {specs: []ledger.Spec{spec(1, 1, timeout)}, attempts: running, want: "stop timeout"},
		"companions start first":         {specs: []ledger.Spec{spec(1, 1), spec(1, 1, companion)}, want: "start /1/0.1"},
		"and have a grace period":        {specs: []ledger.Spec{spec(1, 1), spec(1, 1, companion)}, attempts: []ledger.Attempt{justEnded, past(1, 0, 1, ledger.Running)}},
		"and then end":                   {specs: []ledger.Spec{spec(1, 1), spec(1, 1, companion)}, attempts: append(succeeded, past(1, 0, 1, ledger.Running)), want: "stop group-done"},
		"a cancel starts nothing":        {run: cancelled, specs: []ledger.Spec{spec(9, 3)}, attempts: running, want: "stop run-stops"},
		"and ends the run":               {run: cancelled, specs: []ledger.Spec{spec(9, 3)}, want: "end cancelled"},
		"unless it came too late":        {run: cancelled, specs: []ledger.Spec{spec(1, 1)}, attempts: succeeded, want: "end succeeded"},
		"within budget":                  {run: ledger.Run{Budget: new(2.1)}, specs: []ledger.Spec{spec(2, 1, rate)}, attempts: running},
		"over budget":                    {run: ledger.Run{Budget: new(2.0)}, specs: []ledger.Spec{spec(2, 2, rate)}, attempts: running, want: "stop run-stops order stopped"},
		"or only warns":                  {run: ledger.Run{Budget: new(1.0), WarnOnBudget: true}, specs: []ledger.Spec{spec(1, 1, rate)}, attempts: running},
	} {
		r := newRun(c.run, c.specs)
		for _, a := range c.attempts {
			r.replay(a)
		}
		r.fillQueues()
		if got := describe(decide(r, now)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func describe(d decision) string {
	var words []string
	for _, key := range d.start {
		words = append(words, fmt.Sprint("start ", key))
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
