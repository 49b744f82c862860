package vertexai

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
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the engine's.
const Name job.Engine = "vertex"

// Kind returns Vertex AI.
func Kind(client func() *gcpapi.Client) engine.Kind {
	supports := job.Support{
		Title: "Vertex AI", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.Vertex,
		Format: job.Format(Name), Runs: true, Served: true, MultiNode: true,
		Secrets: []string{job.SecretFromEnv, google.SecretVersion}, Schemes: []string{google.Storage},
	}
	placer := google.Placer{Encode: encode, TimeLimit: "jobSpec.scheduling.timeout", Markup: markup, Respell: respell}
	jobs := google.Jobs{
		Engine: Name, Collection: "customJobs", Client: client, Address: address, Markup: markup,
		Owns: func(collection, _ string) bool { return collection != "jobs" },
	}
	return engine.Kind{
		Name:     Name,
		Supports: supports,
		Rules:    []check.Rule{{ID: check.NotHonouredRule, Job: notHonoured}},
		Open:     func(dir string, poll time.Duration, _ *blob.Client) engine.Engine { return New(dir, client(), poll) },
		Poll:     google.Poll,
		Place:    placer.Place,
		Doctor:   google.Doctor{Supports: supports, Stages: true}.Examine,
		Adopt:    jobs.Adopt,
	}
}

func notHonoured(p *check.Pass, j *job.Job) {
	google.NotHonoured(p, j, true)
	if g := p.Group; g.Traits.Own && j == g.Jobs[0] && (g.Subnetwork.Given() || !g.PublicIP.Or(true)) {
		p.Warn(g.Subnetwork.At.Or(g.PublicIP.At), "Vertex AI's machines are in Google's own network, where subnetwork and public_ip have no effect").
			WithRemedy("peer a network, and name it under network")
	}
}

// markup is what Vertex AI is reported to charge over Compute Engine's prices. A budget errs on the safe side.
const markup = 1.15

// encode leaves out what only the service writes.
func encode(request *source.Node) ([]byte, error) {
	request = request.Without("name", "state", "error", "createTime", "startTime", "endTime", "updateTime")
	if !request.Has("studySpec") {
		return Schema().Encode(request, "CustomJob")
	}
	tuning := request.Without("jobSpec", "trials").With("trialJobSpec", request.Get("jobSpec"))
	return Schema().Encode(tuning, "HyperparameterTuningJob")
}

// respell counts the older TPUs in cores, and names the topology of the newer ones.
func respell(c *catalog.Catalog, p *engine.Placement, model *offering.Accelerator, choice *plan.Choice) {
	p.Accelerator = model.Names[catalog.VertexName]
	switch {
	case choice == nil || !model.TPU:
	case choice.Machine == catalog.CloudTPU:
		p.Count *= c.CoresPerChip(model)
	default:
		for _, slice := range c.SlicesOf(model, int(choice.Request.Number)) {
			if slice.Machine == choice.Machine.Name {
				p.Topology = slice.Topology
			}
		}
	}
}
