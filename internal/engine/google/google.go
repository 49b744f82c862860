// Package google is what the engines of Google Cloud share: their Kind, placement, rules and doctor, and their secrets and logs.
package google

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
)

// Poll is the usual time between two looks. An engine's pauses, patience and grace are multiples of it.
const Poll = 10 * time.Second

// How references to a version in Secret Manager, and URLs in Cloud Storage, start.
const (
	SecretVersion = "projects/"
	Storage       = "gs://"
)

// NewClient returns a client that waits less between its tries where $GONOGO_POLL is short.
func NewClient() *gcpapi.Client {
	client := gcpapi.NewClient()
	poll, _ := engine.PollOr(Poll) // opening an engine reports it
	client.FirstWait = min(client.FirstWait, poll/10)
	return client
}

// ServiceTraits is how one of Google's services differs from the others.
type ServiceTraits struct {
	Name job.Engine
	// Supports needs only what is the service's own.
	Supports job.Support
	// NotHonoured finds what a job file asks for, and gonogo cannot ask of the service.
	NotHonoured func(*check.Pass, *job.Job)
	Open        func(dir string, client *gcpapi.Client, poll time.Duration, storage *blob.Client) engine.Engine
	// OwnNetwork means that its machines are in Google's network, and not in the project's.
	OwnNetwork bool
	// Markup multiplies Compute Engine's prices, unless it is zero.
	Markup float64

	// Work makes a job's work what the service is sent.
	Work func(*engine.JobSpec, *job.Group, *job.Job) error
	// Chooses, if set, reports whether the service finds a machine itself for a request that names no type, accelerator or architecture.
	Chooses func(*offering.Request) bool
	// Respell, if set, writes an accelerator as the service does. choice is nil if nothing was planned.
	Respell func(c *catalog.Catalog, p *engine.CloudPlacement, model *offering.Accelerator, choice *plan.Choice)
	// Adjust, if set, has the last word on a job's placements.
	Adjust func(*engine.JobSpec, *job.Group, *job.Job)

	// Address returns that of the API in a region, up to the name of a resource.
	Address func(client *gcpapi.Client, region string) string
	// Collection is that of a job which is given by its id alone.
	Collection string
	// Owns reports whether a job is the service's, where the user has named no engine.
	Owns func(collection, id string) bool

	client *gcpapi.Client
}

// Kind returns the service's engine.
func (s ServiceTraits) Kind(client *gcpapi.Client) engine.Kind {
	s.client = client
	s.Supports.Machines, s.Supports.Cloud, s.Supports.Format = job.OnCloud, catalog.Cloud, job.Format(s.Name)
	s.Supports.Runs = true
	return engine.Kind{
		Name: s.Name, Supports: s.Supports, Place: s.place, Doctor: s.examine, Adopt: s.adopt, Poll: Poll,
		Rules: []check.Rule{{ID: check.NotHonouredRule, Job: s.notHonoured}},
		Open: func(dir string, poll time.Duration, storage *blob.Client) engine.Engine {
			return s.Open(dir, client, poll, storage)
		},
	}
}

func (s ServiceTraits) notHonoured(p *check.Pass, j *job.Job) {
	if !p.Group.Traits.Own {
		return
	}
	s.NotHonoured(p, j)
	if mode := j.Pools[0].Options[0].Mode; mode.V == job.Reservation && (p.Launching || j.Supports.Pipelines) {
		p.Warn(mode.At, "gonogo asks %s for ordinary machines here, which use a matching open reservation if there is one", j.Supports.Title).
			WithRemedy("use the service's own request or options for more")
	}
}

// NeedsLauncher fails a job that has only an image's entry point, and asks for what only the launcher does.
// readsSecrets is for a service that does not put secrets into variables itself.
func NeedsLauncher(p *check.Pass, j *job.Job, readsSecrets bool) {
	needsLauncher := len(j.Inputs)+len(j.Outputs) > 0 || j.TaskCount() > 1 || len(j.Secrets) > 0 && readsSecrets
	if needsLauncher && !j.Script.Given() && j.Image.Given() {
		p.Fail(j.Image.At, "an image's own entry point runs without gonogo's launcher, which tasks, inputs, outputs and secrets need on a cloud").
			WithRemedy("write its command under run")
	}
}

// adopt takes a resource's full name, or a job's id if the user has named the engine.
func (s ServiceTraits) adopt(name string, named job.Engine) (*engine.Foreign, error) {
	if named != s.Name && (named != "" || !strings.HasPrefix(name, "projects/")) {
		return nil, nil
	}
	form := regexp.MustCompile(`^(?:projects/([^/]+)/locations/([a-z0-9-]+)/(jobs|customJobs|hyperparameterTuningJobs)/)?([\w-]+)$`)
	parts := form.FindStringSubmatch(name)
	if parts == nil {
		return nil, fmt.Errorf("%q is neither a job's id nor a name such as projects/PROJECT/locations/REGION/jobs/ID", name)
	}
	collection, id := cmp.Or(parts[3], s.Collection), parts[4]
	switch {
	case named == "" && !s.Owns(collection, id):
		return nil, nil
	case (collection == "jobs") != (s.Collection == "jobs"):
		return nil, fmt.Errorf("%s is not a job of the %s engine; leave out --engine", name, s.Name)
	}
	resource := func(project, region string) string { return Location(project, region) + "/" + collection + "/" + id }
	return &engine.Foreign{ID: id, Project: parts[1], Region: parts[2], Markup: s.Markup, Resource: resource, Read: s.read}, nil
}

func (s ServiceTraits) read(ctx context.Context, cloud *engine.Cloud) (request json.RawMessage, run string, err error) {
	err = s.client.Call(ctx, http.MethodGet, s.Address(s.client, cloud.Placement.Region)+cloud.Adopted, nil, &request)
	if reason, refused := gcpapi.Refused(err); refused {
		err = fmt.Errorf("%s cannot be read: %s", cloud.Adopted, reason)
	}
	var labelled struct{ Labels map[string]string }
	_ = json.Unmarshal(request, &labelled) // without labels it is nobody's
	return request, labelled.Labels[engine.RunLabel], err
}

// Location returns the name that those of a region's resources start with.
func Location(project, region string) string { return "projects/" + project + "/locations/" + region }
