package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Inspect implements engine.Inspector. It goes by the records alone.
func (e *Engine) Inspect(_ context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	observations := make([]engine.Observation, len(handles))
	for i, handle := range handles {
		r, err := readRecord(e.path(handle, recordExtension))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			observations[i] = withoutRecord()
		case err != nil:
			return nil, fmt.Errorf("inspect %s: %w", handle, err)
		case r.held:
			observations[i] = engine.Observation{State: engine.Running, Started: r.started}
		default:
			// The next Observe publishes what is due, and tidies the drafts.
			r.published, r.drafts = r.published || r.owesPublication(), nil
			observations[i] = r.outcome()
		}
	}
	return observations, nil
}

// withoutRecord judges an attempt whose record is gone, as a new one may be after a power cut.
func withoutRecord() engine.Observation {
	return engine.Observation{State: engine.Failed, Reason: "its files were deleted", Killed: true, Ended: time.Now()}
}

// wasKilled reports whether a signal from outside ended an attempt. A task may answer one by saving its work and exiting with 0.
func (r record) wasKilled() bool {
	switch {
	case r.published || !r.cancelled.IsZero():
		return false
	case !r.finished || r.signalled:
		return true
	}
	return *r.exitCode == stoppedStatus || *r.exitCode == killedStatus && oomKills() <= r.oomKills
}
