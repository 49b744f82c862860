package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/source"
)

// IsForeign reports whether what stands for a run is a job of Google's instead.
func IsForeign(c preflight.Checker, name string) bool {
	return c.Options.Engine != "" || strings.HasPrefix(name, "projects/")
}

// foreignJob is a job that something else started.
type foreignJob struct {
	engine                          job.Engine
	project, region, collection, id string
}

func (f foreignJob) resource() string {
	return "projects/" + f.project + "/locations/" + f.region + "/" + f.collection + "/" + f.id
}

// locate takes a resource's full name, or its id with the options that complete it.
func (r *Runs) locate(c preflight.Checker, name string) (f foreignJob, err error) {
	parts := regexp.MustCompile(`^(?:projects/([^/]+)/locations/([a-z0-9-]+)/(jobs|customJobs|hyperparameterTuningJobs)/)?([\w-]+)$`).FindStringSubmatch(name)
	if parts == nil {
		return f, fmt.Errorf("%q is neither a job's id nor a name such as projects/PROJECT/locations/REGION/jobs/ID", name)
	}
	f = foreignJob{engine: job.Engine(c.Options.Engine), region: cmp.Or(parts[2], c.Options.Region), collection: cmp.Or(parts[3], "jobs"), id: parts[4]}
	switch {
	case f.collection != "jobs" || f.engine == job.Vertex:
		f.engine, f.collection = job.Vertex, cmp.Or(parts[3], "customJobs")
	case f.engine == "" && f.id[0] <= '9': // Dataflow's ids start with a date, and Batch's with a letter
		f.engine = job.Dataflow
	case f.engine == "":
		f.engine = job.Batch
	case f.engine != job.Batch && f.engine != job.Dataflow:
		return f, errors.New("only a job of Batch, Vertex AI or Dataflow can be adopted")
	}
	if !regexp.MustCompile(`^[a-z0-9-]+$`).MatchString(f.region) {
		return f, errors.New("pass the job's --region")
	}
	f.project, err = r.Config.Project(cmp.Or(parts[1], c.Options.Project))
	return f, err
}

func (f foreignJob) read(ctx context.Context, google *gcpapi.Client) (text json.RawMessage, err error) {
	address := map[job.Engine]string{
		job.Batch:    google.Endpoint("batch", "batch.googleapis.com") + "v1/",
		job.Vertex:   google.Endpoint("aiplatform", f.region+"-aiplatform.googleapis.com") + "v1/",
		job.Dataflow: google.Endpoint("dataflow", "dataflow.googleapis.com") + "v1b3/",
	}[f.engine]
	err = google.Call(ctx, http.MethodGet, address+f.resource(), nil, &text)
	if reason, refused := gcpapi.Refused(err); refused {
		err = fmt.Errorf("%s cannot be read: %s", f.resource(), reason)
	}
	return text, err
}

// Adopt makes a run of a job that something else started, or finds the one that it has. The job counts as one task.
func (r *Runs) Adopt(ctx context.Context, c preflight.Checker, name string, budget *float64) (id string, err error) {
	f, err := r.locate(c, name)
	if err != nil {
		return "", err
	}
	if run, err := r.ledger.Find(ctx, f.id); err == nil && run.File == f.resource() {
		if run.State.Live() {
			err = r.ledger.Reopen(ctx, run.ID, budget)
		}
		return run.ID, err
	}
	text, err := f.read(ctx, r.Config.Google())
	if err != nil {
		return "", err
	}
	var ours struct{ Labels map[string]string }
	if _ = json.Unmarshal(text, &ours); ours.Labels[engine.RunLabel] != "" {
		if run, err := r.ledger.Find(ctx, ours.Labels[engine.RunLabel]); err == nil && run.State.Live() {
			return run.ID, nil
		}
	}
	spec := engine.JobSpec{Slots: 1, Job: engine.TaskSpec{Name: f.id, Tasks: 1, Cloud: &engine.Cloud{
		Project: f.project, Adopted: f.resource(), Placement: engine.Placement{Region: f.region}, Pipeline: &engine.Pipeline{},
	}}}
	// Dataflow reports its own cost. The others are priced as their request would be.
	if f.engine != job.Dataflow {
		c.Options.Region, c.Options.Engine = f.region, ""
		spec.Rate = c.Evaluate(f.id, preflight.Draft{Main: &source.File{Name: f.id + ".json", Text: string(text)}}).Hourly()
		if f.engine == job.Vertex {
			spec.Rate *= launch.VertexPremium
		}
		if budget != nil && spec.Rate == 0 {
			return "", fmt.Errorf("the price of %s is not known, so a budget cannot hold it", f.id)
		}
	}
	return r.Create(ctx, &Launch{Run: ledger.Run{Name: f.id, File: f.resource(), Engine: string(f.engine), Budget: budget}, Specs: []engine.JobSpec{spec}})
}
