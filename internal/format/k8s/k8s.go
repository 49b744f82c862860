// Package k8s reads a Job or a CronJob, with what its GKE selectors say of its nodes.
package k8s

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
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
			Paths: job.NativePaths{
				Images: podContainer + ".image " + initContainer + ".image",
				Labels: "metadata.labels " + check.EachPod + ".metadata.labels",
			},
		},
		Rules:    append(jobRules(), podRules()...),
		Detect:   detect,
		Read:     readManifests,
		Convert:  convert.FormatPart{Work: convertWork, Structural: []string{"apiVersion", "kind", "restartPolicy", "completionMode"}},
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
func workloads(objects []*source.Node, besideJob bool) (launches []job.SkippedLaunch) {
	for _, object := range objects {
		kind := object.Get("kind")
		if !isWorkload(object) || slices.Contains(serviceKinds, kind.Text) && !besideJob && !object.Holds(asksForAccelerator) {
			continue
		}
		launches = append(launches, job.SkippedLaunch{
			At: kind.At, What: strings.TrimSpace(kind.Text + " " + object.Get("metadata", "name").String()),
			Reason: "of Kubernetes' kinds, gonogo reads only Job and CronJob in batch/v1",
		})
	}
	return launches
}

//go:embed schema.txt
var schema string

// Schema returns the fields of the API's requests.
func Schema() apischema.Schema { return apischema.Schema{Types: schema, Strict: "Kubernetes"} }

const (
	gke           = "cloud.google.com/"
	nvidiaGPU     = "nvidia.com/gpu"
	requiredTerms = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
)

// isJob reports whether an object is a Job or a CronJob.
func isJob(object *source.Node) bool {
	kind, version := kindOf(object), object.Get("apiVersion").String()
	return (kind == "Job" || kind == "CronJob") && (strings.HasPrefix(version, "batch/") || !strings.Contains(version, "."))
}

// objectsIn returns the documents, with each List replaced by its items.
func objectsIn(docs []*source.Node) (all []*source.Node) {
	for _, doc := range docs {
		if kindOf(doc) == "List" {
			all = append(all, objectsIn(doc.Get("items").List())...)
		} else {
			all = append(all, doc)
		}
	}
	return all
}

// others returns the objects that are neither.
func others(docs []*source.Node) []*source.Node {
	return slices.DeleteFunc(objectsIn(docs), func(object *source.Node) bool { return !hasKind(object) || isJob(object) })
}

// kindOf corrects the letter case of a kind in the batch group. Other tools have kinds such as "job" of their own.
func kindOf(doc *source.Node) string {
	written := doc.Get("kind").String()
	for _, kind := range []string{"Job", "CronJob"} {
		if strings.EqualFold(written, kind) && strings.HasPrefix(doc.Get("apiVersion").String(), "batch/") {
			return kind
		}
	}
	return written
}

// readJob returns one manifest as a group of one.
func readJob(r *field.Reader, in *field.Input) *job.Group {
	root, kind := in.Root, kindOf(in.Root)
	r.Job = in.JobName(root.Get("metadata", "name").String(), root.Get("metadata", "generateName").String())
	Schema().Check(r, root, "batch.v1."+kind)
	if written := root.Get("kind"); written.String() != kind {
		r.Fail(job.BadValue, written.At, "Kubernetes knows no kind "+written.String()+", as letter case counts", "write kind: "+kind)
		r.OfferEdit(written.At.Replace(written.String(), kind))
	}
	if version := root.Get("apiVersion"); version.String() != "batch/v1" {
		r.Fail(job.BadValue, version.Span().Or(root.At), "a "+kind+" is served only as apiVersion batch/v1", "write apiVersion: batch/v1")
		r.OfferEdit(version.Span().Replace(version.String(), "batch/v1"))
	}
	if kind == "CronJob" {
		checkSchedule(r, root.Get("spec"), isPatch(in))
		root = root.With("spec", root.Get("spec", "jobTemplate", "spec"))
	}
	spec := root.Get("spec")
	j := &job.Job{Name: r.Job, At: root.At, Native: root, Engine: kubecheck.Name}
	j.Image = r.Name(spec.Get("template", "spec", "containers").First(), "image")
	j.Parallelism = r.Count(spec, "parallelism").Else(job.Imply(1, root.At, "Kubernetes' default"))
	j.Tasks = r.Count(spec, "completions").Else(j.Parallelism)
	j.Cluster.Namespace = r.Name(root.Get("metadata"), "namespace")
	j.Cluster.Queue = r.Name(root.Get("metadata", "labels"), kubecheck.QueueLabel)
	for _, object := range others(in.Docs) {
		kind := object.Get("kind")
		j.Cluster.Objects = append(j.Cluster.Objects, job.ManifestObject{Kind: kind.Text, At: kind.At, IsWorkload: isWorkload(object)})
	}
	addRole(r, in, j, spec.Get("template"))
	return &job.Group{Name: j.Name, Jobs: []*job.Job{j}, Partial: isPatch(in)}
}

// isPatch reports whether a kustomization beside the file may take it as a patch, which need not be whole.
func isPatch(in *field.Input) bool {
	kustomization, err := in.Open(job.PathFrom(in.File, "kustomization.yaml"), source.MaxOtherBytes)
	return err == nil && strings.Contains(kustomization.Text, "patch")
}

// checkSchedule tests a CronJob's schedule with the parser that the API server uses.
func checkSchedule(r *field.Reader, spec *source.Node, mayBePatch bool) {
	const remedy = `write minute, hour, day of month, month and day of week, as in "0 3 * * *"`
	switch schedule := r.Name(spec, "schedule"); {
	case !schedule.Given() && spec != nil && !mayBePatch:
		r.Fail(job.MissingField, spec.At, "a CronJob without a schedule is refused", remedy)
	case !schedule.Known():
	case job.IsVariableName(schedule.V) && schedule.V == strings.ToUpper(schedule.V):
		r.Doubt(job.Placeholder, schedule.At, "schedule is a placeholder, so it was not checked", remedy)
	case strings.Contains(schedule.V, "TZ="):
		r.Doubt(job.BadValue, schedule.At,
			"since Kubernetes 1.29, a new CronJob with a time zone in its schedule is refused", "move it to timeZone")
	default:
		if _, err := cron.ParseStandard(schedule.V); err != nil {
			r.Fail(job.BadValue, schedule.At, "this is no schedule ("+err.Error()+"), so the CronJob is refused", remedy)
		}
	}
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	spec := j.Native.Get("spec")
	pod := j.Pools[0].Pod.Template.Get("spec")
	v.Container(pod.Get("containers").First(), e)
	e.Run = strings.ReplaceAll(e.Run, "JOB_COMPLETION_INDEX", job.TaskIndexVariable)
	e.Retries, _ = strconv.Atoi(v.Text(spec.Get("backoffLimitPerIndex")))
	seconds := pod.Get("activeDeadlineSeconds")
	// The Job's own deadline spans all its pods, and so is a task's only where there is one.
	if seconds == nil && j.TaskCount() == 1 {
		seconds = spec.Get("activeDeadlineSeconds")
	}
	if seconds != nil {
		v.Timeout(source.Text(seconds.Text+"s", seconds.At), e)
	}
	if len(e.Resources.Accelerator) > 0 {
		for _, amounts := range pod.Find("containers.resources.*") {
			v.Text(amounts.Get(nvidiaGPU))
		}
	}
}
