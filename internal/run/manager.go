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
	m := &Manager{runs: r, log: log, wanted: map[string]bool{}}
	m.ctx, m.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, run := range live {
		if run.Served {
			log.Info("run taken up", "run", run.ID)
			m.supervise(run.ID)
		}
	}
	return m, nil
}

// Close stops supervising. The runs' tasks go on, for the next server to adopt.
func (m *Manager) Close() {
	m.mu.Lock()
	m.end()
	m.mu.Unlock()
	m.drivers.Wait()
}

// Start records a launch, with its hold, and runs it.
func (m *Manager) Start(ctx context.Context, l *Prepared) (string, error) {
	id, err := m.runs.Create(context.WithoutCancel(ctx), l)
	if err == nil {
		m.log.Info("run started", "run", id, "author", l.Run.Author, "file", l.Run.File)
		m.supervise(id)
	}
	return id, err
}

// Stop orders a run to be cancelled, and does not wait for that.
func (m *Manager) Stop(ctx context.Context, id string) error {
	if err := m.runs.requestCancel(ctx, id); err != nil {
		return err
	}
	m.supervise(id)
	return nil
}

// Resume carries on with a run's unfinished tasks, in an author's name. budget is the new total, or nil.
func (m *Manager) Resume(ctx context.Context, id string, budget *float64, author string) error {
	ctx = context.WithoutCancel(ctx)
	said, err := m.runs.Reopen(ctx, id, ResumeOptions{Budget: budget, Author: author})
	if err != nil {
		return err
	}
	// A team's run is the server's from its launch, so no kill just here leaves a hold that nobody would settle.
	defer m.supervise(id)
	return errors.Join(m.runs.ledger.SetServed(ctx, id), m.runs.ledger.AddNotes(ctx, id, said.Notes))
}

// supervise has a run driven to its end. It returns once the run no longer looks interrupted, if that takes only a moment.
func (m *Manager) supervise(id string) {
	m.mu.Lock()
	if _, driven := m.wanted[id]; !driven && m.ctx.Err() == nil {
		m.drivers.Go(func() { m.drive(id) })
	}
	m.wanted[id] = true
	m.mu.Unlock()
	for deadline := time.Now().Add(10 * Poll); time.Now().Before(deadline); time.Sleep(Poll / 10) {
		if run, err := m.runs.ledger.Find(m.ctx, id); err != nil || !run.State.Live() || m.runs.Supervised(id) {
			return
		}
	}
}

func (m *Manager) drive(id string) {
	for m.isWanted(id) {
		for err := m.runs.Drive(m.ctx, id); err != nil; err = m.runs.Drive(m.ctx, id) {
			if m.ctx.Err() == nil {
				m.log.Error("run interrupted", "run", id, "error", err)
			}
			select {
			case <-m.ctx.Done():
				return
			case <-time.After(redriveAfter):
			}
		}
		m.log.Info("run ended", "run", id)
	}
}

// isWanted takes up a request to drive a run, which a resume may make just as the last round ends, or else forgets the run.
func (m *Manager) isWanted(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.wanted[id] {
		delete(m.wanted, id)
		return false
	}
	m.wanted[id] = false
	return true
}
