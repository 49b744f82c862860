// Package beam reads a Dataflow job: from a launch's options, or from the job file that Beam writes.
package beam

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the format's name in results.
const Name job.Format = "dataflow"

// Format returns Dataflow's job, and the options of a Beam pipeline.
func Format() format.Format {
	request := format.KeyedDocument{Name: Name, Reader: readJobFile, Is: isJobFile, Wrappers: []string{"job"}}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Dataflow",
			Paths: job.NativePaths{
				Labels: "labels", Subnetworks: "subnetwork",
				Buckets: "temp_location staging_location", URLs: "input output template_location", Storage: "temp_location",
			},
		},
		Rules:    rules(),
		Detect:   request.Detect,
		Read:     request.Read,
		Convert:  convert.FormatPart{Work: convertWork, Structural: []string{"job_name", "runner"}},
		Commands: []command.Program{{Read: readAnyCommand}},
		Words:    []string{"DataflowRunner"},
	}
}

func convertWork(v *convert.Converter, j *job.Job, _ *convert.Entry) {
	v.Network(j.Native.Get("network"), j.Native.Get("subnetwork"))
	v.KeepsCommand = true
}

// readOptions returns the job that Beam's options describe, under their Python names. Each worker is a task.
func readOptions(r *field.Reader, name string, options *source.Node) *job.Group {
	j := &job.Job{Name: name, At: options.At, Native: options, Engine: dataflow.Name}
	j.Image = r.Name(options, "sdk_container_image")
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

// maxRequestBytes is the limit on a create request, as Beam's Java runner codes it.
const maxRequestBytes = 10 << 20

func checkSize(r *field.Reader, root *source.Node) {
	size := root.Size()
	if size <= maxRequestBytes {
		return
	}
	bytes, steps := map[string]int{}, map[string]int{}
	for _, step := range root.Get("steps").List() {
		name, _, _ := strings.Cut(cmp.Or(step.Get("properties", "user_name").String(), step.Get("name").String()), "/")
		bytes[name] += step.Size()
		steps[name]++
	}
	names := slices.SortedFunc(maps.Keys(bytes), func(a, b string) int { return cmp.Or(bytes[b]-bytes[a], cmp.Compare(a, b)) })
	var largest []string
	for _, name := range names[:min(len(names), 3)] {
		largest = append(largest, fmt.Sprintf("%s (%s, %s)", name, prose.Count(steps[name], "step"), mib(bytes[name])))
	}
	message := fmt.Sprintf("the job is %s, and Dataflow refuses more than %s", mib(size), mib(maxRequestBytes))
	if size > 2*maxRequestBytes {
		message += " with a bare HTTP 413"
	}
	if len(largest) > 0 {
		message += "; the room goes to " + prose.And(largest)
	}
	r.Fail(job.RequestSize, root.Field("steps").Key.Span().Or(root.At), message, sizeRemedy(root.Get("environment", "userAgent")))
}

func mib(bytes int) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func sizeRemedy(sdk *source.Node) string {
	const flag = "launch with --experiments=upload_graph"
	name, version := sdk.Get("name").String(), sdkMinor(sdk)
	switch {
	case strings.Contains(name, "Java") && version < 52:
		return flag + ", or move to Beam 2.52 or later, which does that by itself"
	case strings.Contains(name, "Python") && version < 50:
		return flag + ", or move to Beam 2.50 or later, which sends no steps"
	case version == 0:
		return flag + ", or build fewer and smaller steps"
	}
	return "this SDK keeps its steps out of the request already, so upload_graph will not help: pass large data as files, not as options"
}

// sdkMinor returns the 60 of a user agent's version 2.60.0, or 0.
func sdkMinor(sdk *source.Node) int {
	minor, _ := strconv.Atoi(append(strings.Split(sdk.Get("version").String(), "."), "", "")[1])
	return minor
}
