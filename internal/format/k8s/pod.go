package k8s

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// readPod keeps what a cluster admits and schedules a pod by. A placeholder restricts nothing, and faults are the schema's to report.
func readPod(template *source.Node, docs []*source.Node) *job.Pod {
	spec := template.Get("spec")
	pod := &job.Pod{
		Template: template, PriorityClass: spec.Get("priorityClassName").String(),
		HasDeadline: spec.Has("activeDeadlineSeconds"), Amended: spec.Has("runtimeClassName"),
	}
	for _, key := range []string{"containers", "initContainers"} {
		for _, n := range spec.Get(key).List() {
			pod.Containers = append(pod.Containers, job.Container{
				At: n.Get("name").Span().Or(n.At), Requests: amounts(n.Get("resources", "requests")), Limits: amounts(n.Get("resources", "limits")),
				Init: key == "initContainers" && n.Get("restartPolicy").String() != "Always",
			})
		}
	}
	for _, f := range spec.Get("nodeSelector").Entries() {
		pod.Selector = require(pod.Selector, f.Key, "In", f.Value)
	}
	for _, term := range spec.Find(requiredTerms) {
		var all []job.NodeRequirement
		for _, match := range term.Get("matchExpressions").List() {
			all = require(all, match.Get("key"), match.Get("operator").String(), match.Get("values").List()...)
		}
		pod.Terms = append(pod.Terms, all)
	}
	for _, n := range spec.Get("tolerations").List() {
		toleration := job.Toleration{Key: n.Get("key").String()}
		if value := n.Get("value"); n.Get("operator").String() != "Exists" && !field.IsPlaceholder(value) {
			toleration.Value = job.Write(value.String(), value.Span())
		}
		pod.Tolerations = append(pod.Tolerations, toleration)
		pod.Amended = pod.Amended || field.IsPlaceholder(n) || field.IsPlaceholder(n.Get("key"))
	}
	for _, n := range spec.Find("volumes.persistentVolumeClaim.claimName") {
		creates := func(object *source.Node) bool {
			return kindOf(object) == "PersistentVolumeClaim" && object.Get("metadata", "name").String() == n.Text
		}
		if !field.IsPlaceholder(n) && !slices.ContainsFunc(objectsIn(docs), creates) {
			pod.Claims = append(pod.Claims, job.Write(n.Text, n.At))
		}
	}
	return pod
}

func amounts(n *source.Node) map[string]job.Value[float64] {
	all := map[string]job.Value[float64]{}
	for _, f := range n.Entries() {
		all[f.Key.Text] = field.Parse(&field.Reader{}, f.Value, f.Key.Text, unit.Quantity)
	}
	return all
}

func require(all []job.NodeRequirement, key *source.Node, operator string, values ...*source.Node) []job.NodeRequirement {
	if key == nil || field.IsPlaceholder(key) || slices.ContainsFunc(values, field.IsPlaceholder) {
		return all
	}
	r := job.NodeRequirement{Key: key.Text, Operator: operator, At: key.At}
	for _, value := range values {
		r.Values, r.At = append(r.Values, value.Text), value.At
	}
	return append(all, r)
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
	if terms := pod.Find(requiredTerms); len(terms) == 1 {
		for _, match := range terms[0].Get("matchExpressions").List() {
			if values := match.Get("values").List(); match.Get("operator").String() == "In" && len(values) == 1 && match.Get("key") != nil {
				selector.Fields = append(selector.Fields, source.Field{Key: match.Get("key"), Value: values[0]})
			}
		}
	}
	return selector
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
	return &job.Resources{
		CPUs:   job.Convert(total("cpu", 1), job.AtLeast),
		Memory: job.Convert(total("memory", 1<<30), job.AtLeast),
		Count:  total(nvidiaGPU, 1),
	}
}
