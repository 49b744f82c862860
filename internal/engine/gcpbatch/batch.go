// Package gcpbatch is Google Cloud Batch, as a platform of the staged engine.
package gcpbatch

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	api "google.golang.org/api/batch/v1"

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the engine's.
const Name job.Engine = "batch"

//go:embed schema.txt
var schema string

// Schema returns the fields of the API's requests.
func Schema() apischema.Schema { return apischema.Schema{Types: schema} }

// Kind returns Batch.
func Kind(client *gcpapi.Client) engine.Kind {
	return google.ServiceTraits{
		Name:        Name,
		Supports:    google.Supports("Batch", catalog.Batch),
		NotHonoured: func(p *check.Pass, j *job.Job) { google.NeedsLauncher(p, j, false) },
		Open:        Open,
		Work:        google.SendsOwnRequests(encode, "taskGroups.taskSpec.maxRunDuration"),
		Chooses:     func(*offering.Request) bool { return true }, // for any vCPUs and memory
		Address:     address,
		Collection:  "jobs",
		Owns:        func(collection, id string) bool { return collection == "jobs" && id[0] > '9' }, // its ids start with a letter
	}.Kind(client)
}

func address(client *gcpapi.Client, _ string) string {
	return client.Endpoint("batch", "batch.googleapis.com") + "v1/"
}

// encode leaves out what only the service writes.
func encode(request *source.Node) ([]byte, error) {
	return Schema().Encode(request.Without("jobId", "name", "uid", "status", "createTime", "updateTime"), "Job")
}

const (
	mounts     = "/mnt/disks"
	longestRun = 14 * 24 * time.Hour
	maxTasks   = 100_000
)

// platform is Batch.
type platform struct {
	*google.SharedPlatform
	jobs *api.ProjectsLocationsJobsService
}

// Open returns the engine, which touches nothing yet.
func Open(root string, client *gcpapi.Client, poll time.Duration, _ *blob.Client) engine.Engine {
	shared := &google.SharedPlatform{Client: client, DefaultAccount: "%s-compute@developer.gserviceaccount.com", Poll: poll}
	jobs := gcpapi.Open(client, api.NewService, "batch", "").Projects.Locations.Jobs
	traits := google.Traits(poll, longestRun)
	traits.Array, traits.MostRetries = maxTasks, maxRetries
	return staged.New(platform{shared, jobs}, root, client.Blobs(), traits, staged.Machines{
		Mounts: mounts, DataDisk: dataDisk,
		Array: "_index=$BATCH_TASK_INDEX _rank=0 _hosts=127.0.0.1",
		Gang:  `_index=0 _rank=$BATCH_TASK_INDEX _hosts=$(cat "$BATCH_HOSTS_FILE")`,
	})
}

func collection(u *staged.ServiceUnit) string {
	return google.Location(u.Cloud.Project, u.Cloud.Placement.Region) + "/jobs"
}

// Create implements staged.Platform. The job's id and the request's are both the unit's own, so sending it twice creates one.
func (p platform) Create(ctx context.Context, u *staged.ServiceUnit) (string, error) {
	body, err := p.Request(u)
	if err != nil {
		return "", err
	}
	resource := collection(u) + "/" + u.ID
	query := url.Values{"jobId": {u.ID}, "requestId": {uuid.NewSHA1(uuid.NameSpaceURL, []byte(resource)).String()}}
	err = p.Client.Call(gcpapi.Repeatable(ctx), http.MethodPost, address(p.Client, "")+collection(u)+"?"+query.Encode(), body, &struct{}{})
	if err == nil || gcpapi.Status(err) == http.StatusConflict {
		return resource, nil
	}
	reason, refused := gcpapi.Refused(err)
	if !refused {
		return "", err
	}
	// The refusal may be of a repeat, after a first try whose reply was lost.
	found, findErr := p.Find(ctx, u)
	if _, alsoRefused := gcpapi.Refused(findErr); found != "" || findErr != nil && !alsoRefused {
		return found, findErr
	}
	return "", &engine.Refusal{Reason: reason}
}

// Find implements staged.Platform.
func (p platform) Find(ctx context.Context, u *staged.ServiceUnit) (string, error) {
	resource := collection(u) + "/" + u.ID
	if _, err := p.jobs.Get(resource).Fields("name").Context(ctx).Do(); gcpapi.Status(err) == http.StatusNotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return resource, nil
}

