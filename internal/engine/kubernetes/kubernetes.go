// Package kubernetes runs tasks as Indexed Jobs, in any image that has a shell and tar.
//
// It needs no storage on the cluster. Tasks run under the launcher, and their files travel as archives:
// small ones in a Secret and back in the pod's log, so that tasks start and end while nobody watches,
// and large ones through exec. With a claim, folders live on that, and the archives pass through it.
// Logs and ends are copied to the state folder, and then everything is removed from the cluster.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/workdir"
)

// LargestArray keeps a Job's finished pods under the number at which a cluster starts to remove them.
const LargestArray = 5000

// The collections that are used.
const (
	jobs       = "batch/v1/jobs"
	pods       = "pods"
	secrets    = "secrets"
	configMaps = "configmaps"
	services   = "services"
)

// callsAtOnce hides the delay of each.
const callsAtOnce = 8

// Engine is the Kubernetes engine. It is safe for concurrent use.
type Engine struct {
	store   spool.Store
	root    task.Root // keeps the leases, and the folders that pods have sent back
	storage *blob.Client
	poll    time.Duration
	workers *workers

	mu          sync.Mutex
	clients     map[[2]string]*kubeapi.Client // by context and namespace
	memories    map[string]*memory            // by unit
	helperUsers map[string]int                // by pod
}

// Open returns an engine that keeps each run's files in a folder under root, which must be absolute.
func Open(root string, storage *blob.Client, poll time.Duration) *Engine {
	return &Engine{
		store: spool.Store{Root: root}, root: task.Root(root), storage: storage, poll: poll, workers: newWorkers(),
		clients: map[[2]string]*kubeapi.Client{}, memories: map[string]*memory{}, helperUsers: map[string]int{},
	}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return spool.Traits(e.poll, LargestArray) }

// Changes implements engine.Engine.
func (e *Engine) Changes() <-chan struct{} { return e.workers.done }

// unit is one Job with what belongs to it.
type unit struct {
	*spool.Unit
	*Engine
	client   *kubeapi.Client
	settings Settings
}

func (e *Engine) newUnit(u *spool.Unit, client *kubeapi.Client) unit {
	return unit{u, e, client, settings.Get(&u.Job)}
}

func (e *Engine) connect(j *engine.TaskSpec) (client *kubeapi.Client, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := settings.Get(j)
	where := [2]string{s.Context, s.Namespace}
	if client = e.clients[where]; client == nil {
		if client, err = kubeapi.Connect(where[0], where[1]); err == nil {
			e.clients[where] = client
		}
	}
	return client, err
}

func (e *Engine) open(u *spool.Unit) (unit, error) {
	client, err := e.connect(&u.Job)
	return e.newUnit(u, client), err
}

// isLaunched reports whether the tasks run under the launcher, as against a manifest's or an image's own command.
func isLaunched(j *engine.TaskSpec) bool { return j.Script != "" }

func (u unit) isGang() bool   { return u.settings.Nodes > 1 }
func (u unit) hasClaim() bool { return u.settings.Claim != "" && isLaunched(&u.Job) }

// Prepare implements engine.Engine. It takes the snapshot of the workdir.
func (e *Engine) Prepare(_ context.Context, j *engine.TaskSpec) (err error) {
	if !isLaunched(j) || j.Workdir == "" {
		return nil
	}
	if err := os.MkdirAll(e.store.JobDir(j), 0o700); err != nil {
		return err
	}
	s := settings.Get(j)
	s.Snapshot, err = workdir.Make(j.Workdir, e.store.JobDir(j))
	s.Store(j)
	return err
}

// Fetch implements engine.Engine.
func (e *Engine) Fetch(ctx context.Context, j *engine.TaskSpec, checkpoints, shared string) (int, error) {
	if !HasClaim(j) {
		return e.root.Fetch(ctx, j, checkpoints, shared)
	}
	u, err := e.open(&spool.Unit{Job: *j})
	if err != nil {
		return 0, err
	}
	return u.fetchFromClaim(ctx, checkpoints, shared)
}

// RunFolder implements engine.Locator.
func (e *Engine) RunFolder(j *engine.TaskSpec) (string, error) {
	if claim := settings.Get(j).Claim; claim != "" {
		const format = "its files are on the claim %s, which only a pod can read; `gonogo fetch %s` on the server's machine starts one"
		return "", fmt.Errorf(format, claim, j.Run)
	}
	return filepath.Join(string(e.root), j.Run), nil
}

// Release implements engine.Releaser.
func (e *Engine) Release(ctx context.Context, j *engine.TaskSpec) (engine.Storage, error) {
	u, err := e.open(&spool.Unit{Job: *j})
	if err != nil {
		return engine.Storage{}, err
	}
	err = e.store.Units(j, func(saved *spool.Unit) error {
		e.forget(saved.ID)
		return e.newUnit(saved, u.client).remove(ctx)
	})
	if u.hasClaim() {
		err = errors.Join(err, u.clearClaim(ctx))
	}
	return engine.Storage{}, err
}
