package kubernetes

import (
	"context"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

// Inspect implements engine.Inspector. It reports the pods as they are, and neither collects nor removes them.
func (e *Engine) Inspect(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	observations := make([]engine.Observation, len(handles))
	err := e.eachUnit(ctx, handles, func(v *view, part *spool.Part) error {
		for i, index := range part.Indices {
			r, err := v.record(index)
			if err != nil {
				return err
			}
			observations[part.Places[i]] = v.inspect(index, r)
		}
		return nil
	})
	return observations, err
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
	if v.isOver(index) {
		return v.conclusion(v.Attempt(index), r)
	}
	return v.progress(index, r)
}
