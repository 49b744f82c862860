package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// paths names, for each format, some fields of the native document. Each is a list of paths for source.Node.Find.
type paths map[job.Format]string

// Paths that many rules share.
const (
	batchTask     = "taskGroups.taskSpec"
	batchRunnable = batchTask + ".runnables"
	batchPolicy   = "allocationPolicy.instances.policy"
	vertexPool    = "jobSpec.workerPoolSpecs"
	podSpec       = "spec.template.spec"
	podContainer  = podSpec + ".containers"
)

// find returns a job's values at some paths, without those that are left as placeholders.
func (p *Pass) find(j *job.Job, where paths) []*source.Node {
	return p.in(j, p.Group.Format, where[p.Group.Format])
}

// in is find for one format.
func (p *Pass) in(j *job.Job, format job.Format, where string) []*source.Node {
	if format != p.Group.Format {
		return nil
	}
	var found []*source.Node
	for path := range strings.FieldsSeq(where) {
		found = append(found, j.Native.Find(strings.TrimPrefix(path, "."))...)
	}
	return slices.DeleteFunc(found, field.IsPlaceholder)
}

// taker names what would refuse the job.
func (p *Pass) taker(j *job.Job) string {
	switch {
	case j.Engine == job.Kubernetes:
		return "Kubernetes"
	case j.Engine == job.Slurm:
		return "Slurm"
	case j.Engine == job.Dataflow:
		return "Dataflow"
	}
	return catalog.Title(j.Service)
}

// isSet reports whether a boolean field is true, or may be.
func isSet(n *source.Node) bool {
	on, err := unit.Bool(n.String())
	return on || n != nil && err != nil
}

func number(n *source.Node) (float64, bool) {
	value, err := unit.Number(n.String())
	return value, err == nil
}

// lastKey returns the name of the field that a path ends in.
func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }
