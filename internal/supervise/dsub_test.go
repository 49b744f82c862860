package supervise

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Whenever the order comes and the supervisor dies, a withdrawn task stops for good, and every other gets exactly its own attempts.
func TestWithdrawingATaskSparesTheOthers(t *testing.T) {
	const tasks, withdrawn, doomed = 5, 3, 0
	logs := t.TempDir()
	for seed := range uint64(200) {
		random, one := rand.New(rand.NewPCG(seed, 0)), spec(tasks, 2)
		one.Retries, one.Job.Dsub = 1, &dsub.Job{Logging: logs, LogEvery: year, Checkpoints: logs}
		s := newSimulation(t, ledger.Run{}, one)
		s.name, s.fate = fmt.Sprint("seed ", seed), func(a engine.Attempt) fate {
			f := fate{wait: time.Duration(random.IntN(20)) * time.Second, length: time.Minute}
			switch a.Key.Task {
			case withdrawn:
				f.length = 1000 * time.Hour
			case doomed:
				f.failure = []string{"preempted", "deps", "input"}[random.IntN(3)]
			}
			return f
		}
		ordered := s.now.Add(time.Duration(random.IntN(400)) * time.Second)
		s.fault = func() error {
			if s.withdrawals == nil && !s.now.Before(ordered) {
				s.withdrawals = []ledger.Withdrawal{{ID: 1, Task: withdrawn}}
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
		}
		if got := fmt.Sprintf("%s %s", s.run.State, states); !regexp.MustCompile(`^failed \[\[failed failed\] \[succeeded\] \[succeeded\] \[(cancelled)?\] \[succeeded\]\]$`).MatchString(got) {
			s.fail("the run ends as %s", got)
		}
	}
}
