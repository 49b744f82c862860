package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/environment"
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

func (o Outcome) String() string {
	if o.Reason == "" {
		return string(o.State)
	}
	return string(o.State) + " (" + o.Reason + ")"
}

// Run is one launch of a group.
type Run struct {
	ID, Name, File, Engine string
	Outcome
	Stop          Outcome // the end that was asked for, if any
	Round         int
	Budget        *float64
	WarnOnBudget  bool
	Notify        string
	Notified      int64 // the last event that Notify was told of
	Pilot         int   // how many of each job's tasks this round runs; 0 is all
	CostUSD       float64
	Forecast      *StoredForecast
	Storage       *engine.Storage
	SupervisorPID int
	Created       time.Time
	Ended         time.Time
	Jobs          []JobProgress
	// Companions are the names of the jobs that are.
	Companions []string

	// Team pays for the run, and has Held set aside for its present round. Author launched it.
	Team     TeamID
	TeamName string
	Unit     AllowanceUnit
	Held     AllowanceAmount
	Author   string
	// Served means that a server supervises it.
	Served bool

	// Origin is written with the run, and read only by Ledger.Origin.
	Origin Provenance
}

// JobProgress is the progress of one of a run's jobs.
type JobProgress struct {
	Name                              string
	State                             State
	Total, Running, Succeeded, Failed int
	Fraction                          float64 // of the work, with what running tasks report
	Waiting                           string  // why attempts are queued, in the engine's words
}

// StoredForecast is when a run will end and what it will have cost.
type StoredForecast struct {
	Made time.Time `json:"made"`
	// Seconds are counted from when it was made.
	Seconds Estimate `json:"seconds"`
	USD     Estimate `json:"usd"`
	// LeavesOut names the jobs of which nothing is known yet. The figures are then lower bounds.
	LeavesOut []string `json:"leaves_out,omitempty"`
}

// Estimate is a figure with the range that should hold it nine times in ten.
type Estimate struct {
	Low    float64 `json:"low"`
	Likely float64 `json:"likely"`
	High   float64 `json:"high"`
}

// Create records a new run with its jobs. A team's run is recorded with its hold, or refused.
func (l *Ledger) Create(ctx context.Context, r Run, specs []engine.JobSpec) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(`INSERT INTO runs (id, name, file, engine, state, budget_usd, warn_on_budget, notify, pilot, created, team, author, served)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?)`,
			r.ID, r.Name, r.File, r.Engine, Queued, r.Budget, r.WarnOnBudget, r.Notify, r.Pilot, toMillis(r.Created), r.Team, r.Author, r.Served)
		tx.putOrigin(r.ID, r.Origin)
		if r.Team != NoTeam {
			tx.hold(r.ID, Hold{r.Held, r.Author})
		}
		for i, spec := range specs {
			tx.exec(`INSERT INTO jobs (run, position, name, state, total, companion) VALUES (?, ?, ?, ?, ?, ?)`,
				r.ID, i, spec.Job.Name, Queued, spec.Job.Tasks, spec.Companion)
			tx.putSpec(r.ID, i, spec)
		}
	})
}

// Revise replaces a run's settings and jobs with those of a repaired file. Only the holder of the run's lock may call it.
func (l *Ledger) Revise(ctx context.Context, r Run, specs []engine.JobSpec, note Event) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(`UPDATE runs SET file = ?, budget_usd = ?, warn_on_budget = ?, notify = ? WHERE id = ?`,
			r.File, r.Budget, r.WarnOnBudget, r.Notify, r.ID)
		tx.putOrigin(r.ID, r.Origin)
		for i, spec := range specs {
			tx.putSpec(r.ID, i, spec)
		}
		tx.addEvents(r.ID, note)
	})
}

// RunFilter picks runs. A zero field picks all.
type RunFilter struct {
	Team TeamID
	Live bool
	// Before is a run's id, and leaves only older ones.
	Before string
	// Limit is none if it is below 0.
	Limit int
}

