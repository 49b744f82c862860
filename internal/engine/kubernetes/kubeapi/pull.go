package kubeapi

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/prose"
)

const kueueGroup = "kueue.x-k8s.io"

// Only the fields that are read. The API's own types would keep a large cluster's whole state in memory.
type (
	named   struct{ Metadata struct{ Name string } }
	amounts = map[string]kubecheck.Quantity
)

// puller's parts run side by side, and each writes fields of its own.
type puller struct {
	*Client
	facts *kubecheck.Facts
	// groups has the preferred version of each API group.
	groups map[string]string
}

// Pull reads the cluster and the client's namespace. What the user may not read stays unknown.
func (c *Client) Pull(ctx context.Context) (*kubecheck.Facts, error) {
	p := puller{c, &kubecheck.Facts{Info: cluster.Info{Name: c.Context, Namespace: c.Namespace}}, map[string]string{}}
	if err := p.discover(ctx); err != nil {
		return nil, fmt.Errorf("the Kubernetes cluster cannot be read: %w", err)
	}
	parts := []struct {
		name string
		read func(context.Context) error
	}{
		{"nodes", p.nodes}, {"resource quotas", p.quotas}, {"limit ranges", p.limitRanges}, {"queues", p.queues},
		{"claims", p.claims}, {"rights", p.rights}, {"namespace", p.namespace},
	}
	errs := make([]error, len(parts))
	var all sync.WaitGroup
	for i, part := range parts {
		all.Go(func() { errs[i] = part.read(ctx) })
	}
	all.Wait()
	for i, err := range errs {
		if err != nil {
			p.facts.Unknown = append(p.facts.Unknown, parts[i].name+": "+err.Error())
		}
	}
	return p.facts, ctx.Err()
}

func (p puller) discover(ctx context.Context) error {
	var version struct{ GitVersion string }
	var apis metav1.APIGroupList
	if err := p.Call(ctx, http.MethodGet, "/apis", nil, &apis); err != nil {
		return err
	}
	for _, group := range apis.Groups {
		p.groups[group.Name] = group.PreferredVersion.GroupVersion
	}
	err := p.Call(ctx, http.MethodGet, "/version", nil, &version)
	p.facts.Version = version.GitVersion
	return err
}

// namespace can tell only a user who may read it. For any other, the dry run does.
func (p puller) namespace(ctx context.Context) error {
	err := p.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+url.PathEscape(p.Namespace), nil, nil)
	p.facts.NoNamespace = Status(err) == http.StatusNotFound
	return nil
}

func (p puller) quotas(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct {
			Hard          amounts
			Scopes        []string
			ScopeSelector struct {
				MatchExpressions []struct {
					ScopeName, Operator string
					Values              []string
				}
			}
		}
		Status struct{ Used amounts }
	}](ctx, p.Client, p.Path("resourcequotas"), nil)
	if err != nil {
		return err
	}
	p.facts.Quotas = []kubecheck.ResourceQuota{}
	for _, item := range items {
		q := kubecheck.ResourceQuota{Name: item.Metadata.Name, Hard: item.Spec.Hard, Used: item.Status.Used, Scopes: item.Spec.Scopes}
		for _, match := range item.Spec.ScopeSelector.MatchExpressions {
			q.Scopes = append(q.Scopes, strings.Join(append([]string{match.ScopeName, match.Operator}, match.Values...), " "))
		}
		p.facts.Quotas = append(p.facts.Quotas, q)
	}
	return nil
}

func (p puller) limitRanges(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct{ Limits []kubecheck.LimitRange }
	}](ctx, p.Client, p.Path("limitranges"), nil)
	if err != nil {
		return err
	}
	p.facts.LimitRanges = []kubecheck.LimitRange{}
	for _, item := range items {
		for _, l := range item.Spec.Limits {
			if l.Type == "Container" || l.Type == "Pod" {
				l.Name = item.Metadata.Name
				p.facts.LimitRanges = append(p.facts.LimitRanges, l)
			}
		}
	}
	return nil
}

func (p puller) queues(ctx context.Context) error {
	p.facts.NoKueue = p.groups[kueueGroup] == ""
	if p.facts.NoKueue {
		return nil
	}
	items, err := List[named](ctx, p.Client, p.Path(p.groups[kueueGroup]+"/localqueues"), nil)
	if err == nil {
		p.facts.Queues = prose.Names(items, func(queue named) string { return queue.Metadata.Name })
	}
	return err
}

func (p puller) claims(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct{ AccessModes []string }
	}](ctx, p.Client, p.Path("persistentvolumeclaims"), nil)
	if err != nil {
		return err
	}
	p.facts.Claims = map[string][]string{}
	for _, item := range items {
		p.facts.Claims[item.Metadata.Name] = item.Spec.AccessModes
	}
	return nil
}

// rights asks about each verb, as a review of the rules misses what a webhook such as Google's IAM grants.
func (p puller) rights(ctx context.Context) error {
	var all sync.WaitGroup
	var mu sync.Mutex
	var failure error
	denied := []string{}
	for _, right := range kubecheck.Rights() {
		for _, verb := range right.Verbs {
			all.Go(func() {
				allowed, err := p.May(ctx, verb, right.Group, right.Resource)
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					failure = err
				} else if !allowed {
					denied = append(denied, verb+" "+right.Resource)
				}
			})
		}
	}
	all.Wait()
	if failure == nil {
		slices.Sort(denied)
		p.facts.Denied = denied
	}
	return failure
}

// maxNodesForUsage keeps a check from listing every pod of a large cluster.
const maxNodesForUsage = 100

