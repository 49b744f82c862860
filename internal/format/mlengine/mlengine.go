// Package mlengine reads a training request for the retired AI Platform, with its tiers and legacy names spelled out.
package mlengine

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// prefixes start the keys of each role, in the order of vertex.Roles.
var prefixes = [...]string{"master", "worker", "parameterServer", "evaluator"}

type reader struct {
	*field.Reader
	input *source.Node
}

// read returns the request as a group of one job.
func read(fields *field.Reader, in *field.Input) *job.Group {
	r := reader{fields, in.Root}
	j := &job.Job{Name: in.JobName(in.Root.Get("jobId").String()), At: in.Root.At}
	j.SetEngine(Engine)
	r.Job = j.Name
	if in.Root.Has("scaleTier", "masterType") {
		api().Check(fields, in.Root, "TrainingInput")
	} else {
		api().Check(fields, in.Root, "Job")
		r.input, j.At = in.Root.Get("trainingInput"), in.Root.Field("trainingInput").Key.Span().Or(j.At)
	}

	j.Native = in.Root.With("trainingInput", r.input)
	if r.input == in.Root {
		j.Native = source.NewMap(j.At).With("trainingInput", r.input)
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
	because := machine.Because
	if because == "" {
		because = "machine type " + machine.V
	}
	res.Machine = job.Imply(legacy.machine, machine.At, because)
	if legacy.accelerator != "" {
		res.Accelerator = res.Accelerator.Else(job.Imply(legacy.accelerator, machine.At, because))
		res.Count = res.Count.Else(job.Imply(legacy.count, machine.At, because))
	}
	return res
}