// Select returns the newest runs that a query picks, newest first.
func (l *Ledger) Select(ctx context.Context, q RunFilter) ([]Run, error) {
	condition := ofTeam(q.Team)
	if q.Live {
		condition += " AND ended = 0"
	}
	if q.Before != "" {
		condition += " AND (created, rowid) < (SELECT created, rowid FROM runs WHERE id = ?1 AND " + ofTeam(q.Team) + ")"
	}
	return l.runs(ctx, condition, q.Before, q.Team, q.Limit)
}

// ofTeam is a condition that leaves SQLite free to use the index that suits it.
func ofTeam(team TeamID) string {
	if team == NoTeam {
		return "TRUE"
	}
	return "team = ?2"
}

// Find returns the run with that id, else the newest of that name, else the only one whose id starts so.
func (l *Ledger) Find(ctx context.Context, name string) (Run, error) {
	return l.FindIn(ctx, NoTeam, name)
}

// FindIn is Find among one team's runs, as if there were no others.
func (l *Ledger) FindIn(ctx context.Context, team TeamID, name string) (Run, error) {
	const prefix = "?1 != '' AND instr(id, ?1) = 1"
	for _, condition := range []string{"id = ?1", "name = ?1", prefix} {
		switch runs, err := l.runs(ctx, condition+" AND "+ofTeam(team), name, team, 2); {
		case err != nil:
			return Run{}, err
		case len(runs) > 1 && condition == prefix:
			return Run{}, fmt.Errorf("%q could be %s or %s", name, runs[0].ID, runs[1].ID)
		case len(runs) > 0:
			return runs[0], nil
		}
	}
	return Run{}, Refuse(ErrNotFound, "there is no run %q; `gonogo status` lists them", name)
}

// runs reads runs and jobs in one statement, so that they agree. The condition has the name as ?1, and the team as ?2.
func (l *Ledger) runs(ctx context.Context, condition, name string, team TeamID, limit int) ([]Run, error) {
	var runs []Run
	err := l.each(ctx, func(rows *sql.Rows) error {
		var r Run
		var j JobProgress
		var isCompanion bool
		err := rows.Scan(&r.ID, &r.Name, &r.File, &r.Engine, &r.State, &r.Reason, &r.Stop.State, &r.Stop.Reason, &r.Round,
			&r.Budget, &r.WarnOnBudget, &r.CostUSD, &r.SupervisorPID, millis{&r.Created}, millis{&r.Ended},
			&r.Notify, &r.Notified, &r.Pilot, fromJSON{&r.Forecast}, fromJSON{&r.Storage},
			&r.Team, &r.TeamName, &r.Unit, &r.Held, &r.Author, &r.Served,
			&j.Name, &j.State, &j.Total, &j.Running, &j.Succeeded, &j.Failed, &j.Fraction, &j.Waiting, &isCompanion)
		if len(runs) == 0 || runs[len(runs)-1].ID != r.ID {
			runs = append(runs, r)
		}
		last := &runs[len(runs)-1]
		last.Jobs = append(last.Jobs, j)
		if isCompanion {
			last.Companions = append(last.Companions, j.Name)
		}
		return err
	}, fmt.Sprintf(`
		SELECT r.id, r.name, r.file, r.engine, r.state, r.reason, r.stop_state, r.stop_reason, r.round,
		       r.budget_usd, r.warn_on_budget, r.cost_usd, r.supervisor_pid, r.created, r.ended,
		       r.notify, r.notified, r.pilot, r.forecast, r.storage,
		       coalesce(r.team, 0), coalesce(t.name, ''), coalesce(t.unit, ''), r.held, r.author, r.served,
		       j.name, j.state, j.total, j.running, j.succeeded, j.failed, j.fraction, j.waiting, j.companion
		FROM (SELECT rowid, * FROM runs WHERE %s ORDER BY created DESC, rowid DESC LIMIT ?3) r JOIN jobs j ON j.run = r.id
		LEFT JOIN teams t ON t.id = r.team
		ORDER BY r.created DESC, r.rowid DESC, j.position`, condition), name, team, limit)
	return runs, err
}

