// Package staged is an engine for services that run a command on machines of their own, with a bucket mounted.
//
// A Platform creates, finds and cancels the service's jobs. All else is the same for each: the tasks run under the launcher,
// which reads its row from the bucket, stages its files, and leaves marks and its output there for this engine to read.
// A job that is the service's own request, or only an image's entry point, has no launcher: it counts as one task,
// and the service alone says how it stands.
package staged

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// Platform is one service. A resource is the full name of one of its jobs.
type Platform interface {
	Request(u *ServiceUnit) (json.RawMessage, error)
	// Create returns a *engine.Refusal only if it certainly created nothing.
	Create(ctx context.Context, u *ServiceUnit) (resource string, err error)
	// Find returns "" for a unit that was never created.
	Find(ctx context.Context, u *ServiceUnit) (resource string, err error)
	Look(ctx context.Context, resources []string) ([]UnitStatus, error)
	// Tasks returns a job's by index, or only those that the service has given up on. It returns nil where a job is one task.
	Tasks(ctx context.Context, resource string, onlyFailed bool) (map[int]TaskRecord, error)
	// Cancel may be repeated.
	Cancel(ctx context.Context, resource string) error

	// Prepare pins the job's image, and makes the staging bucket if that is gonogo's own.
	Prepare(ctx context.Context, j *engine.TaskSpec) error
	// LendSecrets puts values, by variable, where the job's tasks read them, so that they are in no request. It may be repeated.
	LendSecrets(ctx context.Context, j *engine.TaskSpec, values map[string]string) error
	// DeleteSecrets removes those again.
	DeleteSecrets(ctx context.Context, j *engine.TaskSpec) error
	// Log returns the service's own log of a job, from an offset.
	Log(ctx context.Context, resource string, status UnitStatus, offset int64) (engine.Log, error)
}

// Machines is what the launcher has to know of a service's machines.
type Machines struct {
	// Mounts is the folder in which each bucket appears.
	Mounts string
	// DataDisk is where a task has its data folder.
	DataDisk string
	// Array and Gang are shell that sets _index, _rank and _hosts: for tasks of one node, and for one task of several.
	Array, Gang string
	// ReadSecrets returns shell that exports a job's secrets. It is nil where the service puts them into variables itself.
	ReadSecrets func(*engine.TaskSpec) string
}

// ServiceUnit is one job of the service: an array, or one task.
type ServiceUnit struct {
	*engine.TaskSpec
	// ID is unique, and fits every service's rules for names and labels.
	ID     string
	Count  int
	Labels map[string]string
	// Launcher is a shell script that takes the job's as its argument, or "" for a job that has none.
	Launcher string
	Env      map[string]string
	Buckets  []string
	OnDemand bool
	Deadline time.Duration
	// Restarts is how often the service may start a task again.
	Restarts int

	attempts []engine.Attempt
	launcher launcher.Launcher
	// expiry is what it means if the service stops a task at the Deadline.
	expiry engine.Expiry
}

// Document returns the unit's labelled request: the user's own, or else the one that build makes.
func (u *ServiceUnit) Document(build func() any) (engine.Document, error) {
	var request any = u.Cloud.Native
	if u.Cloud.Native == nil {
		request = build()
	}
	d, err := engine.ReadDocument(request)
	if err == nil {
		d.Label(u.Labels)
	}
	return d, err
}

// UnitStatus is how one of the service's jobs stands.
type UnitStatus struct {
	engine.Observation
	Failed int // tasks
	// Tally is any text that changes with the job's state and with the number of its tasks in each.
	Tally string
	// PastDeadline recognises the service's words for a task that ran into its Deadline.
	PastDeadline func(reason string) bool
	// LogFilter finds the job in the service's own logs.
	LogFilter string
}

// TaskRecord is the service's own record of one of a job's tasks.
type TaskRecord struct {
	// Tries are when it had a machine. The last has no To if the service has recorded none.
	Tries []engine.TimeSpan
	Ended bool
	// Failure is the service's words, if it has given up on the task.
	Failure string
}

// Engine runs jobs on a platform. It is safe for concurrent use.
type Engine struct {
	platform Platform
	traits   engine.Traits
	host     Machines
	root     task.Root
	storage  *blob.Client

	mu    sync.Mutex
	marks map[string]*marks // by job folder
	units map[string]*unitState
	done  sync.Map // the URLs that this process has uploaded to
}

// New returns an engine that looks at the service, and whose tasks look at the bucket, once in each Poll.
// Outputs that come to this machine pass through a run's folder under root, which also keeps the files that they replace.
// storage holds the staging bucket, and any other that the service can mount.
func New(p Platform, root string, storage *blob.Client, traits engine.Traits, host Machines) *Engine {
	return &Engine{
		platform: p, traits: traits, host: host, root: task.Root(root), storage: storage,
		marks: map[string]*marks{}, units: map[string]*unitState{},
	}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return e.traits }

// grace is how long a stopped task has to save its work.
func (e *Engine) grace() time.Duration { return 2 * e.traits.Poll }

// Changes implements engine.Engine.
func (*Engine) Changes() <-chan struct{} { return nil }

// Lease implements engine.Engine.
func (e *Engine) Lease(ctx context.Context, j *engine.TaskSpec, until time.Time) error {
	if !IsLaunched(j) {
		return nil // its deadline is all that holds it
	}
	return e.storage.Put(ctx, jobFolder(j)+"/lease", strings.NewReader(strconv.FormatInt(until.Unix(), 10)))
}

// IsLaunched reports whether a job's tasks run under the launcher.
func IsLaunched(j *engine.TaskSpec) bool {
	return j.Script != "" && j.Cloud.Native == nil && j.Cloud.Adopted == ""
}

func runFolder(j *engine.TaskSpec) string {
	return strings.TrimSuffix(j.Cloud.Staging, "/") + "/" + j.Run
}
func jobFolder(j *engine.TaskSpec) string { return runFolder(j) + "/" + strconv.Itoa(j.Position) }

// place is what a handle says. The folder is "" for a job without a launcher.
type place struct {
	resource, unit, attempt, folder string
	index, count                    int // count is of the unit's attempts
	expiry                          engine.Expiry
}

func (p place) handle() engine.Handle {
	return engine.Handle(fmt.Sprintf("%s %s %s %d %d %s %s", p.resource, p.unit, p.attempt, p.index, p.count, p.expiry, p.folder))
}

func parse(h engine.Handle) (p place) {
	if words := strings.SplitN(string(h), " ", 7); len(words) == 7 {
		p = place{resource: words[0], unit: words[1], attempt: words[2], expiry: engine.Expiry(words[5]), folder: words[6]}
		p.index, _ = strconv.Atoi(words[3])
		p.count, _ = strconv.Atoi(words[4])
	}
	return p
}

// refusal marks an error of the storage, or of a local file, that waiting will not change.
func refusal(err error) error {
	if reason, refused := blob.Refused(err); refused {
		return &engine.Refusal{Reason: reason}
	} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return &engine.Refusal{Reason: err.Error()}
	}
	return err
}
