package ledger

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"
)

// Person is a member of a team, or without one an admin.
type Person struct {
	ID       int64     `json:"id"`
	Name     string    `json:"name"`
	Team     TeamID    `json:"-"`
	TeamName string    `json:"team"`
	Created  time.Time `json:"created,omitzero"`
}

// SecretKind is what a secret is good for.
type SecretKind string

// The kinds of secret.
const (
	Invitation SecretKind = "invitation" // makes a new person of whoever has it
	SignInLink SecretKind = "link"       // signs a person in, once
	Session    SecretKind = "session"
	Token      SecretKind = "token"
)

// Secret is what is kept of a credential. Its value is seen once, when it is made.
type Secret struct {
	ID     int64      `json:"id"`
	Kind   SecretKind `json:"kind"`
	Label  string     `json:"label"`
	Person int64      `json:"person,omitempty"`
	// Maker is who was shown its value, if that is not only its Person.
	Maker int64 `json:"-"`
	// Team is what an invitation is to, and Uses how many may still take it.
	Team     TeamID    `json:"-"`
	TeamName string    `json:"team,omitempty"`
	Uses     int       `json:"uses,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`
}

// hash needs neither salt nor stretching, because a secret is 128 random bits.
func hash(value string) []byte {
	sum := sha256.Sum256([]byte(value))
	return sum[:]
}

// People returns everyone, by name.
func (l *Ledger) People(ctx context.Context) ([]Person, error) { return l.people(ctx, "TRUE") }

// Person returns whoever has that id.
func (l *Ledger) Person(ctx context.Context, id int64) (Person, error) {
	found, err := l.people(ctx, "p.id = ?", id)
	return first(found, err, "there is no person %d", id)
}

// Bearer returns whose session or token a value is.
func (l *Ledger) Bearer(ctx context.Context, kind SecretKind, value string) (Person, error) {
	const condition = "p.id = (SELECT person FROM secrets WHERE hash = ? AND kind = ? AND expires > ?)"
	found, err := l.people(ctx, condition, hash(value), kind, toMillis(time.Now()))
	return first(found, err, "the %s is not known, has expired or was revoked", kind)
}

func (l *Ledger) people(ctx context.Context, condition string, args ...any) ([]Person, error) {
	return collect(ctx, l, func(p *Person) []any { return []any{&p.ID, &p.Name, &p.Team, &p.TeamName, millis{&p.Created}} },
		`SELECT p.id, p.name, coalesce(team, 0), coalesce(t.name, ''), created FROM people p LEFT JOIN teams t ON t.id = team
		WHERE `+condition+` ORDER BY p.name, p.id`, args...)
}

// RemovePerson also revokes their secrets, and the invitations and links that they made. The last admin stays.
func (l *Ledger) RemovePerson(ctx context.Context, id int64) error {
	return l.write(ctx, func(tx *writer) {
		if !tx.scan([]any{new(int64)}, `DELETE FROM people WHERE id = ? RETURNING id`, id) {
			tx.refuse(ErrNotFound, "there is no person %d", id)
		}
		if !tx.scan([]any{new(int64)}, `SELECT id FROM people WHERE team IS NULL LIMIT 1`) {
			tx.refuse(ErrConflict, "the last admin cannot be removed; invite another first")
		}
	})
}

// Issue makes a secret, and returns its value.
func (l *Ledger) Issue(ctx context.Context, s *Secret) (value string, err error) {
	err = l.write(ctx, func(tx *writer) { value = tx.issue(s) })
	return value, err
}

func (w *writer) issue(s *Secret) (value string) {
	// The prefix lets a scanner of leaked secrets know one.
	value = "gng_" + rand.Text()
	s.Created = time.Now()
	w.exec(`DELETE FROM secrets WHERE expires <= ?`, toMillis(s.Created))
	w.scan([]any{&s.ID}, `INSERT INTO secrets (hash, kind, label, person, maker, team, uses, created, expires)
		VALUES (?, ?, ?, nullif(?, 0), nullif(?, 0), nullif(?, 0), ?, ?, ?) RETURNING id`,
		hash(value), s.Kind, s.Label, s.Person, s.Maker, s.Team, s.Uses, toMillis(s.Created), toMillis(s.Expires))
	return value
}

// Secrets returns a person's that are still good, newest first. Those of person 0 are the invitations.
func (l *Ledger) Secrets(ctx context.Context, person int64) ([]Secret, error) {
	return l.secrets(ctx, "person IS nullif(?, 0)", person)
}

// Secret returns the one with that value, if it is still good.
func (l *Ledger) Secret(ctx context.Context, value string) (Secret, error) {
	found, err := l.secrets(ctx, "hash = ?", hash(value))
	return first(found, err, spentLink)
}

const spentLink = "this link is not known, has expired, was revoked or has been used; ask an admin for a new one"

func (l *Ledger) secrets(ctx context.Context, condition string, arg any) ([]Secret, error) {
	return collect(ctx, l, func(s *Secret) []any {
		return []any{&s.ID, &s.Kind, &s.Label, &s.Person, &s.Team, &s.TeamName, &s.Uses, millis{&s.Created}, millis{&s.Expires}}
	}, `SELECT id, kind, label, coalesce(person, 0), coalesce(team, 0), coalesce((SELECT name FROM teams WHERE teams.id = team), ''),
		uses, created, expires FROM secrets
		WHERE `+condition+` AND expires > ? ORDER BY id DESC`, arg, toMillis(time.Now()))
}

// Revoke deletes a secret of an owner's, or for owner 0 anyone's.
func (l *Ledger) Revoke(ctx context.Context, id, owner int64) error {
	return l.write(ctx, func(tx *writer) {
		if !tx.scan([]any{&id}, `DELETE FROM secrets WHERE id = ?1 AND (?2 = 0 OR person = ?2) RETURNING id`, id, owner) {
			tx.refuse(ErrNotFound, "there is no secret %d", id)
		}
	})
}

// Redeem uses up a link, or one place of an invitation, for a session. An invitation first makes a person of that name.
func (l *Ledger) Redeem(ctx context.Context, link, name string, session Secret) (value string, err error) {
	err = l.write(ctx, func(tx *writer) {
		var id int64
		var team TeamID
		now := toMillis(time.Now())
		if !tx.scan([]any{&id, &session.Person, &team}, `
			UPDATE secrets SET uses = uses - 1 WHERE hash = ? AND kind IN (?, ?) AND expires > ?
			RETURNING id, coalesce(person, 0), coalesce(team, 0)`, hash(link), Invitation, SignInLink, now) {
			tx.refuse(ErrNotFound, spentLink)
		}
		tx.exec(`DELETE FROM secrets WHERE id = ? AND uses <= 0`, id)
		if session.Person == 0 {
			tx.scan([]any{&session.Person},
				`INSERT INTO people (name, team, created) VALUES (?, nullif(?, 0), ?) RETURNING id`, name, team, now)
		}
		value = tx.issue(&session)
	})
	return value, err
}
