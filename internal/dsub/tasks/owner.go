package tasks

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

const (
	// Settings are what a run keeps of its dsub command.
	Settings engine.Settings[*dsub.Job] = dsub.Name
	// taskVariable holds the shell by which dsub.sh learns of a task's files and logs.
	taskVariable = "GONOGO_DSUB_TASK"
	// defaultScopes are those that dsub gives a service account.
	defaultScopes = "bigquery compute devstorage.full_control genomics logging.write monitoring.write"
)

// owner is an engine.Owner and a supervise.Observer.
type owner struct {
	*dsub.Job
	storage  *blob.Client
	loggedAt time.Time
}

// JobOf returns a spec's job as dsub knows it, or nil if it is not dsub's.
func JobOf(spec *engine.JobSpec) *dsub.Job {
	if o, ok := spec.Owner.(*owner); ok {
		return o.Job
	}
	return nil
}

// store puts a job in its spec.
func store(spec *engine.JobSpec, d *dsub.Job) {
	Settings.Set(&spec.Job, d)
	own(spec, d)
}

// Restore completes a spec that comes from the ledger, if it is dsub's. The first release stored nothing of what follows from the job.
func Restore(spec *engine.JobSpec) {
	if d := Settings.Get(&spec.Job); d != nil {
		own(spec, d)
	}
}

// own says in general terms what a job asks of the engine and the supervisor.
func own(spec *engine.JobSpec, d *dsub.Job) {
	spec.Owner = &owner{Job: d}
	e := &spec.Job
	e.UserScript = d.Script
	e.Independent, e.CleanEnv = true, true
	e.BillingProject = d.UserProject
	e.Data = &engine.DataFolder{At: dsub.DataRoot}
	for _, m := range d.Mounts() {
		e.Data.Mounts = append(e.Data.Mounts, engine.Mount{Source: d.Locate(m.Value), Inside: m.Inside()})
	}
	if c := e.Cloud; c != nil {
		e.LogFolder = d.LogFolder()
		labels := map[string]string{}
		maps.Copy(labels, c.Labels)
		maps.Copy(labels, d.Labels(e.Run))
		c.Labels = labels
		if vm := gcpbatch.VMSettings.Get(e); c.ServiceAccount != "" && vm.Scopes == nil {
			vm.Scopes = strings.Fields(defaultScopes)
			gcpbatch.VMSettings.Set(e, vm)
		}
	}
}

// Attempt implements engine.Owner.
func (o *owner) Attempt(key engine.Key, table *job.Table) engine.Attempt {
	task := dsub.TaskOf(table, key.Task)
	a := engine.Attempt{Key: key}
	a.Env, a.Files = carry(o.Job, task.Parameters)

	var calls strings.Builder
	logName := shell.Quote(o.LogName(key.Run, task))
	calls.WriteString("_log " + strings.ReplaceAll(logName, dsub.AttemptField, `'"$GONOGO_ATTEMPT"'`))
	for _, p := range slices.Concat(o.Parameters, task.Parameters) {
		isRenamed := p.Kind == dsub.Env && p.Carrier() != p.Name
		if !isRenamed && !isStaged(o.Job, p) {
			continue
		}
		inside := ""
		if !isRenamed && p.Value != "" {
			inside = p.Inside()
		}
		fmt.Fprintf(&calls, "; _%s %s %s %s", strings.ReplaceAll(string(p.Kind), "-", "_"), p.Name, p.Carrier(), shell.Quote(inside))
	}
	a.Env[taskVariable] = calls.String()
	return a
}

// carry returns parameters as the variables and files that an engine stages.
func carry(d *dsub.Job, parameters []dsub.Parameter) (env map[string]string, files []engine.File) {
	env = map[string]string{}
	for _, p := range parameters {
		if p.Kind == dsub.Env {
			env[p.Carrier()] = p.Value
		} else if isStaged(d, p) {
			files = append(files, engine.File{Variable: p.Carrier(), Path: d.Locate(p.Value), Output: p.Kind.IsOutput(), Folder: p.Kind.IsFolder()})
		}
	}
	return env, files
}

func isStaged(d *dsub.Job, p dsub.Parameter) bool {
	return p.Kind.IsPath() && (p.Kind != dsub.Mount || d.Provider.Mounts(p.Value))
}
