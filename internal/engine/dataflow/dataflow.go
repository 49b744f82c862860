// Package dataflow runs each task as a Dataflow pipeline.
//
// The user's own command, or a Flex Template, creates the job. The command runs on the local engine, so it outlives
// the supervisor as any task does. The job is known by a name that is the attempt's own.
package dataflow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	api "google.golang.org/api/dataflow/v1b3"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
)

const longestRun = 10 * 24 * time.Hour

// Engine is Dataflow. It is safe for concurrent use.
type Engine struct {
	google   *gcpapi.Client
	api      *api.ProjectsLocationsService
	launcher engine.Engine
	poll     time.Duration

	mu        sync.Mutex
	pipelines map[engine.Handle]*pipeline
}

// New returns an engine that runs launch commands on another.
func New(google *gcpapi.Client, launcher engine.Engine, poll time.Duration) *Engine {
	return &Engine{
		google: google, api: gcpapi.Open(google, api.NewService, "dataflow", "").Projects.Locations,
		launcher: launcher, poll: poll, pipelines: map[engine.Handle]*pipeline{},
	}
}

// place is what a handle says. A pipeline has a name, or if it was adopted an id; and a launcher, unless it has a template.
type place struct {
	project, region, name, id string
	// limit is when the service stops the job, and expiry what that means.
	limit    time.Duration
	expiry   engine.Expiry
	launcher engine.Handle
}

func (p place) handle() engine.Handle {
	words := []string{p.project, p.region, p.name, p.id, p.limit.String(), string(p.expiry), string(p.launcher)}
	return engine.Handle(strings.Join(words, " "))
}

func parse(h engine.Handle) place {
	words := append(strings.SplitN(string(h), " ", 7), make([]string, 7)...)
	limit, _ := time.ParseDuration(words[4])
	return place{words[0], words[1], words[2], words[3], limit, engine.Expiry(words[5]), engine.Handle(words[6])}
}

func placeOf(j *engine.TaskSpec, a engine.Attempt) place {
	p := place{project: j.Cloud.Project, region: j.Cloud.Placement.Region, name: engine.UnitID(j.Run, j.Position, a.Key.Task, a.Key.Attempt)}
	if j.Cloud.Adopted != "" {
		p.name, p.id = "", path.Base(j.Cloud.Adopted)
		return p
	}
	p.limit, p.expiry = a.Limit(0)
	if p.limit > 0 {
		p.limit = max(min(p.limit, longestRun).Truncate(time.Second), time.Second)
	}
	return p
}

// Traits implements engine.Engine.
func (e *Engine) Traits() engine.Traits {
	t := google.Traits(e.poll, longestRun)
	t.NoResume = true
	return t
}

// Changes implements engine.Engine.
func (e *Engine) Changes() <-chan struct{} { return e.launcher.Changes() }

// Prepare implements engine.Engine. The launcher stages what the workers need, and only the default bucket may be missing.
func (e *Engine) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	return google.EnsureStaging(ctx, e.google, j)
}

// Lease implements engine.Engine. Only its deadline holds a pipeline.
func (*Engine) Lease(context.Context, *engine.TaskSpec, time.Time) error { return nil }

// Fetch implements engine.Engine. The folders are the launch command's.
func (e *Engine) Fetch(ctx context.Context, j *engine.TaskSpec, checkpoints, shared string) (int, error) {
	return e.launcher.Fetch(ctx, j, checkpoints, shared)
}

// command returns an attempt as the launcher's. A pipeline reads and writes its own files, so their paths are plain variables.
func command(j *engine.TaskSpec, a engine.Attempt) (*engine.TaskSpec, engine.Attempt) {
	launch := *j
	launch.Image, launch.Files, launch.Needs = "", nil, engine.Needs{}
	own := engine.Attempt{Key: a.Key, Env: parameters(j, a), Timeout: a.Timeout}
	own.Env[optionsVariable] = beamOptions(j, a)
	return &launch, own
}

func parameters(j *engine.TaskSpec, a engine.Attempt) map[string]string {
	values := map[string]string{}
	maps.Copy(values, j.Env)
	maps.Copy(values, a.Env)
	for _, f := range slices.Concat(j.Files, a.Files) {
		values[f.Variable] = f.Path
	}
	return values
}

// Request implements engine.Engine.
func (e *Engine) Request(j *engine.TaskSpec, attempts []engine.Attempt) (json.RawMessage, error) {
	if Settings.Get(j).Template != "" {
		return json.Marshal(templateRequest(j, attempts[0]))
	}
	launch, a := command(j, attempts[0])
	return engine.Document{"script": launch.Script, "workdir": launch.Workdir, "env": a.Env, "secrets": launch.Secrets}.JSON()
}

// Submit implements engine.Engine.
func (e *Engine) Submit(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, err error) {
	for _, a := range attempts {
		p := placeOf(j, a)
		switch {
		case p.id != "":
		case Settings.Get(j).Template != "":
			_, err = e.api.FlexTemplates.Launch(p.project, p.region, templateRequest(j, a)).Context(ctx).Do()
			err = google.AsRefusal(err)
		default:
			launch, own := command(j, a)
			var started []engine.Handle
			if started, err = e.launcher.Submit(ctx, launch, []engine.Attempt{own}); err == nil {
				p.launcher = started[0]
			}
		}
		if err != nil {
			return handles, err
		}
		handles = append(handles, p.handle())
	}
	return handles, nil
}

// Find implements engine.Engine.
func (e *Engine) Find(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	handles := make([]engine.Handle, len(attempts))
	for i, a := range attempts {
		p := placeOf(j, a)
		if p.id == "" && Settings.Get(j).Template == "" {
			found, err := e.launcher.Find(ctx, j, attempts[i:i+1])
			if err != nil {
				return nil, err
			}
			p.launcher = found[0]
			if p.launcher == "" {
				continue
			}
		} else if jobs, err := e.jobs(ctx, p); err != nil {
			return nil, err
		} else if len(jobs) == 0 {
			continue
		}
		handles[i] = p.handle()
	}
	return handles, nil
}

// jobs returns those of an attempt. One command may create several in turn, as TFDS does.
func (e *Engine) jobs(ctx context.Context, p place) (jobs []*api.Job, err error) {
	if p.id != "" {
		job, err := e.api.Jobs.Get(p.project, p.region, p.id).Context(ctx).Do()
		return []*api.Job{job}, err
	}
	err = e.api.Jobs.List(p.project, p.region).Name(p.name).Filter("ALL").Pages(ctx, func(page *api.ListJobsResponse) error {
		jobs = append(jobs, slices.DeleteFunc(page.Jobs, func(job *api.Job) bool { return job.Name != p.name })...)
		return nil
	})
	return jobs, err
}

// Cancel implements engine.Engine. The command is stopped too, or it might create a job after this has looked.
func (e *Engine) Cancel(ctx context.Context, handles []engine.Handle, stop engine.Stop) (err error) {
	for _, handle := range handles {
		p := parse(handle)
		if p.launcher != "" {
			err = errors.Join(err, e.launcher.Cancel(ctx, []engine.Handle{p.launcher}, stop))
		}
		jobs, listErr := e.jobs(ctx, p)
		if err = errors.Join(err, listErr); listErr != nil {
			continue
		}
		for _, job := range jobs {
			if !stateOf(job).Ended() && job.CurrentState != "JOB_STATE_CANCELLING" {
				cancel := e.api.Jobs.Update(p.project, p.region, job.Id, &api.Job{RequestedState: "JOB_STATE_CANCELLED"})
				_, updateErr := cancel.Context(gcpapi.Repeatable(ctx)).Do()
				err = errors.Join(err, google.UnlessEnded(updateErr))
			}
		}
	}
	return err
}

// Logs implements engine.Engine: the command's output, with what the service and the workers complain of as it is found.
func (e *Engine) Logs(ctx context.Context, handle engine.Handle, offset int64) (log engine.Log, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p, pipe := parse(handle), e.pipeline(handle)
	if pipe.jobs == nil {
		if pipe.jobs, err = e.jobs(ctx, p); err != nil {
			return log, err
		}
	}
	if p.launcher != "" {
		err = pipe.gather("launcher", func(from int64) (io.ReadCloser, error) { return e.launcher.Logs(ctx, p.launcher, from) })
	}
	for _, job := range pipe.jobs {
		if pipe.streams[job.Id] == nil {
			// pip's errors are filed under INFO, in the start-up logs.
			filter := fmt.Sprintf(`resource.type="dataflow_step" resource.labels.job_id=%q (severity>=WARNING OR "ERROR:" OR "gonogo: ")`, job.Id)
			pipe.streams[job.Id] = e.google.Stream(p.project, filter, e.poll)
		}
		err = errors.Join(err, pipe.gather(job.Id, func(from int64) (io.ReadCloser, error) {
			text, _, err := pipe.streams[job.Id].From(ctx, from, stateOf(job).Ended())
			return text, err
		}))
	}
	size := int64(len(pipe.text))
	return engine.Log{ReadCloser: io.NopCloser(bytes.NewReader(pipe.text[min(offset, size):])), Size: size}, err
}

// maxLogBytes bounds what is kept of each source. A pipeline that fails repeats itself long before that.
const maxLogBytes = 16 << 20

// gather adds a source's new text to the pipeline's.
func (p *pipeline) gather(source string, open func(from int64) (io.ReadCloser, error)) error {
	if p.read[source] >= maxLogBytes {
		return nil
	}
	reader, err := open(p.read[source])
	if err != nil {
		return err
	}
	defer reader.Close()
	text, err := io.ReadAll(io.LimitReader(reader, maxLogBytes))
	p.text = append(p.text, text...)
	p.read[source] += int64(len(text))
	return err
}
