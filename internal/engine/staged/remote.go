// Package staged is an engine for services that run a command on machines of their own, with a bucket mounted.
//
// A Platform creates, finds and cancels the service's jobs. All else is the same for each: the tasks run under launcher.sh,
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
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
)

// Platform is one service. A resource is the full name of one of its jobs.
type Platform interface {
	Traits(poll time.Duration) engine.Traits
	// Host says how the launcher finds its way on the service's machines.
	Host() Host
	Request(u *Unit) (json.RawMessage, error)
	// Create returns a *engine.Refusal only if it certainly created nothing.
	Create(ctx context.Context, u *Unit) (resource string, err error)
	// Find returns "" for a unit that was never created.
	Find(ctx context.Context, u *Unit) (resource string, err error)
	Look(ctx context.Context, resources []string) ([]Status, error)
	// Tasks returns a job's by index, or only those that the service has given up on. It returns nil where a job is one task.
	Tasks(ctx context.Context, resource string, onlyFailed bool) (map[int]Task, error)
	// Cancel may be repeated.
	Cancel(ctx context.Context, resource string) error
}

// Host is what the launcher has to know of a service's machines.
type Host struct {
	// Mounts is the folder in which each bucket appears.
	Mounts string
	// DataDisk is where a task has its data folder.
	DataDisk string
	// Array and Gang are shell that sets _index, _rank and _hosts: for tasks of one node, and for one task of several.
	Array, Gang string
	// HasSecrets means that the service puts secrets into variables itself.
	HasSecrets bool
	// DefaultAccount returns whom a job runs as if it names nobody.
	DefaultAccount func(projectNumber string) string
}

// Unit is one job of the service: an array, or one task.
type Unit struct {
	*engine.TaskSpec
	// ID is unique, and fits every service's rules for names and labels.
	ID     string
	Count  int
	Labels map[string]string
	// Launcher is a shell script that takes the job's as its argument, or "" for a job that has none.
	Launcher string
	Env      map[string]string
	Versions map[string]string // in Secret Manager, by variable
	Buckets  []string
	OnDemand bool
	Deadline time.Duration
	// Restarts is how often the service may start a task again.
	Restarts int

	attempts []engine.Attempt
	// once means that a task which the service starts again only says that it was lost.
	once bool
	// expiry is what it means if the service stops a task at the Deadline.
	expiry engine.Expiry
}

// Status is how one of the service's jobs stands.
type Status struct {
	engine.Observation
	Failed int // tasks
	// Tally is any text that changes with the job's state and with the number of its tasks in each.
	Tally string
	// PastDeadline recognises the service's words for a task that ran into its Deadline.
	PastDeadline func(reason string) bool
	LogFilter    string
}

// Task is the service's own record of one of a job's tasks.
type Task struct {
	// Tries are when it had a machine. The last has no To if the service has recorded none.
	Tries []engine.Span
	Ended bool
	// Failure is the service's words, if it has given up on the task.
	Failure string
}

// Engine runs jobs on a platform. It is safe for concurrent use.
type Engine struct {
	platform Platform
	root     string
	google   *gcpapi.Client
	storage  *blob.Client
	poll     time.Duration

	mu      sync.Mutex
	marks   map[string]*marks // by job folder
	units   map[string]*unitState
	streams map[string]*gcpapi.Stream
	done    sync.Map // uploads and secrets that this process has seen to
}

// New returns an engine that looks at the service, and whose tasks look at the bucket, once in each poll.
// Outputs that come to this machine pass through a run's folder under root, which also keeps the files that they replace.
func New(p Platform, root string, google *gcpapi.Client, poll time.Duration) *Engine {
	return &Engine{
		platform: p, root: root, google: google, storage: google.Blobs(), poll: poll,
		marks: map[string]*marks{}, units: map[string]*unitState{}, streams: map[string]*gcpapi.Stream{},
	}
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits { return e.platform.Traits(e.poll) }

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

// name is how the launcher calls an attempt.
func name(key engine.Key) string { return fmt.Sprintf("%d.%d", key.Task, key.Attempt) }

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

// AsRefusal makes a refusal of an error of Google's that waiting will not mend, and returns any other as it is.
func AsRefusal(err error) error {
	if reason, ok := gcpapi.Refused(err); ok {
		return &engine.Refusal{Reason: reason}
	}
	return err
}

// refusal also takes a file that is missing or forbidden for one.
func refusal(err error) error {
	if err = AsRefusal(err); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return &engine.Refusal{Reason: err.Error()}
	}
	return err
}

// Traits returns what Google's services have in common.
func Traits(poll time.Duration) engine.Traits {
	return engine.Traits{Poll: poll, Patience: 180 * poll, Backoff: 3 * poll, StopDelay: 6 * poll}
}

// UnlessEnded drops the error of cancelling a job that has ended or is gone.
func UnlessEnded(err error) error {
	if status := gcpapi.Status(err); status == http.StatusBadRequest || status == http.StatusNotFound {
		return nil
	}
	return err
}

// Time reads a service's timestamp, and gives the zero time for none.
func Time(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t
}
