package supervise

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// dsubVariable holds the shell by which dsub.sh learns of a task's files and logs.
const dsubVariable = "GONOGO_DSUB_TASK"

// Carry returns a dsub job's parameters as the variables and files that an engine stages.
func Carry(d *dsub.Job, parameters []dsub.Parameter) (env map[string]string, files []engine.File) {
	env = map[string]string{}
	for _, p := range parameters {
		if p.Kind == dsub.Env {
			env[p.Carrier()] = p.Value
		} else if isStaged(d, p) {
			files = append(files, engine.File{Variable: p.Carrier(), Path: d.Locate(p.Value), Output: p.Kind.Area() == "output", Folder: p.Kind.IsFolder()})
		}
	}
	return env, files
}

func isStaged(d *dsub.Job, p dsub.Parameter) bool {
	return p.Kind.IsPath() && (p.Kind != dsub.Mount || d.Provider.Mounts(p.Value))
}

// Dsub returns a task's row as dsub knows it.
func (t Tasks) Dsub(index int) dsub.Task { return dsub.TaskOf(t.table, index) }

func (t Tasks) dsubAttempt(key engine.Key) engine.Attempt {
	a, task := engine.Attempt{Key: key}, t.Dsub(key.Task)
	a.Env, a.Files = Carry(t.dsub, task.Parameters)
	var calls strings.Builder
	calls.WriteString("_log " + strings.ReplaceAll(shell.Quote(t.dsub.LogName(key.Run, task)), dsub.AttemptField, `'"$GONOGO_ATTEMPT"'`))
	for _, p := range slices.Concat(t.dsub.Parameters, task.Parameters) {
		inside := ""
		if isStaged(t.dsub, p) && p.Value != "" {
			inside = p.Inside()
		} else if !isStaged(t.dsub, p) && (p.Kind != dsub.Env || p.Carrier() == p.Name) {
			continue
		}
		fmt.Fprintf(&calls, "; _%s %s %s %s", strings.ReplaceAll(string(p.Kind), "-", "_"), p.Name, p.Carrier(), shell.Quote(inside))
	}
	a.Env[dsubVariable] = calls.String()
	return a
}

// DsubStatus returns an attempt's state in dsub's words.
func DsubStatus(state ledger.State) dsub.Status {
	ended := map[ledger.State]dsub.Status{ledger.Succeeded: dsub.Success, ledger.Failed: dsub.Failure, ledger.Cancelled: dsub.Canceled}
	return cmp.Or(ended[state], dsub.Running)
}

// Fill sets what follows for the engine from a dsub job's command.
func Fill(e *engine.TaskSpec) {
	d := e.Dsub
	if d == nil {
		return
	}
	e.Independent, e.BillingProject = true, d.UserProject
	e.Data = &engine.DataFolder{At: dsub.DataRoot}
	for _, m := range d.Mounts() {
		e.Data.Mounts = append(e.Data.Mounts, engine.Mount{Source: d.Locate(m.Value), Inside: m.Inside()})
	}
	if c := e.Cloud; c != nil {
		e.LogFolder = d.LogFolder()
		if c.ServiceAccount != "" && c.VMOptions.Scopes == nil {
			c.VMOptions.Scopes = strings.Fields("bigquery compute devstorage.full_control genomics logging.write monitoring.write")
		}
	}
}

// readWithdrawals takes on the orders to cancel single tasks. They stay in the ledger, so a later supervisor reads them all again.
func (s *supervisor) readWithdrawals(ctx context.Context) error {
	if !slices.ContainsFunc(s.jobs, func(j *jobState) bool { return j.Job.Independent }) {
		return nil
	}
	all, err := s.Store.Withdrawals(ctx, s.id, s.lastWithdrawal)
	for _, w := range all {
		j := s.jobs[w.Job]
		j.tasks[w.Task].withdrawn, j.hasWithdrawn, s.lastWithdrawal = true, true, w.ID
	}
	return err
}

// dropWithdrawn keeps withdrawn tasks from getting another attempt.
func (j *jobState) dropWithdrawn() {
	if j.hasWithdrawn {
		j.queue = slices.DeleteFunc(j.queue, func(task int32) bool { return j.tasks[task].withdrawn })
		j.resting = slices.DeleteFunc(j.resting, func(r rest) bool { return j.tasks[r.task].withdrawn })
	}
}
