package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/prose"
)

// Overdraft is the Kind of a Rejection for want of allowance.
type Overdraft struct {
	Unit    AllowanceUnit   `json:"unit"`
	Needed  AllowanceAmount `json:"needed"`
	Balance AllowanceAmount `json:"balance"`
}

func (o Overdraft) Error() string {
	return fmt.Sprintf("this needs %s, and the balance is %s", o.Unit.Format(o.Needed), o.Unit.Format(o.Balance))
}

// EntryKind is what an entry does to a balance.
type EntryKind string

// The kinds of entry.
const (
	CreditEntry     EntryKind = "credit"     // an admin gives, or with a negative amount takes back
	HoldEntry       EntryKind = "hold"       // takes the most that a run can cost
	SettlementEntry EntryKind = "settlement" // returns what the run has not used
)

// Entry is one change to a team's balance.
type Entry struct {
	ID     int64           `json:"id"`
	Team   string          `json:"team"`
	Time   time.Time       `json:"time"`
	Kind   EntryKind       `json:"kind"`
	Amount AllowanceAmount `json:"amount"`
	Unit   AllowanceUnit   `json:"unit"`
	Run    string          `json:"run,omitempty"`
	Reason string          `json:"reason"`
	Author string          `json:"author"`
}

// Hold is the most that a round of a team's run can cost, and who asks for it.
type Hold struct {
	Amount AllowanceAmount
	Author string
}

// Entries returns a team's entries, or every team's, that came before an id, newest first. 0 is the present.
func (l *Ledger) Entries(ctx context.Context, team TeamID, before int64, limit int) ([]Entry, error) {
	return collect(ctx, l, func(e *Entry) []any {
		return []any{&e.ID, &e.Team, millis{&e.Time}, &e.Kind, &e.Amount, &e.Unit, &e.Run, &e.Reason, &e.Author}
	}, `SELECT e.id, t.name, time, kind, amount, unit, coalesce(run, ''), reason, author FROM entries e CROSS JOIN teams t ON t.id = team
		WHERE e.id < ?1 AND `+ofTeam(team)+` ORDER BY e.id DESC LIMIT ?3`, cmp.Or(before, math.MaxInt64), team, limit)
}

// Credit adds to the allowance of all of some teams, or of none. It takes back no more than a team has.
func (l *Ledger) Credit(ctx context.Context, teams []TeamID, amount AllowanceAmount, reason, author string) error {
	return l.write(ctx, func(tx *writer) {
		for _, team := range teams {
			tx.requireBalance(team, -amount)
			tx.exec(`INSERT INTO entries (team, time, kind, amount, reason, author) VALUES (?, ?, ?, ?, ?, ?)`,
				team, toMillis(time.Now()), CreditEntry, amount, reason, author)
		}
	})
}

// requireBalance refuses what would overdraw a team. The transaction has the only write lock, so the balance cannot change.
func (w *writer) requireBalance(team TeamID, needed AllowanceAmount) {
	var name string
	short := Overdraft{Needed: needed}
	w.scan([]any{&name, &short.Unit, &short.Balance},
		`SELECT name, unit, (SELECT coalesce(sum(amount), 0) FROM entries WHERE team = teams.id) FROM teams WHERE id = ?`, team)
	if needed > short.Balance {
		w.refuse(short, "%s has too little allowance: %v", name, short)
	}
}

