package run

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

// redriveAfter is the pause before a server takes up a run whose supervision failed, as on a full disk or a lost network.
const redriveAfter = 10 * time.Second

// Manager supervises a server's runs, many at once.
type Manager struct {
	runs    *Runs
	log     *slog.Logger
	ctx     context.Context
	end     context.CancelFunc
	drivers sync.WaitGroup

	mu sync.Mutex
	// wanted has each run that is being driven, and whether it was asked for again since that began.
	wanted map[string]bool
}

// Manage takes up the live runs that a server had.
func (r *Runs) Manage(ctx context.Context, log *slog.Logger) (*Manager, error) {
	live, err := r.ledger.Select(ctx, ledger.RunFilter{Live: true, Limit: -1})
	if err != nil {
		return nil, err
	}
	k := &Manager{runs: r, log: log, wanted: map[string]bool{}}
	k.ctx, k.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, run := range live {
		if run.Served {
			log.Info("run taken up", "run", run.ID)
			k.keep(run.ID)
		}
	}
	return k, nil
}

// Close stops supervising. The runs' tasks go on, for the next server to adopt.
func (k *Manager) Close() {
	k.mu.Lock()
	k.end()
	k.mu.Unlock()
	k.drivers.Wait()
}

// Start records a launch, with its hold, and runs it.
func (k *Manager) Start(ctx context.Context, l *Launch) (string, error) {
	id, err := k.runs.Create(context.WithoutCancel(ctx), l)
	if err == nil {
		k.log.Info("run started", "run", id, "author", l.Run.Author, "file", l.Run.File)
		k.keep(id)
	}
	return id, err
}

// Stop orders a run to be cancelled, and does not wait for that.
func (k *Manager) Stop(ctx context.Context, id string) error {
	if err := k.runs.ledger.RequestStop(ctx, id, ledger.Outcome{State: ledger.Cancelled}); err != nil {
		return k.runs.cancelUnrecorded(ctx, id, err)
	}
	k.keep(id)
	return nil
}

// Resume carries on with a run's unfinished tasks, in an author's name. budget is the new total, or nil.
func (k *Manager) Resume(ctx context.Context, id string, budget *float64, author string) error {
	ctx = context.WithoutCancel(ctx)
	said, err := k.runs.Reopen(ctx, id, ResumeOptions{Budget: budget, Author: author})
	if err != nil {
		return err
	}
	// A team's run is the server's from its launch, so no kill just here leaves a hold that nobody would settle.
	defer k.keep(id)
	return errors.Join(k.runs.ledger.SetServed(ctx, id), k.runs.ledger.AddNotes(ctx, id, said.Notes))
}

// keep has a run driven to its end. It returns once the run no longer looks interrupted, if that takes only a moment.
func (k *Manager) keep(id string) {
	k.mu.Lock()
	if _, driven := k.wanted[id]; !driven && k.ctx.Err() == nil {
		k.drivers.Go(func() { k.drive(id) })
	}
	k.wanted[id] = true
	k.mu.Unlock()
	for deadline := time.Now().Add(10 * Poll); time.Now().Before(deadline); time.Sleep(Poll / 10) {
		if run, err := k.runs.ledger.Find(k.ctx, id); err != nil || !run.State.Live() || k.runs.Supervised(id) {
			return
		}
	}
}

func (k *Manager) drive(id string) {
	for k.isWanted(id) {
		for err := k.runs.Drive(k.ctx, id); err != nil; err = k.runs.Drive(k.ctx, id) {
			if k.ctx.Err() == nil {
				k.log.Error("run interrupted", "run", id, "error", err)
			}
			select {
			case <-k.ctx.Done():
				return
			case <-time.After(redriveAfter):
			}
		}
		k.log.Info("run ended", "run", id)
	}
}

// isWanted takes up a request to drive a run, which a resume may make just as the last round ends, or else forgets the run.
func (k *Manager) isWanted(id string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.wanted[id] {
		delete(k.wanted, id)
		return false
	}
	k.wanted[id] = false
	return true
}
