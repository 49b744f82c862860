package account

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// UnknownAutoscaler stands where the user may not see whether there is one.
	UnknownAutoscaler = "unknown"
	// GKEAutoscaler is Autopilot, or the auto-provisioning of node pools.
	GKEAutoscaler = "GKE"
)

// Kubernetes is what only a Kubernetes cluster has. All but the autoscaler is of one namespace.
type Kubernetes struct {
	Namespace   string `json:"namespace,omitzero"`
	NoNamespace bool   `json:"-"`
	// Autoscaler names what may add nodes, and is "" if nothing does.
	Autoscaler  string          `json:"autoscaler,omitzero"`
	Quotas      []ResourceQuota `json:"resource_quotas,omitzero"`
	LimitRanges []LimitRange    `json:"limit_ranges,omitzero"`
	Queues      []string        `json:"queues,omitzero"`
	NoKueue     bool            `json:"no_kueue,omitzero"`
	// Claims has the access modes of each PersistentVolumeClaim.
	Claims map[string][]string `json:"claims,omitzero"`
	// Denied is those of the Rights that the user lacks.
	Denied []string `json:"denied,omitzero"`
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

// Rights returns what the Kubernetes engine uses.
func Rights() []Right {
	all := strings.Fields("create get list patch delete")
	return []Right{
		{all, "batch", "jobs", ""}, {all, "", "pods", ""}, {all, "", "secrets", ""}, {all, "", "configmaps", ""}, {[]string{"get"}, "", "pods/log", ""},
		{[]string{"create"}, "", "pods/exec", "large files and checkpoints cannot be copied"},
		{[]string{"list"}, "", "events", "pods that are refused or pending go unexplained"},
		{[]string{"create"}, "", "services", "a task cannot have several nodes"},
	}
}

// Lacks returns the verbs of a right that the user does not have.
func (k Kubernetes) Lacks(r Right) []string {
	return slices.DeleteFunc(slices.Clone(r.Verbs), func(verb string) bool { return !slices.Contains(k.Denied, verb+" "+r.Resource) })
}

// Grant returns the commands with which an administrator gives a right.
func (k Kubernetes) Grant(r Right) string {
	role := "gonogo-" + strings.ReplaceAll(r.Resource, "/", "-")
	in := "kubectl"
	if k.Namespace != "" {
		in += " -n " + k.Namespace
	}
	return fmt.Sprintf("%s create role %s --verb=%s --resource=%s && %[1]s create rolebinding %[2]s --role=%[2]s --user=USER", in, role, strings.Join(r.Verbs, ","), r.Resource)
}

// IsGKE reports whether Google's labels mean something on the cluster.
func (c *Cluster) IsGKE() bool {
	return strings.Contains(c.Version, "-gke") || slices.ContainsFunc(c.Nodes, func(n Node) bool { return n.Values("cloud.google.com/gke-nodepool") != nil })
}

// RetriesByIndex is false for a server before 1.29, which drops backoffLimitPerIndex.
func (c *Cluster) RetriesByIndex() bool {
	var minor int
	_, err := fmt.Sscanf(strings.TrimPrefix(c.Version, "v"), "1.%d", &minor)
	return err != nil || minor >= 29
}
