package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Resumption is what a resume has to say before it goes on.
type Resumption struct {
	// Diff is how a repaired file differs from the run so far.
	Diff  string
	Notes []string
}

// ResumeOptions is what a resume changes about a run. Each part may be left out.
type ResumeOptions struct {
	// Budget is the new total, and Repaired the new file.
	Budget   *float64
	Repaired *Prepared
	// CurrentEnv puts this process's environment in place of the one that the run has kept.
	CurrentEnv bool
	// Author is in whose name a team's run takes its new hold.
	Author string
}

// Reopen lets a run that did not succeed go on with its unfinished tasks.
func (r *Runs) Reopen(ctx context.Context, id string, change ResumeOptions) (said Resumption, err error) {
	budget, repaired := change.Budget, change.Repaired
	d, err := r.load(ctx, id)
	if err != nil || d.Run.State == ledger.Succeeded {
		return said, err
	}
	run := d.Run
	if run.Team != ledger.NoTeam && (repaired != nil || budget != nil && run.State.Live()) {
		return said, fmt.Errorf("the allowance of %s pays for run %s, so its jobs cannot change, nor its budget while it is live", run.TeamName, id)
	}
	// A stop that was cut short is seen through first, or the resume would only carry it out.
	if run.State.Live() && run.Stop.State != "" && !r.Supervised(id) {
		if err := r.Drive(ctx, id); err != nil {
			return said, err
		}
		return r.Reopen(ctx, id, change)
	}
	if cloud := d.Specs[0].Job.Cloud; cloud != nil && cloud.Adopted != "" && !run.State.Live() {
		return said, fmt.Errorf("run %s was started by something else and has ended, so only that can start it again", id)
	}
	limit, err := nextBudget(run, budget, repaired)
	if err != nil {
		return said, err
	}
	switch attached := r.Supervised(id) && run.State.Live(); {
	case attached && (repaired != nil || change.CurrentEnv):
		return said, fmt.Errorf("run %s is being supervised; `gonogo cancel %[1]s` first, which keeps its finished tasks", id)
	case repaired != nil && run.State.Live() && repaired.Cost != nil:
		return said, fmt.Errorf("run %s may still have machines; `gonogo cancel %[1]s` first, which keeps its finished tasks", id)
	case repaired != nil:
		repaired.Run.ID, repaired.Run.Budget = id, limit
		if said.Notes, err = repaired.carryOverEnvironment(run.Origin, change.CurrentEnv); err == nil {
			said.Diff, err = r.revise(ctx, d, repaired)
		}
	case !attached:
		said.Notes, err = r.compareWithLaunch(ctx, d, change.CurrentEnv)
	}
	if err != nil {
		return said, err
	}
	d.Run.Budget = limit
	hold, err := d.nextHold(cmp.Or(change.Author, "the server's operator"))
	if err != nil {
		return said, err
	}
	return said, r.ledger.Reopen(ctx, id, budget, hold)
}

// nextBudget returns the total that a resumed run has, if that lets it go on.
func nextBudget(run ledger.Run, budget *float64, repaired *Prepared) (*float64, error) {
	warnOnly, limit := run.WarnOnBudget, cmp.Or(budget, run.Budget)
	if repaired != nil {
		warnOnly, limit = repaired.Run.WarnOnBudget, cmp.Or(budget, lower(repaired.Run.Budget, run.Budget))
	}
	// A stop may come a moment early, so the same budget again would only stop again. Without one, it was a hold that ran out.
	if !warnOnly && run.Reason == supervise.BudgetReason && run.Budget != nil && *limit <= max(run.CostUSD, *run.Budget) {
		return nil, fmt.Errorf("the run has spent %s of a budget of %s; pass a higher total with --budget",
			prose.Dollars(run.CostUSD), prose.Dollars(*limit))
	}
	return limit, nil
}

// lower keeps a file from raising a budget that a flag has set.
func lower(a, b *float64) *float64 {
	if a != nil && b != nil && *b < *a {
		return b
	}
	return cmp.Or(a, b)
}

// revise puts a repaired file in place of a run's jobs, and returns the difference.
func (r *Runs) revise(ctx context.Context, old *Definition, repaired *Prepared) (string, error) {
	run := old.Run
	lock := r.lock(run.ID)
	// A status holds the lock for an instant to look at it.
	briefly, cancel := context.WithTimeout(ctx, 20*Poll)
	defer cancel()
	if held, _ := lock.TryLockContext(briefly, Poll); !held {
		return "", fmt.Errorf("run %s is being supervised", run.ID)
	}
	r.hold(run.ID, lock, repaired)
	if err := r.canRevise(ctx, run, old.Specs, repaired); err != nil {
		return "", fmt.Errorf("%s cannot carry on run %s: %w; `gonogo run` starts a new one", repaired.Plan.Check.File, run.ID, err)
	}
	for i := range repaired.Specs {
		spec := &repaired.Specs[i]
		spec.Job.Run, spec.Stall = run.ID, cmp.Or(spec.Stall, old.Specs[i].Stall)
		if err := old.Engine.Prepare(ctx, &spec.Job); err != nil {
			return "", fmt.Errorf("%s%s%w", spec.Job.Name, supervise.CouldNotStart, err)
		}
		spec.Prepared = true
	}
	diff := udiff.Unified("run "+run.ID, repaired.Plan.Check.File, old.outline(), repaired.outline())
	note := ledger.Event{Time: time.Now(), Kind: ledger.NoteEvent, Message: "from here on the jobs are those of " + repaired.Run.File}
	return diff, r.ledger.Revise(ctx, repaired.Run, repaired.Specs, note)
}

