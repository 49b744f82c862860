// Package beam reads a Dataflow job: from a launch's options, or from the job file that Beam writes.
package beam

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// readOptions returns the job that Beam's options describe, under their Python names. Each worker is a task.
func readOptions(r *field.Reader, name string, options *source.Node) *job.Group {
	j := &job.Job{Name: name, At: options.At, Native: options, Work: job.Work{Image: r.Name(options, "sdk_container_image")}}
	j.SetEngine(dataflow.Name)
	workers := r.Count(options, "num_workers")
	j.Tasks = r.Count(options, "max_num_workers").Else(workers)
	j.Gang = strings.EqualFold(options.Get("autoscaling_algorithm").String(), "NONE")
	if j.Gang {
		j.Tasks = workers
	}
	res := &job.Resources{
		At: options.At, Naming: catalog.ComputeName,
		// Dataflow chooses the default type, and has changed its choice.
		Machine: r.Name(options, "machine_type").Else(job.Value[string]{At: options.At, Origin: job.Unknown}),
		Disks: []job.Disk{{
			Type: job.Convert(r.Name(options, "disk_type"), path.Base).Else(job.Imply("pd-standard", options.At, "Dataflow's default")),
			GiB:  r.Quantity(options, "disk_size_gb").Else(job.Imply(25.0, options.At, "Dataflow's default")),
		}},
	}
	if where := r.Name(options, "worker_zone").Else(r.Name(options, "worker_region")); where.Given() {
		res.Locations = []job.Value[string]{where}
	}
	accelerator(r, res, options)
	j.Pools = []*job.Pool{{Options: []*job.Resources{res}}}

	g := &job.Group{
		Name: name, Jobs: []*job.Job{j},
		Project: r.Name(options, "project"), Endpoint: r.Name(options, "region"), ServiceAccount: r.Name(options, "service_account_email"),
	}
	g.PublicIP = field.Get(r, options, "use_public_ips", unit.Bool)
	if options.Has("no_use_public_ips") {
		g.PublicIP = job.Write(false, options.Get("no_use_public_ips").Span())
	}
	return g
}

// accelerator reads worker_accelerator=type:nvidia-l4;count:1;install-nvidia-driver.
func accelerator(r *field.Reader, res *job.Resources, options *source.Node) {
	for _, option := range slices.Concat(options.Get("dataflow_service_options").List(), options.Get("experiments").List()) {
		_, spec, ok := strings.Cut(option.Text, "worker_accelerator=")
		if !ok {
			continue
		}
		tokens := source.NewMap(option.At)
		for token := range strings.SplitSeq(spec, ";") {
			key, value, _ := strings.Cut(token, ":")
			at := option.At.Replace(token, "").At.Or(option.At)
			tokens.Fields = append(tokens.Fields, source.Field{Key: source.Text(key, at), Value: source.Text(value, at)})
		}
		res.Accelerator, res.Count, res.Topology = r.Name(tokens, "type"), r.Quantity(tokens, "count"), r.Name(tokens, "topology")
		if model := tokens.Get("provisioning_model"); model.String() == "FLEX_START" {
			res.Mode = job.Write(job.FlexStart, model.At)
		}
	}
}

// isJobFile reports whether a document is a Dataflow Job resource.
func isJobFile(doc *source.Node) bool {
	return doc.Get("environment").Has("workerPools", "sdkPipelineOptions") || strings.HasPrefix(doc.Get("type").String(), "JOB_TYPE_")
}

// readJobFile returns the job of a job file.
func readJobFile(r *field.Reader, in *field.Input) *job.Group {
	root, env := in.Root, in.Root.Get("environment")
	pool, sdk := env.Get("workerPools").First(), env.Get("sdkPipelineOptions", "options")
	// Of two fields for one option, the later counts.
	options := command.Overlay(source.NewMap(root.At), sdk, "project=project region=region temp_location=temp_location")
	options = command.Overlay(options, root, "job_name=name labels=labels project=projectId region=location")
	options = command.Overlay(options, pool, `worker_zone=zone num_workers=numWorkers machine_type=machineType disk_size_gb=diskSizeGb
		disk_type=diskType subnetwork=subnetwork`).With("max_num_workers", pool.Get("autoscalingSettings", "maxNumWorkers"))
	options = command.Overlay(options, env, `experiments=experiments dataflow_service_options=serviceOptions sdk=userAgent
		service_account_email=serviceAccountEmail worker_zone=workerZone`)
	if n := pool.Get("autoscalingSettings", "algorithm"); n.String() == "AUTOSCALING_ALGORITHM_NONE" {
		options = options.With("autoscaling_algorithm", source.Text("NONE", n.At))
	}
	if n := pool.Get("ipConfiguration"); n.String() == "WORKER_IP_PRIVATE" {
		options = options.With("no_use_public_ips", n)
	}
	r.Job = in.JobName(root.Get("name").String())
	checkSize(r, root)
	return readOptions(r, r.Job, options)
}
