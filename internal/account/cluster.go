package account

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
)

// Cluster is what is known of a Kubernetes namespace or a Slurm cluster, as its account file has it.
// A list that is nil is not known, and any other is complete.
type Cluster struct {
	Engine job.Engine `json:"engine"`
	// Name is the kubeconfig's context, or Slurm's ClusterName.
	Name    string `json:"cluster,omitzero"`
	Version string `json:"version,omitzero"`
	Date    string `json:"date,omitzero"`
	Nodes   []Node `json:"nodes,omitzero"`

	Kubernetes
	Slurm

	// Unknown says why each part that is missing could not be read.
	Unknown []string `json:"unknown,omitzero"`
}

// Title names the cluster in a sentence.
func (c *Cluster) Title() string {
	if c.Name == "" {
		return "the cluster"
	}
	return "cluster " + c.Name
}

// Room is what a node has for jobs.
type Room struct {
	CPUs   float64 `json:"cpus,omitzero"`
	Memory GiB     `json:"memory,omitzero"`
	Disk   GiB     `json:"disk,omitzero"`
	// Devices are extended resources such as nvidia.com/gpu, or GRES such as gpu:a100.
	Devices map[string]float64 `json:"devices,omitzero"`
}

// Node stands for Count nodes that are alike. CPUs, memory or a disk of zero is not known.
type Node struct {
	Name  string `json:"name,omitzero"` // of the first
	Count int    `json:"count,omitzero"`
	// Down is how many of them take no jobs for now.
	Down int `json:"down,omitzero"`
	Room
	// Free is the most of each resource that any of them has unused. It is too fleeting to be kept in a file.
	Free *Room `json:"-"`

	// Labels are those that all have, and Varied the values of the rest. A taint is KEY or KEY=VALUE.
	Labels map[string]string   `json:"labels,omitzero"`
	Varied map[string][]string `json:"varied_labels,omitzero"`
	Taints []string            `json:"taints,omitzero"`

	Partitions []string `json:"partitions,omitzero"`
	Features   []string `json:"features,omitzero"`
}

// Number returns how many nodes it stands for.
func (n Node) Number() int { return max(n.Count, 1) }

// Values returns those that a label has on any of the nodes.
func (n Node) Values(label string) []string {
	if value, ok := n.Labels[label]; ok {
		return []string{value}
	}
	return n.Varied[label]
}

// Absorb makes n stand for one more node, which differs only in its labels and its state.
func (n *Node) Absorb(other Node) {
	n.Count, n.Down = n.Number()+1, n.Down+other.Down
	n.Memory, n.Disk = max(n.Memory, other.Memory), max(n.Disk, other.Disk)
	if a, b := n.Free, other.Free; a == nil || b == nil {
		n.Free = cmp.Or(a, b)
	} else {
		a.CPUs, a.Memory = max(a.CPUs, b.CPUs), max(a.Memory, b.Memory)
		for name, free := range b.Devices {
			a.Devices[name] = max(a.Devices[name], free)
		}
	}
	vary := func(label, value string) {
		if n.Varied == nil {
			n.Varied = map[string][]string{}
		}
		if !slices.Contains(n.Varied[label], value) {
			n.Varied[label] = append(n.Varied[label], value)
		}
	}
	for label, value := range n.Labels {
		if same, ok := other.Labels[label]; !ok || same != value {
			vary(label, value)
			delete(n.Labels, label)
		}
	}
	for label, value := range other.Labels {
		if _, shared := n.Labels[label]; !shared {
			vary(label, value)
		}
	}
}

// Grouped folds together the nodes that have the same kind, and keeps their order.
func Grouped(nodes []Node, kind func(Node) string) []Node {
	groups, places := []Node{}, map[string]int{}
	for _, n := range nodes {
		key := kind(n)
		if i, seen := places[key]; seen {
			groups[i].Absorb(n)
		} else {
			places[key], groups = len(groups), append(groups, n)
		}
	}
	return groups
}

// ArchLabel holds a node's architecture, on Slurm too.
const ArchLabel = "kubernetes.io/arch"

// ModelLabels are where GKE, NVIDIA's feature discovery, EKS, Karpenter, AKS and others write a node's GPU.
func ModelLabels() []string {
	return strings.Fields(`cloud.google.com/gke-accelerator nvidia.com/gpu.product karpenter.k8s.aws/instance-gpu-name
		eks.amazonaws.com/instance-gpu-name k8s.amazonaws.com/accelerator karpenter.azure.com/sku-gpu-name kubernetes.azure.com/sku-gpu-name
		skypilot.co/accelerator gpu.nvidia.com/class amd.com/gpu.product-name accelerator`)
}

// GPU is the GPUs of one model on a node.
type GPU struct {
	// Device is a key of the node's devices. Model is "" where the cluster does not say, and Label is where Kubernetes has it.
	Device, Model, Label string
	Count                float64
}

// GPUs returns the node's whole GPUs.
func (n Node) GPUs() (all []GPU) {
	for _, device := range slices.Sorted(maps.Keys(n.Devices)) {
		gpu := GPU{Device: device, Count: n.Devices[device]}
		kind, model, _ := strings.Cut(device, ":")
		if gpu.Model = model; gpu.Count == 0 || kind != "gpu" && !strings.HasSuffix(device, "/gpu") {
			continue
		}
		for _, label := range ModelLabels() {
			// AKS writes only the maker under "accelerator".
			if value := n.Labels[label]; gpu.Model == "" && strings.ContainsAny(value, "0123456789") {
				gpu.Model, gpu.Label = value, label
			}
		}
		all = append(all, gpu)
	}
	return all
}

// Trial is a cluster's answer to its own dry run of a job. It has neither field if the job would be taken.
type Trial struct {
	// Refusal is in the cluster's words.
	Refusal string
	// Err is why it could not be asked.
	Err error
}