// Look implements staged.Platform.
func (p platform) Look(ctx context.Context, resources []string) ([]staged.UnitStatus, error) {
	statuses := make([]staged.UnitStatus, len(resources))
	for i, resource := range resources {
		job, err := p.jobs.Get(resource).Fields("uid", "status", "updateTime").Context(ctx).Do()
		switch {
		case gcpapi.Status(err) == http.StatusNotFound:
			statuses[i].Observation = engine.Observation{State: engine.Cancelled, Ended: time.Now()} // it was deleted
		case err != nil:
			return nil, err
		default:
			statuses[i] = status(job)
		}
	}
	return statuses, nil
}

func status(job *api.Job) staged.UnitStatus {
	s := staged.UnitStatus{
		LogFilter:    fmt.Sprintf(`labels.job_uid=%q (logName:"batch_task_logs" OR severity>=WARNING)`, job.Uid),
		PastDeadline: func(reason string) bool { return strings.Contains(reason, fmt.Sprint("exit code ", deadlineStatus)) },
	}
	s.State = engine.Queued
	if job.Status == nil {
		return s
	}
	count := func(state string) int {
		n, _ := strconv.Atoi(job.Status.TaskGroups["group0"].Counts[state])
		return n
	}
	s.Failed = count("FAILED")
	s.Tally = fmt.Sprint(job.Status.State, job.Status.TaskGroups["group0"].Counts)
	if done := count("SUCCEEDED") + s.Failed; done > 0 {
		all := done + count("PENDING") + count("ASSIGNED") + count("RUNNING")
		s.Counters = &engine.Counters{Fraction: float64(done) / float64(all), Work: float64(done)}
	}
	for _, event := range job.Status.StatusEvents {
		// A plain change of state explains nothing, and one to RUNNING ends whatever kept the job waiting.
		switch {
		case strings.Contains(event.Description, " to RUNNING"):
			s.Reason, s.Started = "", cmp.Or(s.Started, google.Time(event.EventTime))
		case strings.Contains(event.Description, "FAILED"):
			s.Reason = strings.TrimSpace(event.Description + " " + s.Reason)
		case !strings.HasPrefix(event.Description, "Job state is set from"):
			s.Reason = strings.TrimSpace(event.Description)
		}
	}
	ended := map[string]engine.AttemptState{"SUCCEEDED": engine.Succeeded, "FAILED": engine.Failed, "CANCELLED": engine.Cancelled}
	if state, over := ended[job.Status.State]; over {
		s.State, s.Ended = state, cmp.Or(google.Time(job.UpdateTime), time.Now())
	} else if !s.Started.IsZero() && !slices.Contains([]string{"QUEUED", "SCHEDULED"}, job.Status.State) {
		s.State = engine.Running
	}
	return s
}

// Cancel implements staged.Platform.
func (p platform) Cancel(ctx context.Context, resource string) error {
	_, err := p.jobs.Cancel(resource, &api.CancelJobRequest{}).Context(gcpapi.Repeatable(ctx)).Do()
	return google.UnlessEnded(err)
}

// Tasks implements staged.Platform.
func (p platform) Tasks(ctx context.Context, resource string, onlyFailed bool) (map[int]staged.TaskRecord, error) {
	const tasksPerPage = 500
	call := p.jobs.TaskGroups.Tasks.List(resource + "/taskGroups/group0").PageSize(tasksPerPage)
	if onlyFailed {
		call.Filter("State=FAILED")
	}
	tasks := map[int]staged.TaskRecord{}
	err := call.Pages(ctx, func(page *api.ListTasksResponse) error {
		for _, task := range page.Tasks {
			if index, err := strconv.Atoi(path.Base(task.Name)); err == nil && task.Status != nil {
				tasks[index] = readTask(task.Status)
			}
		}
		return nil
	})
	return tasks, err
}

// readTask counts a try from the event that makes the task RUNNING to the next that gives it another state.
func readTask(status *api.TaskStatus) staged.TaskRecord {
	task := staged.TaskRecord{Ended: status.State == "SUCCEEDED" || status.State == "FAILED"}
	running := false
	for _, event := range status.StatusEvents {
		if event.TaskState == "" || running == (event.TaskState == "RUNNING") {
			continue
		}
		running = !running
		if running {
			task.Tries = append(task.Tries, engine.TimeSpan{From: google.Time(event.EventTime)})
		} else {
			task.Tries[len(task.Tries)-1].To = google.Time(event.EventTime)
		}
	}
	if status.State == "FAILED" {
		task.Failure = failure(status.StatusEvents)
	}
	return task
}

func failure(events []*api.StatusEvent) string {
	if len(events) == 0 || events[len(events)-1].Description == "" {
		return "Batch failed the task"
	}
	last := events[len(events)-1]
	if last.TaskExecution != nil && !strings.Contains(last.Description, "exit code") {
		return fmt.Sprintf("%s (exit code %d)", last.Description, last.TaskExecution.ExitCode)
	}
	return last.Description
}
