// Package vertexai is Vertex AI's custom jobs, as a platform of the staged engine. Each task is a job of its own.
package vertexai

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/aiplatform/v1"
	"google.golang.org/api/cloudresourcemanager/v3"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// defaultRun is how long a job may run that sets no timeout.
const defaultRun = 7 * 24 * time.Hour

// Platform is Vertex AI.
type Platform struct{ *google.Service }

// New returns the engine, which touches nothing yet.
func New(root string, client *gcpapi.Client, poll time.Duration) *staged.Engine {
	service := &google.Service{Client: client, DefaultAccount: defaultAccount, Poll: poll}
	return staged.New(Platform{service}, root, poll)
}

func defaultAccount(projectNumber string) string {
	return "service-" + projectNumber + "@gcp-sa-aiplatform-cc.iam.gserviceaccount.com"
}

// Traits implements staged.Platform.
func (Platform) Traits(poll time.Duration) engine.Traits {
	t := google.Traits(poll)
	t.LongestRun = defaultRun
	return t
}

// Host implements staged.Platform. CLUSTER_SPEC lists the pools' addresses in order, and ends with this node's pool and index.
func (p Platform) Host() staged.Host {
	return staged.Host{
		Mounts: "/gcs",
		Gang: `_index=0 _spec=$(printf %s "$CLUSTER_SPEC" | tr -d ' \n')
_rank=$(printf %s "$_spec" | sed 's/.*"index":\([0-9]*\).*/\1/')
case $_spec in *'"type":"workerpool0"'*) ;; *) _rank=$((_rank + 1)) ;; esac
_hosts=$(printf %s "$_spec" | tr '"' '\n' | sed -n 's/^\([A-Za-z0-9._-][A-Za-z0-9._-]*\):[0-9][0-9]*$/\1/p')`,
		ReadSecrets: p.readSecrets,
	}
}

//go:embed secrets.sh
var secretsText string

func (p Platform) readSecrets(j *engine.TaskSpec) string {
	versions := google.SecretVersions(j)
	if len(versions) == 0 {
		return ""
	}
	endpoint := p.Client.Endpoint("secretmanager", "secretmanager.googleapis.com")
	lines := []string{"_secret_manager=" + shell.Quote(endpoint) + "\n", launcher.Compact(secretsText)}
	for _, variable := range slices.Sorted(maps.Keys(versions)) {
		lines = append(lines, launcher.Call("secret", variable, versions[variable]))
	}
	return strings.Join(lines, "")
}

// host returns that of a region's API. The global one does not have its jobs.
func host(region string) string { return region + "-aiplatform.googleapis.com" }

func address(client *gcpapi.Client, region string) string {
	return client.Endpoint("aiplatform", host(region)) + "v1/"
}

func regionOf(resource string) string { return strings.Split(resource+"///", "/")[3] }

// collection returns where a unit's job is kept.
func collection(u *staged.Unit) string {
	kind := "customJobs"
	if isTuning(u) {
		kind = "hyperparameterTuningJobs"
	}
	return "projects/" + u.Cloud.Project + "/locations/" + u.Cloud.Placement.Region + "/" + kind
}

// call takes a path from /v1 on. Custom jobs and tuning jobs have the same fields for all that is read here.
func (p Platform) call(ctx context.Context, method, resource string, body []byte, reply any) error {
	return p.Client.Call(ctx, method, address(p.Client, regionOf(resource))+resource, body, reply)
}

// Create implements staged.Platform. The service has no key against repeats, so this is never sent twice: Find goes by the unit's label.
func (p Platform) Create(ctx context.Context, u *staged.Unit) (string, error) {
	var created api.GoogleCloudAiplatformV1CustomJob
	var body []byte
	network, err := p.network(ctx, u.Cloud)
	if err == nil {
		body, err = request(u, network)
	}
	if err == nil {
		err = p.call(ctx, http.MethodPost, collection(u), body, &created)
	}
	if err != nil {
		return "", google.AsRefusal(err)
	}
	return collection(u) + "/" + path.Base(created.Name), nil
}

// network returns the job's under the only name that the service takes, which has its project's number.
func (p Platform) network(ctx context.Context, c *engine.Cloud) (string, error) {
	name := networkName(c)
	project, rest, _ := strings.Cut(strings.TrimPrefix(name, "projects/"), "/")
	if c.Native != nil || strings.Trim(project, "0123456789") == "" {
		return name, nil
	}
	projects := gcpapi.Open(p.Client, cloudresourcemanager.NewService, "cloudresourcemanager", "").Projects
	found, err := projects.Get("projects/" + project).Context(ctx).Do()
	if err != nil {
		return "", err
	}
	return found.Name + "/" + rest, nil
}

