package gcpbatch

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the engine's.
const Name job.Engine = "batch"

// Kind returns Batch.
func Kind(client func() *gcpapi.Client) engine.Kind {
	supports := job.Support{
		Title: "Batch", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Batch,
		Format: job.Format(Name), Runs: true, Served: true, MultiNode: true,
		Secrets: []string{job.SecretFromEnv, google.SecretVersion}, Schemes: []string{google.Storage},
	}
	placer := google.Placer{
		Encode: encode, TimeLimit: "taskGroups.taskSpec.maxRunDuration",
		Chooses: func(*offering.Request) bool { return true }, // for any vCPUs and memory
	}
	jobs := google.Jobs{
		Engine: Name, Collection: "jobs", Client: client, Address: address,
		Owns: func(collection, id string) bool { return collection == "jobs" && id[0] > '9' }, // its ids start with a letter
	}
	return engine.Kind{
		Name:     Name,
		Supports: supports,
		Rules:    []check.Rule{{ID: check.NotHonouredRule, Job: func(p *check.Pass, j *job.Job) { google.NotHonoured(p, j, false) }}},
		Open:     func(dir string, poll time.Duration, _ *blob.Client) engine.Engine { return New(dir, client(), poll) },
		Poll:     google.Poll,
		Place:    placer.Place,
		Doctor:   google.Doctor{Supports: supports, InProjectNetwork: true, Stages: true}.Examine,
		Adopt:    jobs.Adopt,
	}
}

func address(client *gcpapi.Client, _ string) string {
	return client.Endpoint("batch", "batch.googleapis.com") + "v1/"
}

// encode leaves out what only the service writes.
func encode(request *source.Node) ([]byte, error) {
	return Schema().Encode(request.Without("jobId", "name", "uid", "status", "createTime", "updateTime"), "Job")
}
