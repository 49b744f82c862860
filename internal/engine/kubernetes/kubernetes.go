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
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/workdir"
)

// Kind returns Kubernetes.
func Kind() engine.Kind {
	return engine.Kind{
		Name: kubecheck.Name,
		Supports: job.Support{
			Title: "Kubernetes", Machines: job.OnCluster, Format: k8s.Name, Runs: true, MultiNode: true,
			Secrets: []string{job.SecretFromEnv, kubecheck.SecretPrefix}, Schemes: []string{"gs://"},
		},
		Rules:    append(kubecheck.Rules(), check.Rule{ID: check.LabelRule, Job: k8s.Labels}),
		Open:     Open,
		Poll:     2 * time.Second,
		Place:    place,
		Doctor:   doctor,
		Clusters: clusters{},
	}
}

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
	store   spool.UnitStore
	root    task.Root // keeps the leases, and the folders that pods have sent back
	storage *blob.Client
	poll    time.Duration
	// slots bound the transfers that run at once, and news signals that one has concluded an attempt.
	slots, news chan struct{}
	clients     syncMap[[2]string, *kubeapi.Client] // by context and namespace
	memories    sync.Map                            // *memory by unit

	mu          sync.Mutex
	helperUsers map[string]int // by pod
}

// syncMap is a sync.Map whose values have one type.
type syncMap[K comparable, V any] struct{ sync.Map }

// get returns the zero value for a key that is missing.
func (m *syncMap[K, V]) get(key K) V {
	stored, _ := m.Load(key)
	value, _ := stored.(V)
	return value
}

// Open returns an engine that keeps each run's files in a folder under root, which must be absolute.
func Open(root string, poll time.Duration, storage *blob.Client) engine.Engine {
	return &Engine{
		store: spool.UnitStore{Root: root}, root: task.Root(root), storage: storage, poll: poll,
		slots: make(chan struct{}, callsAtOnce), news: make(chan struct{}, 1), helperUsers: map[string]int{},
	}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return spool.Traits(e.poll) }

// Changes implements engine.Engine.
func (e *Engine) Changes() <-chan struct{} { return e.news }

// unit is one Job with what belongs to it.
type unit struct {
	*spool.Unit
	*Engine
	client   *kubeapi.Client
	settings Settings
}

func (e *Engine) open(saved *spool.Unit) (u unit, err error) {
	u = unit{Unit: saved, Engine: e, settings: settings.Get(&saved.Job)}
	where := [2]string{u.settings.Context, u.settings.Namespace}
	if u.client = e.clients.get(where); u.client != nil {
		return u, nil
	}
	if u.client, err = kubeapi.Connect(u.settings.Context, u.settings.Namespace); err == nil {
		e.clients.Store(where, u.client)
	}
	return u, err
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
	if err != nil || !isLaunched(j) {
		return 0, err
	}
	saved, err := u.copyFromClaim(ctx, fetchersHelper, fmt.Sprint(j.Position, "/checkpoints"), checkpoints)
	if err != nil {
		return saved, err
	}
	common, err := u.copyFromClaim(ctx, fetchersHelper, "shared", shared)
	return saved + common, err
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
		e.memories.Delete(saved.ID)
		return unit{Unit: saved, client: u.client}.remove(ctx)
	})
	if os.Remove(u.transitMark()) == nil {
		err = errors.Join(err, u.viaHelper(ctx, supervisorsHelper, "rm -rf loads returns", nil, io.Discard))
	}
	return engine.Storage{}, err
}
