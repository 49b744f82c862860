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

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// Name is the engine's.
const Name job.Engine = "vertex"

//go:embed schema.txt
var schema string

// Schema returns the fields of the API's requests.
func Schema() apischema.Schema { return apischema.Schema{Types: schema} }

// Kind returns Vertex AI.
func Kind(client *gcpapi.Client) engine.Kind {
	return google.ServiceTraits{
		Name:        Name,
		Supports:    google.Supports("Vertex AI", catalog.Vertex),
		NotHonoured: notHonoured,
		Open:        Open,
		OwnNetwork:  true,
		Markup:      1.15, // as is reported; a budget errs on the safe side
		Work:        google.SendsOwnRequests(encode, "jobSpec.scheduling.timeout"),
		Respell:     respell,
		Address:     address,
		Collection:  "customJobs",
		Owns:        func(collection, _ string) bool { return collection != "jobs" },
	}.Kind(client)
}

func notHonoured(p *check.Pass, j *job.Job) {
	google.NeedsLauncher(p, j, true)
	if g := p.Group; j == g.Jobs[0] && (g.Subnetwork.Given() || !g.PublicIP.Or(true)) {
		p.Warn(g.Subnetwork.At.Or(g.PublicIP.At), "Vertex AI's machines are in Google's own network, where subnetwork and public_ip have no effect").
			WithRemedy("peer a network, and name it under network")
	}
}

// defaultRun is how long a job may run that sets no timeout.
const defaultRun = 7 * 24 * time.Hour

// platform is Vertex AI.
type platform struct{ *google.SharedPlatform }

// Open returns the engine, which touches nothing yet.
func Open(root string, client *gcpapi.Client, poll time.Duration, _ *blob.Client) engine.Engine {
	const serviceAgent = "service-%s@gcp-sa-aiplatform-cc.iam.gserviceaccount.com"
	p := platform{&google.SharedPlatform{Client: client, DefaultAccount: serviceAgent, Poll: poll}}
	host := staged.Machines{Mounts: "/gcs", Gang: findNodes, ReadSecrets: p.readSecrets}
	return staged.New(p, root, client.Blobs(), google.Traits(poll, defaultRun), host)
}

// findNodes reads CLUSTER_SPEC, which lists the pools' addresses in order, and ends with this node's pool and index.
const findNodes = `_index=0 _spec=$(printf %s "$CLUSTER_SPEC" | tr -d ' \n')
_rank=$(printf %s "$_spec" | sed 's/.*"index":\([0-9]*\).*/\1/')
case $_spec in *'"type":"workerpool0"'*) ;; *) _rank=$((_rank + 1)) ;; esac
_hosts=$(printf %s "$_spec" | tr '"' '\n' | sed -n 's/^\([A-Za-z0-9._-][A-Za-z0-9._-]*\):[0-9][0-9]*$/\1/p')`

//go:embed secrets.sh
var secretsText string

