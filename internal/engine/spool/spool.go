// Package spool is what the engines for Kubernetes and Slurm keep on disk.
//
// A scheduler forgets its jobs, so each unit that is sent has a folder, which is written first.
// It holds what was sent, and for each attempt a few files that are named by its index.
package spool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
)

const unitFile = "unit.json"

// arraySize is the part of an engine's settings that every saved unit has, whichever release wrote it.
const arraySize engine.Settings[struct{ Array int }] = "cluster"

// LargestArray keeps a Kubernetes Job's finished pods under the number at which a cluster starts to remove them,
// and a unit small enough for each of Slurm's tasks to read it.
const LargestArray = 5000

// Traits returns what the clusters have in common.
func Traits(poll time.Duration) engine.Traits {
	return engine.Traits{
		Poll: poll, Patience: max(900*poll, time.Minute), Backoff: 5 * poll, StopDelay: 3 * poll, Array: LargestArray,
		MostRetries: 10, // as on a cloud, so that a job's retries work alike on both
	}
}

// Grace is how long a stopped task has to save its work.
func Grace(poll time.Duration) time.Duration { return 10 * poll }

// Unit is one job of the cluster's: an array, or one task.
type Unit struct {
	ID       string
	Job      engine.TaskSpec
	Attempts []engine.Attempt // by index
	Dir      string           `json:"-"`
}

// IsArray reports whether the unit stands for a whole wave.
func (u *Unit) IsArray() bool { return u.Job.Array != nil && *u.Job.Array > 0 }

// Attempt returns the attempt with an index, or the zero one if the unit has none.
func (u *Unit) Attempt(index int) engine.Attempt {
	i, found := slices.BinarySearchFunc(u.Attempts, index, func(a engine.Attempt, index int) int { return a.Index - index })
	if !found {
		return engine.Attempt{}
	}
	return u.Attempts[i]
}

// Handles names the unit's attempts.
func (u *Unit) Handles() (handles []engine.Handle) {
	for _, a := range u.Attempts {
		handles = append(handles, engine.Handle(fmt.Sprintf("%s/%d/units/%s/%d", u.Job.Run, u.Job.Position, u.ID, a.Index)))
	}
	return handles
}

// Path returns one of an attempt's files.
func (u *Unit) Path(index int, kind string) string {
	return filepath.Join(u.Dir, strconv.Itoa(index)+"."+kind)
}

// UnitFiles is the files of a unit at one moment. One call finds them, where a look for each would load a shared file system.
type UnitFiles map[string]bool

// List reads the unit's folder.
func (u *Unit) List() (UnitFiles, error) {
	entries, err := os.ReadDir(u.Dir)
	listing := UnitFiles{}
	for _, entry := range entries {
		listing[entry.Name()] = true
	}
	return listing, err
}

// Has reports whether an attempt has a file.
func (l UnitFiles) Has(index int, kind string) bool { return l[strconv.Itoa(index)+"."+kind] }

// AskToStop leaves a mark for an attempt, and returns how long ago that was first done.
func (u *Unit) AskToStop(index int, kind string) (time.Duration, error) {
	if info, err := os.Stat(u.Path(index, kind)); err == nil {
		return time.Since(info.ModTime()), nil
	}
	return 0, os.WriteFile(u.Path(index, kind), nil, 0o600)
}

// Write replaces a file of JSON.
func Write(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return files.Install(path, bytes.NewReader(text), 0o600)
}

// Read returns the zero value for a file that does not exist.
func Read[T any](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	return value, json.Unmarshal(text, &value)
}

// UnitStore holds the units of all runs. It is safe for concurrent use.
type UnitStore struct {
	Root   string
	loaded sync.Map // *Unit by folder
}

// JobDir returns a job's own folder.
func (s *UnitStore) JobDir(j *engine.TaskSpec) string {
	return filepath.Join(s.Root, j.Run, strconv.Itoa(j.Position))
}

