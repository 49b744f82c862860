package ledger

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// allowanceModel is what a team's should say, kept in whole dollars.
type allowanceModel struct {
	balance, spent int
	held           map[string]int // by live run
	rounds         map[string]int
}

func dollars(n int) AllowanceAmount { return AmountOf(float64(n)) }

// take applies the outcome of a launch or a resume, which must be refused exactly if it would overdraw.
func (b *allowanceModel) take(t *rapid.T, run string, hold int, err error) bool {
	if _, refused := errors.AsType[Overdraft](err); refused != (hold > b.balance) || err != nil && !refused {
		t.Fatalf("a hold of %d on %d: %v, want a refusal only if it overdraws", hold, b.balance, err)
	} else if !refused {
		b.balance, b.held[run] = b.balance-hold, hold
	}
	return err == nil
}

func TestAllowancesAddUpWhateverHappens(t *testing.T) {
	ctx := t.Context()
	l, err := Open(ctx, filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	teams := 0
	rapid.Check(t, func(t *rapid.T) {
		teams++
		team, err := l.AddTeam(ctx, fmt.Sprint(teams), Dollars)
		b, amounts := &allowanceModel{held: map[string]int{}, rounds: map[string]int{}}, rapid.IntRange(0, 9)
		anyRun := func(t *rapid.T) string { return fmt.Sprint(teams, "-", rapid.IntRange(0, 3).Draw(t, "run")) }
		t.Repeat(map[string]func(*rapid.T){
			"credit": func(t *rapid.T) {
				n := amounts.Draw(t, "credit")
				b.balance, err = b.balance+n, l.Credit(ctx, []TeamID{team}, dollars(n), "", "")
			},
			"launch or resume": func(t *rapid.T) {
				run, hold := anyRun(t), amounts.Draw(t, "hold")
				_, isLive := b.held[run]
				if _, exists := b.rounds[run]; isLive {
					err = l.Reopen(ctx, run, nil, &Hold{Amount: dollars(hold)})
				} else if !exists && b.take(t, run, hold, l.Create(ctx, Run{ID: run, Team: team, Held: dollars(hold)}, []engine.JobSpec{{}})) {
					b.rounds[run] = 0
				} else if exists && b.take(t, run, hold, l.Reopen(ctx, run, nil, &Hold{Amount: dollars(hold)})) {
					b.rounds[run]++
				}
			},
			// An end may be recorded again, and a run may cost more than it holds.
			"end": func(t *rapid.T) {
				run, cost, now := anyRun(t), amounts.Draw(t, "cost"), time.Now()
				round, exists := b.rounds[run]
				if !exists {
					t.Skip()
				}
				attempt := &AttemptRecord{Key: engine.Key{Attempt: round + 1}, Round: round, State: Failed, Started: now, Ended: now,
					CostUSD: float64(cost)}
				err = l.Apply(ctx, run, Update{Outcome: Outcome{State: Failed}, Ended: now, Attempts: []*AttemptRecord{attempt}})
				charged := min(cost, b.held[run])
				b.balance, b.spent = b.balance+b.held[run]-charged, b.spent+charged
				delete(b.held, run)
			},
			"": func(t *rapid.T) {
				got, readErr := l.Team(ctx, team)
				if err = errors.Join(err, readErr); err != nil || got.Balance != dollars(b.balance) || got.Spent != dollars(b.spent) {
					t.Fatalf("the allowanceModel say %+v, want %+v (%v)", got, b, err)
				}
			},
		})
	})
}

func TestMinutesAreCountedWhereEachAttemptRan(t *testing.T) {
	ctx, began := t.Context(), time.Now()
	l, err := Open(ctx, filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	minute := func(number int) []*AttemptRecord {
		return []*AttemptRecord{{Key: engine.Key{Attempt: number}, State: Failed, Started: began, Ended: began.Add(time.Minute)}}
	}
	spec := engine.JobSpec{Placements: []engine.CloudPlacement{{Count: 4}, {Count: 1}}}
	moved := spec
	moved.Placed = 1
	team, err := l.AddTeam(ctx, "ravens", Minutes)
	err = errors.Join(err, l.Credit(ctx, []TeamID{team}, AmountOf(10), "", ""),
		l.Create(ctx, Run{ID: "run", Team: team, Held: AmountOf(10)}, []engine.JobSpec{spec}),
		l.Apply(ctx, "run", Update{Attempts: minute(1)}),
		l.Apply(ctx, "run", Update{Specs: map[int]engine.JobSpec{0: moved}, Attempts: minute(2), Ended: began.Add(2 * time.Minute)}))
	if got, readErr := l.Team(ctx, team); err != nil || readErr != nil || got.Spent != AmountOf(5) {
		t.Errorf("a minute on 4 and one on 1 cost %v (%v, %v), want 5", got.Spent.Units(), err, readErr)
	}
}
