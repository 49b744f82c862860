package ledger

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/gonogo-run/gonogo/internal/engine"
)

func (w *writer) putSpec(ctx context.Context, run string, position int, spec engine.JobSpec) {
	w.exec(ctx, `INSERT OR REPLACE INTO specs (run, position, spec, task_table, accelerators) VALUES (?, ?, ?, ?, ?)`,
		run, position, w.json(spec), spec.TableText, spec.Accelerators(spec.Placed))
}

// Specs returns a run's jobs as they were launched, or last revised.
func (l *Ledger) Specs(ctx context.Context, run string) ([]engine.JobSpec, error) {
	var specs []engine.JobSpec
	err := l.each(ctx, func(rows *sql.Rows) error {
		var spec engine.JobSpec
		var text []byte
		if err := rows.Scan(&text, &spec.TableText); err != nil {
			return err
		}
		err := json.Unmarshal(text, &spec)
		spec.Job.Run, spec.Job.Position = run, len(specs)
		if l.Restore != nil {
			l.Restore(&spec)
		}
		specs = append(specs, spec)
		return err
	}, `SELECT spec, task_table FROM specs WHERE run = ? ORDER BY position`, run)
	return specs, err
}