func (p platform) readSecrets(j *engine.TaskSpec) string {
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

// address returns that of a region's API. The global one does not have its jobs.
func address(client *gcpapi.Client, region string) string {
	return client.Endpoint("aiplatform", region+"-aiplatform.googleapis.com") + "v1/"
}

// collection returns where a unit's job is kept.
func collection(u *staged.ServiceUnit) string {
	kind := "customJobs"
	if isTuning(u) {
		kind = "hyperparameterTuningJobs"
	}
	return google.Location(u.Cloud.Project, u.Cloud.Placement.Region) + "/" + kind
}

// customJob also stands for a tuning job, which has the same fields for all that is read here.
type customJob = api.GoogleCloudAiplatformV1CustomJob

// url takes a path from /v1 on.
func (p platform) url(resource string) string {
	region := strings.Split(resource+"///", "/")[3]
	return address(p.Client, region) + resource
}

// Create implements staged.Platform. The service has no key against repeats, so this is never sent twice: Find goes by the unit's label.
func (p platform) Create(ctx context.Context, u *staged.ServiceUnit) (string, error) {
	var created customJob
	var body []byte
	network, err := p.network(ctx, u.Cloud)
	if err == nil {
		body, err = request(u, network)
	}
	if err == nil {
		err = p.Client.Call(ctx, http.MethodPost, p.url(collection(u)), body, &created)
	}
	if err != nil {
		return "", google.AsRefusal(err)
	}
	return collection(u) + "/" + path.Base(created.Name), nil
}

// network returns the job's under the only name that the service takes, which has its project's number.
func (p platform) network(ctx context.Context, c *engine.Cloud) (string, error) {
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

// list returns the jobs of a collection that pass a filter.
func (p platform) list(ctx context.Context, collection, filter string) ([]*customJob, error) {
	return gcpapi.List[*customJob](ctx, p.Client, p.url(collection), url.Values{"filter": {filter}, "pageSize": {"100"}})
}

// Find implements staged.Platform.
func (p platform) Find(ctx context.Context, u *staged.ServiceUnit) (string, error) {
	found, err := p.list(ctx, collection(u), "labels."+engine.UnitLabel+"="+u.ID)
	if len(found) == 0 {
		return "", err
	}
	return collection(u) + "/" + path.Base(found[0].Name), nil
}

// Look implements staged.Platform. Many jobs are read with one listing of their run's live ones, and only the others by themselves.
func (p platform) Look(ctx context.Context, resources []string) ([]staged.UnitStatus, error) {
	const many = 4
	const unfinished = `state!="JOB_STATE_SUCCEEDED" AND state!="JOB_STATE_FAILED"`
	statuses := make([]staged.UnitStatus, len(resources))
	var listed map[string]*customJob // by id
	for i, resource := range resources {
		id := path.Base(resource)
		job := listed[id]
		if job == nil {
			job = &customJob{}
			if err := p.Client.Call(ctx, http.MethodGet, p.url(resource), nil, job); gcpapi.Status(err) == http.StatusNotFound {
				job.State = "JOB_STATE_CANCELLED" // it was deleted
			} else if err != nil {
				return nil, err
			}
		}
		statuses[i] = status(id, job)
		if run := job.Labels[engine.RunLabel]; listed == nil && len(resources)-i >= many && run != "" {
			live, err := p.list(ctx, path.Dir(resource), "labels."+engine.RunLabel+"="+run+" AND "+unfinished)
			if err != nil {
				return nil, err
			}
			listed = map[string]*customJob{}
			for _, job := range live {
				listed[path.Base(job.Name)] = job
			}
		}
	}
	return statuses, nil
}

func status(id string, job *customJob) staged.UnitStatus {
	s := staged.UnitStatus{
		LogFilter: fmt.Sprintf(`resource.type="ml_job" resource.labels.job_id=%q`, id),
		PastDeadline: func(reason string) bool {
			// The words for a replica that failed may quote its own output.
			return strings.Contains(strings.ToLower(reason), "timeout") && !strings.Contains(reason, "non-zero status")
		},
	}
	s.State, s.Started = engine.Queued, google.Time(job.StartTime)
	if job.Error != nil {
		s.Reason = job.Error.Message
	}
	switch strings.TrimPrefix(job.State, "JOB_STATE_") {
	case "SUCCEEDED":
		s.State = engine.Succeeded
	case "FAILED", "EXPIRED", "PARTIALLY_SUCCEEDED":
		s.State, s.Reason = engine.Failed, cmp.Or(s.Reason, "Vertex AI ended it as "+job.State)
	case "CANCELLED":
		// The service's own timeout is a cancellation too.
		s.State = engine.Cancelled
		if s.PastDeadline(s.Reason) {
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
func (platform) Tasks(context.Context, string, bool) (map[int]staged.TaskRecord, error) {
	return nil, nil
}

// Cancel implements staged.Platform.
func (p platform) Cancel(ctx context.Context, resource string) error {
	return google.UnlessEnded(p.Client.Call(gcpapi.Repeatable(ctx), http.MethodPost, p.url(resource)+":cancel", []byte("{}"), &struct{}{}))
}
