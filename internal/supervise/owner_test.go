package supervise

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// endCounter is an owner that notes which attempts have ended.
type endCounter struct{ ended map[engine.Key]bool }

func (*endCounter) Attempt(key engine.Key, _ *job.Table) engine.Attempt {
	return engine.Attempt{Key: key}
}

func (c *endCounter) Observe(_ context.Context, r StepReport) error {
	for _, a := range r.Ended {
		c.ended[a.Key] = true
	}
	return nil
}

// Whenever the order comes and the supervisor dies, a cancelled task stops for good, and every other gets exactly its own attempts.
func TestWithdrawingATaskSparesTheOthers(t *testing.T) {
	const tasks, cancelled, failing = 5, 3, 0
	for seed := range uint64(200) {
		random, one := rand.New(rand.NewPCG(seed, 0)), spec(tasks, 2)
		ends := &endCounter{ended: map[engine.Key]bool{}}
		one.Retries, one.Job.Independent, one.Owner = 1, true, ends
		s := newSimulation(t, ledger.Run{}, one)
		s.name, s.fate = fmt.Sprint("seed ", seed), func(a engine.Attempt) fate {
			f := fate{wait: time.Duration(random.IntN(20)) * time.Second, length: time.Minute}
			switch a.Key.Task {
			case cancelled:
				f.length = 1000 * time.Hour
			case failing:
				f.failure = []string{"preempted", "deps", "input"}[random.IntN(3)]
			}
			return f
		}
		ordered := s.now.Add(time.Duration(random.IntN(400)) * time.Second)
		s.fault = func() error {
			if s.withdrawals == nil && !s.now.Before(ordered) {
				s.withdrawals = []ledger.TaskCancellation{{ID: 1, Task: cancelled}}
			}
			return map[int]error{0: errCrash, 1: errLost}[random.IntN(40)]
		}
		for s.run.State.Live() {
			s.live()
		}
		s.checkEnd()
		states := make([][]ledger.State, tasks)
		for _, a := range s.attempts {
			states[a.Key.Task] = append(states[a.Key.Task], a.State)
			if !ends.ended[a.Key] {
				s.fail("the owner has not heard that %s ended; want to hear of every end", a.Key)
			}
		}
		want := regexp.MustCompile(`^failed \[\[failed failed\] \[succeeded\] \[succeeded\] \[(cancelled)?\] \[succeeded\]\]$`)
		if got := fmt.Sprintf("%s %s", s.run.State, states); !want.MatchString(got) {
			s.fail("the run ends as %s; want only the failing task to fail, twice, and the cancelled one to stop", got)
		}
	}
}
