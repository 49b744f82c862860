package k8s

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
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
	for _, term := range spec.Find("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms") {
		var all []job.Requirement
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
	var created []string
	for _, object := range others(docs) {
		created = append(created, object.Get("kind").Text+"/"+object.Get("metadata", "name").String())
	}
	for _, n := range spec.Find("volumes.persistentVolumeClaim.claimName") {
		if !field.IsPlaceholder(n) && !slices.Contains(created, "PersistentVolumeClaim/"+n.Text) {
			pod.Claims = append(pod.Claims, job.Write(n.Text, n.At))
		}
	}
	return pod
}

func otherObjects(docs []*source.Node) (all []job.Object) {
	for _, object := range others(docs) {
		kind := object.Get("kind")
		all = append(all, job.Object{Kind: kind.Text, At: kind.At, IsWorkload: isWorkload(object)})
	}
	return all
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

func amounts(n *source.Node) map[string]job.Value[float64] {
	all := map[string]job.Value[float64]{}
	for _, f := range n.Entries() {
		all[f.Key.Text] = field.Parse(&field.Reader{}, f.Value, f.Key.Text, unit.Quantity)
	}
	return all
}

func require(all []job.Requirement, key *source.Node, operator string, values ...*source.Node) []job.Requirement {
	if key == nil || field.IsPlaceholder(key) || slices.ContainsFunc(values, field.IsPlaceholder) {
		return all
	}
	r := job.Requirement{Key: key.Text, Operator: operator, At: key.At}
	for _, value := range values {
		r.Values, r.At = append(r.Values, value.Text), value.At
	}
	return append(all, r)
}
