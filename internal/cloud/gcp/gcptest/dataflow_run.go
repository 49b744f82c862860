package gcptest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	dataflow "google.golang.org/api/dataflow/v1b3"
)

const (
	diskGB = 25
	// A worker that cannot start tries again this often in simulated time, but a fast clock does not flood the log.
	startupEvery, startupAtMost = 20 * time.Second, 100 * time.Millisecond
)

var importances = []string{"JOB_MESSAGE_DEBUG", "JOB_MESSAGE_DETAILED", "JOB_MESSAGE_BASIC", "JOB_MESSAGE_WARNING", "JOB_MESSAGE_ERROR"}

type dataflowJob struct {
	*record
	Pipeline
	job              *dataflow.Job
	vcpus, memoryGiB float64 // of each worker
	// These are simulated time.
	walltime, elapsed, nextStartup time.Duration

	lastStartup time.Time
	messages    []*dataflow.JobMessage
	scalings    []*dataflow.AutoscalingEvent
}

func (j *dataflowJob) setState(state string) {
	j.State, j.Live = "JOB_STATE_"+state, !slices.Contains([]string{"DONE", "FAILED", "CANCELLED"}, state)
	j.job.CurrentState, j.job.CurrentStateTime = j.State, now()
}

func (j *dataflowJob) logSource(log string) logSource {
	return logSource{
		log: "dataflow.googleapis.com/" + log, resource: "dataflow_step", structured: log != "job-message",
		resourceLabels: map[string]string{"job_id": j.job.Id, "job_name": j.Name, "region": j.Region},
	}
}

// tell adds a job message, which Logging has too.
func (g *Google) tell(j *dataflowJob, severity, text string) {
	importance := "JOB_MESSAGE_" + strings.Replace(severity, "INFO", "BASIC", 1)
	j.messages = append(j.messages, &dataflow.JobMessage{
		Id: strconv.Itoa(len(j.messages)), Time: now(), MessageImportance: importance, MessageText: text,
	})
	g.log(j.logSource("job-message"), severity, text)
}

func (j *dataflowJob) scale(workers int) {
	j.scalings = append(j.scalings, &dataflow.AutoscalingEvent{
		EventType: "CURRENT_NUM_WORKERS_CHANGED", CurrentNumWorkers: int64(workers), Time: now(),
	})
}

func (g *Google) runPipeline(j *dataflowJob) {
	last := time.Now()
	pause(g.ctx, tick)
	g.await(g.ctx, func() bool {
		passed := time.Since(last)
		switch last = last.Add(passed); j.State {
		case "JOB_STATE_PENDING":
			g.startWorkers(j)
		case "JOB_STATE_CANCELLING":
			j.scale(0)
			j.setState("CANCELLED")
		default:
			g.work(j, time.Duration(float64(passed)*g.dataflow.speed))
		}
		return !j.Live
	})
}

func (g *Google) failPipeline(j *dataflowJob, cause string) {
	g.tell(j, "ERROR", cause)
	g.tell(j, "ERROR", "Workflow failed.")
	j.scale(0)
	j.setState("FAILED")
}

func (g *Google) startWorkers(j *dataflowJob) {
	switch {
	case g.noQuota[j.Region]:
		g.failPipeline(j, fmt.Sprintf("Workflow failed. Causes: Project %s has insufficient quota(s) to execute this workflow with %d instances in region %s. "+
			"Quota summary (required/available): %.0f/0 CPUs.", Project, j.Workers, j.Region, j.vcpus*float64(j.Workers)))
	case g.stockOut[j.Region]:
		g.failPipeline(j, fmt.Sprintf("Startup of the worker pool in zone %[1]s-a failed to bring up any of the desired %[2]d workers. ZONE_RESOURCE_POOL_EXHAUSTED: "+
			"The zone 'projects/%[3]s/zones/%[1]s-a' does not have enough resources available to fulfill the request.", j.Region, j.Workers, Project))
	default:
		g.tell(j, "INFO", fmt.Sprintf("Starting %d workers in %s-a...", j.Workers, j.Region))
		j.scale(j.Workers)
		j.setState("RUNNING")
	}
}

func (g *Google) work(j *dataflowJob, passed time.Duration) {
	const never = time.Duration(math.MaxInt64)
	end, deadline := j.Length, cmp.Or(j.walltime, never)
	if j.StartupError != "" || end == 0 && j.Fails == "" {
		end = never
	}
	j.elapsed = min(j.elapsed+passed, end, deadline)
	j.MachineSeconds = float64(j.Workers) * j.elapsed.Seconds()
	if j.StartupError != "" && j.elapsed >= j.nextStartup && time.Since(j.lastStartup) >= startupAtMost {
		j.nextStartup, j.lastStartup = j.elapsed+startupEvery, time.Now()
		g.failStartup(j)
	}
	switch {
	case j.elapsed == end && j.Fails != "":
		g.failPipeline(j, j.Fails)
	case j.elapsed == end:
		j.scale(0)
		j.setState("DONE")
	case j.elapsed == deadline:
		// Google does not document the words for this.
		g.tell(j, "ERROR", "The job has reached its "+walltimeOption+", and is being cancelled.")
		j.setState("CANCELLING")
	}
}

