package kubernetes

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// stubborn is how long a chore keeps failing before that is reported. A pod may end in the middle of one, and its status lags.
const stubborn = time.Minute

// chores move files in the background, one at a time for each attempt, so that a large one never holds up the supervisor.
// Each may be repeated, as a process can end at any moment.
type chores struct {
	slots chan struct{}
	done  chan struct{}

	mu       sync.Mutex
	busy     map[string]bool
	failures map[string]failure
}

type failure struct {
	since time.Time
	last  error
}

func newChores() *chores {
	return &chores{
		slots: make(chan struct{}, callsAtOnce), done: make(chan struct{}, 1),
		busy: map[string]bool{}, failures: map[string]failure{},
	}
}

func (c *chores) isBusy(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.busy[key]
}

// start does nothing while the last chore of that key is at work. It returns the error of one that keeps failing.
// Only a chore that has news is announced, or the next look would start it again at once.
func (c *chores) start(ctx context.Context, key string, work func(context.Context) (news bool, err error)) (stuck error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f, failing := c.failures[key]; failing && time.Since(f.since) >= stubborn {
		stuck = f.last
	}
	if c.busy[key] {
		return stuck
	}
	c.busy[key] = true
	go func() {
		c.slots <- struct{}{}
		news, err := work(context.WithoutCancel(ctx))
		<-c.slots
		c.end(key, err)
		if news && err == nil {
			select {
			case c.done <- struct{}{}:
			default:
			}
		}
	}()
	return stuck
}

func (c *chores) end(key string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.busy, key)
	if c.failures[key] = (failure{cmp.Or(c.failures[key].since, time.Now()), err}); err == nil || isFull(err) { // the courier has its turn after the tasks
		delete(c.failures, key)
	}
}
