package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/blob"
)

// TeamID is a team's number.
type TeamID int64

// NoTeam is the team of an admin, and of a run that no allowance pays for. As a filter it picks every team.
const NoTeam TeamID = 0

// Team is people who share an allowance, and see each other's runs.
type Team struct {
	ID   TeamID        `json:"id"`
	Name string        `json:"name"`
	Unit AllowanceUnit `json:"unit"`
	// OwnFiles lets it run job files of its own, as its ServiceAccount and in its Bucket, which no other team has.
	OwnFiles       bool   `json:"own_files"`
	ServiceAccount string `json:"service_account"`
	Bucket         string `json:"bucket"`

	// Credited is always the sum of the other three.
	Credited AllowanceAmount `json:"credited"`
	Spent    AllowanceAmount `json:"spent"`
	Held     AllowanceAmount `json:"held"`
	Balance  AllowanceAmount `json:"balance"`
}

// Teams returns every team, by name.
func (l *Ledger) Teams(ctx context.Context) ([]Team, error) { return l.teams(ctx, "TRUE") }

// Team returns the team with that id.
func (l *Ledger) Team(ctx context.Context, id TeamID) (Team, error) {
	found, err := l.teams(ctx, "id = ?", id)
	return first(found, err, "there is no team %d", id)
}

// TeamNamed returns the team of that name, in any case.
func (l *Ledger) TeamNamed(ctx context.Context, name string) (Team, error) {
	found, err := l.teams(ctx, "name = ?", name)
	return first(found, err, "there is no team %q", name)
}

func (l *Ledger) teams(ctx context.Context, condition string, args ...any) ([]Team, error) {
	teams, err := collect(ctx, l, func(t *Team) []any {
		return []any{&t.ID, &t.Name, &t.Unit, &t.OwnFiles, &t.ServiceAccount, &t.Bucket, &t.Credited, &t.Held, &t.Balance}
	}, `SELECT id, name, unit, own_files, service_account, bucket,
			(SELECT coalesce(sum(amount), 0) FROM entries WHERE team = teams.id AND kind = 'credit'),
			(SELECT coalesce(sum(held), 0) FROM runs INDEXED BY runs_live WHERE team = teams.id AND ended = 0),
			(SELECT coalesce(sum(amount), 0) FROM entries WHERE team = teams.id)
		FROM teams WHERE `+condition+` ORDER BY name`, args...)
	for i, t := range teams {
		teams[i].Spent = t.Credited - t.Held - t.Balance
	}
	return teams, err
}

// AddTeam records a team without any allowance.
func (l *Ledger) AddTeam(ctx context.Context, name string, unit AllowanceUnit) (id TeamID, err error) {
	err = l.write(ctx, func(tx *writer) {
		if !tx.scan([]any{&id}, `INSERT INTO teams (name, unit) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id`, name, unit) {
			tx.refuse(ErrConflict, "there is a team %q already", name)
		}
	})
	return id, err
}

// SetAccess records what a team may run, and as whom.
func (l *Ledger) SetAccess(ctx context.Context, t Team) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(`UPDATE teams SET own_files = ?, service_account = ?, bucket = ? WHERE id = ?`, t.OwnFiles, t.ServiceAccount, t.Bucket, t.ID)
		tx.keepTeamsApart()
	})
}

// keepTeamsApart refuses a change after which a team's service account or bucket would be anyone else's too.
func (w *writer) keepTeamsApart() {
	var shared string
	if w.scan([]any{&shared}, `
		SELECT name FROM (SELECT service_account AS name FROM teams UNION ALL SELECT policy ->> 'service_account' FROM settings
			UNION ALL SELECT bucket FROM teams UNION ALL SELECT policy ->> 'bucket' FROM settings
			UNION ALL SELECT DISTINCT value FROM settings, json_each(policy, '$.data_buckets'))
		WHERE name != '' GROUP BY name HAVING count(*) > 1`) {
		w.refuse(ErrConflict, "%s is in use already, by a team or in the settings; each needs its own", shared)
	}
}

// Policy is what an admin has fixed for every launch.
type Policy struct {
	Engines []string `json:"engines"`
	// Regions leave the choice to the plan if there are none.
	Regions []string `json:"regions"`
	// ServiceAccount and Bucket are for the templates of teams that have none of their own.
	ServiceAccount string `json:"service_account"`
	Bucket         string `json:"bucket"`
	// DataBuckets may be read by every team's own job files, and their images come from under Registries.
	DataBuckets  []string `json:"data_buckets"`
	Registries   []string `json:"registries"`
	MaxUploadMiB int      `json:"max_upload_mib"`
}

// Settings are a team server's. The policy is nil until one has started.
type Settings struct {
	Paused bool    `json:"paused"`
	Policy *Policy `json:"policy"`
}

// Settings returns the present ones.
func (l *Ledger) Settings(ctx context.Context) (s Settings, err error) {
	err = l.scan(ctx, []any{&s.Paused, fromJSON{&s.Policy}}, `SELECT paused, policy FROM settings`)
	return s, err
}

// SetPolicy replaces the policy.
func (l *Ledger) SetPolicy(ctx context.Context, p Policy) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(`UPDATE settings SET policy = ?`, tx.json(p))
		tx.keepTeamsApart()
	})
}

// SetPaused refuses every team's launches and resumes from now on, or lets them in again.
func (l *Ledger) SetPaused(ctx context.Context, paused bool) error {
	return l.write(ctx, func(tx *writer) { tx.exec(`UPDATE settings SET paused = ?`, paused) })
}

// Templates returns the text of each published template, by name.
func (l *Ledger) Templates(ctx context.Context) (map[string]string, error) {
	rows, err := collect(ctx, l, func(row *[2]string) []any { return []any{&row[0], &row[1]} }, `SELECT name, text FROM templates`)
	texts := map[string]string{}
	for _, row := range rows {
		texts[row[0]] = row[1]
	}
	return texts, err
}

// SetTemplate publishes a template, or with no text withdraws it.
func (l *Ledger) SetTemplate(ctx context.Context, name, text string) error {
	return l.write(ctx, func(tx *writer) {
		tx.exec(`DELETE FROM templates WHERE name = ?`, name)
		if strings.TrimSpace(text) != "" {
			tx.exec(`INSERT INTO templates VALUES (?, ?)`, name, text)
		}
	})
}

// BucketScheme starts the URLs of the buckets that teams and the policy have, which are stored by their names alone.
const BucketScheme = "gs://"

// IsInBuckets reports whether a URL is in one of those. A bucket of that name under another scheme is someone else's.
func IsInBuckets(url string, buckets ...string) bool {
	bucket, _ := blob.Split(url)
	return strings.HasPrefix(url, BucketScheme) && bucket != "" && slices.Contains(buckets, bucket)
}
