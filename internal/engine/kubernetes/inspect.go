package kubernetes

import (
	"cmp"
	"context"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Inspect implements engine.Inspector. It reports the pods as they are, and neither collects nor removes them.
func (e *Engine) Inspect(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	parts, err := e.store.Sort(handles...)
	if err != nil {
		return nil, err
	}
	observations := make([]engine.Observation, len(handles))
	for _, part := range parts {
		v, err := e.look(ctx, part.Unit, 0)
		if err != nil {
			return nil, err
		}
		for i, index := range part.Indices {
			r, err := v.record(index)
			if err != nil {
				return nil, err
			}
			observations[part.Places[i]] = v.inspect(index, r)
		}
	}
	return observations, nil
}

func (v *view) inspect(index int, r record) engine.Observation {
	if r.End != nil {
		return *r.End
	}
	r.see(v.pods[index])
	for _, pod := range v.pods[index] {
		if hasEnded(pod) && !r.has(pod) {
			r.Pods = append(r.Pods, v.readEnd(pod))
		}
	}
	ran := r.ran()
	o := engine.Observation{State: engine.Queued, Ended: ran.To}
	if v.isOver(index) {
		a, _ := v.Attempt(index)
		o = v.verdict(a, r)
		o.Ended = cmp.Or(ran.To, time.Now())
	} else if len(r.Runs) > 0 && !v.awaitsPod(index) {
		o = engine.Observation{State: engine.Running}
	}
	o.Started, o.Restarts = ran.From, r.Restarts
	return o
}
