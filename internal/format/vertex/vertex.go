// Package vertex reads a Vertex AI custom job: whole, as a bare spec, or as a tuning job's trial spec.
package vertex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "vertex"

// Format returns Vertex AI's custom and tuning jobs.
func Format() format.Format {
	request := format.KeyedDocument{
		Name: Name, Reader: read,
		Keys:     []string{"jobSpec", "trialJobSpec", "workerPoolSpecs"},
		Wrappers: []string{"job", "customJob", "hyperparameterTuningJob"},
	}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Vertex AI",
			Paths: job.NativePaths{
				Images:   container + ".imageUri " + pythonPackage + ".executorImageUri",
				Labels:   "labels",
				Timeouts: "jobSpec.scheduling.timeout",
				Buckets:  "jobSpec.baseOutputDirectory.outputUriPrefix " + pythonPackage + ".packageUris",
				Inputs:   pythonPackage + ".packageUris",
				Storage:  "jobSpec.baseOutputDirectory.outputUriPrefix",
			},
		},
		Rules:   rules(),
		Detect:  request.Detect,
		Read:    request.Read,
		Convert: convert.FormatPart{Work: convertWork, Structural: []string{"displayName", "display-name", "config"}},
		Commands: []command.Program{{
			Names: []string{"gcloud ai custom-jobs create", "gcloud ai hp-tuning-jobs create"},
			Read:  readCommand,
		}},
		Words: []string{"workerPoolSpecs"},
		Mark: scan.Mark{
			Needs: "workerPoolSpecs worker_pool_specs", What: "Vertex AI job", Pattern: `(?s)\b(?:workerPoolSpecs|worker_pool_specs)"?:.*`,
		},
	}
}

// Roles names the worker pools, which the API tells apart by position.
var Roles = [...]string{"primary", "workers", "parameter servers", "evaluators"}

type reader struct{ *field.Reader }

// read returns the job as a group of one.
func read(fields *field.Reader, in *field.Input) *job.Group {
	r, root := reader{fields}, in.Root
	j := &job.Job{Name: in.JobName(root.Get("displayName").String()), At: root.At, Engine: vertexai.Name}
	r.Job = j.Name

	spec := root
	switch {
	case root.Has("trialJobSpec", "studySpec"):
		vertexai.Schema().Check(fields, root, "HyperparameterTuningJob")
		spec = root.Get("trialJobSpec")
		j.Tasks, j.Parallelism = r.Count(root, "maxTrialCount"), r.Count(root, "parallelTrialCount")
		j.Tasks = j.Tasks.Else(j.Parallelism)
		j.Parallelism = j.Parallelism.Else(job.Imply(1, root.At, "gcloud's default"))
	case root.Has("jobSpec") || root.Has("displayName") && !root.Has("workerPoolSpecs"):
		vertexai.Schema().Check(fields, root, "CustomJob")
		spec = root.Get("jobSpec")
	default:
		vertexai.Schema().Check(fields, root, "CustomJobSpec")
		root = source.NewMap(root.At)
	}
	j.Native = root.Without("trialJobSpec").With("jobSpec", spec)
	r.pools(j, spec)
	return gcloud.Group(in, j, spec.Get("serviceAccount"))
}

func (r reader) pools(j *job.Job, spec *source.Node) {
	for i, pool := range spec.Get("workerPoolSpecs").List() {
		// An empty pool only holds a position, and so does one with no replicas.
		if len(pool.Entries()) == 0 || i > 0 && pool.Get("replicaCount").String() == "0" {
			continue
		}
		role := fmt.Sprintf("pool %d", i)
		if i < len(Roles) {
			role = Roles[i]
		}
		j.Image = j.Image.Else(r.Name(pool.Get("containerSpec"), "imageUri"))
		j.Pools = append(j.Pools, &job.Pool{Role: role, Nodes: r.Count(pool, "replicaCount"), Options: []*job.Resources{r.resources(spec, pool)}})
	}
	switch len(j.Pools) {
	case 0:
		// gcloud's --worker-pool-spec can supply them.
		r.Doubt(job.MissingField, spec.Span().Or(j.At), "the job has no worker pool, and Vertex AI needs one", "add workerPoolSpecs")
		j.Pools = []*job.Pool{{Options: []*job.Resources{{At: j.At, Elsewhere: job.Imply("the launch command", j.At, "")}}}}
	case 1:
		j.Pools[0].Role = ""
	}
}