// Split makes one unit of a wave where the job goes in arrays, and else one of each attempt. It writes nothing.
func (s *UnitStore) Split(j *engine.TaskSpec, attempts []engine.Attempt) (units []*Unit) {
	for len(attempts) > 0 {
		u := &Unit{ID: engine.UnitID(j.Run, j.Position, attempts[0].Wave), Job: *j, Attempts: attempts}
		if !u.IsArray() {
			u.ID, u.Attempts = engine.UnitID(j.Run, j.Position, attempts[0].Wave, attempts[0].Index), attempts[:1]
		}
		u.Dir = filepath.Join(s.JobDir(j), "units", u.ID)
		units, attempts = append(units, u), attempts[len(u.Attempts):]
	}
	return units
}

// Save comes before the unit is sent, so one that was never saved was never created.
func (s *UnitStore) Save(u *Unit) error {
	s.loaded.Delete(u.Dir)
	return Write(filepath.Join(u.Dir, unitFile), u)
}

// Load returns the unit in a folder, or fs.ErrNotExist.
func (s *UnitStore) Load(dir string) (*Unit, error) {
	if u, ok := s.loaded.Load(dir); ok {
		return u.(*Unit), nil
	}
	u, err := Read[*Unit](filepath.Join(dir, unitFile))
	if err != nil {
		return nil, err
	} else if u == nil || len(u.Attempts) == 0 {
		return nil, fmt.Errorf("the record of what was sent is gone from %s: %w", dir, fs.ErrNotExist)
	}
	u.Dir, u.Job.Run, u.Job.Position = dir, u.Attempts[0].Key.Run, u.Attempts[0].Key.Job
	u.Job.Array = new(arraySize.Get(&u.Job).Array)
	s.loaded.Store(dir, u)
	return u, nil
}

// Units visits all that a job has saved, and drops them from memory.
func (s *UnitStore) Units(j *engine.TaskSpec, visit func(*Unit) error) error {
	entries, _ := os.ReadDir(filepath.Join(s.JobDir(j), "units")) // a job may have none
	var errs []error
	for _, entry := range entries {
		if u, err := s.Load(filepath.Join(s.JobDir(j), "units", entry.Name())); err == nil {
			errs = append(errs, visit(u))
			s.loaded.Delete(u.Dir)
		}
	}
	return errors.Join(errs...)
}

// Find implements that of an engine, which says whether the cluster has ever had a unit that was saved.
func (s *UnitStore) Find(j *engine.TaskSpec, attempts []engine.Attempt, created func(*Unit) (bool, error)) ([]engine.Handle, error) {
	var handles []engine.Handle
	for _, asked := range s.Split(j, attempts) {
		found := false
		saved, err := s.Load(asked.Dir)
		if err == nil {
			found, err = created(saved)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for i, handle := range asked.Handles() {
			if !found || saved.Attempt(asked.Attempts[i].Index).Key == (engine.Key{}) {
				handle = ""
			}
			handles = append(handles, handle)
		}
	}
	return handles, nil
}

// Part is the attempts of one unit among some handles.
type Part struct {
	*Unit
	// Indices are the attempts', and Places where each stands among the handles.
	Indices, Places []int
}

// Sort groups handles by their units.
func (s *UnitStore) Sort(handles ...engine.Handle) (parts []*Part, err error) {
	byFolder := map[string]*Part{}
	for place, handle := range handles {
		folder, name := path.Split(string(handle))
		part := byFolder[folder]
		if part == nil {
			part = &Part{}
			if part.Unit, err = s.Load(filepath.Join(s.Root, filepath.FromSlash(folder))); err != nil {
				return nil, err
			}
			byFolder[folder] = part
			parts = append(parts, part)
		}
		index, _ := strconv.Atoi(name)
		part.Indices = append(part.Indices, index)
		part.Places = append(part.Places, place)
	}
	return parts, nil
}
