package staged

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// spareStarts is how often a service may try to get a machine on which a lost task can say so.
const spareStarts = 10

// split makes one unit of a wave where the service takes it as an array, and else one of each attempt.
func (e *Engine) split(j *engine.TaskSpec, attempts []engine.Attempt) (units []*Unit) {
	if IsLaunched(j) && e.Traits().Array > 0 && j.Cloud.Placement.Nodes <= 1 && len(attempts) > 0 {
		return []*Unit{e.unit(j, engine.UnitID(j.Run, j.Position, attempts[0].Wave), attempts, attempts[len(attempts)-1].Index+1)}
	}
	for i, a := range attempts {
		units = append(units, e.unit(j, engine.UnitID(j.Run, j.Position, a.Wave, a.Index), attempts[i:i+1], 0))
	}
	return units
}

// unit takes the size of the array, or 0 for a lone task.
func (e *Engine) unit(j *engine.TaskSpec, id string, attempts []engine.Attempt, array int) *Unit {
	first := attempts[0]
	u := &Unit{
		TaskSpec: j, ID: id, Count: max(array, 1), attempts: attempts, OnDemand: first.OnDemand,
		Labels: map[string]string{engine.RunLabel: engine.UnitID(j.Run), engine.UnitLabel: id},
		Env:    map[string]string{}, Versions: map[string]string{},
	}
	maps.Copy(u.Env, j.Env)
	maps.Copy(u.Labels, j.Cloud.Labels)
	for variable, reference := range j.Secrets {
		switch {
		case j.Cloud.SecretsInRequest:
			u.Env[variable] = engine.SecretMark(variable) // until it is sent
			continue
		case strings.HasPrefix(reference, job.SecretFromEnv):
			reference = "projects/" + j.Cloud.Project + "/secrets/" + secretID(j, variable) + "/versions/latest"
		case !strings.Contains(reference, "/versions/"):
			reference += "/versions/latest"
		}
		u.Versions[variable] = reference
	}
	if IsLaunched(j) {
		// The launcher keeps to the timeout itself, by whole seconds, and needs a little more to stop the task and say so.
		u.Deadline, u.expiry = first.Limit(2*time.Second + 2*e.poll + e.grace())
	} else {
		u.Deadline, u.expiry = first.Limit(0)
		u.Env = j.Variables(first)
	}
	maps.DeleteFunc(u.Env, func(_, value string) bool { return value == "" }) // some services refuse those; the rows have them
	if j.Cloud.Native != nil && !e.shortens(u) {
		u.expiry = ""
	}
	if !IsLaunched(j) {
		return u
	}
	buckets := map[string]bool{}
	note := func(url string) {
		if bucket, _ := gcpapi.Split(url); job.IsURL(url) {
			buckets[bucket] = true
		}
	}
	note(j.Cloud.Staging)
	for _, a := range append([]engine.Attempt{{Files: j.Files}}, attempts...) {
		u.Restarts = max(u.Restarts, a.Retries+a.Restarts)
		for _, f := range a.Files {
			note(f.Path)
		}
	}
	note(j.LogFolder)
	// A task that the service gives up on fails its whole array, so the service is always allowed another try.
	if j.Independent && u.Restarts == 0 && u.Count > 1 {
		u.Restarts, u.once = spareStarts, true
	}
	u.Buckets, u.Launcher = slices.Sorted(maps.Keys(buckets)), e.launcher(u, array > 0)
	return u
}

// shortens reports whether a unit's deadline comes before any that its native request has of its own.
func (e *Engine) shortens(u *Unit) bool {
	unlimited := *u
	unlimited.Deadline = 0
	with, _ := e.platform.Request(u) // Create reports the error
	without, _ := e.platform.Request(&unlimited)
	return !bytes.Equal(with, without)
}

func secretID(j *engine.TaskSpec, variable string) string {
	return fmt.Sprintf("gonogo-%s-%s", engine.UnitID(j.Run, j.Position), variable)
}

func (u *Unit) handles(resource string) (handles []engine.Handle) {
	for _, a := range u.attempts {
		p := place{resource: resource, unit: u.ID, attempt: name(a.Key), count: len(u.attempts), expiry: u.expiry}
		if u.Count > 1 {
			p.index = a.Index
		}
		if IsLaunched(u.TaskSpec) {
			p.folder = jobFolder(u.TaskSpec)
		}
		if handles = append(handles, p.handle()); resource == "" {
			handles[len(handles)-1] = ""
		}
	}
	return handles
}

// Request implements engine.Engine.
func (e *Engine) Request(j *engine.TaskSpec, attempts []engine.Attempt) (json.RawMessage, error) {
	return e.platform.Request(e.split(j, attempts)[0])
}

// Find implements engine.Engine.
func (e *Engine) Find(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, err error) {
	for _, u := range e.split(j, attempts) {
		resource := j.Cloud.Adopted
		if resource == "" {
			if resource, err = e.platform.Find(ctx, u); err != nil {
				return nil, err
			}
		}
		handles = append(handles, u.handles(resource)...)
	}
	return handles, nil
}

// Submit implements engine.Engine.
func (e *Engine) Submit(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, err error) {
	if j.Cloud.Adopted != "" {
		return e.Find(ctx, j, attempts)
	}
	if j, err = j.WithSecretsInRequest(); err != nil {
		return nil, err
	}
	if len(attempts) > 0 && !IsLaunched(j) && (len(j.Files)+len(attempts[0].Files) > 0 || len(j.Secrets) > 0 && !e.platform.Host().HasSecrets) {
		return nil, &engine.Refusal{Reason: "an image's own entry point cannot be given this job's inputs, outputs or secrets; write its command under run"}
	}
	plain, err := e.lendSecrets(ctx, j)
	if err != nil {
		return nil, refusal(err)
	}
	for _, u := range e.split(j, attempts) {
		if err := e.stage(ctx, u); err != nil {
			return handles, refusal(err)
		}
		maps.Copy(u.Env, plain)
		resource, err := e.platform.Create(ctx, u)
		if err != nil {
			return handles, err
		}
		handles = append(handles, u.handles(resource)...)
	}
	return handles, nil
}

// once does something until it has worked in this process.
func (e *Engine) once(what string, do func() error) error {
	if _, done := e.done.Load(what); done {
		return nil
	}
	err := do()
	if err == nil {
		e.done.Store(what, true)
	}
	return err
}

// lendSecrets puts the launcher's variables in Secret Manager, so that their values are in no request.
// For a job that has its secrets in the request, it returns them instead.
func (e *Engine) lendSecrets(ctx context.Context, j *engine.TaskSpec) (plain map[string]string, err error) {
	values, err := j.LentSecrets()
	if j.Cloud.SecretsInRequest {
		return values, err
	}
	reader := e.platform.Host().DefaultAccount
	if j.Cloud.ServiceAccount != "" {
		reader = func(string) string { return j.Cloud.ServiceAccount }
	}
	for variable, value := range values {
		id := secretID(j, variable)
		if err := e.once(id, func() error { return e.google.LendSecret(ctx, j.Cloud.Project, id, value, reader) }); err != nil {
			return nil, err
		}
	}
	return nil, err
}
