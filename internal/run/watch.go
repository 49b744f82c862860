package run

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Observer is told what happens in a run.
type Observer interface {
	Line(Line) error
	Event(ledger.Event)
	// Status follows each batch of lines and events.
	Status(Status) error
}

// Watcher follows a run from outside its supervisor, so that a slow reader never holds up the tasks.
type Watcher struct {
	tail
	lastEvent int64
	readAt    time.Time
}

// Watch starts following a run from its beginning.
func (r *Runs) Watch(run Status, sel Selection) *Watcher {
	return &Watcher{tail: tail{runs: r, run: run, Selection: sel}}
}

// SkipPast passes over the events so far, and the output of attempts that have ended.
func (w *Watcher) SkipPast(ctx context.Context) error {
	if events := w.run.Events; len(events) > 0 {
		w.lastEvent = events[len(events)-1].ID
	}
	err := w.refresh(ctx)
	w.dropEnded()
	return err
}

// Follow reports until the run is no longer live. With a channel, it goes on until that is closed instead.
func (w *Watcher) Follow(ctx context.Context, o Observer, until <-chan struct{}) (Status, error) {
	for over := false; ; {
		status, err := w.runs.Status(ctx, w.run.ID)
		if err != nil {
			return status, err
		}
		over = over || until == nil && !status.State.Live()
		events, err := w.runs.ledger.Events(ctx, status.ID, w.lastEvent, -1)
		if err != nil {
			return status, err
		}
		if err := w.report(ctx, o, events, over); err != nil {
			return status, err
		}
		if err := o.Status(status); err != nil || over {
			return status, err
		}
		select {
		case <-until:
			over = true
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(2 * Poll):
		}
	}
}

// report puts each event before the output of the attempts that started after it.
func (w *Watcher) report(ctx context.Context, o Observer, events []ledger.Event, last bool) error {
	if len(events) > 0 {
		w.lastEvent = events[len(events)-1].ID
	}
	defer func() {
		for _, event := range events {
			o.Event(event)
		}
	}()
	isRemote := !w.runs.Config.Adapters.Supports(w.run.Engine).OnHost()
	if isRemote && !last && w.engine != nil && time.Since(w.readAt) < w.engine.Traits().Poll {
		return nil
	}
	if err := w.refresh(ctx); err != nil {
		return err
	}
	defer w.dropEnded()
	w.readAt = time.Now()
	for _, c := range w.open {
		for ; len(events) > 0 && !events[0].Time.After(c.Started); events = events[1:] {
			o.Event(events[0])
		}
		if isRemote && c.State == ledger.Queued {
			continue
		}
		// The supervisor reports a cloud that is out of reach, and the log stays there.
		if err := w.read(ctx, c, last || !c.State.Live(), o.Line); err != nil && (!isRemote || errors.Is(err, syscall.EPIPE)) {
			return err
		}
	}
	return nil
}
