package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// requirement says that each map at a path has one of some keys, and with only set, no more than one.
type requirement struct {
	format     job.Format
	path, keys string
	only       bool
}

var requirements = []requirement{
	{job.BatchFormat, "taskGroups", "taskSpec", false},
	{job.BatchFormat, batchTask, "runnables", false},
	{job.BatchFormat, batchRunnable, "script container barrier", true},
	{job.BatchFormat, batchRunnable + ".container", "imageUri", false},
	{job.BatchFormat, batchRunnable + ".script", "text path", true},
	{job.BatchFormat, batchTask + ".volumes", "gcs nfs deviceName", true},
	{job.BatchFormat, batchTask + ".volumes", "mountPath", false},
	{job.BatchFormat, batchTask + ".volumes.gcs", "remotePath", false},
	{job.BatchFormat, batchTask + ".volumes.nfs", "server", false},
	{job.BatchFormat, batchPolicy + ".disks", "newDisk existingDisk", true},
	{job.BatchFormat, "notifications", "pubsubTopic", false},
	{job.VertexFormat, vertexPool, "containerSpec pythonPackageSpec", true},
	{job.VertexFormat, vertexPool + ".containerSpec", "imageUri", false},
	{job.VertexFormat, vertexPool + ".pythonPackageSpec", "executorImageUri", false},
	{job.VertexFormat, vertexPool + ".pythonPackageSpec", "pythonModule", false},
	{job.VertexFormat, vertexPool + ".pythonPackageSpec", "packageUris", false},
	{job.VertexFormat, vertexPool + ".containerSpec.env " + vertexPool + ".pythonPackageSpec.env", "name", false},
	{job.VertexFormat, vertexPool + ".containerSpec.env " + vertexPool + ".pythonPackageSpec.env", "value", false},
	{job.VertexFormat, "studySpec", "metrics", false},
	{job.VertexFormat, "studySpec", "parameters", false},
	{job.VertexFormat, "studySpec.metrics", "metricId", false},
	{job.VertexFormat, "studySpec.metrics", "goal", false},
	{job.VertexFormat, "studySpec.parameters", "parameterId", false},
	{job.VertexFormat, "studySpec.parameters", "doubleValueSpec integerValueSpec categoricalValueSpec discreteValueSpec", true},
	{job.KubernetesFormat, ".", "metadata", false},
	{job.KubernetesFormat, ".", "spec", false},
	{job.KubernetesFormat, "metadata", "name generateName", false},
	{job.KubernetesFormat, "spec", "template", false},
	{job.KubernetesFormat, "spec.template", "spec", false},
	{job.KubernetesFormat, podSpec, "containers", false},
	{job.KubernetesFormat, podSpec, "restartPolicy", false},
	{job.KubernetesFormat, podContainer + " " + podContainer + ".env " + podSpec + ".volumes", "name", false},
	{job.KubernetesFormat, podContainer + " " + podSpec + ".initContainers", "image", false},
	{job.KubernetesFormat, podContainer + ".volumeMounts", "mountPath", false},
}

func missingFields(p *Pass, j *job.Job) {
	if p.Group.Partial {
		p.NotChecked("spec", "required fields, as the file may be a patch; check the output of `kubectl kustomize`")
		return
	}
	for _, need := range requirements {
		keys := strings.Fields(need.keys)
		for _, n := range p.in(j, need.format, need.path) {
			present := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
				value := n.Get(key)
				return len(value.List()) == 0 || value.Is(source.Scalar) && value.Text == ""
			})
			switch {
			case n.Kind != source.Map || need.path == vertexPool && len(n.Fields) == 0 || p.hasFaultyKey(n):
			case len(present) == 0:
				p.Fail(n.At, "%s is missing or empty here, so %s refuses the job", prose.Or(keys), p.taker(j)).WithRemedy("add %s", prose.Or(keys))
			case len(present) > 1 && need.only:
				p.Fail(n.Field(present[1]).Key.At, "%s takes only one of %s here", p.taker(j), prose.And(present)).WithRemedy("keep one, or give each an entry of its own")
			}
		}
	}
}

// hasFaultyKey reports whether a map has a mistyped key, which is then the one cause of what it lacks.
func (p *Pass) hasFaultyKey(n *source.Node) bool {
	return slices.ContainsFunc(p.Group.Remarks, func(r job.Remark) bool {
		return r.Kind == job.UnknownKey && r.Certain && slices.ContainsFunc(n.Fields, func(f source.Field) bool { return f.Key.At == r.At })
	})
}