func (r reader) resources(spec, pool *source.Node) *job.Resources {
	machine, disk := pool.Get("machineSpec"), pool.Get("diskSpec")
	res := &job.Resources{
		At: machine.Span().Or(pool.At), Naming: catalog.VertexName,
		Machine: r.Name(machine, "machineType"), Topology: r.Name(machine, "tpuTopology"),
		Accelerator: Accelerator(r.Reader, machine, "acceleratorType"), Count: r.Quantity(machine, "acceleratorCount"),
		Mode: r.mode(spec, machine), Disks: []job.Disk{BootDisk(r.Reader, disk)},
	}
	if !res.Machine.Given() {
		res.Machine = job.Value[string]{At: res.At, Origin: job.Unknown}
		if len(r.Remarks()) == 0 {
			r.Fail(job.MissingField, res.At, "the pool has no machineSpec.machineType, so Vertex AI refuses it",
				"name a machine type, such as n1-standard-4")
		}
	}
	if cluster := spec.Get("persistentResourceId"); cluster.String() != "" {
		res.Elsewhere = job.Write("the persistent resource "+cluster.Text, cluster.At)
	}
	return res
}

// Accelerator reads an AcceleratorType, whose unspecified value is none.
func Accelerator(r *field.Reader, parent *source.Node, key string) job.Value[string] {
	if parent.Get(key).String() == "ACCELERATOR_TYPE_UNSPECIFIED" {
		return job.Value[string]{}
	}
	return r.Enum(parent, key)
}

// BootDisk reads a DiskSpec, which may be absent.
func BootDisk(r *field.Reader, spec *source.Node) job.Disk {
	const byDefault = "the default boot disk"
	return job.Disk{
		Type: r.Name(spec, "bootDiskType").Else(job.Imply("pd-ssd", spec.Span(), byDefault)),
		GiB:  r.Quantity(spec, "bootDiskSizeGb").Else(job.Imply(100.0, spec.Span(), byDefault)),
	}
}

func (r reader) mode(spec, machine *source.Node) job.Value[job.Mode] {
	if affinity := machine.Get("reservationAffinity", "reservationAffinityType"); affinity.String() == "SPECIFIC_RESERVATION" {
		return job.Write(job.Reservation, affinity.At)
	}
	return job.Convert(r.Enum(spec.Get("scheduling"), "strategy"), gcloud.Mode)
}

func readCommand(l *command.Launch) *job.Group {
	p := l.Parse(command.Grammar{
		Values: `config region display-name labels service-account network python-package-uris persistent-resource-id kms-key
			max-trial-count parallel-trial-count algorithm` + gcloud.Values,
		Switches: "enable-web-access enable-dashboard-access" + gcloud.Switches,
		Repeated: "worker-pool-spec args command",
	})
	f, isTuning := p.Flags, strings.Contains(l.At.Text(), "hp-tuning")
	l.Require(f, "display-name")
	root := gcloud.Config(l, f)
	if root == nil && !f.Has("worker-pool-spec") {
		return gcloud.Sends(l, l.Unseen(vertexai.Name), f, "region")
	}
	if isTuning {
		root = command.Overlay(root, f, "maxTrialCount=max-trial-count parallelTrialCount=parallel-trial-count")
	} else {
		spec := command.Overlay(root, f, "serviceAccount=service-account network=network persistentResourceId=persistent-resource-id")
		root = source.NewMap(l.At).With("jobSpec", spec.With("workerPoolSpecs", workerPools(l, p)))
	}
	name := cmp.Or(f.Get("display-name"), source.Text(l.In.JobName(), l.At))
	root = root.With("displayName", name).With("labels", gcloud.Dict(p, "labels"))
	g := read(l.Reader, l.Request(root))
	g.Jobs[0].Workdir = l.Text(gcloud.Dicts(p, "worker-pool-spec").First(), "local-package-path")
	return gcloud.Sends(l, g, f, "region")
}

