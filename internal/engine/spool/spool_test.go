package spool_test

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

func attempts(indices ...int) (all []engine.Attempt) {
	for _, i := range indices {
		all = append(all, engine.Attempt{Key: engine.Key{Run: "run", Task: i, Attempt: 1}, Index: i})
	}
	return all
}

func TestOnlyWhatWasSavedAndCreatedIsFound(t *testing.T) {
	store, j := &spool.UnitStore{Root: t.TempDir()}, &engine.TaskSpec{Run: "run", Array: new(10)}
	find := func(created bool) []engine.Handle {
		handles, err := store.Find(j, attempts(0, 1, 2), func(*spool.Unit) (bool, error) { return created, nil })
		if err != nil {
			t.Fatal(err)
		}
		return handles
	}
	none := make([]engine.Handle, 3)
	if got := find(true); !slices.Equal(got, none) {
		t.Errorf("before the unit is saved: found %q, want nothing", got)
	}
	u := store.Split(j, attempts(0, 2))[0]
	if err := store.Save(u); err != nil {
		t.Fatal(err)
	}
	if got := find(false); !slices.Equal(got, none) {
		t.Errorf("before it is created: found %q, want nothing", got)
	}
	prefix := engine.Handle("run/0/units/" + u.ID)
	if got, want := find(true), []engine.Handle{prefix + "/0", "", prefix + "/2"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestHandlesLeadAnotherProcessToTheirUnits(t *testing.T) {
	store := &spool.UnitStore{Root: t.TempDir()}
	var handles []engine.Handle
	for _, u := range store.Split(&engine.TaskSpec{Run: "run"}, attempts(3, 4)) {
		if err := store.Save(u); err != nil {
			t.Fatal(err)
		}
		handles = append(handles, u.Handles()...)
	}
	other := &spool.UnitStore{Root: store.Root}
	parts, err := other.Sort(handles...)
	if err != nil || len(parts) != 2 {
		t.Fatalf("got %d units and %v, want one for each attempt of a job without arrays", len(parts), err)
	}
	if last := parts[1]; last.Attempt(last.Indices[0]).Key.Task != 4 || last.Places[0] != 1 {
		t.Errorf("the second unit has indices %v at %v, want [4] at [1]", last.Indices, last.Places)
	}
	if _, err := other.Sort("run/0/units/gone/0"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a unit that is gone gives %v, want fs.ErrNotExist", err)
	}
}
