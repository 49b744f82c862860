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

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
)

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
