package staged

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// spareStarts is how often a service may try to get a machine on which a lost task can say so.
const spareStarts = 10

// split makes one unit of a wave where the service takes it as an array, and else one of each attempt.
func (e *Engine) split(j *engine.TaskSpec, attempts []engine.Attempt) (units []*ServiceUnit) {
	if IsLaunched(j) && e.traits.Array > 0 && j.Cloud.Placement.Nodes <= 1 && len(attempts) > 0 {
		return []*ServiceUnit{e.unit(j, engine.UnitID(j.Run, j.Position, attempts[0].Wave), attempts, true)}
	}
	for _, a := range attempts {
		id := engine.UnitID(j.Run, j.Position, a.Wave, a.Index)
		a.Index = 0 // within its unit
		units = append(units, e.unit(j, id, []engine.Attempt{a}, false))
	}
	return units
}

func (e *Engine) unit(j *engine.TaskSpec, id string, attempts []engine.Attempt, isArray bool) *ServiceUnit {
	first := attempts[0]
	u := &ServiceUnit{
		TaskSpec: j, ID: id, Count: attempts[len(attempts)-1].Index + 1, attempts: attempts, OnDemand: first.OnDemand,
		Labels: map[string]string{engine.RunLabel: engine.UnitID(j.Run), engine.UnitLabel: id}, Env: map[string]string{},
	}
	maps.Copy(u.Labels, j.Cloud.Labels)
	if IsLaunched(j) {
		maps.Copy(u.Env, j.Env)
		for variable := range j.Secrets {
			if j.Cloud.SecretsInRequest {
				u.Env[variable] = engine.SecretMark(variable) // until it is sent
			}
		}
		e.addLauncher(u, isArray)
	} else {
		u.Deadline, u.expiry = first.Limit(0)
		u.Env = j.Variables(first)
	}
	maps.DeleteFunc(u.Env, func(_, value string) bool { return value == "" }) // some services refuse those; the rows have them
	if j.Cloud.Native != nil && !e.shortens(u) {
		u.expiry = ""
	}
	return u
}

func (e *Engine) addLauncher(u *ServiceUnit, isArray bool) {
	j, host, first := u.TaskSpec, e.host, u.attempts[0]
	// The launcher keeps to the timeout itself, by whole seconds, and needs a little more to stop the task and say so.
	u.Deadline, u.expiry = first.Limit(2*time.Second + 2*e.traits.Poll + e.grace())
	u.Buckets = u.buckets()
	for _, a := range u.attempts {
		u.Restarts = max(u.Restarts, a.Retries+a.Restarts)
	}
	bucket := launcher.BucketTransport{
		Mounts: host.Mounts, Folder: jobFolder(j), Shared: runFolder(j) + "/shared", Snapshot: j.Cloud.Snapshot,
		Alone: u.Count == 1 && u.Restarts == 0,
	}
	// A task that the service gives up on fails its whole array, so the service is always allowed another try.
	if j.Independent && u.Restarts == 0 && u.Count > 1 {
		u.Restarts, bucket.Once = spareStarts, true
	}
	if j.Data != nil {
		bucket.DataDir, bucket.LogFolder = host.DataDisk, j.LogFolder
	}
	if host.ReadSecrets != nil {
		bucket.ReadSecrets = host.ReadSecrets(j)
	}
	u.launcher = launcher.Launcher{
		Job: j, Unit: u.ID, First: first, Env: u.Env, Locate: "_index=0 _rank=0 _hosts=127.0.0.1", Nodes: j.Cloud.Placement.Nodes,
		Beat: e.traits.Poll, Grace: e.grace(), Transport: bucket,
	}
	if isArray {
		u.launcher.Locate = host.Array
	} else if u.launcher.Nodes > 1 {
		u.launcher.Locate = host.Gang
	}
	u.Launcher = u.launcher.Script()
}

// buckets returns those that the unit's tasks need mounted.
func (u *ServiceUnit) buckets() []string {
	buckets := map[string]bool{}
	for _, f := range append(u.files(), engine.TaskFile{Path: u.Cloud.Staging}, engine.TaskFile{Path: u.LogFolder}) {
		if bucket, _ := blob.Split(f.Path); job.IsURL(f.Path) {
			buckets[bucket] = true
		}
	}
	return slices.Sorted(maps.Keys(buckets))
}

// files returns those of the job and of each of the unit's attempts.
func (u *ServiceUnit) files() []engine.TaskFile {
	all := slices.Clone(u.Files)
	for _, a := range u.attempts {
		all = append(all, a.Files...)
	}
	return all
}

// shortens reports whether a unit's deadline comes before any that its native request has of its own.
func (e *Engine) shortens(u *ServiceUnit) bool {
	unlimited := *u
	unlimited.Deadline = 0
	with, _ := e.platform.Request(u) // Create reports the error
	without, _ := e.platform.Request(&unlimited)
	return !bytes.Equal(with, without)
}

// handles returns empty ones for a unit that was never created.
func (u *ServiceUnit) handles(resource string) []engine.Handle {
	handles := make([]engine.Handle, len(u.attempts))
	for i := 0; i < len(handles) && resource != ""; i++ {
		a := u.attempts[i]
		p := place{resource: resource, unit: u.ID, attempt: launcher.AttemptName(a.Key), index: a.Index, count: len(handles), expiry: u.expiry}
		if IsLaunched(u.TaskSpec) {
			p.folder = jobFolder(u.TaskSpec)
		}
		handles[i] = p.handle()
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
	hasFiles := len(attempts) > 0 && len(j.Files)+len(attempts[0].Files) > 0
	if !IsLaunched(j) && (hasFiles || len(j.Secrets) > 0 && e.host.ReadSecrets != nil) {
		return nil, &engine.Refusal{Reason: "an image's own entry point cannot be given this job's inputs, outputs or secrets; write its command under run"}
	}
	secrets, err := j.SecretsFromEnv()
	if err == nil && !j.Cloud.SecretsInRequest {
		err = e.platform.LendSecrets(ctx, j, secrets)
	}
	if err != nil {
		return nil, err
	}
	for _, u := range e.split(j, attempts) {
		if err := e.stage(ctx, u); err != nil {
			return handles, refusal(err)
		}
		if j.Cloud.SecretsInRequest {
			maps.Copy(u.Env, secrets)
		}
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

// Cancel implements engine.Engine. A task is asked through the bucket, which gives it time to save and spares the rest of its array.
// Once nothing else of a unit is wanted, the service is told too.
func (e *Engine) Cancel(ctx context.Context, handles []engine.Handle, stop engine.Stop) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := places(handles)
	// A task that has started since the last look is owed its time to save too.
	if slices.ContainsFunc(all, func(p place) bool {
		u := e.state(p.resource)
		return u.State == "" || !stop.AtOnce && u.stopAsked.IsZero() && e.progress(p) == nil
	}) {
		if err := e.look(ctx, all); err != nil {
			return err
		}
	}
	byUnit := map[string][]place{}
	for _, p := range all {
		if !e.units[p.resource].State.Ended() {
			byUnit[p.resource] = append(byUnit[p.resource], p)
		}
	}
	var errs []error
	for _, stopping := range byUnit {
		errs = append(errs, e.cancelUnit(ctx, stopping, stop))
	}
	return errors.Join(errs...)
}

func (e *Engine) cancelUnit(ctx context.Context, stopping []place, stop engine.Stop) (err error) {
	first := stopping[0]
	u := e.units[first.resource]
	ask := func(name string) error {
		url := first.folder + "/stop/" + name
		return e.once(url, func() error { return e.storage.Put(ctx, url, strings.NewReader(launcher.Order(stop))) })
	}
	stopping = slices.DeleteFunc(stopping, func(p place) bool { return e.observation(p).State.Ended() })
	if len(stopping) < e.unfinished(first) {
		var all errgroup.Group
		all.SetLimit(uploadsAtOnce)
		for _, p := range stopping {
			all.Go(func() error { return ask(p.attempt) })
		}
		return all.Wait()
	}
	if u.stopAsked.IsZero() {
		u.stopAsked = time.Now()
	}
	if !stop.AtOnce && time.Since(u.stopAsked) < e.timeToStop(stopping) {
		return ask(first.unit)
	}
	if !u.cancelled {
		err = e.platform.Cancel(ctx, first.resource)
		u.cancelled = err == nil
	}
	return err
}

// timeToStop is how long the launchers of some attempts have before their machines are taken away.
// One that has answered may have large outputs to copy, and one that has not may be gone.
func (e *Engine) timeToStop(stopping []place) (longest time.Duration) {
	for _, p := range stopping {
		switch t := e.progress(p); {
		case t == nil || t.ended > 0:
		case t.stopping:
			return max(60*e.traits.Poll, time.Minute)
		default:
			longest = max(2*e.traits.Poll+e.grace(), 5*time.Second)
		}
	}
	return longest
}
