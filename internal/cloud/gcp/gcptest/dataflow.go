package gcptest

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	dataflow "google.golang.org/api/dataflow/v1b3"
)

const (
	maxGraphBytes    = 10 << 20
	maxTemplateBytes = 1 << 20
	walltimeOption   = "max_workflow_runtime_walltime_seconds"
)

var dataflowName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

// Pipeline is how a Dataflow job behaves.
type Pipeline struct {
	// Workers is at least 1, and at most the job's own maximum. Busy is how many of them have work; 0 is all.
	Workers, Busy int
	// Length is simulated time. 0 is for ever, or at once for one that Fails.
	Length time.Duration
	// StartupError keeps the workers from starting: they are billed, the counters stay flat, and this is in their log again and again.
	StartupError string
	// Fails is the error with which the job ends.
	Fails string
}

type dataflowState struct {
	next  Pipeline
	speed float64
	jobs  []*dataflowJob
}

// SetPipeline sets how the next jobs behave. Until then, they have one worker and succeed after a fifth of a second.
func (g *Google) SetPipeline(p Pipeline) { g.locked(func() { g.dataflow.next = p }) }

// SetSpeed sets the clock of Dataflow's metrics, Length and deadline. Timestamps stay real.
func (g *Google) SetSpeed(simulatedPerReal float64) {
	g.locked(func() { g.dataflow.speed = simulatedPerReal })
}

func (g *Google) serveDataflow() {
	const location = " /dataflow/v1b3/projects/{project}/locations/{region}/"
	g.dataflow = dataflowState{next: Pipeline{Length: 200 * time.Millisecond}, speed: 1}
	onJob := func(method, path, permission string, handle func(*dataflowJob, request) (any, *apiError)) {
		g.route(method+location+"jobs/{job}"+path, "dataflow."+permission, func(r request) (any, *apiError) {
			resource := parent(r) + "/jobs/" + r.PathValue("job")
			if i := slices.IndexFunc(g.dataflow.jobs, func(j *dataflowJob) bool { return j.Resource == resource }); i >= 0 {
				return handle(g.dataflow.jobs[i], r)
			}
			return nil, notFound(resource)
		})
	}
	g.route("POST"+location+"jobs", "dataflow.jobs.create", g.createDataflowJob)
	g.route("POST"+location+"flexTemplates:launch", "dataflow.jobs.create", g.launchTemplate)
	g.route("GET"+location+"jobs", "dataflow.jobs.list", g.listDataflowJobs)
	onJob("GET", "", "jobs.get", func(j *dataflowJob, _ request) (any, *apiError) { return j.job, nil })
	onJob("PUT", "", "jobs.cancel", (*dataflowJob).update)
	onJob("GET", "/messages", "messages.list", (*dataflowJob).listMessages)
	onJob("GET", "/metrics", "metrics.get", (*dataflowJob).metrics)
	onJob("GET", "/executionDetails", "metrics.get", (*dataflowJob).stages)
	onJob("GET", "/stages/{stage}/executionDetails", "metrics.get", (*dataflowJob).stageWorkers)
}

func (g *Google) checkDataflowJob(r request, job *dataflow.Job) *apiError {
	return cmp.Or(g.mayCreate(r), checkLabels(job.Labels, 64),
		require(dataflowName.MatchString(job.Name) && len(job.Name) <= 1024,
			"JobName invalid; the name must consist of only the characters [-a-z0-9], starting with a letter and ending with a letter or number"))
}

func (g *Google) activeJob(region, name string) *dataflowJob {
	for _, j := range g.dataflow.jobs {
		if j.Live && j.Region == region && j.Name == name {
			return j
		}
	}
	return nil
}

// createDataflowJob answers with the active job of the same name, if there is one. Only clientRequestId tells the caller so.
func (g *Google) createDataflowJob(r request) (any, *apiError) {
	job := &dataflow.Job{}
	if err := cmp.Or(require(len(r.body) <= maxGraphBytes, "The job graph is too large. Please try again with a smaller job graph."),
		decode(r.body, job)); err != nil {
		return nil, err
	}
	if err := g.checkDataflowJob(r, job); err != nil {
		return nil, err
	}
	if old := g.activeJob(r.PathValue("region"), job.Name); old != nil {
		return old.job, nil
	}
	return g.startPipeline(r, job), nil
}

