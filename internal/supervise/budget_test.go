package supervise

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

func TestABudgetStopAllowsForABusyMachine(t *testing.T) {
	const almost = 4900 * time.Millisecond
	start := time.Unix(1e6, 0)
	for name, c := range map[string]struct {
		tasks           int
		lasts, lag, ran time.Duration
		stops, kills    bool
	}{
		"a prompt supervisor lets the budget be spent": {tasks: 2, lasts: 5 * time.Second, ran: almost},
		"a late one stops that much sooner":            {tasks: 2, lasts: 5 * time.Second, lag: time.Second / 4, ran: almost, stops: true},
		"a few tasks get their time to save":           {tasks: 4, lasts: 5 * time.Second, ran: 5 * time.Second, stops: true},
		"many could not use so short a time":           {tasks: 48, lasts: 5 * time.Second, ran: 5 * time.Second, stops: true, kills: true},
		"but they get a longer one":                    {tasks: 48, lasts: time.Hour, ran: time.Hour, stops: true},
	} {
		budget := float64(c.tasks)*c.lasts.Seconds() - 1e-6 // a task costs a dollar a second
		r := newRun(ledger.Run{Budget: &budget}, []engine.JobSpec{spec(c.tasks, c.tasks)}, engine.Traits{Capacity: &engine.HostCapacity{CPUs: 2}})
		for task := range c.tasks {
			r.replay(ledger.AttemptRecord{Key: engine.Key{Task: task, Attempt: 1}, Rate: 3600, State: ledger.Running, Handle: "h", Started: start})
		}
		r.noteLag(c.lag)
		spending := r.spend(start.Add(c.ran))
		if stops, kills := r.overBudget(spending), r.mustKill(spending); stops != c.stops || kills != c.kills {
			t.Errorf("%s: stops %t and kills %t, want %t and %t", name, stops, kills, c.stops, c.kills)
		}
	}
}
