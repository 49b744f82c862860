package dataflow

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/dataflow/v1b3"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
)

// List prices of batch jobs in us-central1, in dollars. Other regions, GPUs and streaming cost more.
const (
	vcpuHour     = 0.056
	memoryGBHour = 0.003557
	diskGBHour   = 0.000054
	ssdGBHour    = 0.000298
	shuffledGB   = 0.011
)

// pipeline is what this process knows of an attempt.
type pipeline struct {
	jobs       []*api.Job
	emptyLooks int

	text    []byte
	read    map[string]int64
	streams map[string]*gcpapi.Stream
}

func (e *Engine) pipeline(handle engine.Handle) *pipeline {
	if e.pipelines[handle] == nil {
		e.pipelines[handle] = &pipeline{read: map[string]int64{}, streams: map[string]*gcpapi.Stream{}}
	}
	return e.pipelines[handle]
}

// stateOf takes STOPPED for what it means: not yet started.
func stateOf(job *api.Job) engine.AttemptState {
	switch strings.TrimPrefix(job.CurrentState, "JOB_STATE_") {
	case "DONE", "DRAINED":
		return engine.Succeeded
	case "FAILED":
		return engine.Failed
	case "CANCELLED", "UPDATED":
		return engine.Cancelled
	case "", "UNKNOWN", "STOPPED", "PENDING", "QUEUED":
		return engine.Queued
	}
	return engine.Running
}

// Observe implements engine.Engine.
func (e *Engine) Observe(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	return e.observeAll(ctx, handles, false)
}

// Inspect implements engine.Inspector.
func (e *Engine) Inspect(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	return e.observeAll(ctx, handles, true)
}

