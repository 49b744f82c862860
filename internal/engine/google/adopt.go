package google

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Jobs is where one service keeps its jobs.
type Jobs struct {
	Engine job.Engine
	// Collection is that of a job which is given by its id alone.
	Collection string
	// Owns reports whether a job is the service's, where the user has named no engine.
	Owns func(collection, id string) bool
	// Address returns that of the API in a region, up to the name of a resource.
	Address func(client *gcpapi.Client, region string) string
	Client  func() *gcpapi.Client
	Markup  float64
}

// Adopt is for engine.Kind. It takes a resource's full name, or a job's id if the user has named the engine.
func (s Jobs) Adopt(name string, named job.Engine) (*engine.Foreign, error) {
	if named != s.Engine && (named != "" || !strings.HasPrefix(name, "projects/")) {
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
		return nil, fmt.Errorf("%s is not a job of the %s engine; leave out --engine", name, s.Engine)
	}
	resource := func(project, region string) string {
		return "projects/" + project + "/locations/" + region + "/" + collection + "/" + id
	}
	return &engine.Foreign{ID: id, Project: parts[1], Region: parts[2], Markup: s.Markup, Resource: resource, Read: s.read}, nil
}

func (s Jobs) read(ctx context.Context, cloud *engine.Cloud) (request json.RawMessage, run string, err error) {
	client := s.Client()
	err = client.Call(ctx, http.MethodGet, s.Address(client, cloud.Placement.Region)+cloud.Adopted, nil, &request)
	if reason, refused := gcpapi.Refused(err); refused {
		err = fmt.Errorf("%s cannot be read: %s", cloud.Adopted, reason)
	}
	var labelled struct{ Labels map[string]string }
	_ = json.Unmarshal(request, &labelled) // without labels it is nobody's
	return request, labelled.Labels[engine.RunLabel], err
}