// SetServed hands a run to the server, for good.
func (l *Ledger) SetServed(ctx context.Context, run string) error {
	return l.write(ctx, func(tx *writer) { tx.exec(`UPDATE runs SET served = TRUE WHERE id = ?`, run) })
}

// Reopen makes a run that ended without succeeding live again, and sets its budget if one is given.
// A team's run takes a new hold for that, and is left as it is while it is live.
func (l *Ledger) Reopen(ctx context.Context, run string, budget *float64, hold *Hold) error {
	return l.write(ctx, func(tx *writer) {
		var team TeamID
		reopened := tx.scan([]any{&team}, `
			UPDATE runs SET state = ?, reason = '', stop_state = '', stop_reason = '', ended = 0, round = round + 1, pilot = 0
			WHERE id = ? AND ended != 0 AND state != ? RETURNING coalesce(team, 0)`, Queued, run, Succeeded)
		if team != NoTeam && hold == nil {
			tx.refuse(ErrConflict, "run %s is a team's, and goes on only with a new hold", run)
		} else if team != NoTeam {
			tx.hold(run, *hold)
		}
		tx.exec(`UPDATE jobs SET state = ? WHERE run = ? AND state NOT IN (?, ?)
			AND EXISTS (SELECT 1 FROM runs WHERE id = run AND ended = 0)`, Queued, run, Succeeded, Running)
		tx.exec(`UPDATE runs SET budget_usd = coalesce(?, budget_usd) WHERE id = ? AND ended = 0 AND (team IS NULL OR ?)`,
			budget, run, reopened)
	})
}

// Provenance is what a run was launched from, besides its jobs. Any part of it may be unknown.
type Provenance struct {
	// FileDigest is the SHA-256 of the job file's text.
	FileDigest string `json:"file_digest,omitempty"`
	// These are the options under which the file was checked.
	Region string   `json:"region,omitempty"`
	Image  string   `json:"image,omitempty"`
	Ignore []string `json:"ignore,omitempty"`
	// Environment is what the tasks inherit. Without one, they get their supervisor's.
	Environment *environment.Record `json:"environment,omitempty"`
	// GPUs are those of this machine that the tasks share.
	GPUs []string `json:"gpus,omitempty"`
}

// Origin returns what a run was launched from, or last revised from.
func (l *Ledger) Origin(ctx context.Context, run string) (origin Provenance, err error) {
	err = l.scan(ctx, []any{fromJSON{&origin}}, `SELECT origin FROM origins WHERE run = ?`, run)
	return origin, err
}

// SetOrigin replaces a run's origin. A supervisor that already has the run does not see that.
func (l *Ledger) SetOrigin(ctx context.Context, run string, origin Provenance) error {
	return l.write(ctx, func(tx *writer) { tx.putOrigin(run, origin) })
}

func (w *writer) putOrigin(run string, origin Provenance) {
	w.exec(`INSERT OR REPLACE INTO origins (run, origin) VALUES (?, ?)`, run, w.json(origin))
}

func (w *writer) putSpec(run string, position int, spec engine.JobSpec) {
	w.exec(`INSERT OR REPLACE INTO specs (run, position, spec, task_table, accelerators) VALUES (?, ?, ?, ?, ?)`,
		run, position, w.json(spec), spec.TableText, spec.Accelerators(spec.Placed))
}

// Specs returns a run's jobs as they were launched, or last revised.
func (l *Ledger) Specs(ctx context.Context, run string) ([]engine.JobSpec, error) {
	specs, err := collect(ctx, l, func(s *engine.JobSpec) []any { return []any{fromJSON{s}, &s.TableText, &s.Job.Run, &s.Job.Position} },
		`SELECT spec, task_table, run, position FROM specs WHERE run = ? ORDER BY position`, run)
	if err == nil && l.Restore != nil {
		for i := range specs {
			l.Restore(&specs[i])
		}
	}
	return specs, err
}