func workerPools(l *command.Launch, p command.Parsed) *source.Node {
	var pools []*source.Node
	specs := gcloud.Dicts(p, "worker-pool-spec")
	for _, spec := range specs.List() {
		l.Keys(spec, "--worker-pool-spec", strings.Fields(`replica-count machine-type accelerator-type accelerator-count container-image-uri
			executor-image-uri output-image-uri python-module local-package-path script requirements extra-packages extra-dirs`)...)
		pool := command.Overlay(source.NewMap(spec.At), spec, "replicaCount=replica-count machineSpec.machineType=machine-type")
		if spec.Has("accelerator-type") {
			pool = pool.With("machineSpec.acceleratorType", spec.Get("accelerator-type")).
				With("machineSpec.acceleratorCount", cmp.Or(spec.Get("accelerator-count"), source.Text("1", spec.At)))
		}
		args := gcloud.List(p, "args")
		switch {
		case spec.Has("local-package-path") || len(pools) > 0 && !spec.Has("container-image-uri", "executor-image-uri") && len(spec.Fields) > 0:
			// gcloud builds one image for every pool, from the first one's.
			first := specs.First()
			image := cmp.Or(first.Get("executor-image-uri"), first.Get("container-image-uri"))
			pool = pool.With("containerSpec.imageUri", image).With("containerSpec.command", pythonCommand(first)).With("containerSpec.args", args)
		case spec.Has("container-image-uri"):
			pool = pool.With("containerSpec.imageUri", spec.Get("container-image-uri")).
				With("containerSpec.command", gcloud.List(p, "command")).With("containerSpec.args", args)
		case spec.Has("executor-image-uri", "python-module"):
			python := command.Overlay(source.NewMap(spec.At), spec, "executorImageUri=executor-image-uri pythonModule=python-module")
			pool = pool.With("pythonPackageSpec", python.With("packageUris", gcloud.List(p, "python-package-uris")).With("args", args))
		}
		pools = append(pools, pool)
	}
	return source.NewList(pools...)
}

// pythonCommand is the entry point of an image that gcloud builds.
func pythonCommand(spec *source.Node) *source.Node {
	word := func(text string) *source.Node { return source.Text(text, spec.At) }
	if script := spec.Get("script"); script != nil {
		return source.NewList(word("python"), script)
	}
	return source.NewList(word("python"), word("-m"), cmp.Or(spec.Get("python-module"), word("")))
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	spec := j.Native.Get("jobSpec")
	v.Network(spec.Get("network"), nil)
	v.Timeout(spec.Get("scheduling", "timeout"), e)
	pool := spec.Get("workerPoolSpecs").First()
	v.Container(pool.Get("containerSpec"), e)
	if python := pool.Get("pythonPackageSpec"); python != nil {
		e.Image = v.Text(python.Get("executorImageUri"))
		ConvertPython(v, python, e)
	}
}

// ConvertPython writes the command that installs a trainer's packages and runs its module.
func ConvertPython(v *convert.Converter, spec *source.Node, e *convert.Entry) {
	v.Variables(spec, e)
	var lines []string
	for i, uri := range spec.Get("packageUris").List() {
		variable := fmt.Sprint("PACKAGE_", i)
		e.Inputs[variable] = v.Text(uri)
		lines = append(lines, `pip install "$`+variable+`"`)
	}
	words := slices.Concat(spec.Get("pythonModule").List(), spec.Get("args").List())
	e.Run = strings.Join(append(lines, "python -m "+v.Line(words)), "\n")
}
