// Package gcpbatch is Google Cloud Batch, as a platform of the staged engine.
package gcpbatch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	api "google.golang.org/api/batch/v1"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
)

const (
	mounts     = "/mnt/disks"
	longestRun = 14 * 24 * time.Hour
	maxTasks   = 100_000
)

// Platform is Batch.
type Platform struct {
	*google.Service
	jobs *api.ProjectsLocationsJobsService
}

// New returns the engine, which touches nothing yet.
func New(root string, client *gcpapi.Client, poll time.Duration) *staged.Engine {
	jobs := gcpapi.Open(client, api.NewService, "batch", "").Projects.Locations.Jobs
	service := &google.Service{Client: client, DefaultAccount: defaultAccount, Poll: poll}
	return staged.New(Platform{service, jobs}, root, poll)
}

func defaultAccount(projectNumber string) string {
	return projectNumber + "-compute@developer.gserviceaccount.com"
}

// Traits implements staged.Platform.
func (Platform) Traits(poll time.Duration) engine.Traits {
	t := google.Traits(poll)
	t.Array, t.MostRetries, t.LongestRun = maxTasks, maxRetries, longestRun
	return t
}

// Host implements staged.Platform.
func (Platform) Host() staged.Host {
	return staged.Host{
		Mounts: mounts, DataDisk: dataDisk,
		Array: "_index=$BATCH_TASK_INDEX _rank=0 _hosts=127.0.0.1",
		Gang:  `_index=0 _rank=$BATCH_TASK_INDEX _hosts=$(cat "$BATCH_HOSTS_FILE")`,
	}
}

func parent(u *staged.Unit) string {
	return "projects/" + u.Cloud.Project + "/locations/" + u.Cloud.Placement.Region
}

// Create implements staged.Platform. The job's id and the request's are both the unit's own, so sending it twice creates one.
func (p Platform) Create(ctx context.Context, u *staged.Unit) (string, error) {
	body, err := p.Request(u)
	if err != nil {
		return "", err
	}
	resource := parent(u) + "/jobs/" + u.ID
	query := url.Values{"jobId": {u.ID}, "requestId": {uuid.NewSHA1(uuid.NameSpaceURL, []byte(resource)).String()}}
	collection := address(p.Client, "") + parent(u) + "/jobs"
	err = p.Client.Call(gcpapi.Repeatable(ctx), http.MethodPost, collection+"?"+query.Encode(), body, &struct{}{})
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
func (p Platform) Find(ctx context.Context, u *staged.Unit) (string, error) {
	resource := parent(u) + "/jobs/" + u.ID
	if _, err := p.jobs.Get(resource).Fields("name").Context(ctx).Do(); gcpapi.Status(err) == http.StatusNotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return resource, nil
}

// Look implements staged.Platform.
func (p Platform) Look(ctx context.Context, resources []string) ([]staged.Status, error) {
	statuses := make([]staged.Status, len(resources))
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

func status(job *api.Job) staged.Status {
	s := staged.Status{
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
	ended := map[string]engine.State{"SUCCEEDED": engine.Succeeded, "FAILED": engine.Failed, "CANCELLED": engine.Cancelled}
	if state, over := ended[job.Status.State]; over {
		s.State, s.Ended = state, cmp.Or(google.Time(job.UpdateTime), time.Now())
	} else if !s.Started.IsZero() && !slices.Contains([]string{"QUEUED", "SCHEDULED"}, job.Status.State) {
		s.State = engine.Running
	}
	return s
}

// Cancel implements staged.Platform.
func (p Platform) Cancel(ctx context.Context, resource string) error {
	_, err := p.jobs.Cancel(resource, &api.CancelJobRequest{}).Context(gcpapi.Repeatable(ctx)).Do()
	return google.UnlessEnded(err)
}
