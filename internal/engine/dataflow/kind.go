package dataflow

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the engine's.
const Name job.Engine = "dataflow"

// Kind returns Dataflow, whose Beam commands run on this machine.
func Kind(client func() *gcpapi.Client) engine.Kind {
	supports := job.Support{
		Title: "Dataflow", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Compute,
		Format: job.Format(Name),
		Runs:   true, StartsProcesses: true, MultiNode: true, Pipelines: true,
		Secrets: []string{job.SecretFromEnv},
		Schemes: []string{job.AnyScheme}, // a pipeline reads and writes its own files
	}
	jobs := google.Jobs{
		Engine: Name, Collection: "jobs", Client: client,
		Address: func(c *gcpapi.Client, _ string) string {
			return c.Endpoint("dataflow", "dataflow.googleapis.com") + "v1b3/"
		},
		Owns: func(collection, id string) bool { return collection == "jobs" && id[0] <= '9' }, // its ids start with a date
	}
	return engine.Kind{
		Name:     Name,
		Supports: supports,
		Rules:    []check.Rule{{ID: check.NotHonouredRule, Job: notHonoured}},
		Open: func(dir string, poll time.Duration, storage *blob.Client) engine.Engine {
			return New(client(), local.Open(dir, local.DefaultGrace, storage), poll)
		},
		Poll:     google.Poll,
		Complete: readCommand,
		Place:    placeGroup,
		Doctor:   google.Doctor{Supports: supports, InProjectNetwork: true}.Examine,
		Adopt:    jobs.Adopt,
	}
}

func notHonoured(p *check.Pass, j *job.Job) {
	if !p.Group.Traits.Own {
		return
	}
	for _, secret := range j.Secrets {
		if j.Template.Given() && j.Supports.TakesSecret(secret.Value) {
			p.Fail(secret.At, "a template's launch has no place for a secret").WithRemedy("have the pipeline read it from Secret Manager")
		}
	}
	if mode := j.Pools[0].Options[0].Mode; mode.V == job.Spot || mode.V == job.FlexStart {
		p.Fail(mode.At, "Dataflow has no %s workers, so the run is refused", mode.V).
			WithRemedy("leave this out; --flexrs_goal=COST_OPTIMIZED in the command is Dataflow's own discount")
	}
	google.NoReservation(p, j)
}
