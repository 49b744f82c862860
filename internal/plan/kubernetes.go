package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

const (
	nvidiaGPU      = "nvidia.com/gpu"
	gkeAccelerator = "cloud.google.com/gke-accelerator"
)

// spotLabels mark Spot nodes on GKE, with Karpenter, on EKS and on AKS. Where such nodes have a taint, it has the same key.
var spotLabels = [][2]string{
	{"cloud.google.com/gke-spot", "true"}, {"karpenter.sh/capacity-type", "spot"}, {"eks.amazonaws.com/capacityType", "SPOT"}, {"kubernetes.azure.com/scalesetpriority", "spot"},
}

// SpotLabel returns the label of a cluster's Spot nodes, or "" if it is not known to have any.
func SpotLabel(cluster *account.Cluster) (key, value string) {
	for _, label := range spotLabels {
		if mayBeGKE(cluster) || slices.ContainsFunc(cluster.Nodes, func(n account.Node) bool { return slices.Contains(n.Values(label[0]), label[1]) }) {
			return label[0], label[1]
		}
	}
	return "", ""
}

func mayBeGKE(cluster *account.Cluster) bool {
	return cluster == nil || cluster.IsGKE() || cluster.Version == "" && cluster.Nodes == nil
}

// onKubernetes returns a fitting for each name that the cluster has for the GPU.
func (f Fit) onKubernetes(c *catalog.Catalog, cluster *account.Cluster) (all []Fit) {
	for _, gpu := range gpusToSelect(c, cluster, f.Demand) {
		f := f
		if f.Job.Cluster.Pod == nil {
			f.seatPod(c, cluster, gpu)
		}
		if cluster != nil {
			f.admit(cluster)
		}
		if cluster != nil && cluster.Nodes != nil {
			f.sift(cluster.Nodes, func(n account.Node) bool {
				return f.Demand.GPUs == 0 || slices.ContainsFunc(n.GPUs(), func(has account.GPU) bool {
					return gpu.Label == "" || has.Model == gpu.Model
				})
			}, f.Demand.selects)
		}
		all = append(all, f)
	}
	return all
}

// gpusToSelect falls back on the name that a node would have if an autoscaler added it.
func gpusToSelect(c *catalog.Catalog, cluster *account.Cluster, d Demand) []account.GPU {
	if d.GPUs == 0 {
		return []account.GPU{{}}
	}
	var present []account.GPU
	if cluster != nil {
		present = GPUsOn(cluster.Nodes)
	}
	if names := namesFor(c, d.Model, present); len(names) > 0 {
		return names
	}
	gpu := account.GPU{Device: nvidiaGPU, Model: strings.ToLower(d.Model)}
	hasLabel := func(label string) bool {
		return slices.ContainsFunc(cluster.Nodes, func(n account.Node) bool { return n.Values(label) != nil })
	}
	switch nameless := slices.IndexFunc(present, func(g account.GPU) bool { return g.Model == "" }); {
	case d.Model == "" && len(present) > 0:
		gpu.Device = present[0].Device
	case d.Model == "":
	case mayBeGKE(cluster):
		gpu.Label = gkeAccelerator
	case nameless >= 0:
		gpu.Device = present[nameless].Device
	case hasLabel("karpenter.k8s.aws/instance-family"):
		gpu.Label = "karpenter.k8s.aws/instance-gpu-name"
	case len(present) > 0:
		gpu.Label = present[0].Label
	}
	if model := c.Accelerator(d.Model); model != nil && gpu.Label == gkeAccelerator {
		gpu.Model = model.Names[catalog.ComputeName]
	}
	return []account.GPU{gpu}
}

// seatPod words a job's resources as labels and tolerations. The file's own labels come last, and so win.
func (f *Fit) seatPod(c *catalog.Catalog, cluster *account.Cluster, gpu account.GPU) {
	seat, res, d := f.Demand.seat(), f.Option, &f.Demand
	choose := func(label, value string, at source.Span) {
		if seat.Selector == nil {
			seat.Selector = map[string]string{}
		}
		seat.Selector[label] = value
		d.Selector = append(slices.DeleteFunc(d.Selector, func(r job.Requirement) bool { return r.Key == label }), job.Requirement{Key: label, Operator: "In", Values: []string{value}, At: at})
	}
	tolerate := func(key string) {
		if key != "" && !slices.Contains(seat.Tolerations, key) {
			seat.Tolerations, d.Tolerations = append(seat.Tolerations, key), append(d.Tolerations, job.Toleration{Key: key})
		}
	}
	seat.GPU, f.AnyModel = gpu.Device, d.Model != "" && gpu.Label == ""
	if tolerate(gpu.Device); gpu.Label != "" {
		choose(gpu.Label, gpu.Model, res.Accelerator.At)
	}
	if label, value := SpotLabel(cluster); label != "" && res.Purchase() == job.Spot {
		choose(label, value, res.Mode.At)
		tolerate(label)
	}
	if res.Machine.Origin == job.Written {
		choose("node.kubernetes.io/instance-type", res.Machine.V, res.Machine.At)
	}
	arch := res.Arch.V
	if arch != "" {
		choose(account.ArchLabel, arch, res.Arch.At)
	} else if m, err := c.Machine(res.Machine.V); err == nil {
		arch = m.Arch
	}
	if arch == offering.ARM64 {
		tolerate(account.ArchLabel)
	}
	if len(res.Locations) == 1 && res.Cloud == "" && mayBeGKE(cluster) {
		if region, _ := c.Locate(res.Locations[0].V); region != nil {
			name := strings.ToLower(res.Locations[0].V)
			choose("topology.kubernetes.io/"+cmp.Or(map[string]string{region.Name: "region"}[name], "zone"), name, res.Locations[0].At)
		}
	}
	for _, label := range f.Job.Cluster.NodeSelector {
		choose(label.Name, label.Value, label.At)
	}
	for _, key := range f.Job.Cluster.Tolerations {
		tolerate(key.V)
	}
	f.Seat = seat
}