func (g *Google) launchTemplate(r request) (any, *apiError) {
	var asked dataflow.LaunchFlexTemplateRequest
	if err := cmp.Or(require(len(r.body) <= maxTemplateBytes, "The template launch request is too large."),
		decode(r.body, &asked)); err != nil {
		return nil, err
	}
	launch := orZero(asked.LaunchParameter)
	env := orZero(launch.Environment)
	job := &dataflow.Job{Name: launch.JobName, Labels: env.AdditionalUserLabels, Environment: &dataflow.Environment{
		Experiments: env.AdditionalExperiments,
		WorkerPools: []*dataflow.WorkerPool{
			{MachineType: env.MachineType, AutoscalingSettings: &dataflow.AutoscalingSettings{MaxNumWorkers: env.MaxWorkers}},
		},
	}}
	if err := g.checkDataflowJob(r, job); err != nil {
		return nil, err
	}
	switch info, err := os.Stat(g.file(split(launch.ContainerSpecGcsPath))); {
	case launch.ContainerSpec == nil && (err != nil || info.IsDir()):
		return nil, invalid("Unable to open template file: %s.", launch.ContainerSpecGcsPath)
	case g.activeJob(r.PathValue("region"), job.Name) != nil:
		return nil, errorf(http.StatusConflict,
			"There is already an active job named %s. If you want to submit a second job, try again by setting a different name.", job.Name)
	case asked.ValidateOnly:
		return struct{}{}, nil
	}
	return &dataflow.LaunchFlexTemplateResponse{Job: g.startPipeline(r, job)}, nil
}

func (g *Google) startPipeline(r request, job *dataflow.Job) *dataflow.Job {
	env := orZero(job.Environment)
	j, pool := &dataflowJob{job: job, Pipeline: g.dataflow.next}, first(env.WorkerPools)
	if most := int(orZero(pool.AutoscalingSettings).MaxNumWorkers); most > 0 {
		j.Workers = min(j.Workers, most)
	}
	j.Workers = max(j.Workers, 1)
	j.Busy = min(cmp.Or(j.Busy, j.Workers), j.Workers)
	j.vcpus, j.memoryGiB = shape(cmp.Or(pool.MachineType, "n1-standard-1"))
	j.vcpus = max(j.vcpus, 1)
	j.memoryGiB = cmp.Or(j.memoryGiB, 4*j.vcpus)
	for _, option := range slices.Concat(env.ServiceOptions, env.Experiments) {
		if seconds, ok := strings.CutPrefix(option, walltimeOption+"="); ok {
			j.walltime = duration(seconds + "s")
		}
	}
	job.Id = fmt.Sprintf("%s-%d", time.Now().UTC().Format("2006-01-02_15_04_05"), 1_000_000+len(g.jobs))
	job.ProjectId, job.Location = Project, r.PathValue("region")
	job.CreateTime, job.StartTime = now(), now()
	job.Type = cmp.Or(job.Type, "JOB_TYPE_BATCH")
	j.record = g.newRecord(Job{
		Service: "dataflow", Name: job.Name, Region: job.Location, Resource: parent(r) + "/jobs/" + job.Id,
		Labels: job.Labels, Request: r.body, Tasks: 1,
	})
	j.setState("PENDING")
	g.dataflow.jobs = append(g.dataflow.jobs, j)
	g.simulations.Go(func() { g.runPipeline(j) })
	return job
}

// listDataflowJobs gives summaries, which have neither labels nor the environment.
func (g *Google) listDataflowJobs(r request) (any, *apiError) {
	var all []*dataflow.Job
	which := cmp.Or(r.query("filter"), "ALL")
	for _, j := range slices.Backward(g.dataflow.jobs) {
		if j.Region == r.PathValue("region") && cmp.Or(r.query("name"), j.Name) == j.Name && (which == "ALL" || j.Live == (which == "ACTIVE")) {
			summary := *j.job
			summary.Labels, summary.Environment, summary.Steps, summary.ClientRequestId = nil, nil, nil, ""
			all = append(all, &summary)
		}
	}
	reply := &dataflow.ListJobsResponse{}
	reply.Jobs, reply.NextPageToken = page(all, r.query("pageToken"), 2)
	return reply, require(slices.Contains([]string{"ALL", "ACTIVE", "TERMINATED"}, which), "Invalid value at 'filter', %q", which)
}

func (j *dataflowJob) update(r request) (any, *apiError) {
	var asked dataflow.Job
	switch err := decode(r.body, &asked); {
	case err != nil:
		return nil, err
	case !j.Live:
		return nil, failedPrecondition("Workflow modification failed. Causes: Cannot perform operation 'cancel' on Job: %s. Job has terminated in state %s.",
			j.job.Id, j.State)
	case asked.RequestedState != "JOB_STATE_CANCELLED":
		return nil, invalid("A batch job cannot be brought into the state %q.", asked.RequestedState)
	}
	j.job.RequestedState = asked.RequestedState
	j.setState("CANCELLING")
	return j.job, nil
}
