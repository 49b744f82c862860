package launch

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// The largest worker that Dataflow chooses by itself, which bounds the price of one that is not named.
const defaultWorkerVCPUs, defaultWorkerGiB = 4, 16

// CommandReader reads a launch script that sees some variables besides the launcher's.
type CommandReader func(script *source.File, variables map[string]string) []*job.Group

// Pipelines returns the Beam command of each of a group's Dataflow jobs, where it can be read.
func Pipelines(g *job.Group, read CommandReader) map[*job.Job]*job.Group {
	commands := map[*job.Job]*job.Group{}
	for _, j := range g.Jobs {
		if g.Via == job.ViaBeam {
			commands[j] = g
		}
		if j.Engine != job.Dataflow || g.Format != job.GonogoFormat || !j.Script.Known() {
			continue
		}
		script, style, err := withOptions(j.Script.V)
		if err != nil {
			continue
		}
		variables := byName(j.Env)
		if variables[engine.OptionsVariable] = "--runner=DataflowRunner"; style == engine.TFDS {
			variables[engine.OptionsVariable] = ",runner=DataflowRunner"
		}
		// The name puts it in the folder that its paths are relative to.
		name := filepath.Join(job.PathFrom(g.File, cmp.Or(j.Workdir.V, ".")), "run of "+filepath.Base(j.Name)+".sh")
		for _, found := range read(&source.File{Name: name, Text: script + "\n"}, variables) {
			if found.Via == job.ViaBeam {
				commands[j] = found
			}
		}
	}
	return commands
}

// Absorb writes into a job file's model what its command sets itself, so that the check and the plan are of what will run.
func Absorb(g *job.Group, j *job.Job, command *job.Group) {
	at, own, pool := j.Script.At, command.Jobs[0], j.Pools[0]
	asked := own.Pools[0].Options[0]
	g.Project, g.Subnetwork = movedTo(at, command.Project).Else(g.Project), optionAt(at, own, "subnetwork").Else(g.Subnetwork)
	g.Staging, g.PublicIP = optionAt(at, own, "temp_location").Else(g.Staging), movedTo(at, command.PublicIP).Else(g.PublicIP)
	if own.Gang || own.Native.Has("max_num_workers") || own.Tasks.V > pool.Nodes.Or(job.MaxTasks) {
		pool.Nodes = movedTo(at, own.Tasks)
	}
	where := movedTo(at, command.Endpoint)
	if len(asked.Locations) > 0 {
		where = movedTo(at, asked.Locations[0])
	}
	for _, res := range pool.Options {
		if asked.Machine.Known() {
			res.Machine = movedTo(at, asked.Machine)
		}
		if asked.Accelerator.Known() {
			res.Accelerator, res.Count = movedTo(at, asked.Accelerator), movedTo(at, asked.Count)
		}
		if !where.Known() {
			continue
		}
		overlaps := func(allowed job.Value[string]) bool {
			return !allowed.Known() || strings.HasPrefix(where.V+"-", allowed.V+"-") || strings.HasPrefix(allowed.V, where.V+"-")
		}
		if len(res.Locations) > 0 && !slices.ContainsFunc(res.Locations, overlaps) {
			g.Remarks = append(g.Remarks, job.Remark{
				Kind: job.Contradiction, Certain: true, Job: j.Name, At: at,
				Message: "the command sends the pipeline to " + where.V + ", which regions does not allow", Remedy: "take the region out of the command",
			})
		}
		res.Locations = []job.Value[string]{where}
	}
}

// movedTo drops a value that is not known, which the script may yet work out.
func movedTo[T any](at source.Span, v job.Value[T]) job.Value[T] {
	if !v.Known() {
		return job.Value[T]{}
	}
	return job.Write(v.V, at)
}

func optionAt(at source.Span, command *job.Job, name string) job.Value[string] {
	if n := command.Native.Get(name); n.String() != "" && !field.IsPlaceholder(n) {
		return job.Write(n.Text, at)
	}
	return job.Value[string]{}
}

// placePipeline leaves to Dataflow what nobody asked for, and to the command what it sets itself.
// The rate is that of all the workers that there may be, and so is not known unless their number and their kind are.
func (s Site) placePipeline(spec *engine.JobSpec, j *job.Job) {
	command, res, c := s.Pipelines[j], j.Pools[0].Options[0], spec.Job.Cloud
	workers := j.Pools[0].Nodes.Or(0)
	// In a launch script each worker is a task. With autoscaling, num_workers is only where they start.
	if command != nil && command.Jobs[0] == j && (j.Gang || j.Native.Has("max_num_workers")) {
		workers = j.Tasks.Or(0)
	}
	for i := range spec.Placements {
		p := &spec.Placements[i]
		listed := p.Rate / float64(max(p.Nodes, 1))
		if !res.Sized() && !res.Arch.Given() {
			*p = engine.Placement{Region: p.Region, DiskType: p.DiskType, DiskGiB: p.DiskGiB}
		}
		if len(res.Disks) == 0 || res.Disks[0].Type.Origin != job.Written {
			p.DiskType = ""
		}
		if len(res.Disks) == 0 || res.Disks[0].GiB.Origin != job.Written {
			p.DiskGiB = 0
		}
		worker := cmp.Or(p.VCPUs, defaultWorkerVCPUs)*dataflow.VCPUHour + cmp.Or(p.MemoryGiB, defaultWorkerGiB)*dataflow.GBHour
		p.Nodes, p.Rate = workers, max(worker, listed)*float64(workers)
		if p.Machine != "" && p.VCPUs == 0 || p.Accelerator != "" && listed == 0 {
			p.Rate = 0 // the catalog has no price for it
		}
		if command != nil {
			deferTo(command, p, c.Pipeline.Style)
		}
		p.Rate = max(p.Rate, j.Rate.V)
		p.OnDemandRate = p.Rate
	}
	if command == nil {
		return
	}
	if c.OwnBucket && (command.Jobs[0].Native.Has("temp_location", "staging_location") || c.Pipeline.Style == engine.Java) {
		c.Staging, c.OwnBucket = "", false // Java's runner has a default of its own
	}
	if command.Endpoint.Given() {
		spec.Placements = spec.Placements[:1]
	}
	for _, option := range command.Jobs[0].Native.Entries() {
		// A job file's command was read with our runner in it.
		if option.Key.Text != "runner" {
			c.Pipeline.Given = append(c.Pipeline.Given, option.Key.Text)
		}
	}
}

// deferTo leaves the rate unknown where the command's workers cannot be priced, or no deadline would hold them.
func deferTo(command *job.Group, p *engine.Placement, style engine.Style) {
	options, res := command.Jobs[0].Native, command.Jobs[0].Pools[0].Options[0]
	p.Region = command.Endpoint.Or(p.Region)
	unpriced := options.Has("machine_type") && (!res.Machine.Known() || p.VCPUs == 0) || res.Accelerator.Given() && p.Accelerator == "" ||
		options.Has("max_num_workers") && !command.Jobs[0].Tasks.Known() || command.Endpoint.Origin == job.Unknown && p.Accelerator != ""
	if unpriced || options.Has("streaming") || style == engine.Go && options.Has("dataflow_service_options") {
		p.Rate = 0
	}
	if res.Accelerator.Given() {
		p.Accelerator, p.Attached = "", false
	}
}