type listedNode struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		Unschedulable bool
		ProviderID    string
		Taints        []struct{ Key, Value, Effect string }
	}
	Status struct {
		Capacity, Allocatable amounts
		Conditions            []struct{ Type, Status string }
	}
}

func (p puller) nodes(ctx context.Context) error {
	listed, err := List[listedNode](ctx, p.Client, "/api/v1/nodes", nil)
	p.facts.Autoscaler = p.autoscaler(ctx, listed)
	if err != nil {
		return err
	}
	var used map[string]map[string]float64
	if len(listed) <= maxNodesForUsage {
		used = p.usage(ctx)
	}
	nodes := make([]cluster.Node, len(listed))
	for i, l := range listed {
		nodes[i] = l.node()
		if used != nil && nodes[i].Down == 0 {
			nodes[i].Free = unused(nodes[i].Capacity, used[l.Metadata.Name])
		}
	}
	p.facts.Nodes = cluster.Grouped(nodes, func(n cluster.Node) string {
		return fmt.Sprint(n.CPUs, math.Round(float64(n.Memory)), math.Round(float64(n.Disk)), n.Devices, n.Taints, cluster.GPUs(n),
			n.Labels[cluster.ArchLabel], n.Labels["node.kubernetes.io/instance-type"], n.Labels["cloud.google.com/gke-nodepool"])
	})
	return nil
}

func (l listedNode) node() cluster.Node {
	has := l.Status.Allocatable
	n := cluster.Node{Name: l.Metadata.Name, Labels: l.Metadata.Labels, Capacity: cluster.Capacity{
		CPUs: float64(has["cpu"]), Memory: cluster.GiB(has["memory"] / (1 << 30)), Disk: cluster.GiB(has["ephemeral-storage"] / (1 << 30)),
		Devices: map[string]float64{},
	}}
	// A device that is unwell for now leaves the allocatable, and stays in the capacity.
	for name, count := range l.Status.Capacity {
		if count > 0 && kubecheck.IsDevice(name) {
			n.Devices[name] = float64(count)
		}
	}
	if l.Spec.Unschedulable || !slices.Contains(l.Status.Conditions, struct{ Type, Status string }{"Ready", "True"}) {
		n.Down = 1
	}
	for _, taint := range l.Spec.Taints {
		switch {
		case taint.Effect == "PreferNoSchedule":
		case isTransient(taint.Key):
			n.Down = 1
		default:
			n.Taints = append(n.Taints, strings.TrimSuffix(taint.Key+"="+taint.Value, "="))
		}
	}
	slices.Sort(n.Taints)
	n.Taints = slices.Compact(n.Taints)
	return n
}

// isTransient finds the taints that tell a node's state, and not whom it is for.
func isTransient(key string) bool {
	prefixes := strings.Fields(`node.kubernetes.io/ node.cloudprovider.kubernetes.io/ node.cluster.x-k8s.io/
		ToBeDeletedByClusterAutoscaler karpenter.sh/ cloud.google.com/impending-node-termination`)
	return strings.HasSuffix(key, "not-ready") || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(key, p) })
}

// usage adds up the requests on each node. It is nil for a user who may not list every pod.
func (p puller) usage(ctx context.Context) map[string]map[string]float64 {
	pods, err := List[struct {
		Spec struct {
			NodeName   string
			Containers []struct{ Resources struct{ Requests amounts } }
		}
	}](ctx, p.Client, "/api/v1/pods", url.Values{"fieldSelector": {"status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="}})
	if err != nil {
		return nil
	}
	used := map[string]map[string]float64{}
	for _, pod := range pods {
		if used[pod.Spec.NodeName] == nil {
			used[pod.Spec.NodeName] = map[string]float64{}
		}
		for _, container := range pod.Spec.Containers {
			for name, amount := range container.Resources.Requests {
				used[pod.Spec.NodeName][name] += float64(amount)
			}
		}
	}
	return used
}

func unused(has cluster.Capacity, used map[string]float64) *cluster.Capacity {
	has.CPUs -= used["cpu"]
	has.Memory -= cluster.GiB(used["memory"] / (1 << 30))
	has.Devices = maps.Clone(has.Devices)
	for name := range has.Devices {
		has.Devices[name] -= used[name]
	}
	return &has
}

// autoscaler returns "" only where it has seen that there is none.
func (p puller) autoscaler(ctx context.Context, nodes []listedNode) string {
	for _, sign := range [][2]string{
		{"karpenter.sh", "Karpenter"}, {"auto.gke.io", kubecheck.GKEAutoscaler}, {"autoscaling.openshift.io", "OpenShift's autoscaler"},
	} {
		if p.groups[sign[0]] != "" {
			return sign[1]
		}
	}
	var inCloud bool
	for _, n := range nodes {
		if labels := n.Metadata.Labels; labels["type"] == "virtual-kubelet" || labels["eks.amazonaws.com/compute-type"] == "fargate" {
			return "a virtual node"
		}
		inCloud = inCloud || n.Spec.ProviderID != ""
	}
	const status, name = "cluster-autoscaler-status", "the cluster autoscaler"
	found, err := List[named](ctx, p.Client, "/api/v1/configmaps", url.Values{"fieldSelector": {"metadata.name=" + status}})
	if len(found) > 0 {
		return name
	} else if err == nil && len(nodes) > 0 {
		return ""
	}
	switch err := p.Call(ctx, http.MethodGet, "/api/v1/namespaces/kube-system/configmaps/"+status, nil, nil); {
	case err == nil:
		return name
	case Status(err) == http.StatusNotFound && !inCloud && len(nodes) > 0:
		return ""
	}
	return cluster.UnknownAutoscaler
}