// canRevise makes sure that each finished task would still be the same task.
func (r *Runs) canRevise(ctx context.Context, run ledger.Run, old []engine.JobSpec, repaired *Prepared) error {
	name := func(s engine.JobSpec) string { return s.Job.Name }
	if len(old) == 1 && len(repaired.Specs) == 1 {
		repaired.Specs[0].Job.Name = old[0].Job.Name // a lone job may be named after its file
	}
	if was, now := prose.Names(old, name), prose.Names(repaired.Specs, name); !slices.Equal(was, now) {
		return fmt.Errorf("its jobs are %s, and the run's %s", prose.And(now), prose.And(was))
	}
	if repaired.Run.Engine != run.Engine {
		return fmt.Errorf("it is for the %s engine, and the run's checkpoints are with %s", repaired.Run.Engine, run.Engine)
	}
	was, now := make([]supervise.Tasks, len(old)), make([]supervise.Tasks, len(old))
	for i, spec := range repaired.Specs {
		if spec.Job.Tasks != old[i].Job.Tasks {
			return fmt.Errorf("%s has %s in it, and %d in the run", spec.Job.Name, prose.Count(spec.Job.Tasks, "task"), old[i].Job.Tasks)
		}
		if here, there := spec.Job.Cloud, old[i].Job.Cloud; here != nil && there != nil && here.Staging != there.Staging {
			return fmt.Errorf("its staging is %s, and the run's checkpoints are in %s", here.Staging, there.Staging)
		}
		var wasErr, err error
		was[i], wasErr = supervise.ReadTasks(old[i])
		now[i], err = supervise.ReadTasks(spec)
		if err = errors.Join(wasErr, err); err != nil {
			return err
		}
	}
	return r.ledger.LatestAttempts(ctx, run.ID, func(a ledger.AttemptRecord) error {
		if (a.State == ledger.Succeeded || a.State.Live()) && !reflect.DeepEqual(was[a.Key.Job].Attempt(a.Key), now[a.Key.Job].Attempt(a.Key)) {
			return fmt.Errorf("the row of task %d of %s has changed, and that task has run with the old one", a.Key.Task, old[a.Key.Job].Job.Name)
		}
		return nil
	})
}

// outline writes a run's settings a line each, in the job file's words, so that two versions can be compared.
func (d *Definition) outline() string {
	run, specs := d.Run, d.Specs
	var o lines
	if run.Budget != nil {
		o.add("budget", prose.Dollars(*run.Budget))
	}
	if run.WarnOnBudget {
		o.add("on_budget", "warn")
	}
	if run.Notify != "" {
		o.add("notify", "set") // a webhook's address is its password
	}
	for _, spec := range specs {
		j := spec.Job
		o.indent = ""
		o.add("job", j.Name)
		o.indent = "  "
		for _, step := range j.AllSteps() {
			o.step(step, j.Digests)
		}
		o.add("workdir", j.Workdir)
		o.pairs("env", j.Env)
		o.pairs("secret", j.Secrets)
		for _, f := range j.Files {
			if f.Output {
				o.add("output "+f.Variable, f.Path)
			} else {
				o.add("input "+f.Variable, f.Path)
			}
		}
		o.add("cpus", j.Needs.CPUs)
		o.add("memory (GiB)", j.Needs.MemoryGiB)
		o.add("GPUs", j.Needs.GPUs)
		o.add("parallelism", spec.Slots)
		o.add("retries", spec.Retries)
		o.add("spot_attempts", spec.SpotAttempts)
		o.add("timeout", spec.Timeout)
		o.add("stall", spec.Stall)
		o.add("rate", spec.Rate)
		o.add("companion", spec.Companion)
		for _, earlier := range spec.After {
			o.add("after", specs[earlier].Job.Name)
		}
		o.add("table", spec.TableText)
		for task, env := range spec.TaskEnv {
			o.pairs(fmt.Sprint("task ", task), env)
		}
	}
	return o.String()
}

type lines struct {
	strings.Builder
	indent string
}

// add leaves out a value that is not set.
func (o *lines) add(key string, value any) {
	text := strings.TrimRight(fmt.Sprint(value), "\n")
	if slices.Contains([]string{"", "0", "0s", "false", "[]"}, text) {
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(o, "%s%s: %s\n", o.indent, key, line)
	}
}

func (o *lines) pairs(key string, values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		o.add(key, name+"="+values[name])
	}
}

func (o *lines) step(step engine.Step, digests map[string]string) {
	o.add("image", strings.TrimSpace(step.Image+" "+digests[step.Image]))
	o.add("run", step.Script)
	o.add("entrypoint", step.Entrypoint)
	o.add("args", fmt.Sprintf("%q", step.Args))
	o.add("options", step.Options)
	o.pairs("step env", step.StepEnv)
}