// failStartup logs for a few of the workers, and leaves the job's messages silent. What pip prints is filed under INFO, whatever it says.
func (g *Google) failStartup(j *dataflowJob) {
	severity := "ERROR"
	if strings.Contains(j.StartupError, "ERROR:") {
		severity = "INFO"
	}
	for worker := range min(j.Workers, 3) {
		g.log(j.logSource("worker-startup"), "INFO", "Installing setup packages ...")
		g.log(j.logSource("worker-startup"), severity, j.StartupError)
		g.log(j.logSource("kubelet"), "ERROR",
			fmt.Sprintf(`Error syncing pod %s-harness-%d, skipping: failed to "StartContainer" for "python" with CrashLoopBackOff`, j.Name, worker))
	}
}

func (j *dataflowJob) listMessages(r request) (any, *apiError) {
	least := slices.Index(importances, cmp.Or(r.query("minimumImportance"), importances[0]))
	messages := slices.DeleteFunc(slices.Clone(j.messages), func(m *dataflow.JobMessage) bool {
		return slices.Index(importances, m.MessageImportance) < least
	})
	reply := &dataflow.ListJobMessagesResponse{}
	reply.JobMessages, reply.NextPageToken = page(messages, r.query("pageToken"), 1)
	if r.query("pageToken") == "" {
		reply.AutoscalingEvents = j.scalings
	}
	return reply, require(least >= 0, "Invalid value at 'minimum_importance'")
}

func (j *dataflowJob) isWorking() bool { return j.State == "JOB_STATE_RUNNING" && j.StartupError == "" }

// metrics has each value twice, once as tentative, and none before the workers exist.
func (j *dataflowJob) metrics(request) (any, *apiError) {
	reply := &dataflow.JobMetrics{MetricTime: now()}
	if j.elapsed == 0 {
		return reply, nil
	}
	add := func(origin, name string, value float64) {
		for _, context := range []map[string]string{{"original_name": name}, {"original_name": name, "tentative": "true"}} {
			reply.Metrics = append(reply.Metrics, &dataflow.MetricUpdate{
				Name: &dataflow.MetricStructuredName{Origin: origin, Name: name, Context: context}, Scalar: value, UpdateTime: now(),
			})
		}
	}
	const service = "dataflow/v1b3"
	var workers, elements float64
	if j.Live {
		workers = float64(j.Workers)
	}
	if j.StartupError == "" {
		elements = math.Floor(100 * float64(j.Busy) * j.elapsed.Seconds())
	}
	add(service, "TotalVcpuTime", j.vcpus*j.MachineSeconds)
	add(service, "TotalMemoryUsage", 1024*j.memoryGiB*j.MachineSeconds)
	add(service, "TotalPdUsage", diskGB*j.MachineSeconds)
	add(service, "CurrentVcpuCount", j.vcpus*workers)
	add(service, "CurrentMemoryUsage", 1024*j.memoryGiB*workers)
	add(service, "CurrentPdUsage", diskGB*workers)
	add(service, "ElementCount", elements)
	add("user", "records", elements)
	return reply, nil
}

// stages has one, which is the whole job.
func (j *dataflowJob) stages(request) (any, *apiError) {
	stage := &dataflow.StageSummary{StageId: "F0", State: "EXECUTION_STATE_NOT_STARTED"}
	if j.State == "JOB_STATE_DONE" {
		stage.State = "EXECUTION_STATE_SUCCEEDED"
	} else if j.isWorking() {
		stage.State = "EXECUTION_STATE_RUNNING"
		if j.Length > 0 {
			stage.Progress = &dataflow.ProgressTimeseries{CurrentProgress: float64(j.elapsed) / float64(j.Length)}
		}
	}
	return &dataflow.JobExecutionDetails{Stages: []*dataflow.StageSummary{stage}}, nil
}

func (j *dataflowJob) stageWorkers(r request) (any, *apiError) {
	var all []*dataflow.WorkerDetails
	for i := 0; i < j.Busy && j.isWorking(); i++ {
		item := &dataflow.WorkItemDetails{TaskId: strconv.Itoa(i), State: "EXECUTION_STATE_RUNNING"}
		all = append(all, &dataflow.WorkerDetails{
			WorkerName: fmt.Sprintf("%s-harness-%d", j.Name, i), WorkItems: []*dataflow.WorkItemDetails{item},
		})
	}
	reply := &dataflow.StageExecutionDetails{}
	reply.Workers, reply.NextPageToken = page(all, r.query("pageToken"), 50)
	return reply, nil
}
