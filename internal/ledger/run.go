package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// State is how far a run, a job or an attempt has got.
type State string

// The states. Interrupted is never stored: it is a live state whose supervisor is gone.
const (
	Queued      State = "queued"
	Running     State = "running"
	Succeeded   State = "succeeded"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
	Stopped     State = "stopped"
	Interrupted State = "interrupted"
	Skipped     State = "skipped" // a job that waits for one that did not succeed
)

// Live reports whether more is to come.
func (s State) Live() bool { return s == Queued || s == Running }

// Outcome is a state with its reason.
type Outcome struct {
	State  State
	Reason string
}

// Run is one launch of a group.
type Run struct {
	ID, Name, File, Engine string
	Outcome
	Stop          Outcome // the end that was asked for, if any
	Round         int
	Budget        *float64
	WarnOnBudget  bool
	CostUSD       float64
	SupervisorPID int
	Created       time.Time
	Ended         time.Time
	Jobs          []Job
}

// Job is the progress of one of a run's jobs.
type Job struct {
	Name                              string
	State                             State
	Total, Running, Succeeded, Failed int
}

// Spec is what a job runs and how it is supervised, as fixed at launch.
type Spec struct {
	Job       engine.Job    `json:"job"`
	After     []int         `json:"after,omitempty"`
	Companion bool          `json:"companion,omitempty"`
	Slots     int           `json:"slots"`
	Retries   int           `json:"retries,omitempty"`
	Timeout   time.Duration `json:"timeout_ns,omitempty"`
	Rate      float64       `json:"rate_usd,omitempty"`
	TablePath string        `json:"table_path,omitempty"`
	TableText string        `json:"-"`
}

// Create records a new run with its jobs.
func (l *Ledger) Create(ctx context.Context, r Run, specs []Spec) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(ctx, `INSERT INTO runs (id, name, file, engine, state, budget_usd, warn_on_budget, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			r.ID, r.Name, r.File, r.Engine, Queued, r.Budget, r.WarnOnBudget, toMillis(r.Created))
		for i, spec := range specs {
			text, err := json.Marshal(spec)
			if err != nil {
				tx.err = err
			}
			tx.exec(ctx, `INSERT INTO jobs (run, position, name, state, total) VALUES (?, ?, ?, ?, ?)`, r.ID, i, spec.Job.Name, Queued, spec.Job.Tasks)
			tx.exec(ctx, `INSERT INTO specs VALUES (?, ?, ?, ?)`, r.ID, i, string(text), spec.TableText)
		}
	})
}

// Specs returns a run's jobs as they were launched.
func (l *Ledger) Specs(ctx context.Context, run string) ([]Spec, error) {
	var specs []Spec
	err := l.each(ctx, func(rows *sql.Rows) error {
		var spec Spec
		var text []byte
		if err := rows.Scan(&text, &spec.TableText); err != nil {
			return err
		}
		err := json.Unmarshal(text, &spec)
		specs = append(specs, spec)
		return err
	}, `SELECT spec, task_table FROM specs WHERE run = ? ORDER BY position`, run)
	return specs, err
}

// Recent returns the newest runs first. A limit below 0 is none.
func (l *Ledger) Recent(ctx context.Context, limit int) ([]Run, error) {
	return l.runs(ctx, "TRUE", limit)
}

// Find returns the run with that id, else the newest of that name, else the only one whose id starts so.
func (l *Ledger) Find(ctx context.Context, name string) (Run, error) {
	for _, condition := range []string{"id = ?1", "name = ?1"} {
		if runs, err := l.runs(ctx, condition, 1, name); err != nil {
			return Run{}, err
		} else if len(runs) == 1 {
			return runs[0], nil
		}
	}
	runs, err := l.runs(ctx, "?1 != '' AND instr(id, ?1) = 1", 2, name)
	switch {
	case err != nil:
		return Run{}, err
	case len(runs) == 0:
		return Run{}, fmt.Errorf("there is no run %q; `gonogo status` lists them", name)
	case len(runs) > 1:
		return Run{}, fmt.Errorf("%q could be %s", name, prose.Or([]string{runs[0].ID, runs[1].ID}))
	}
	return runs[0], nil
}

// runs reads runs and jobs in one statement, so that they agree.
func (l *Ledger) runs(ctx context.Context, condition string, limit int, args ...any) ([]Run, error) {
	var runs []Run
	err := l.each(ctx, func(rows *sql.Rows) error {
		var r Run
		var j Job
		err := rows.Scan(&r.ID, &r.Name, &r.File, &r.Engine, &r.State, &r.Reason, &r.Stop.State, &r.Stop.Reason, &r.Round,
			&r.Budget, &r.WarnOnBudget, &r.CostUSD, &r.SupervisorPID, millis{&r.Created}, millis{&r.Ended},
			&j.Name, &j.State, &j.Total, &j.Running, &j.Succeeded, &j.Failed)
		if len(runs) == 0 || runs[len(runs)-1].ID != r.ID {
			runs = append(runs, r)
		}
		last := &runs[len(runs)-1]
		last.Jobs = append(last.Jobs, j)
		return err
	}, fmt.Sprintf(`
		SELECT r.id, r.name, r.file, r.engine, r.state, r.reason, r.stop_state, r.stop_reason, r.round,
		       r.budget_usd, r.warn_on_budget, r.cost_usd, r.supervisor_pid, r.created, r.ended,
		       j.name, j.state, j.total, j.running, j.succeeded, j.failed
		FROM (SELECT rowid, * FROM runs WHERE %s ORDER BY created DESC, rowid DESC LIMIT %d) r JOIN jobs j ON j.run = r.id
		ORDER BY r.created DESC, r.rowid DESC, j.position`, condition, limit), args...)
	return runs, err
}

// RequestStop asks a live run to end. The first request stands.
func (l *Ledger) RequestStop(ctx context.Context, run string, stop Outcome) error {
	return l.write(ctx, func(tx *writer) { tx.requestStop(ctx, run, stop) })
}

func (w *writer) requestStop(ctx context.Context, run string, stop Outcome) {
	w.exec(ctx, `UPDATE runs SET stop_state = ?, stop_reason = ? WHERE id = ? AND stop_state = '' AND ended = 0`, stop.State, stop.Reason, run)
}

// Orders is what others may change while a run is supervised.
type Orders struct {
	Stop   Outcome
	Budget *float64
}

// Orders returns a run's present orders.
func (l *Ledger) Orders(ctx context.Context, run string) (o Orders, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT stop_state, stop_reason, budget_usd FROM runs WHERE id = ?`, run).Scan(&o.Stop.State, &o.Stop.Reason, &o.Budget)
	return o, err
}

// Reopen makes a run that ended without succeeding live again, and sets its budget if one is given.
func (l *Ledger) Reopen(ctx context.Context, run string, budget *float64) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(ctx, `UPDATE runs SET state = ?, reason = '', stop_state = '', stop_reason = '', ended = 0, round = round + 1
			WHERE id = ? AND ended != 0 AND state != ?`, Queued, run, Succeeded)
		tx.exec(ctx, `UPDATE runs SET budget_usd = coalesce(?, budget_usd) WHERE id = ? AND ended = 0`, budget, run)
	})
}
