// Package k8s reads a Job or a CronJob, with what its GKE selectors say of its nodes.
package k8s

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const (
	gke       = "cloud.google.com/"
	nvidiaGPU = "nvidia.com/gpu"
)

// isJob reports whether an object is a Job or a CronJob.
func isJob(object *source.Node) bool {
	kind, version := kindOf(object), object.Get("apiVersion").String()
	return (kind == "Job" || kind == "CronJob") && (strings.HasPrefix(version, "batch/") || !strings.Contains(version, "."))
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
	j.Cluster.Objects = otherObjects(in.Docs)
	addRole(r, in, j, spec.Get("template"))
	return &job.Group{Name: j.Name, Jobs: []*job.Job{j}, Partial: isPatch(in)}
}

// addRole gives a job a pool for the pods of one template.
func addRole(r *field.Reader, in *field.Input, j *job.Job, template *source.Node) {
	pod := template.Get("spec")
	res, selector := requests(r, pod), nodeSelector(pod)
	res.At = selector.Span().Or(j.At)
	gpus := res.Count
	if selector.Has(gke + "gke-gpu-partition-size") {
		gpus = job.Value[float64]{} // it counts slices
	}
	res.Accelerator, res.Count = r.Name(selector, gke+"gke-accelerator"), r.Quantity(selector, gke+"gke-accelerator-count")
	if tpu := r.Name(selector, gke+"gke-tpu-accelerator"); tpu.Given() {
		res.Accelerator, res.Topology = tpu, r.Name(selector, gke+"gke-tpu-topology")
	}
	machine := r.Name(selector, "node.kubernetes.io/instance-type").Else(r.Name(selector, "beta.kubernetes.io/instance-type"))
	if family, _, _ := strings.Cut(machine.V, "-"); catalog.In(in.Catalog).HasFamily(family) && !strings.Contains(machine.V, "-gpu-") {
		res.Machine = machine
	}
	role := &job.Pool{Options: []*job.Resources{res}, Pod: readPod(template, in.Docs)}
	j.Pools = append(j.Pools, role)
	if res.Accelerator.Given() || res.Machine.Given() {
		res.Cloud, j.Service = catalog.Cloud, catalog.Compute
		if where := r.Name(selector, "topology.kubernetes.io/zone").Else(r.Name(selector, "topology.kubernetes.io/region")); where.Given() {
			res.Locations = []job.Value[string]{where}
		}
		role.Options = nodes(in.Catalog, res, gpus)
	} else if gpus.Known() {
		res.Count = gpus
	}
}

// nodeSelector returns a pod's node selector, with the labels that a required affinity pins to one value.
func nodeSelector(pod *source.Node) *source.Node {
	selector := pod.Get("nodeSelector").Without()
	if terms := pod.Find("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"); len(terms) == 1 {
		for _, match := range terms[0].Get("matchExpressions").List() {
			if values := match.Get("values").List(); match.Get("operator").String() == "In" && len(values) == 1 && match.Get("key") != nil {
				selector.Fields = append(selector.Fields, source.Field{Key: match.Get("key"), Value: values[0]})
			}
		}
	}
	return selector
}

// isPatch reports whether a kustomization beside the file may take it as a patch, which need not be whole.
func isPatch(in *field.Input) bool {
	kustomization, err := in.Open(job.PathFrom(in.File, "kustomization.yaml"), source.MaxOtherBytes)
	return err == nil && strings.Contains(kustomization.Text, "patch")
}

// nodes returns the nodes that could hold the pod. It may use only some of a node's GPUs.
func nodes(c offering.Catalog, res *job.Resources, gpus job.Value[float64]) []*job.Resources {
	// The node pool is bought already, in a way that the manifest need not say.
	res.Mode = job.Value[job.Mode]{Origin: job.Unknown}
	model := c.Accelerator(res.Accelerator.V)
	m, _ := c.Machine(res.Machine.V)
	if model != nil && !model.TPU {
		res.Naming = catalog.ComputeName
	}
	if m != nil && m.Accelerator != "" && !res.Count.Given() && model != nil {
		res.Count = job.Imply(m.Count, res.Machine.At, m.Name)
	}
	if model == nil || model.TPU || res.Count.Given() {
		return []*job.Resources{res}
	}
	var options []*job.Resources
	for _, count := range model.Counts {
		if count >= gpus.Or(1) {
			option := res.Clone()
			option.Accelerator.Origin, option.Count = job.Implied, job.Imply(count, res.Accelerator.At, "")
			options = append(options, option)
		}
	}
	res.Count = gpus
	if len(options) == 0 {
		return []*job.Resources{res}
	}
	return options
}

// requests adds up the containers. A limit stands in for an absent request.
func requests(r *field.Reader, pod *source.Node) *job.Resources {
	total := func(resource string, scale float64) (sum job.Value[float64]) {
		for _, container := range pod.Get("containers").List() {
			resources := container.Get("resources")
			limit := field.Get(r, resources.Get("limits"), resource, unit.Quantity)
			if v := field.Get(r, resources.Get("requests"), resource, unit.Quantity).Else(limit); v.Known() && v.V > 0 {
				sum = job.Write(sum.V+v.V/scale, sum.At.Or(v.At))
			}
		}
		return sum
	}
	atLeast := func(n float64) job.Amount { return job.Amount{N: n} }
	return &job.Resources{
		CPUs:   job.Convert(total("cpu", 1), atLeast),
		Memory: job.Convert(total("memory", 1<<30), atLeast),
		Count:  total(nvidiaGPU, 1),
	}
}
