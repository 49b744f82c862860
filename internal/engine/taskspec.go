package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Key names one attempt at one task. It is in the ledger before any engine sees it.
type Key struct {
	Run       string
	Job, Task int // from 0
	Attempt   int // from 1
}

func (k Key) String() string { return fmt.Sprintf("%s/%d/%d.%d", k.Run, k.Job, k.Task, k.Attempt) }

// TaskSpec is what all of a job's tasks have in common. The ledger stores it as JSON.
type TaskSpec struct {
	Name string `json:"name"`
	// Step is the work of a task, unless it has several Steps.
	Step
	Steps   []Step            `json:"steps,omitempty"`
	Workdir string            `json:"workdir"`
	Tasks   int               `json:"tasks"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets map[string]string `json:"secrets,omitempty"` // references, never values
	// Hidden are the launcher's variables that hold the run's secrets. A task gets only its own, under its own names.
	Hidden []string   `json:"hidden,omitempty"`
	Files  []TaskFile `json:"files,omitempty"`
	Conventions

	// The engine sets these, as it places and prepares the job.
	Needs Needs  `json:"needs,omitzero"`
	Cloud *Cloud `json:"cloud,omitempty"`
	// Array is the most tasks that go into one array, in place of the engine's own limit. Zero sends each alone.
	Array *int `json:"array,omitempty"`
	// Digests pins each image, by the name that the job gives it.
	Digests map[string]string `json:"digests,omitempty"`
	// Runtime is the program for containers, on this machine or a Slurm node.
	Runtime string `json:"runtime,omitempty"`

	settings map[string]json.RawMessage // by the name of their Settings

	// These are known only to the process that holds the spec.
	Run      string `json:"-"`
	Position int    `json:"-"` // among the run's jobs
	// Environment is what tasks on this machine or a Slurm node inherit, in place of this process's own if it is set.
	Environment []string `json:"-"`
	// SecretValues stand in for variables that the secrets refer to, where the request itself had the value.
	SecretValues map[string]string `json:"-"`
}

// Conventions are what a format's tasks expect that those of a job file do not. Only the format sets them.
type Conventions struct {
	// FormatEnv is the variables that they get beside ours. A value may hold {task}, {tasks},
	// {retry} (from 0), {name}, {run}, {job} (its position), {gpus}, {nodes} and {hosts} (one on each line).
	FormatEnv map[string]string `json:"format_env,omitempty"`
	// HideWorkdir keeps the workdir out of the job's containers.
	HideWorkdir bool `json:"hide_workdir,omitempty"`
	// UserScript is what the user wrote, where Script is a wrapper around it.
	UserScript string `json:"-"`
	// CleanEnv means that such a wrapper keeps the launcher's variables from that script.
	CleanEnv bool `json:"-"`
	// Independent tasks each have their own retries for any failure, and the failure of one says nothing of the others.
	Independent bool `json:"independent,omitempty"`
	// Data gives each task an empty folder of its own.
	Data *DataFolder `json:"data,omitempty"`
	// LogFolder is the URL under which tasks on a cloud write logs of their own.
	LogFolder string `json:"log_folder,omitempty"`
	// BillingProject pays for what the tasks read from and write to buckets, where those make the requester pay.
	BillingProject string `json:"billing_project,omitempty"`
}

// DataFolder is how a container sees a task's data folder.
type DataFolder struct {
	At     string  `json:"at"`
	Mounts []Mount `json:"mounts,omitempty"`
}

// Mount shows a path or a URL, read-only, inside the data folder.
type Mount struct {
	Source string `json:"source"`
	Inside string `json:"inside"`
}

// The variables by which a task finds its data folder and the log folder.
const (
	DataDirVariable = "GONOGO_DATA_DIR"
	LogDirVariable  = "GONOGO_LOG_DIR"
)

// Step is a script, a container, or a script in a container.
type Step struct {
	Script string `json:"script,omitempty"`
	// Shell runs the script. Without one, that is bash -e, or sh -e where there is no bash.
	Shell []string `json:"shell,omitempty"`
	Image string   `json:"image,omitempty"`
	// Entrypoint and Args are a container's command, where there is no script.
	Entrypoint string   `json:"entrypoint,omitempty"`
	Args       []string `json:"args,omitempty"`
	// Options go to the container runtime.
	Options []string          `json:"options,omitempty"`
	StepEnv map[string]string `json:"step_env,omitempty"`
	// Barrier waits until every task has come this far.
	Barrier bool `json:"barrier,omitempty"`

	Background  bool          `json:"background,omitempty"`
	AlwaysRun   bool          `json:"always_run,omitempty"` // even after a step has failed
	MayFail     bool          `json:"may_fail,omitempty"`
	StepTimeout time.Duration `json:"step_timeout_ns,omitempty"`
}

// AllSteps returns a task's steps in order.
func (j *TaskSpec) AllSteps() []Step {
	if len(j.Steps) > 0 {
		return j.Steps
	}
	return []Step{j.Step}
}

// Inherits reports whether the launcher's variables reach any of the job's steps, on an engine that supports so much.
func (j *TaskSpec) Inherits(engine job.Support) bool {
	switch {
	case !engine.StartsProcesses:
		return false
	case engine.OnHost(): // Podman and Docker keep them out
		return slices.ContainsFunc(j.AllSteps(), func(s Step) bool { return s.Image == "" && !s.Barrier })
	case engine.OnCloud(): // the script is what launches the job
		return j.Script != ""
	}
	return true // Apptainer lets them in
}

// DropContainers makes the job run with the programs of its machine.
func (j *TaskSpec) DropContainers() {
	j.Image = ""
	for i := range j.Steps {
		step := &j.Steps[i]
		if step.Image != "" && step.Entrypoint == "" && len(step.Args) > 0 {
			step.Entrypoint, step.Args = step.Args[0], step.Args[1:]
		}
		step.Image, step.Options = "", nil
	}
}

// Inherited returns a copy of the environment that the job's processes start from.
func (j *TaskSpec) Inherited() []string {
	if j.Environment == nil {
		return os.Environ()
	}
	return slices.Clone(j.Environment)
}

// Without returns an environment without some variables.
func Without(environment, names []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
}

// Needs is what one task reserves of a machine. Zero reserves nothing.
type Needs struct {
	CPUs      float64 `json:"cpus,omitempty"`
	MemoryGiB float64 `json:"memory_gib,omitempty"`
	GPUs      float64 `json:"gpus,omitempty"`
}

// TaskFile is an input or an output, which a task finds through a variable.
type TaskFile struct {
	Variable string `json:"variable"`
	Path     string `json:"path"`
	Output   bool   `json:"output,omitempty"`
	Folder   bool   `json:"folder,omitempty"`
	// At is a path on a machine of the task's own at which an input also appears.
	At string `json:"at,omitempty"`
}

// NewFile resolves an input or an output that was written in a file. A path that ends in a slash is a folder.
func NewFile(writtenIn *source.File, variable, path string, output bool) TaskFile {
	isFolder := strings.HasSuffix(filepath.ToSlash(path), "/")
	return TaskFile{Variable: variable, Path: job.PathFrom(writtenIn, path), Output: output, Folder: isFolder}
}

// Place returns the folder of a file's path or URL, and its name in that. A folder has no name.
func (f TaskFile) Place() (folder, name string) {
	if f.Folder {
		return strings.TrimSuffix(f.Path, "/"), ""
	}
	folder, name = path.Split(filepath.ToSlash(f.Path))
	return cmp.Or(strings.TrimSuffix(folder, "/"), "/"), name
}

// Owes reports whether an output is a file that this very attempt has to write.
func (j *TaskSpec) Owes(a Attempt, f TaskFile) bool {
	return f.Output && !f.Folder && !strings.Contains(f.Path, "*") && (j.Tasks == 1 || slices.Contains(a.Files, f))
}

// Attempt is one try at a task, with what the task has beyond its job.
type Attempt struct {
	Key Key
	// Wave numbers the attempts of a job that were recorded together, and Index the attempt among them.
	// An engine with arrays makes one of each wave.
	Wave, Index int

	Env   map[string]string
	Files []TaskFile
	// Devices are the GPUs given to the attempt, on an engine with a Capacity.
	Devices []string
	// OnDemand asks for a machine that is not Spot, whatever the job says.
	OnDemand bool
	// Timeout is when the engine stops the attempt, if the supervisor is not there to do it. Zero is never.
	Timeout time.Duration
	// Leased attempts are stopped when their run's lease ends.
	Leased bool
	// Deadline is the most that a cloud lets the attempt run, whatever becomes of gonogo. Zero is the service's own limit.
	Deadline time.Duration
	// An engine with arrays starts the task again by itself, after so many failures and so many losses of its machine.
	Retries, Restarts int
}

// Variables returns what a task sees on every engine, but for its folders, files and secrets.
func (j *TaskSpec) Variables(a Attempt) map[string]string {
	index, count := strconv.Itoa(a.Key.Task), strconv.Itoa(j.Tasks)
	variables := map[string]string{
		job.TaskIndexVariable: index, job.TaskCountVariable: count, job.AttemptVariable: strconv.Itoa(a.Key.Attempt),
	}
	if len(j.FormatEnv) > 0 {
		values := strings.NewReplacer(
			"{task}", index, "{tasks}", count, "{retry}", strconv.Itoa(a.Key.Attempt-1),
			"{name}", j.Name, "{run}", a.Key.Run, "{job}", strconv.Itoa(a.Key.Job),
			"{gpus}", strconv.FormatFloat(j.Needs.GPUs, 'f', -1, 64), "{nodes}", "1", "{hosts}", "127.0.0.1",
		)
		for name, template := range j.FormatEnv {
			variables[name] = values.Replace(template)
		}
	}
	maps.Copy(variables, j.Env)
	maps.Copy(variables, a.Env)
	return variables
}

// NodeVariables returns what the first of a task's nodes sees of them all. The others differ in their ranks.
func (j *TaskSpec) NodeVariables(hosts []string) map[string]string {
	count := strconv.Itoa(len(hosts))
	variables := map[string]string{"GONOGO_NODE_RANK": "0", "GONOGO_NODE_COUNT": count, "GONOGO_MASTER_ADDR": hosts[0]}
	values := strings.NewReplacer("{nodes}", count, "{hosts}", strings.Join(hosts, "\n"))
	for name, template := range j.FormatEnv {
		if value := values.Replace(template); value != template {
			variables[name] = value
		}
	}
	return variables
}

// Limit returns how long a service may let an attempt run, or zero, and what it means if that stops it. slack is added to a timeout.
func (a Attempt) Limit(slack time.Duration) (time.Duration, Expiry) {
	switch {
	case a.Timeout > 0 && (a.Deadline == 0 || a.Timeout+slack < a.Deadline):
		return a.Timeout + slack, TimedOut
	case a.Leased && a.Deadline > 0:
		return a.Deadline, LeaseEnded
	}
	return a.Deadline, ""
}

// ArraySize returns the most of a job's tasks that go into one array, or 0 where each is sent alone.
func (j *TaskSpec) ArraySize(traits Traits) int {
	switch {
	case j.Array != nil:
		return *j.Array
	case j.Cloud != nil && j.Cloud.Placement.Nodes > 1:
		return 0
	}
	return traits.Array
}
