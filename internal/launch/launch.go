// Package launch turns a checked job, in any format that runs, into what the ledger keeps and an engine is given.
package launch

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Absolute names a file so that its paths mean the same from any folder, to any later supervisor.
func Absolute(file *source.File) (*source.File, error) {
	path, err := filepath.Abs(file.Name)
	return &source.File{Name: path}, err
}

// Spec returns a job's work and how it is supervised. Where it runs is for the caller to add.
func Spec(g *job.Group, j *job.Job) (engine.JobSpec, error) {
	file, err := Absolute(g.File)
	if err != nil {
		return engine.JobSpec{}, err
	}
	spec := engine.JobSpec{
		Job: engine.TaskSpec{
			Position: slices.Index(g.Jobs, j), Name: j.Name, Step: engine.Step{Script: j.Script.V, Image: j.Image.V, Args: j.Args},
			Workdir: job.PathFrom(file, cmp.Or(j.Workdir.V, ".")), Tasks: j.TaskCount(), Env: byName(j.Env), Secrets: byName(j.Secrets),
		},
		Companion: j.Companion, Retries: j.Retries.V, Timeout: j.Timeout.V, Stall: j.Stall.V, Rate: j.Rate.V, SpotAttempts: j.SpotAttempts.V,
	}
	if spec.OnDemandRate = spec.Rate; g.Via == job.ViaDsub {
		err = tasks.Spec(&spec, g, j)
		return spec, err
	}
	for _, v := range j.Inputs {
		spec.Job.Files = append(spec.Job.Files, supervise.File(file, v.Name, v.Value, false))
	}
	for _, v := range j.Outputs {
		spec.Job.Files = append(spec.Job.Files, supervise.File(file, v.Name, v.Value, true))
	}
	for _, name := range j.After {
		spec.After = append(spec.After, slices.Index(g.Jobs, g.Job(name.V)))
	}
	switch g.Format {
	case job.BatchFormat:
		err = fromBatch(&spec, j.Native.Get("taskGroups").First())
	case job.SkyPilotFormat:
		err = fromSkyPilot(&spec.Job, j.Native, file)
	default:
	}
	if j.Table == nil || err != nil {
		return spec, err
	}
	table, err := Absolute(j.Table.File)
	spec.TablePath, spec.TableText, spec.TrimsCells = table.Name, j.Table.File.Text, true
	return spec, err
}

func byName(variables []job.Variable) map[string]string {
	values := map[string]string{}
	for _, v := range variables {
		values[v.Name] = v.Value
	}
	return values
}

// OnHost takes a job out of its containers.
func OnHost(j *engine.TaskSpec) {
	j.Image = ""
	for i := range j.Steps {
		step := &j.Steps[i]
		if step.Image != "" && step.Entrypoint == "" && len(step.Args) > 0 {
			step.Entrypoint, step.Args = step.Args[0], step.Args[1:]
		}
		step.Image, step.Options = "", nil
	}
}
