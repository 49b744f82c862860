// Package kubecheck is what is known of a Kubernetes cluster, and the rules that hold jobs to it. It does no I/O.
package kubecheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the engine's.
const Name job.Engine = "kubernetes"

const (
	// GKEAutoscaler is Autopilot, or the auto-provisioning of node pools.
	GKEAutoscaler = "GKE"
	// SecretPrefix starts a reference to a key of a Secret: k8s:SECRET/KEY.
	SecretPrefix = "k8s:"
	// QueueLabel puts a Job in one of Kueue's queues.
	QueueLabel = "kueue.x-k8s.io/queue-name"
)

// Facts are of a cluster and one of its namespaces. They implement cluster.Cluster.
type Facts struct {
	cluster.Info
	NoNamespace bool            `json:"-"`
	Quotas      []ResourceQuota `json:"resource_quotas,omitzero"`
	LimitRanges []LimitRange    `json:"limit_ranges,omitzero"`
	Queues      []string        `json:"queues,omitzero"`
	NoKueue     bool            `json:"no_kueue,omitzero"`
	// Claims has the access modes of each PersistentVolumeClaim.
	Claims map[string][]string `json:"claims,omitzero"`
	// Denied is those of the Rights that the user lacks.
	Denied []string `json:"denied,omitzero"`
}

// Quantity is written as Kubernetes does, and is in bytes for memory.
type Quantity float64

// UnmarshalText reads one from the API server, which has validated it.
func (q *Quantity) UnmarshalText(text []byte) error {
	n, _ := unit.Quantity(string(text))
	*q = Quantity(n)
	return nil
}

// ResourceQuota has its amounts under Kubernetes' own keys. A scope is its name, then any operator and values: "PriorityClass In high low".
type ResourceQuota struct {
	Name   string              `json:"name"`
	Hard   map[string]Quantity `json:"hard"`
	Used   map[string]Quantity `json:"used,omitzero"`
	Scopes []string            `json:"scopes,omitzero"`
}

// LimitRange is one item of the object of that name. Its type is Container unless it says Pod.
type LimitRange struct {
	Name           string              `json:"name"`
	Type           string              `json:"type,omitzero"`
	Min            map[string]Quantity `json:"min,omitzero"`
	Max            map[string]Quantity `json:"max,omitzero"`
	Default        map[string]Quantity `json:"default,omitzero"`
	DefaultRequest map[string]Quantity `json:"defaultRequest,omitzero"`
}

// Right is some verbs on one resource.
type Right struct {
	Verbs           []string
	Group, Resource string
	// Loss is what a run does without, and is "" if there is no run without it.
	Loss string
}

// Rights returns what the engine uses.
func Rights() []Right {
	all := strings.Fields("create get list patch delete")
	return []Right{
		{all, "batch", "jobs", ""},
		{all, "", "pods", ""},
		{all, "", "secrets", ""},
		{all, "", "configmaps", ""},
		{[]string{"get"}, "", "pods/log", ""},
		{[]string{"create"}, "", "pods/exec", "large files and checkpoints cannot be copied"},
		{[]string{"list"}, "", "events", "pods that are refused or pending go unexplained"},
		{[]string{"create"}, "", "services", "a task cannot have several nodes"},
	}
}

// Lacks returns the verbs of a right that the user does not have.
func (c *Facts) Lacks(r Right) []string {
	return slices.DeleteFunc(slices.Clone(r.Verbs), func(verb string) bool { return !slices.Contains(c.Denied, verb+" "+r.Resource) })
}

// Grant returns the commands with which an administrator gives a right.
func (c *Facts) Grant(r Right) string {
	role := "gonogo-" + strings.ReplaceAll(r.Resource, "/", "-")
	kubectl := "kubectl"
	if c.Namespace != "" {
		kubectl += " -n " + c.Namespace
	}
	const format = "%s create role %s --verb=%s --resource=%s && %[1]s create rolebinding %[2]s --role=%[2]s --user=USER"
	return fmt.Sprintf(format, kubectl, role, strings.Join(r.Verbs, ","), r.Resource)
}

// mayBeGKE reports whether Google's labels may mean something on the cluster.
func (c *Facts) mayBeGKE() bool { return c.Version == "" && c.Nodes == nil || c.isGKE() }

func (c *Facts) isGKE() bool {
	return strings.Contains(c.Version, "-gke") || c.hasLabel("cloud.google.com/gke-nodepool")
}

// IsNotGKE reports whether the cluster is known to be another kind.
func (c *Facts) IsNotGKE() bool { return c.Version != "" && !c.isGKE() }

func (c *Facts) hasLabel(label string) bool {
	return slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool { return n.Values(label) != nil })
}

// RetriesByIndex is false for a server before 1.29, which drops backoffLimitPerIndex.
func (c *Facts) RetriesByIndex() bool {
	var minor int
	_, err := fmt.Sscanf(strings.TrimPrefix(c.Version, "v"), "1.%d", &minor)
	return err != nil || minor >= 29
}

// In implements cluster.Cluster.
func (c *Facts) In(namespace string) cluster.Cluster {
	other := &Facts{Info: c.Info, NoKueue: c.NoKueue}
	other.Namespace = namespace
	return other
}

// Gaps implements cluster.Cluster.
func (c *Facts) Gaps(fit cluster.JobFit) (gaps []cluster.Gap) {
	if !c.Known() {
		return nil
	}
	if c.Quotas == nil {
		gaps = append(gaps, c.Missing("quota", "the resource quotas"))
	}
	if c.LimitRanges == nil {
		gaps = append(gaps, c.Missing("limit", "the limit ranges"))
	}
	if c.Denied == nil {
		gaps = append(gaps, c.Missing("access", "your rights"))
	}
	for _, f := range fit.Roles {
		if quotas := PodOf(&f).unsettled; len(quotas) > 0 {
			reason := "whether the scopes of " + prose.And(quotas) + " take in these pods; `gonogo check --live` tries one"
			gaps = append(gaps, cluster.Gap{Area: "quota", Reason: reason})
		}
	}
	if fit.Job.Cluster.Queue.Given() && !c.NoKueue {
		gaps = append(gaps, cluster.Gap{Area: "quota", Reason: "that of Kueue's queue; see `kubectl describe localqueue`"})
	}
	return gaps
}

// Summary implements cluster.Cluster.
func (c *Facts) Summary() cluster.Summary {
	quotas := cluster.SummaryTable{Headings: []string{"QUOTA", "RESOURCE", ">LIMIT", ">USED", "SCOPES"}}
	for _, q := range c.Quotas {
		for _, key := range slices.Sorted(maps.Keys(q.Hard)) {
			quotas.Rows = append(quotas.Rows, []string{q.Name, key, q.Hard[key].of(key), q.Used[key].of(key), strings.Join(q.Scopes, ", ")})
		}
	}
	ranges := cluster.SummaryTable{Headings: []string{"LIMIT RANGE", "FOR EACH", "MIN", "MAX", "DEFAULT"}}
	for _, r := range c.LimitRanges {
		ranges.Rows = append(ranges.Rows, []string{r.Name, r.Type, amounts(r.Min), amounts(r.Max), amounts(r.Default)})
	}
	return cluster.Summary{Tables: []cluster.SummaryTable{quotas, ranges}, Facts: [][2]string{
		{"namespace", c.Namespace},
		{"autoscaler", cmp.Or(c.Autoscaler, "none")},
		{"queues", strings.Join(c.Queues, ", ")},
		{"claims", strings.Join(slices.Sorted(maps.Keys(c.Claims)), ", ")},
		{"you may not", strings.Join(c.Denied, ", ")},
	}}
}

func (q Quantity) of(resource string) string {
	if scaleOf(resource) == gib {
		return prose.Number(float64(q)/gib) + "Gi"
	}
	return prose.Number(float64(q))
}

func amounts(all map[string]Quantity) string {
	keys := slices.Sorted(maps.Keys(all))
	return strings.Join(prose.Names(keys, func(key string) string { return key + "=" + all[key].of(key) }), ",")
}
