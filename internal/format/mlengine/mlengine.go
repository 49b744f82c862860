// Package mlengine reads a training request for the retired AI Platform, with its tiers and legacy names spelled out.
package mlengine

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "mlengine"

// Format returns AI Platform's training job.
func Format() format.Format {
	request := format.KeyedDocument{
		Name: Name, Reader: read,
		Keys:     []string{"trainingInput", "scaleTier", "masterType"},
		Wrappers: []string{"job"},
	}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "AI Platform",
			Paths: job.NativePaths{Labels: "labels", Buckets: "trainingInput.jobDir"},
		},
		Rules: []check.Rule{check.Names(check.NameForm{
			Path: "jobId", What: "job id", Longest: 128, Filler: "_",
			Form: lazyregexp.New(`^[A-Za-z]\w*$`), Wanted: "letters, digits and underscores, with a letter first",
		})},
		Detect:  request.Detect,
		Read:    request.Read,
		Convert: convert.FormatPart{Work: convertWork, Structural: []string{"jobId", "config", "scaleTier", "scale-tier"}},
		Commands: []command.Program{{
			Names: []string{"gcloud ai-platform jobs submit training", "gcloud ml-engine jobs submit training"},
			Read:  readCommand,
		}},
		Words: []string{"trainingInput"},
		Mark:  scan.Mark{Needs: "trainingInput", What: "AI Platform job", Pattern: `(?s)\btrainingInput"?:.*`},
	}
}

// Engine is the name of the service as an engine.
const Engine job.Engine = "mlengine"

// Kind returns AI Platform Training, whose requests are only checked.
func Kind() engine.Kind {
	return engine.Kind{
		Name: Engine,
		Supports: job.Support{
			Title: "AI Platform Training", Machines: job.OnCloud, Cloud: catalog.Cloud, Service: catalog.MLEngine,
			Format: Name, ConvertsTo: vertexai.Name,
		},
	}
}

//go:embed schema.txt
var schema string

// prefixes start the keys of each role, in the order of vertex.Roles.
var prefixes = [...]string{"master", "worker", "parameterServer", "evaluator"}

type reader struct {
	*field.Reader
	input *source.Node
}

// read returns the request as a group of one job.
func read(fields *field.Reader, in *field.Input) *job.Group {
	r := reader{fields, in.Root}
	j := &job.Job{Name: in.JobName(in.Root.Get("jobId").String()), At: in.Root.At, Engine: Engine}
	r.Job = j.Name
	api := apischema.Schema{Types: schema}
	if in.Root.Has("scaleTier", "masterType") {
		api.Check(fields, in.Root, "TrainingInput")
		j.Native = source.NewMap(j.At).With("trainingInput", r.input)
	} else {
		api.Check(fields, in.Root, "Job")
		r.input = in.Root.Get("trainingInput")
		j.At = in.Root.Field("trainingInput").Key.Span().Or(j.At)
		j.Native = in.Root.With("trainingInput", r.input)
	}
	tuning := r.input.Get("hyperparameters")
	j.Tasks = r.Count(tuning, "maxTrials")
	j.Parallelism = r.Count(tuning, "maxParallelTrials").Else(job.Imply(1, j.At, "AI Platform's default"))
	j.Image = r.Name(r.input.Get("masterConfig"), "imageUri")
	j.Pools = r.pools(j.At)
	if len(j.Pools) == 1 {
		j.Pools[0].Role = ""
	}
	return &job.Group{Name: j.Name, Jobs: []*job.Job{j}, Endpoint: r.Name(r.input, "region")}
}

func (r reader) pools(at source.Span) []*job.Pool {
	tier := r.Name(r.input, "scaleTier")
	if !tier.Given() && !r.input.Has("masterType") {
		tier = job.Imply("BASIC", at, "")
	}
	var pools []*job.Pool
	name := strings.ToUpper(tier.V)
	for i, pool := range tiers[name] {
		because := "scale tier " + name
		res := r.resources(prefixes[i], job.Imply(pool.legacyName, tier.At, because))
		pools = append(pools, &job.Pool{Role: vertex.Roles[i], Nodes: job.Imply(pool.nodes, tier.At, because), Options: []*job.Resources{res}})
	}
	if len(pools) > 0 {
		return pools
	}
	for i, prefix := range prefixes {
		machine, nodes := r.Name(r.input, prefix+"Type"), r.Count(r.input, prefix+"Count")
		if i > 0 && !nodes.Given() {
			continue
		}
		if !machine.Given() {
			machine = job.Value[string]{At: tier.At.Or(at), Origin: job.Unknown}
			r.Doubt(job.MissingField, nodes.At.Or(machine.At), prefix+"Type is missing, and only the launch command could supply it",
				"add "+prefix+"Type")
		}
		pools = append(pools, &job.Pool{Role: vertex.Roles[i], Nodes: nodes, Options: []*job.Resources{r.resources(prefix, machine)}})
	}
	return pools
}