// hold sets aside what a run's present round can cost.
func (w *writer) hold(run string, h Hold) {
	var team TeamID
	var round int
	var paused bool
	w.scan([]any{&team, &round, &paused},
		`UPDATE runs SET held = ? WHERE id = ? RETURNING team, round, (SELECT paused FROM settings)`, h.Amount, run)
	if paused {
		w.refuse(ErrPaused, "an admin has paused all launches")
	}
	w.requireBalance(team, h.Amount)
	reason := "the most that the run can cost"
	if round > 0 {
		reason = "the most that the resume can cost"
	}
	w.exec(`INSERT INTO entries (team, time, kind, amount, run, round, reason, author) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		team, toMillis(time.Now()), HoldEntry, -h.Amount, run, round, reason, h.Author)
}

// settle returns what is left of a hold. It is part of the transaction that ends the run,
// so it happens once, whoever ends it and whatever dies.
func (w *writer) settle(run string, now time.Time) {
	var team TeamID
	var unit AllowanceUnit
	var round int
	var held AllowanceAmount
	var used float64
	if !w.scan([]any{&team, &unit, &round, &held},
		`SELECT team, unit, round, held FROM runs JOIN teams ON teams.id = team WHERE runs.id = ?`, run) {
		return
	}
	w.scan([]any{&used}, usedQuery, run, toMillis(now))
	charged := min(AmountOf(used), held)
	w.exec(`INSERT OR IGNORE INTO entries (team, time, kind, amount, run, round, reason, author) VALUES (?, ?, ?, ?, ?, ?, ?, '')`,
		team, toMillis(now), SettlementEntry, held-charged, run, round, "used "+unit.Format(charged))
	w.exec(`UPDATE runs SET held = 0 WHERE id = ?`, run)
}

// usedQuery adds up, in the team's unit, the attempts of a run's present round until a time. One that never started has no length.
const usedQuery = `
	SELECT total(CASE WHEN t.unit != 'usd' THEN a.accelerators * max(iif(a.ended, a.ended, ?2) - a.started, 0) / 6e4
	                  WHEN a.ended THEN a.cost_usd
	                  ELSE a.rate_usd * max(?2 - a.started, 0) / 3.6e6 END)
	FROM runs r JOIN teams t ON t.id = r.team JOIN attempts a ON a.run = r.id AND a.round = r.round
	WHERE r.id = ?1 AND a.state != 'queued' AND a.started != 0`

// Used returns what the present round of a team's run had used of its hold at a time.
func (l *Ledger) Used(ctx context.Context, run string, at time.Time) (AllowanceAmount, error) {
	var units float64
	err := l.scan(ctx, []any{&units}, usedQuery, run, toMillis(at))
	return AmountOf(units), err
}

// Charged returns what a run's rounds before one have cost its team, and what that one held.
func (l *Ledger) Charged(ctx context.Context, run string, round int) (earlier, held AllowanceAmount, err error) {
	err = l.scan(ctx, []any{&earlier, &held}, `
		SELECT -coalesce(sum(amount) FILTER (WHERE round < ?2), 0), -coalesce(sum(amount) FILTER (WHERE round = ?2 AND kind = ?3), 0)
		FROM entries WHERE run = ?1`, run, round, HoldEntry)
	return earlier, held, err
}

// AllowanceUnit is what a team's allowance is counted in.
type AllowanceUnit string

// The units.
const (
	Dollars AllowanceUnit = "usd"
	Minutes AllowanceUnit = "accelerator-minutes"
)

// AllowanceAmount is millionths of an AllowanceUnit, so that entries add up exactly. In JSON it is a number of whole units.
type AllowanceAmount int64

const (
	perUnit = 1e6
	// maxUnits leaves room for the sum of thousands of the largest amounts.
	maxUnits = 1e9
)

// AmountOf rounds a number of units, and makes one that is too large the largest.
func AmountOf(units float64) AllowanceAmount {
	return AllowanceAmount(math.Round(max(min(units, maxUnits), -maxUnits) * perUnit))
}

// Units returns the amount in whole units.
func (a AllowanceAmount) Units() float64 { return float64(a) / perUnit }

// MarshalJSON implements json.Marshaler.
func (a AllowanceAmount) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, a.Units(), 'f', -1, 64), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *AllowanceAmount) UnmarshalJSON(text []byte) error {
	units, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(math.Abs(units) <= maxUnits) {
		return errors.New("an amount must be a number, of a billion at the most")
	}
	*a = AmountOf(units)
	return nil
}

// Format returns "$1.50" or "90 accelerator-minutes".
func (u AllowanceUnit) Format(a AllowanceAmount) string {
	switch {
	case a < 0:
		return "-" + u.Format(-a)
	case u == Minutes:
		return prose.Count(a.Units(), "accelerator-minute")
	}
	// $0.25 reads better than $0.2500.
	if text := prose.Dollars(a.Units()); a == 0 || a >= perUnit || !strings.HasSuffix(text, "00") {
		return text
	}
	return "$" + strconv.FormatFloat(a.Units(), 'f', 2, 64)
}

// Figure is Format for a column or a tile: "$1.50" or "90 min".
func (u AllowanceUnit) Figure(a AllowanceAmount) string {
	if u == Minutes {
		return prose.Number(math.Round(a.Units()*100)/100) + " min"
	}
	return u.Format(a)
}

// Name returns the unit in words.
func (u AllowanceUnit) Name() string {
	if u == Dollars {
		return "dollars"
	}
	return string(u)
}
