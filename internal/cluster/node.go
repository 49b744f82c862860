package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Capacity is what a node has for jobs.
type Capacity struct {
	CPUs   float64 `json:"cpus,omitzero"`
	Memory GiB     `json:"memory,omitzero"`
	Disk   GiB     `json:"disk,omitzero"`
	// Devices have the cluster's own names, such as nvidia.com/gpu or gpu:a100.
	Devices map[string]float64 `json:"devices,omitzero"`
}

// DeviceCount counts those of a name. A name without a type, such as gpu, takes in every type.
func (c Capacity) DeviceCount(name string) (count float64) {
	for device, n := range c.Devices {
		if device == name || strings.HasPrefix(device, name+":") {
			count += n
		}
	}
	return count
}

// Node stands for Count nodes that are alike. CPUs, memory or a disk of zero is not known.
type Node struct {
	Name  string `json:"name,omitzero"` // of the first
	Count int    `json:"count,omitzero"`
	// Down is how many of them take no jobs for now.
	Down int `json:"down,omitzero"`
	Capacity
	// Free is the most of each resource that any of them has unused. It is too fleeting to be kept in a file.
	Free *Capacity `json:"-"`

	// Labels are those that all have, and Varied the values of the rest. A taint is KEY or KEY=VALUE.
	Labels map[string]string   `json:"labels,omitzero"`
	Varied map[string][]string `json:"varied_labels,omitzero"`
	Taints []string            `json:"taints,omitzero"`

	Partitions []string `json:"partitions,omitzero"`
	Features   []string `json:"features,omitzero"`
}

// ArchLabel holds a node's architecture, on any cluster.
const ArchLabel = "kubernetes.io/arch"

// Number returns how many nodes it stands for.
func (n Node) Number() int { return max(n.Count, 1) }

// Values returns those that a label has on any of the nodes.
func (n Node) Values(label string) []string {
	if value, ok := n.Labels[label]; ok {
		return []string{value}
	}
	return n.Varied[label]
}

// Count returns how many nodes there are, and how many of them take jobs.
func Count(nodes []Node) (all, up int) {
	for _, n := range nodes {
		all += n.Number()
		up += n.Number() - n.Down
	}
	return all, up
}

// NodeNames words the first few.
func NodeNames(nodes ...Node) string {
	var names []string
	for _, n := range nodes {
		name := cmp.Or(n.Name, "a node")
		if n.Number() > 1 {
			name += fmt.Sprintf(" and %d like it", n.Number()-1)
		}
		names = append(names, name)
	}
	return prose.Some(names, 3)
}

// Grouped folds together the nodes that have the same kind, and keeps their order. Only nil gives nil.
func Grouped(nodes []Node, kind func(Node) string) []Node {
	groups, places := nodes[:0:0], map[string]int{}
	for _, n := range nodes {
		key := kind(n)
		if i, seen := places[key]; seen {
			groups[i].add(n)
			continue
		}
		places[key] = len(groups)
		groups = append(groups, n)
	}
	return groups
}

