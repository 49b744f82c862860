package staged

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// Cancel implements engine.Engine. A task is asked through the bucket, which gives it time to save and spares the rest of its array.
// Once nothing else of a unit is wanted, the service is told too.
func (e *Engine) Cancel(ctx context.Context, handles []engine.Handle, stop engine.Stop) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := places(handles)
	// A task that has started since the last look is owed its time to save too.
	if slices.ContainsFunc(all, func(p place) bool {
		u := e.state(p.resource)
		return u.State == "" || !stop.AtOnce && u.stopAsked.IsZero() && e.progress(p) == nil
	}) {
		if err := e.look(ctx, all); err != nil {
			return err
		}
	}
	byUnit := map[string][]place{}
	for _, p := range all {
		if !e.units[p.resource].State.Ended() {
			byUnit[p.resource] = append(byUnit[p.resource], p)
		}
	}
	var errs []error
	for _, stopping := range byUnit {
		errs = append(errs, e.cancelUnit(ctx, stopping, stop))
	}
	return errors.Join(errs...)
}

func (e *Engine) cancelUnit(ctx context.Context, stopping []place, stop engine.Stop) (err error) {
	first := stopping[0]
	u := e.units[first.resource]
	ask := func(name string) error {
		url := first.folder + "/stop/" + name
		return e.once(url, func() error { return e.storage.Put(ctx, url, strings.NewReader(launcher.Order(stop))) })
	}
	stopping = slices.DeleteFunc(stopping, func(p place) bool { return e.observation(p).State.Ended() })
	if len(stopping) < e.unfinished(first) {
		var all errgroup.Group
		all.SetLimit(uploadsAtOnce)
		for _, p := range stopping {
			all.Go(func() error { return ask(p.attempt) })
		}
		return all.Wait()
	}
	if u.stopAsked.IsZero() {
		u.stopAsked = time.Now()
	}
	if !stop.AtOnce && time.Since(u.stopAsked) < e.timeToStop(stopping) {
		return ask(first.unit)
	}
	if !u.cancelled {
		err = e.platform.Cancel(ctx, first.resource)
		u.cancelled = err == nil
	}
	return err
}

// timeToStop is how long the launchers of some attempts have before their machines are taken away.
// One that has answered may have large outputs to copy, and one that has not may be gone.
func (e *Engine) timeToStop(stopping []place) (longest time.Duration) {
	for _, p := range stopping {
		switch t := e.progress(p); {
		case t == nil || t.ended > 0:
		case t.stopping:
			return max(60*e.poll, time.Minute)
		default:
			longest = max(2*e.poll+e.grace(), 5*time.Second)
		}
	}
	return longest
}
