package google

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/job"
)

// SharedPlatform is the part of a staged.Platform that Batch and Vertex AI have in common.
type SharedPlatform struct {
	Client *gcpapi.Client
	// DefaultAccount is whom a job runs as if it names nobody, with %s for the project's number.
	DefaultAccount string
	// Poll is the least time between two reads of a job's log.
	Poll time.Duration

	lent    sync.Map // the ids of the secrets that this process has put in Secret Manager
	streams sync.Map // *gcpapi.Stream by resource
}

// Supports returns what a service with such a platform can do.
func Supports(title string, service job.Service) job.Support {
	return job.Support{
		Title: title, Service: service, Served: true, MultiNode: true,
		Secrets: []string{job.SecretFromEnv, SecretVersion}, Schemes: []string{Storage},
	}
}

// Prepare implements staged.Platform.
func (p *SharedPlatform) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	if j.Image != "" && j.Cloud.Native == nil {
		// Whether an image exists is for the check to say. One that cannot be read from here may be readable for the job.
		if image, err := p.Client.Image(ctx, j.Image); err == nil && image.Exists {
			j.Digests = map[string]string{j.Image: image.Pinned}
		}
	}
	if !staged.IsLaunched(j) {
		return nil
	}
	return EnsureStaging(ctx, p.Client, j)
}

// EnsureStaging creates a job's staging bucket if that is gonogo's own, and missing.
func EnsureStaging(ctx context.Context, client *gcpapi.Client, j *engine.TaskSpec) error {
	if !j.Cloud.OwnBucket {
		return nil
	}
	bucket, _ := blob.Split(j.Cloud.Staging)
	return AsRefusal(client.Storage().EnsureBucket(ctx, j.Cloud.Project, bucket, j.Cloud.Placement.Region))
}

// LendSecrets implements staged.Platform.
func (p *SharedPlatform) LendSecrets(ctx context.Context, j *engine.TaskSpec, values map[string]string) error {
	reader := func(projectNumber string) string {
		return cmp.Or(j.Cloud.ServiceAccount, fmt.Sprintf(p.DefaultAccount, projectNumber))
	}
	for variable, value := range values {
		id := secretID(j, variable)
		if _, isLent := p.lent.Load(id); isLent {
			continue
		}
		if err := p.Client.LendSecret(ctx, j.Cloud.Project, id, value, reader); err != nil {
			return AsRefusal(err)
		}
		p.lent.Store(id, true)
	}
	return nil
}

// DeleteSecrets implements staged.Platform.
func (p *SharedPlatform) DeleteSecrets(ctx context.Context, j *engine.TaskSpec) (err error) {
	for variable, reference := range j.Secrets {
		if id := secretID(j, variable); strings.HasPrefix(reference, job.SecretFromEnv) && !j.Cloud.SecretsInRequest {
			p.lent.Delete(id)
			err = errors.Join(err, p.Client.DeleteSecret(ctx, j.Cloud.Project, id))
		}
	}
	return err
}

// SecretVersions returns where in Secret Manager a job's tasks find its secrets, by variable.
func SecretVersions(j *engine.TaskSpec) map[string]string {
	versions := map[string]string{}
	for variable, reference := range j.Secrets {
		switch {
		case j.Cloud.SecretsInRequest:
			continue
		case strings.HasPrefix(reference, job.SecretFromEnv):
			reference = "projects/" + j.Cloud.Project + "/secrets/" + secretID(j, variable) + "/versions/latest"
		case !strings.Contains(reference, "/versions/"):
			reference += "/versions/latest"
		}
		versions[variable] = reference
	}
	return versions
}

func secretID(j *engine.TaskSpec, variable string) string {
	return fmt.Sprintf("gonogo-%s-%s", engine.UnitID(j.Run, j.Position), variable)
}

// Log implements staged.Platform.
func (p *SharedPlatform) Log(ctx context.Context, resource string, status staged.UnitStatus, offset int64) (log engine.Log, err error) {
	project := strings.Split(resource, "/")[1]
	stream, _ := p.streams.LoadOrStore(resource, p.Client.Stream(project, status.LogFilter, p.Poll))
	log.ReadCloser, log.Size, err = stream.(*gcpapi.Stream).From(ctx, offset, status.State.Ended())
	return log, err
}

// Traits returns what Google's services have in common.
func Traits(poll, longestRun time.Duration) engine.Traits {
	return engine.Traits{Poll: poll, Patience: 180 * poll, Backoff: 3 * poll, StopDelay: 6 * poll, LongestRun: longestRun}
}

// AsRefusal makes a refusal of an error of Google's that waiting will not change, and returns any other as it is.
func AsRefusal(err error) error {
	if reason, ok := gcpapi.Refused(err); ok {
		return &engine.Refusal{Reason: reason}
	}
	return err
}

// UnlessEnded drops the error of cancelling a job that has ended or is gone.
func UnlessEnded(err error) error {
	if status := gcpapi.Status(err); status == http.StatusBadRequest || status == http.StatusNotFound {
		return nil
	}
	return err
}

// Time reads a service's timestamp, and gives the zero time for none.
func Time(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t
}