// add makes n stand for one more node, which differs only in its labels and its state.
func (n *Node) add(other Node) {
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
		n.Varied[label] = prose.Add(n.Varied[label], value)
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

// modelLabels are where GKE, NVIDIA's feature discovery, EKS, Karpenter, AKS and others write a node's GPU.
const modelLabels = `cloud.google.com/gke-accelerator nvidia.com/gpu.product karpenter.k8s.aws/instance-gpu-name
	eks.amazonaws.com/instance-gpu-name k8s.amazonaws.com/accelerator karpenter.azure.com/sku-gpu-name kubernetes.azure.com/sku-gpu-name
	skypilot.co/accelerator gpu.nvidia.com/class amd.com/gpu.product-name accelerator`

// GPU is the GPUs of one model on a node.
type GPU struct {
	// Device is a key of the node's devices. Model is "" where the cluster does not say, and Label is the one that says it, if any does.
	Device, Model, Label string
	Count                float64
}

// GPUs returns the whole GPUs of some nodes.
func GPUs(nodes ...Node) (all []GPU) {
	for _, n := range nodes {
		for _, device := range slices.Sorted(maps.Keys(n.Devices)) {
			kind, model, _ := strings.Cut(device, ":")
			gpu := GPU{Device: device, Model: model, Count: n.Devices[device]}
			if gpu.Count == 0 || kind != "gpu" && !strings.HasSuffix(device, "/gpu") {
				continue
			}
			for label := range strings.FieldsSeq(modelLabels) {
				// AKS writes only the maker under "accelerator".
				if value := n.Labels[label]; gpu.Model == "" && strings.ContainsAny(value, "0123456789") {
					gpu.Model, gpu.Label = value, label
				}
			}
			all = append(all, gpu)
		}
	}
	return all
}

// Models returns the cluster's names for the models of its GPUs.
func (i *Info) Models() (names []string) {
	for _, gpu := range GPUs(i.Nodes...) {
		if gpu.Model != "" {
			names = prose.Add(names, gpu.Model)
		}
	}
	return names
}

// similarity is how well a cluster's name for a GPU answers to the one that was asked for.
type similarity uint8

const (
	unlike  similarity = iota
	variant            // A10G for A10, or no size where one was asked for
	alike              // NVIDIA-A100-SXM4-80GB for A100
	same
)

func similarityOf(c offering.Catalog, wanted, name string) similarity {
	asked, known := c.Accelerator(wanted), c.Accelerator(name)
	if asked != nil && asked == known || strings.EqualFold(wanted, name) {
		return same
	}
	if isCloudName(asked, wanted) {
		wanted = asked.Name
	}
	want, wantSize := modelWords(wanted)
	has, hasSize := modelWords(name)
	// A cloud's own name leaves out a size that is certain.
	isOtherSize := wantSize != "" && (hasSize != "" && hasSize != wantSize || hasSize == "" && isCloudName(known, name))
	if len(want) == 0 || isOtherSize || isSlice(name) {
		return unlike
	}
	model, best := strings.Join(want, ""), unlike
	for i := range has {
		for end := i + 1; end <= len(has); end++ {
			rest, starts := strings.CutPrefix(strings.Join(has[i:end], ""), model)
			if starts && rest == "" && (wantSize == "" || hasSize != "") {
				return alike
			} else if starts && (rest == "" || end == i+1 && unicode.IsLetter(rune(rest[0]))) {
				best = variant
			}
		}
	}
	return best
}

// modelWords parts a name from its maker and its size in GB.
func modelWords(name string) (words []string, size string) {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, word := range strings.FieldsFunc(strings.ToLower(name), isSeparator) {
		digits := strings.TrimSuffix(strings.TrimSuffix(word, "b"), "g")
		switch {
		case slices.Contains([]string{"nvidia", "tesla", "geforce", "quadro", "amd", "instinct"}, word):
		case len(words) > 0 && digits != "" && strings.Trim(digits, "0123456789") == "" && (len(digits) == 2 || digits != word):
			size = digits
		default:
			words = append(words, word)
		}
	}
	return words, size
}

// isSlice knows the names of MIG's parts of a GPU, such as a100_3g.20gb.
func isSlice(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "mig") || strings.Contains(name, "g.")
}

func isCloudName(model *offering.Accelerator, name string) bool {
	return model != nil && slices.ContainsFunc(slices.Collect(maps.Values(model.Names)), func(own string) bool {
		return strings.EqualFold(own, name)
	})
}

// Matching returns those of some GPUs that answer to a model, once each and the likest first.
func Matching(c offering.Catalog, wanted string, gpus []GPU) (all []GPU) {
	for _, gpu := range gpus {
		gpu.Count = 0
		if similarityOf(c, wanted, gpu.Model) != unlike && !slices.Contains(all, gpu) {
			all = append(all, gpu)
		}
	}
	slices.SortStableFunc(all, func(a, b GPU) int {
		return int(similarityOf(c, wanted, b.Model)) - int(similarityOf(c, wanted, a.Model))
	})
	return all
}

// IsTPU reports whether a name is that of a TPU, or of a slice such as tpu-v5e-8.
func IsTPU(c offering.Catalog, name string) bool {
	model := strings.TrimSuffix(strings.TrimRight(name, "0123456789"), "-")
	return slices.ContainsFunc([]string{name, model, strings.TrimPrefix(strings.ToLower(model), "tpu-")}, func(name string) bool {
		a := c.Accelerator(name)
		return a != nil && a.TPU
	})
}
