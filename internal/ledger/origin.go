package ledger

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/gonogo-run/gonogo/internal/environment"
)

// Origin is what a run was launched from, besides its jobs. Any part of it may be unknown.
type Origin struct {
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
func (l *Ledger) Origin(ctx context.Context, run string) (origin Origin, err error) {
	err = l.each(ctx, func(rows *sql.Rows) error {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			return err
		}
		return json.Unmarshal(text, &origin)
	}, `SELECT origin FROM origins WHERE run = ?`, run)
	return origin, err
}

// SetOrigin replaces a run's origin. A supervisor that already has the run does not see that.
func (l *Ledger) SetOrigin(ctx context.Context, run string, origin Origin) error {
	return l.write(ctx, func(tx *writer) { tx.putOrigin(ctx, run, origin) })
}

func (w *writer) putOrigin(ctx context.Context, run string, origin Origin) {
	w.exec(ctx, `INSERT OR REPLACE INTO origins (run, origin) VALUES (?, ?)`, run, w.json(origin))
}
