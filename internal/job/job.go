// Package job models a request, whatever format it came in: a group of jobs, each value with its place in the source.
package job

import (
	"maps"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Format is the kind of document that a group was read from.
type Format string

// Engine is the name of what runs a job. Each engine declares its own.
type Engine string

// MaxTasks is the most tasks that a job may have.
const MaxTasks = 1_000_000

// Group is the jobs that are checked, placed and run as one.
type Group struct {
	Name   string
	Format Format
	Traits FormatTraits
	// Via is the program that makes the request from its flags, if the file is not the request itself.
	Via   string
	Flags *source.Node // of the command, by name
	File  *source.File
	Jobs  []*Job

	// Partial means that the document is merged into another, and so may lack what is required.
	Partial bool
	// EngineOpen means that the file could name an engine, and does not.
	EngineOpen bool
	// Spread lets each job go to a region of its own. Otherwise they share one.
	Spread bool
	// Endpoint is the region that the request is sent to, where that is apart from its machines' location.
	Endpoint Value[string]

	Project, ServiceAccount, Network, Subnetwork, Staging, Notify Value[string]

	PublicIP      Value[bool]
	Labels        []Variable
	FailoverAfter Value[time.Duration]
	Budget        Value[float64]
	WarnOnBudget  bool

	Remarks []Remark
}

// IsPortable reports whether each job's Work says all that its tasks do, so that any engine can run it.
// A program that copies the files itself gives the whole Work too. Any other group is one service's own request.
func (g *Group) IsPortable() bool {
	return g.Traits.Portable || !slices.ContainsFunc(g.Jobs, func(j *Job) bool { return !j.CopiesFiles })
}

// Job is tasks that run the same work on the same kind of machines.
type Job struct {
	Name     string
	At       source.Span
	Engine   Engine
	Supports Support
	Service  Service

	Companion bool // starts first, and ends when the others have ended
	After     []Value[string]

	// Native is the job in its format's own terms, with a command's flags written in. The rules on single fields read it.
	Native *source.Node

	// Command is the launch command inside the job's script, where its engine has read one. It is checked too.
	Command *Group

	Pools   []*Pool // the first is the primary
	Cluster ClusterOptions

	Tasks, Parallelism, TasksPerMachine Value[int]
	// Gang means that the tasks wait for each other, so all must run at once.
	Gang bool

	Work
}

// Work is what a job's tasks do.
type Work struct {
	Template                      Value[string] // a Dataflow Flex Template, in place of a script
	Script, Image, Workdir        Value[string]
	Env, Secrets, Inputs, Outputs []Variable
	Args                          []string // for the image's entry point, where there is no script
	Table                         *Table
	// CopiesFiles means that the launching program copies the inputs and outputs, and not the engine. Their paths are then
	// from the folder of the launch, even in a table, and each task starts with no output and has to write them all.
	CopiesFiles bool

	Retries        Value[int]
	SpotAttempts   Value[int] // after which a task gets machines that are not Spot
	Timeout, Stall Value[time.Duration]
	Rate           Value[float64] // dollars per task-hour
}

// SetEngine puts the job on an engine. Binding its group then gives it that engine's service, and what the engine supports.
func (j *Job) SetEngine(e Engine) { j.Engine, j.Service = e, "" }

// TaskCount returns how many tasks the job has.
func (j *Job) TaskCount() int { return max(j.Tasks.Or(1), 1) }

// Sharing returns how many tasks the job itself puts on each machine.
func (j *Job) Sharing() int { return min(j.TasksPerMachine.Or(1), j.Width()) }

// Width returns how many tasks the job asks to run at once.
func (j *Job) Width() int { return max(min(j.TaskCount(), j.Parallelism.Or(MaxTasks)), 1) }

// Job returns the job with that name, or nil.
func (g *Group) Job(name string) *Job {
	if i := slices.IndexFunc(g.Jobs, func(j *Job) bool { return j.Name == name }); i >= 0 {
		return g.Jobs[i]
	}
	return nil
}

// Before returns every job that must end before j starts. It holds j itself if the order has a cycle.
func (g *Group) Before(j *Job) map[*Job]bool {
	before := map[*Job]bool{}
	if len(j.After) == 0 {
		return before
	}
	byName := make(map[string]*Job, len(g.Jobs))
	for _, other := range g.Jobs {
		byName[other.Name] = other
	}
	for queue := []*Job{j}; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].After {
			if earlier := byName[name.V]; earlier != nil && !before[earlier] {
				before[earlier] = true
				queue = append(queue, earlier)
			}
		}
	}
	return before
}

func (g *Group) order() map[*Job]map[*Job]bool {
	before := make(map[*Job]map[*Job]bool, len(g.Jobs))
	for _, j := range g.Jobs {
		before[j] = g.Before(j)
	}
	return before
}

// Waves returns the sets of jobs that are certain to run at once:
// those that wait for the same jobs, with the companions that have started by then.
func (g *Group) Waves() [][]*Job {
	before := g.order()
	var waves [][]*Job
	placed := map[*Job]bool{}
	for _, first := range g.Jobs {
		if placed[first] {
			continue
		}
		var wave []*Job
		for _, j := range g.Jobs {
			together := maps.Equal(before[j], before[first])
			if together || j.Companion && subset(before[j], before[first]) {
				wave = append(wave, j)
			}
			placed[j] = placed[j] || together
		}
		waves = append(waves, wave)
	}
	return waves
}

func subset(part, whole map[*Job]bool) bool {
	for j := range part {
		if !whole[j] {
			return false
		}
	}
	return true
}

// Overlaps returns sets of jobs that may run at once, depending on how long each takes. Every job is in one.
func (g *Group) Overlaps() [][]*Job {
	before := g.order()
	var sets [][]*Job
	for _, first := range g.Jobs {
		if slices.ContainsFunc(sets, func(set []*Job) bool { return slices.Contains(set, first) }) {
			continue
		}
		set := []*Job{first}
		for _, j := range g.Jobs {
			if !slices.ContainsFunc(set, func(other *Job) bool { return j == other || before[j][other] || before[other][j] }) {
				set = append(set, j)
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// JobNames returns the names of the jobs, in the file's order.
func (g *Group) JobNames() []string {
	return prose.Names(g.Jobs, func(j *Job) string { return j.Name })
}
