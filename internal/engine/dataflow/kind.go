package dataflow

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the engine's.
const Name job.Engine = "dataflow"

// Kind returns Dataflow, whose Beam commands run on this machine.
func Kind(client *gcpapi.Client) engine.Kind {
	kind := google.ServiceTraits{
		Name: Name,
		Supports: job.Support{
			Title: "Dataflow", Service: catalog.Compute, StartsProcesses: true, MultiNode: true, Pipelines: true,
			Secrets: []string{job.SecretFromEnv},
			Schemes: []string{job.AnyScheme}, // a pipeline reads and writes its own files
		},
		NotHonoured: notHonoured,
		Open: func(dir string, client *gcpapi.Client, poll time.Duration, storage *blob.Client) engine.Engine {
			return New(client, local.Open(dir, local.DefaultGrace, storage), poll)
		},
		Work: setLaunch,
		// It has a worker of its own choice, but not one for a given size.
		Chooses: func(r *offering.Request) bool { return !r.CPUs.Given() && !r.Memory.Given() },
		Adjust:  placeWorkers,
		Address: func(c *gcpapi.Client, _ string) string {
			return c.Endpoint("dataflow", "dataflow.googleapis.com") + "v1b3/"
		},
		Collection: "jobs",
		Owns:       func(collection, id string) bool { return collection == "jobs" && id[0] <= '9' }, // its ids start with a date
	}.Kind(client)
	kind.Complete = readCommand
	return kind
}

func notHonoured(p *check.Pass, j *job.Job) {
	for _, secret := range j.Secrets {
		if j.Template.Given() && j.Supports.TakesSecret(secret.Value) {
			p.Fail(secret.At, "a template's launch has no place for a secret").WithRemedy("have the pipeline read it from Secret Manager")
		}
	}
	if mode := j.Pools[0].Options[0].Mode; mode.V == job.Spot || mode.V == job.FlexStart {
		p.Fail(mode.At, "Dataflow has no %s workers, so the run is refused", mode.V).
			WithRemedy("leave this out; --flexrs_goal=COST_OPTIMIZED in the command is Dataflow's own discount")
	}
}

// The largest worker that Dataflow chooses by itself, which bounds the price of one that is not named.
const defaultWorkerVCPUs, defaultWorkerGiB = 4, 16

// setLaunch makes each task one pipeline. A launch script runs whole, as one.
func setLaunch(spec *engine.JobSpec, g *job.Group, j *job.Job) (err error) {
	launch := PipelineLaunch{Template: j.Template.V}
	res := j.Pools[0].Options[0]
	switch {
	case isCommand(g):
		spec.Job.Step = engine.Step{Script: g.File.Text}
		spec.Job.Tasks, spec.Slots = 1, 1
	case !g.Traits.Own:
		return errors.New("a Dataflow job's file refers to what its launcher staged; run the command that wrote it")
	case res.Mode.V == job.Spot || res.Mode.V == job.FlexStart:
		return source.Errorf(res.Mode.At, "Dataflow has no %s workers, and %s is not sent at the full price instead", res.Mode.V, j.Name)
	case launch.Template != "" && len(res.Disks) > 0 && res.Disks[0].Type.Given():
		return source.Errorf(res.Disks[0].Type.At, "a template's launch has no field for the type of its workers' disks").
			WithRemedy("leave disk_type out, and set it in the template")
	case launch.Template == "" && strings.ContainsAny(g.Staging.V+g.Network.V+g.Subnetwork.V+g.ServiceAccount.V+j.Image.V, " \t\n*?[,"):
		return errors.New("staging, network, subnetwork, service_account and image become options of the command, " +
			"so they cannot hold a space, a comma or a wildcard")
	}
	if launch.Template == "" || isCommand(g) {
		spec.Job.Script, launch.Style, err = withOptions(spec.Job.Script)
	}
	Settings.Set(&spec.Job, launch)
	return err
}

// placeWorkers leaves to Dataflow what nobody asked for, and to the command, if that could be read, what it sets itself.
// The rate is that of all the workers that there may be, and so is not known unless their number and their kind are.
func placeWorkers(spec *engine.JobSpec, g *job.Group, j *job.Job) {
	command := j.Command
	if isCommand(g) {
		command = g
	}
	spec.Job.Needs = engine.Needs{}
	launch := Settings.Get(&spec.Job)
	workers := j.Pools[0].Nodes.Or(0)
	// In a launch script each worker is a task. With autoscaling, num_workers is only where they start.
	if command != nil && command.Jobs[0] == j && (j.Gang || j.Native.Has("max_num_workers")) {
		workers = j.Tasks.Or(0)
	}
	for i := range spec.Placements {
		p := &spec.Placements[i]
		setWorkers(p, j.Pools[0].Options[0], workers)
		if command != nil {
			deferTo(command, p, launch.Style)
		}
		p.Rate = max(p.Rate, j.Rate.V)
		p.OnDemandRate = p.Rate
	}
	if command == nil {
		return
	}
	options, cloud := command.Jobs[0].Native, spec.Job.Cloud
	if cloud.OwnBucket && (options.Has("temp_location", "staging_location") || launch.Style == java) {
		cloud.Staging, cloud.OwnBucket = "", false // Java's runner has a default of its own
	}
	if command.Endpoint.Given() {
		spec.Placements = spec.Placements[:1]
	}
	for _, option := range options.Entries() {
		// A job file's command was read with our runner in it.
		if option.Key.Text != "runner" {
			launch.Given = append(launch.Given, option.Key.Text)
		}
	}
	Settings.Set(&spec.Job, launch)
}

// setWorkers keeps of a placement's machine what was asked for, and prices so many of them.
func setWorkers(p *engine.CloudPlacement, res *job.Resources, workers int) {
	listed := p.Rate / float64(max(p.Nodes, 1))
	if !res.Sized() && !res.Arch.Given() {
		*p = engine.CloudPlacement{Region: p.Region, DiskType: p.DiskType, DiskGiB: p.DiskGiB}
	}
	if len(res.Disks) == 0 || !res.Disks[0].Type.Stated() {
		p.DiskType = ""
	}
	if len(res.Disks) == 0 || !res.Disks[0].GiB.Stated() {
		p.DiskGiB = 0
	}
	worker := cmp.Or(p.VCPUs, defaultWorkerVCPUs)*vcpuHour + cmp.Or(p.MemoryGiB, defaultWorkerGiB)*memoryGBHour
	p.Nodes = workers
	p.Rate = max(worker, listed) * float64(workers)
	if p.Machine != "" && p.VCPUs == 0 || p.Accelerator != "" && listed == 0 {
		p.Rate = 0 // the catalog has no price for it
	}
}

// deferTo leaves the rate unknown where the command's workers cannot be priced, or no deadline would hold them.
func deferTo(command *job.Group, p *engine.CloudPlacement, language style) {
	options, res := command.Jobs[0].Native, command.Jobs[0].Pools[0].Options[0]
	p.Region = command.Endpoint.Or(p.Region)
	unpriced := options.Has("machine_type") && (!res.Machine.Known() || p.VCPUs == 0) || res.Accelerator.Given() && p.Accelerator == "" ||
		options.Has("max_num_workers") && !command.Jobs[0].Tasks.Known() || command.Endpoint.Origin == job.Unknown && p.Accelerator != ""
	if unpriced || options.Has("streaming") || language == golang && options.Has("dataflow_service_options") {
		p.Rate = 0
	}
	if res.Accelerator.Given() {
		p.Accelerator, p.Attached = "", false
	}
}
