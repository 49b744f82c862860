package k8s

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "kubernetes"

// Format returns Kubernetes' manifests.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Kubernetes",
			Paths: job.Paths{
				Images: podContainer + ".image " + initContainer + ".image",
				Labels: "metadata.labels " + check.EachPod + ".metadata.labels",
			},
		},
		Rules:    append(jobRules(), podRules()...),
		Detect:   detect,
		Read:     readManifests,
		Convert:  convert.Format{Work: convertWork, Structural: []string{"apiVersion", "kind", "restartPolicy", "completionMode"}},
		Commands: []command.Program{{Names: []string{"kubectl"}, StartsNothing: appliesNoWorkload}},
		Words:    []string{"kind: Job"},
		Mark: scan.Mark{
			Needs: "Job Pod Workflow Application RayCluster WorkerSet AppWrapper Run", What: "$1",
			Pattern: `(?m)(?:^(?:- )?kind|"kind"):[ \t]*["']?(Job|CronJob|Pod|` + strings.Join(workloadKinds, "|") + `)\b`,
		},
	}
}

func hasKind(object *source.Node) bool { return object.Has("kind") }

func detect(in *field.Input) format.Match {
	if slices.ContainsFunc(objectsIn(in.Docs), hasKind) {
		return format.Partial
	}
	return format.No
}

// readManifests returns a group for each Job, and skips the other workloads.
func readManifests(in *field.Input) (groups []*job.Group, _ error) {
	for _, manifest := range objectsIn(in.Docs) {
		if isJob(manifest) {
			in.Root = manifest
			groups = append(groups, format.ReadFunc(readJob).Group(in))
		}
	}
	in.Skipped.Add(workloads(others(in.Docs), len(groups) > 0)...)
	return groups, nil
}

// appliesNoWorkload is true only if every manifest that kubectl is given can be read, and starts no job.
func appliesNoWorkload(l *command.Launch) bool {
	var manifests []shell.Word
	for i, word := range l.Args {
		flag, value, joined := word.Cut("=")
		switch {
		case flag.Text != "-f" && flag.Text != "--filename":
		case joined:
			manifests = append(manifests, value)
		case i+1 < len(l.Args):
			manifests = append(manifests, l.Args[i+1])
		}
	}
	mayStartJob := func(name shell.Word) bool {
		objects := objectsIn(l.Documents(name.Node(), "the manifest"))
		return !slices.ContainsFunc(objects, hasKind) || slices.ContainsFunc(objects, isJob) || len(workloads(objects, false)) > 0
	}
	return len(manifests) > 0 && !slices.ContainsFunc(manifests, mayStartJob)
}

// workloadKinds start pods without holding a pod's template. Any kind that does hold one is a workload too.
var workloadKinds = strings.Fields(`PyTorchJob TFJob XGBoostJob MPIJob JAXJob PaddleJob MXJob TrainJob JobSet LeaderWorkerSet
	RayJob RayCluster Workflow CronWorkflow WorkflowTemplate SparkApplication ScheduledSparkApplication AppWrapper PipelineRun TaskRun`)

// serviceKinds keep a server up, and run no job to its end.
var serviceKinds = strings.Fields(`Deployment StatefulSet DaemonSet ReplicaSet ReplicationController DeploymentConfig Rollout
	Service RayService InferenceService`)

// isWorkload reports whether a Kubernetes object starts pods.
func isWorkload(object *source.Node) bool {
	kind := object.Get("kind").String()
	// A runtime is only a template, for the workloads that name it.
	if !object.Has("apiVersion") || kind == "" || strings.HasSuffix(kind, "Runtime") {
		return false
	}
	return slices.Contains(workloadKinds, kind) || object.Get("spec").Holds(isPod)
}

func isPod(n *source.Node) bool { return n.Get("containers").First().Has("image") }

func asksForAccelerator(n *source.Node) bool {
	return slices.ContainsFunc(n.Entries(), func(f source.Field) bool {
		return strings.HasSuffix(f.Key.Text, ".com/gpu") || strings.HasSuffix(f.Key.Text, ".com/tpu")
	})
}

// workloads returns the launches among Kubernetes objects that no reader took.
// A server without an accelerator is no ML or batch job, so it counts only besideJob, whose verdict would seem to cover it.
func workloads(objects []*source.Node, besideJob bool) (launches []job.Skipped) {
	for _, object := range objects {
		kind := object.Get("kind")
		if !isWorkload(object) || slices.Contains(serviceKinds, kind.Text) && !besideJob && !object.Holds(asksForAccelerator) {
			continue
		}
		launches = append(launches, job.Skipped{
			At: kind.At, What: strings.TrimSpace(kind.Text + " " + object.Get("metadata", "name").String()),
			Reason: "of Kubernetes' kinds, gonogo reads only Job and CronJob in batch/v1",
		})
	}
	return launches
}