func (e *Engine) observeAll(ctx context.Context, handles []engine.Handle, inspect bool) (all []engine.Observation, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, handle := range handles {
		// The command comes first, so that every job of one that has ended is there to be found.
		command := []engine.Observation{{State: engine.Succeeded}}
		if launcher := parse(handle).launcher; launcher != "" && inspect {
			command, err = engine.Inspect(ctx, e.launcher, []engine.Handle{launcher})
		} else if launcher != "" {
			command, err = e.launcher.Observe(ctx, []engine.Handle{launcher})
		}
		if err != nil {
			return nil, err
		}
		o, err := e.observe(ctx, handle, command[0], inspect)
		if err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	return all, nil
}

// observe joins how an attempt's jobs stand with how its command does.
func (e *Engine) observe(ctx context.Context, h engine.Handle, command engine.Observation, inspect bool) (o engine.Observation, err error) {
	p, pipe := parse(h), e.pipeline(h)
	if pipe.jobs, err = e.jobs(ctx, p); err != nil {
		return o, err
	}
	if len(pipe.jobs) == 0 {
		return pipe.withoutJob(command, inspect), nil
	}
	o = engine.Observation{State: engine.Succeeded, Counters: &engine.Counters{}}
	for _, job := range pipe.jobs {
		if err := e.measure(ctx, p, job, &o); err != nil {
			return o, err
		}
	}
	switch {
	case !o.State.Ended():
		o.Ended = time.Time{}
	case !command.State.Ended():
		// TFDS, for one, finishes the dataset after its pipeline.
		o.State, o.Ended = engine.Running, time.Time{}
	case o.State == engine.Succeeded && command.State != engine.Succeeded:
		o.State, o.Reason, o.ExitCode, o.Expiry = command.State, command.Reason, command.ExitCode, command.Expiry
	}
	if o.State.Ended() && command.Ended.After(o.Ended) {
		o.Ended = command.Ended
	}
	return o, nil
}

func (p *pipeline) withoutJob(command engine.Observation, isOnlyLook bool) engine.Observation {
	const looks = 3 // a new job may be missing from a listing for a moment
	if command.State.Ended() {
		p.emptyLooks++
	}
	if p.emptyLooks == 0 || p.emptyLooks < looks && !isOnlyLook {
		return engine.Observation{State: engine.Queued}
	}
	command.Started, command.Ended = time.Time{}, time.Now()
	if command.State == engine.Succeeded {
		command.State, command.Reason = engine.Failed, "the launch ended without creating a Dataflow job of the name that it was given"
	}
	return command
}

// measure adds one job to an attempt's observation. A job that is live outweighs one that failed, and that one that succeeded.
func (e *Engine) measure(ctx context.Context, p place, job *api.Job, o *engine.Observation) error {
	state, order := stateOf(job), []engine.AttemptState{engine.Succeeded, engine.Cancelled, engine.Failed, engine.Queued, engine.Running}
	if slices.Index(order, state) > slices.Index(order, o.State) {
		o.State = state
	}
	if state == engine.Queued {
		return nil
	}
	if started := google.Time(cmp.Or(job.StartTime, job.CreateTime)); o.Started.IsZero() || started.Before(o.Started) {
		o.Started = started
	}
	if ended := google.Time(job.CurrentStateTime); ended.After(o.Ended) {
		o.Ended = ended
	}
	workers, err := e.readMessages(ctx, p, job, o)
	if err != nil {
		return err
	}
	metrics, err := e.api.Jobs.GetMetrics(p.project, p.region, job.Id).Context(ctx).Do()
	if err != nil {
		return err
	}
	addMetrics(o.Counters, metrics.Metrics, workers, state == engine.Running)
	if state == engine.Running {
		e.readStages(ctx, p, job, o.Counters)
	}
	return nil
}

// readMessages returns the present number of workers, and takes a failed job's reason and a cancelled one's expiry.
func (e *Engine) readMessages(ctx context.Context, p place, job *api.Job, o *engine.Observation) (workers int, err error) {
	var complaints []string
	messages := e.api.Jobs.Messages.List(p.project, p.region, job.Id).MinimumImportance("JOB_MESSAGE_ERROR")
	err = messages.Pages(ctx, func(page *api.ListJobMessagesResponse) error {
		for _, event := range page.AutoscalingEvents {
			if event.EventType == "CURRENT_NUM_WORKERS_CHANGED" {
				workers = int(event.CurrentNumWorkers)
			}
		}
		for _, message := range page.JobMessages {
			complaints = append(complaints, message.MessageText)
		}
		return nil
	})
	ran := google.Time(job.CurrentStateTime).Sub(google.Time(job.CreateTime))
	if stateOf(job) == engine.Cancelled && (ran >= p.limit || strings.Contains(strings.Join(complaints, " "), deadlineOption)) {
		o.Expiry = p.expiry
	}
	// The first error is usually the cause, and the last only says that the job failed.
	if stateOf(job) == engine.Failed {
		text := []rune(append(complaints, "the Dataflow job failed")[0])
		o.Reason = string(text[max(len(text)-1000, 0):])
	}
	return workers, err
}

// addMetrics takes each value once: the service reports many both as committed and as tentative.
func addMetrics(c *engine.Counters, metrics []*api.MetricUpdate, workers int, live bool) {
	totals := map[string]float64{}
	work := map[bool]float64{} // by whether it is tentative
	for _, m := range metrics {
		value, isNumber := m.Scalar.(float64)
		if !isNumber || m.Name == nil {
			continue
		}
		tentative := m.Name.Context["tentative"] == "true"
		if m.Name.Origin == "user" || m.Name.Name == "ElementCount" {
			work[tentative] += value
		} else if !tentative {
			totals[m.Name.Name] = value
		}
	}
	c.Work += max(work[false], work[true])
	machines := totals["TotalVcpuTime"]*vcpuHour + totals["TotalMemoryUsage"]/1024*memoryGBHour
	disks := totals["TotalPdUsage"]*diskGBHour + totals["TotalSsdUsage"]*ssdGBHour
	c.CostUSD += (machines+disks)/time.Hour.Seconds() + totals["BillableShuffleDataProcessed"]*shuffledGB
	if vcpus := totals["CurrentVcpuCount"]; live && vcpus > 0 {
		workers = cmp.Or(workers, int(vcpus))
		c.Workers, c.Busy = workers, workers
		c.WorkerSeconds = totals["TotalVcpuTime"] / vcpus * float64(workers)
		c.HourlyUSD = vcpus*vcpuHour + totals["CurrentMemoryUsage"]/1024*memoryGBHour + totals["CurrentPdUsage"]*diskGBHour
	}
}

// readStages adds the job's progress and its busy workers. The calls are experimental, so a failure only leaves those unknown.
func (e *Engine) readStages(ctx context.Context, p place, job *api.Job, c *engine.Counters) {
	var stages []*api.StageSummary
	err := e.api.Jobs.GetExecutionDetails(p.project, p.region, job.Id).Pages(ctx, func(page *api.JobExecutionDetails) error {
		stages = append(stages, page.Stages...)
		return nil
	})
	busy := map[string]bool{}
	var done float64
	for _, stage := range stages {
		if stage.State == "EXECUTION_STATE_SUCCEEDED" {
			done++
		}
		if stage.State != "EXECUTION_STATE_RUNNING" {
			continue
		}
		if stage.Progress != nil {
			done += stage.Progress.CurrentProgress
		}
		details := e.api.Jobs.Stages.GetExecutionDetails(p.project, p.region, job.Id, stage.StageId)
		err = cmp.Or(err, details.Pages(ctx, func(page *api.StageExecutionDetails) error {
			for _, worker := range page.Workers {
				if slices.ContainsFunc(worker.WorkItems, func(item *api.WorkItemDetails) bool { return item.State == "EXECUTION_STATE_RUNNING" }) {
					busy[worker.WorkerName] = true
				}
			}
			return nil
		}))
	}
	if err == nil && len(stages) > 0 {
		c.Fraction, c.Busy = done/float64(len(stages)), cmp.Or(len(busy), c.Busy)
	}
}