func (r reader) resources(prefix string, machine job.Value[string]) *job.Resources {
	config := r.input.Get(prefix + "Config")
	res := &job.Resources{
		At: machine.At, Naming: catalog.VertexName, Machine: machine,
		Accelerator: vertex.Accelerator(r.Reader, config.Get("acceleratorConfig"), "type"),
		Count:       r.Quantity(config.Get("acceleratorConfig"), "count"),
		Disks:       []job.Disk{vertex.BootDisk(r.Reader, config.Get("diskConfig"))},
	}
	legacy, ok := legacyMachines[strings.ToLower(machine.V)]
	if !ok {
		return res
	}
	because := cmp.Or(machine.Because, "machine type "+machine.V)
	res.Machine = job.Imply(legacy.machine, machine.At, because)
	if legacy.accelerator != "" {
		res.Accelerator = res.Accelerator.Else(job.Imply(legacy.accelerator, machine.At, because))
		res.Count = res.Count.Else(job.Imply(legacy.count, machine.At, because))
	}
	return res
}

func readCommand(l *command.Launch) *job.Group {
	g := command.Grammar{
		Values: `config region scale-tier job-dir module-name package-path packages staging-bucket runtime-version python-version
			labels service-account` + gcloud.Values,
		Switches: "stream-logs enable-web-access" + gcloud.Switches,
	}
	roles := []string{"master", "worker", "parameter-server"} // in the order of prefixes
	for _, role := range roles {
		g.Values += strings.ReplaceAll(" R-machine-type R-count R-accelerator R-image-uri", "R", role)
	}
	p := l.Parse(g)
	f := p.Flags
	root := cmp.Or(gcloud.Config(l, f), source.NewMap(l.At))
	input := cmp.Or(root.Get("trainingInput"), source.NewMap(l.At)).With("scaleTier", upper(f.Get("scale-tier")))
	input = command.Overlay(input, f, `region=region jobDir=job-dir pythonModule=module-name runtimeVersion=runtime-version
		serviceAccount=service-account`).With("args", command.Nodes(p.Words["--"]))
	for i, role := range roles {
		key := prefixes[i]
		pairs := fmt.Sprintf("%[1]sType=%[2]s-machine-type %[1]sCount=%[2]s-count %[1]sConfig.imageUri=%[2]s-image-uri", key, role)
		accelerator := gcloud.Dict(p, role+"-accelerator")
		input = command.Overlay(input, f, pairs).
			With(key+"Config.acceleratorConfig.type", upper(accelerator.Get("type"))).
			With(key+"Config.acceleratorConfig.count", accelerator.Get("count"))
	}
	root = root.With("trainingInput", input).With("labels", gcloud.Dict(p, "labels"))
	if len(p.Positional) > 0 {
		root = root.With("jobId", p.Positional[0].Node())
	}
	return gcloud.Sends(l, read(l.Reader, l.Request(root)), f, "region")
}

// upper turns a flag's basic-gpu into the API's BASIC_GPU.
func upper(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	return source.Text(strings.ToUpper(strings.ReplaceAll(n.Text, "-", "_")), n.At)
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	input := j.Native.Get("trainingInput")
	v.Network(input.Get("network"), nil)
	v.Timeout(input.Get("scheduling", "maxRunningTime"), e)
	if dir := input.Get("jobDir"); dir != nil {
		args := append(slices.Clone(input.Get("args").List()), source.Text("--job-dir", dir.At), dir)
		input = input.With("args", source.NewList(args...))
	}
	if input.Has("pythonModule") {
		vertex.ConvertPython(v, input, e)
		return
	}
	master := input.Get("masterConfig")
	args := cmp.Or(master.Get("containerArgs"), input.Get("args"))
	v.Container(source.NewMap(input.Span()).With("command", master.Get("containerCommand")).With("args", args), e)
}
