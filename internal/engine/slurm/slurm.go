// Package slurm runs tasks on a Slurm cluster, from a login node whose state folder the compute nodes share.
//
// Each of Slurm's jobs is this program as an agent, which runs one attempt with package task and writes how it stands.
// So a task behaves as it does locally, and its end is known with or without accounting, however long ago it left squeue.
package slurm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/format/sbatch"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task"
)

// Kind returns Slurm.
func Kind() engine.Kind {
	return engine.Kind{
		Name: slurmcheck.Name,
		Supports: job.Support{
			Title: "Slurm", Machines: job.OnCluster, Format: sbatch.Name,
			Runs: true, StartsProcesses: true, SharesFiles: true, MultiNode: true, ImageFiles: true,
			Secrets: []string{job.SecretFromEnv}, Schemes: []string{"gs://"},
		},
		Rules:    slurmcheck.Rules(),
		Open:     Open,
		Poll:     2 * time.Second,
		Place:    place,
		Doctor:   doctor,
		Clusters: clusters{},
		Commands: map[string]func([]string, *blob.Client) int{agentCommand: runAgent},
	}
}

// usualArray is what Slurm's default allows, for a cluster whose limit is not known.
const usualArray = 1000

// An attempt's files in its unit's folder.
const (
	reportFile  = "report" // by its agent
	outputFile  = "out"    // what Slurm itself has to say
	ownerFile   = "owner"  // a link to the id of the one job that may run it
	stopFile    = "stop"
	killFile    = "kill"    // a stop that leaves no time
	publishFile = "publish" // a stop after which the outputs are published
)

// Engine is the Slurm engine. It is safe for concurrent use.
type Engine struct {
	task.Root
	store    spool.UnitStore
	executor *task.Executor
	poll     time.Duration

	mu     sync.Mutex
	queues map[string]*queue // by unit
}

// Open returns an engine that keeps each run's files in a folder under root, which must be absolute.
func Open(root string, poll time.Duration, storage *blob.Client) engine.Engine {
	executor := task.NewExecutor(root, spool.Grace(poll), storage)
	return &Engine{Root: executor.Root, store: spool.UnitStore{Root: root}, executor: executor, poll: poll, queues: map[string]*queue{}}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return spool.Traits(e.poll) }

// Changes implements engine.Engine.
func (*Engine) Changes() <-chan struct{} { return nil }

// Logs implements engine.Engine. Each time that Slurm has requeued an attempt adds a log to its first.
func (e *Engine) Logs(_ context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	parts, err := e.store.Sort(handle)
	if err != nil {
		return engine.Log{}, err
	}
	u, index := parts[0].Unit, parts[0].Indices[0]
	r, err := spool.Read[report](u.Path(index, reportFile))
	if err != nil {
		return engine.Log{}, err
	}
	var paths []string
	a := u.Attempt(index)
	for range r.Restarts + 1 {
		paths = append(paths, e.LogPath(a.Key))
		a.Key.Attempt++
	}
	return task.ReadLog(offset, paths...)
}

// Release implements engine.Releaser. It removes the run's copy of this program.
func (e *Engine) Release(_ context.Context, j *engine.TaskSpec) (engine.Storage, error) {
	err := e.store.Units(j, func(u *spool.Unit) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.queues, u.ID)
		return nil
	})
	return engine.Storage{}, errors.Join(err, os.RemoveAll(filepath.Join(e.store.Root, j.Run, programsDir)))
}
