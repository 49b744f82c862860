package supervise

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// FirstAttempts returns the first wave of each job of a new run, as a supervisor would describe it to the engine.
func FirstAttempts(stored ledger.Run, specs []engine.JobSpec, traits engine.Traits) ([][]engine.Attempt, error) {
	s := &supervisor{World: World{Now: time.Now}, run: newRun(stored, specs, traits)}
	s.fillQueues()
	waves := make([][]engine.Attempt, len(specs))
	for position, j := range s.jobs {
		tasks, err := ReadTasks(j.JobSpec)
		if err != nil {
			return nil, err
		}
		s.tables = append(s.tables, tasks)
		wave := make([]*attempt, max(j.free(traits), 1)) // a job that a pilot holds back shows its first task
		for index := range wave {
			wave[index] = &attempt{Attempt: ledger.Attempt{Key: engine.Key{Run: stored.ID, Job: position, Attempt: 1}, Wave: 1, Index: index}}
			if index < len(j.queue) {
				wave[index].Key.Task = int(j.queue[index])
			}
		}
		waves[position] = s.describe(j, wave)
	}
	return waves, nil
}
