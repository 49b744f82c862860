package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// explainerFor adds what a job shows about its tasks' logs.
func explainerFor(base explain.Explainer, j *engine.TaskSpec) *explain.Explainer {
	e := base.WithSecrets(j.Secrets, j.LookupEnv)
	e.ScriptGoesOn = slices.ContainsFunc(j.AllSteps(), func(step engine.Step) bool { return shell.HandlesFailures(step.Script) })
	if j.UserScript != "" {
		e.ScriptGoesOn = shell.HandlesFailures(j.UserScript)
	}
	return e
}

// diagnoser gives the supervisor the answers that Explain gives.
type diagnoser struct{ explain.Explainer }

func (d diagnoser) Diagnose(j *engine.TaskSpec, reason string, log io.Reader) (explain.Diagnosis, error) {
	x, err := explainerFor(d.Explainer, j).Attempt(reason, log)
	if err != nil {
		return explain.Diagnosis{}, err
	}
	return x.Diagnoses[0], nil
}

func (d diagnoser) Redact(j *engine.TaskSpec, text string) string {
	return explain.Redact(text, d.WithSecrets(j.Secrets, j.LookupEnv).Secrets)
}

// explainedLogs is how many failures of different kinds, or running tasks, have their logs read.
const explainedLogs = 5

// Explain diagnoses a run: its failed tasks by kind, the commonest first. Without any, it reads the logs of the unfinished ones.
func (r *Runs) Explain(ctx context.Context, run Status) (preflight.Explanation, error) {
	x := preflight.Explanation{Run: run.ID, Diagnoses: []preflight.Diagnosis{}}
	d, err := r.load(ctx, run.ID)
	if err != nil {
		return x, err
	}
	failed, running, err := r.suspects(ctx, run.ID)
	if run.State == ledger.Failed && len(failed) == 0 {
		failed = []*suspect{neverStarted(run, running)}
	}
	suspects := failed
	if len(failed) == 0 {
		suspects = running
		state := ledger.Outcome{State: run.State, Reason: run.Reason}
		x.Notes = append(x.Notes, "no task has failed; the run's state is "+state.String())
	}
	if len(suspects) > explainedLogs {
		x.Notes = append(x.Notes, fmt.Sprintf("%d rarer kinds of failure are not shown", len(suspects)-explainedLogs))
		suspects = suspects[:explainedLogs]
	}
	for i := 0; i < len(suspects) && err == nil; i++ {
		err = r.explainAttempt(ctx, &x, d, suspects[i])
	}
	return x, err
}

// Diagnose adds its diagnoses to a run that has failed or stalled.
func (r *Runs) Diagnose(ctx context.Context, run *Status) error {
	if run.State != ledger.Failed && run.Reason != supervise.StallReason {
		return nil
	}
	x, err := r.Explain(ctx, *run)
	run.Diagnoses = x.Diagnoses
	return err
}

// suspect is an attempt that stands for some tasks.
type suspect struct {
	ledger.AttemptRecord
	tasks int
}

// neverStarted stands for the job of a run that failed although no task did: one that was refused, or whose workers were stuck.
func neverStarted(run Status, running []*suspect) *suspect {
	position := slices.IndexFunc(run.Jobs, func(j JobStatus) bool { return j.State == ledger.Failed })
	if position < 0 && len(running) > 0 {
		position = running[0].Key.Job
	}
	position = max(position, 0)
	reason := strings.TrimPrefix(run.Reason, run.Jobs[position].Name+supervise.CouldNotStart) // a diagnosis names its job already
	return &suspect{AttemptRecord: ledger.AttemptRecord{Key: engine.Key{Job: position}, State: ledger.Failed, Reason: reason}, tasks: 1}
}

func (r *Runs) suspects(ctx context.Context, id string) (failed, running []*suspect, err error) {
	err = r.ledger.LatestAttempts(ctx, id, func(a ledger.AttemptRecord) error {
		like := slices.IndexFunc(failed, func(s *suspect) bool { return s.Key.Job == a.Key.Job && s.Signature == a.Signature })
		switch {
		case a.State == ledger.Failed && like >= 0:
			failed[like].tasks++
		case a.State == ledger.Failed:
			failed = append(failed, &suspect{a, 1})
		case a.State != ledger.Succeeded && a.StopCause != ledger.GroupDone && a.Handle != "" && len(running) < explainedLogs:
			running = append(running, &suspect{a, 1})
		}
		return nil
	})
	slices.SortStableFunc(failed, func(a, b *suspect) int { return b.tasks - a.tasks })
	return failed, running, err
}

func (r *Runs) explainAttempt(ctx context.Context, x *preflight.Explanation, run *Definition, s *suspect) error {
	j := &run.Specs[s.Key.Job].Job
	var log io.Reader = strings.NewReader("")
	if s.Handle != "" {
		opened, err := run.Engine.Logs(ctx, s.Handle, 0)
		if err != nil {
			return err
		}
		defer opened.Close()
		log = opened
	}
	e := explainerFor(r.checker.Explainer(), j)
	// A log that is not masked may hold a value that has been changed since.
	e.NoExcerpts = e.NoExcerpts || len(j.Secrets) > 0 && !r.hasMaskedLogs(x.Run)
	const note = "the log is not quoted, as it may hold a secret whose value is not known here"
	if e.NoExcerpts && !slices.Contains(x.Notes, note) {
		x.Notes = append(x.Notes, note)
	}
	found, err := e.Attempt(s.Reason, log)
	for i, d := range found.Diagnoses {
		repeated := slices.ContainsFunc(x.Diagnoses, func(seen preflight.Diagnosis) bool {
			return seen.Summary == d.Summary && seen.Job == j.Name
		})
		// A task that has not failed says something only if its log does.
		telling := d.Cause != explain.Unknown && d.Cause != explain.Benign
		if i == 0 && s.State == ledger.Failed || telling && !repeated {
			origin := &preflight.FailedAttempt{Job: j.Name, Task: s.Key.Task, Attempt: s.Key.Attempt, Tasks: s.tasks}
			x.Diagnoses = append(x.Diagnoses, preflight.Diagnosis{Diagnosis: d, FailedAttempt: origin})
		}
	}
	return err
}