// Find implements staged.Platform.
func (p Platform) Find(ctx context.Context, u *staged.Unit) (string, error) {
	query := url.Values{"filter": {fmt.Sprintf("labels.%s=%s", engine.UnitLabel, u.ID)}}
	for {
		var page struct {
			CustomJobs, HyperparameterTuningJobs []api.GoogleCloudAiplatformV1CustomJob
			NextPageToken                        string
		}
		if err := p.call(ctx, http.MethodGet, collection(u)+"?"+query.Encode(), nil, &page); err != nil {
			return "", err
		}
		if found := slices.Concat(page.CustomJobs, page.HyperparameterTuningJobs); len(found) > 0 {
			return collection(u) + "/" + path.Base(found[0].Name), nil
		}
		if query.Set("pageToken", page.NextPageToken); page.NextPageToken == "" {
			return "", nil
		}
	}
}

// Look implements staged.Platform. Many jobs are read with one listing of their run's live ones, and only the others by themselves.
func (p Platform) Look(ctx context.Context, resources []string) ([]staged.Status, error) {
	const many = 4
	statuses := make([]staged.Status, len(resources))
	listed := map[string]*api.GoogleCloudAiplatformV1CustomJob{}
	asked := false
	for i, resource := range resources {
		job := listed[path.Base(resource)]
		if job == nil {
			job = &api.GoogleCloudAiplatformV1CustomJob{}
			if err := p.call(ctx, http.MethodGet, resource, nil, job); gcpapi.Status(err) == http.StatusNotFound {
				job.State = "JOB_STATE_CANCELLED" // it was deleted
			} else if err != nil {
				return nil, err
			}
		}
		if statuses[i] = status(path.Base(resource), job); asked || len(resources)-i < many || job.Labels[engine.RunLabel] == "" {
			continue
		}
		asked = true
		const unfinished = `state!="JOB_STATE_SUCCEEDED" AND state!="JOB_STATE_FAILED"`
		filter := fmt.Sprintf("labels.%s=%s AND "+unfinished, engine.RunLabel, job.Labels[engine.RunLabel])
		jobs := gcpapi.Open(p.Client, api.NewService, "aiplatform", host(regionOf(resource))).Projects.Locations.CustomJobs
		err := jobs.List(path.Dir(path.Dir(resource))).Filter(filter).PageSize(100).
			Pages(ctx, func(page *api.GoogleCloudAiplatformV1ListCustomJobsResponse) error {
				for _, job := range page.CustomJobs {
					listed[path.Base(job.Name)] = job
				}
				return nil
			})
		if err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

func status(id string, job *api.GoogleCloudAiplatformV1CustomJob) staged.Status {
	s := staged.Status{
		LogFilter: fmt.Sprintf(`resource.type="ml_job" resource.labels.job_id=%q`, id),
		PastDeadline: func(reason string) bool {
			// The words for a replica that failed may quote its own output.
			return strings.Contains(strings.ToLower(reason), "timeout") && !strings.Contains(reason, "non-zero status")
		},
	}
	if s.State, s.Started = engine.Queued, google.Time(job.StartTime); job.Error != nil {
		s.Reason = job.Error.Message
	}
	switch strings.TrimPrefix(job.State, "JOB_STATE_") {
	case "SUCCEEDED":
		s.State = engine.Succeeded
	case "FAILED", "EXPIRED", "PARTIALLY_SUCCEEDED":
		s.State, s.Reason = engine.Failed, cmp.Or(s.Reason, "Vertex AI ended it as "+job.State)
	case "CANCELLED":
		// The service's own timeout is a cancellation too.
		if s.State = engine.Cancelled; s.PastDeadline(s.Reason) {
			s.State = engine.Failed
		}
	case "QUEUED":
		s.Reason = cmp.Or(s.Reason, "Vertex AI has queued it, as it does while too little of the project's quota is free")
	case "PENDING":
	default:
		if !s.Started.IsZero() {
			s.State = engine.Running
		}
	}
	if s.State.Ended() {
		s.Ended = cmp.Or(google.Time(job.EndTime), time.Now())
	}
	return s
}

// Tasks implements staged.Platform. There are no arrays.
func (Platform) Tasks(context.Context, string, bool) (map[int]staged.Task, error) { return nil, nil }

// Cancel implements staged.Platform.
func (p Platform) Cancel(ctx context.Context, resource string) error {
	return google.UnlessEnded(p.call(gcpapi.Repeatable(ctx), http.MethodPost, resource+":cancel", []byte("{}"), &struct{}{}))
}
