package kubecheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

const (
	nvidiaGPU      = "nvidia.com/gpu"
	gkeAccelerator = "cloud.google.com/gke-accelerator"
	regionLabel    = "topology.kubernetes.io/region"
	zoneLabel      = "topology.kubernetes.io/zone"
)

// spotLabels mark Spot nodes on GKE, with Karpenter, on EKS and on AKS. Where such nodes have a taint, it has the same key.
var spotLabels = [][2]string{
	{"cloud.google.com/gke-spot", "true"},
	{"karpenter.sh/capacity-type", "spot"},
	{"eks.amazonaws.com/capacityType", "SPOT"},
	{"kubernetes.azure.com/scalesetpriority", "spot"},
}

// spotLabel returns the label of the cluster's Spot nodes, or "" if it is not known to have any.
func (c *Facts) spotLabel() (key, value string) {
	for _, label := range spotLabels {
		isSpot := func(n cluster.Node) bool { return slices.Contains(n.Values(label[0]), label[1]) }
		if c.mayBeGKE() || slices.ContainsFunc(c.Nodes, isSpot) {
			return label[0], label[1]
		}
	}
	return "", ""
}

// PodFit is the pod of a fit: a manifest's own, or the one that gonogo would make.
type PodFit struct {
	*job.Pod
	// unsettled names the quotas whose scopes may or may not take it in.
	unsettled []string
}

// PodOf returns that of a fit to a Kubernetes cluster.
func PodOf(f *cluster.Fit) PodFit { return f.Details.(PodFit) }

// NodeSelector returns the labels that a pod of gonogo's own demands.
func (p PodFit) NodeSelector() map[string]string {
	labels := map[string]string{}
	for _, r := range p.Selector {
		labels[r.Key] = strings.Join(r.Values, "")
	}
	return labels
}

// Fits implements cluster.Cluster. There is one for each name that the cluster has for the GPU.
func (c *Facts) Fits(f cluster.Fit) (all []cluster.Fit) {
	if pod := f.Pool.Pod; pod != nil {
		f.Request = requestFor(pod, f.Request.Nodes)
		return []cluster.Fit{c.schedule(f, pod, cluster.GPU{})}
	}
	// SkyPilot's disk_size is a VM's, and means nothing to it on a cluster.
	if disks := f.Option.Disks; len(disks) > 0 && f.Option.Cloud == "" && disks[len(disks)-1].GiB.Stated() {
		f.Request.DiskGiB = disks[len(disks)-1].GiB.V
	}
	for _, gpu := range c.gpusToSelect(&f) {
		f.Request.GPUDevice = gpu.Device
		f.AnyModel = f.Request.Model != "" && gpu.Label == ""
		all = append(all, c.schedule(f, c.podFor(&f, gpu), gpu))
	}
	return all
}

// schedule follows the API server's admission, and then the scheduler's filters.
func (c *Facts) schedule(f cluster.Fit, pod *job.Pod, gpu cluster.GPU) cluster.Fit {
	bounds, unsettled := c.admit(pod, f.Request.Nodes)
	f.Bounds, f.Details = bounds, PodFit{pod, unsettled}
	if c.Nodes == nil {
		return f
	}
	f.FilterByModel(c.Nodes, func(n cluster.Node) bool {
		return slices.ContainsFunc(cluster.GPUs(n), func(has cluster.GPU) bool { return gpu.Label == "" || has.Model == gpu.Model })
	})
	f.Filter(func(n cluster.Node) bool { return selects(pod, n) }, func() cluster.Mismatch { return unmetLabel(&f, pod) })
	f.FilterBySize()
	f.Filter(func(n cluster.Node) bool { return len(untolerated(&f, pod, n)) == 0 }, func() cluster.Mismatch {
		taints, node := prose.And(untolerated(&f, pod, f.Nodes[0])), cluster.NodeNames(f.Nodes[0])
		return cluster.Mismatch{
			At:      f.Option.Span(),
			Message: fmt.Sprintf("every node that could hold %s has a taint that the pod does not tolerate (%s on %s)", f.Subject(), taints, node),
			Remedy:  "add the taint's key under tolerations, if those nodes are meant for this job",
		}
	})
	f.FilterByCount()
	return f
}

// requestFor returns what a manifest's pod asks of its node.
func requestFor(pod *job.Pod, replicas int) cluster.NodeRequest {
	r := cluster.NodeRequest{Nodes: replicas, Devices: map[string]job.Value[float64]{}}
	for name, amount := range podTotals(pod.Containers, requestOf) {
		switch {
		case name == "cpu":
			r.CPUs = amount.V
		case name == "memory":
			r.MemoryGiB = amount.V / gib
		case name == "ephemeral-storage":
			r.DiskGiB = amount.V / gib
		case amount.V > 0 && IsDevice(name):
			r.Devices[name] = amount
		}
	}
	return r
}

// IsDevice reports whether a resource is one that only some nodes have.
func IsDevice(resource string) bool {
	return strings.Contains(resource, "/") || strings.HasPrefix(resource, "hugepages-")
}

// gpusToSelect falls back on the name that a node would have if an autoscaler added it.
func (c *Facts) gpusToSelect(f *cluster.Fit) []cluster.GPU {
	if f.Request.GPUs == 0 {
		return []cluster.GPU{{}}
	}
	model, present := f.Request.Model, cluster.GPUs(c.Nodes...)
	if names := cluster.Matching(f.Catalog, model, present); len(names) > 0 {
		return names
	}
	gpu := cluster.GPU{Device: nvidiaGPU, Model: strings.ToLower(model)}
	nameless := slices.IndexFunc(present, func(g cluster.GPU) bool { return g.Model == "" })
	switch {
	case model == "" && len(present) > 0:
		gpu.Device = present[0].Device
	case model == "":
	case c.mayBeGKE():
		gpu.Label = gkeAccelerator
	case nameless >= 0:
		gpu.Device = present[nameless].Device
	case c.hasLabel("karpenter.k8s.aws/instance-family"):
		gpu.Label = "karpenter.k8s.aws/instance-gpu-name"
	case len(present) > 0:
		gpu.Label = present[0].Label
	}
	if known := f.Catalog.Accelerator(model); known != nil && gpu.Label == gkeAccelerator {
		gpu.Model = known.Names[catalog.ComputeName]
	}
	return []cluster.GPU{gpu}
}

// podFor words a job's resources as a pod. The file's own labels come last, and so win.
func (c *Facts) podFor(f *cluster.Fit, gpu cluster.GPU) *job.Pod {
	res, pod := f.Option, &job.Pod{Containers: []job.Container{containerFor(f)}}
	require := func(label, value string, at source.Span) {
		pod.Selector = slices.DeleteFunc(pod.Selector, func(r job.NodeRequirement) bool { return r.Key == label })
		pod.Selector = append(pod.Selector, job.NodeRequirement{Key: label, Operator: "In", Values: []string{value}, At: at})
	}
	tolerate := func(key string) {
		if key != "" {
			pod.Tolerations = prose.Add(pod.Tolerations, job.Toleration{Key: key})
		}
	}
	tolerate(gpu.Device)
	if gpu.Label != "" {
		require(gpu.Label, gpu.Model, res.Accelerator.At)
	}
	if label, value := c.spotLabel(); label != "" && res.Purchase() == job.Spot {
		require(label, value, res.Mode.At)
		tolerate(label)
	}
	if res.Machine.Stated() {
		require("node.kubernetes.io/instance-type", res.Machine.V, res.Machine.At)
	}
	arch := res.Arch.V
	if arch != "" {
		require(cluster.ArchLabel, arch, res.Arch.At)
	} else if m, err := f.Catalog.Machine(res.Machine.V); err == nil {
		arch = m.Arch
	}
	if arch == offering.ARM64 {
		tolerate(cluster.ArchLabel)
	}
	if len(res.Locations) == 1 && res.Cloud == "" && c.mayBeGKE() {
		name := strings.ToLower(res.Locations[0].V)
		if region, _ := f.Catalog.Locate(name); region != nil && region.Name == name {
			require(regionLabel, name, res.Locations[0].At)
		} else if region != nil {
			require(zoneLabel, name, res.Locations[0].At)
		}
	}
	for _, label := range f.Job.Cluster.NodeSelector {
		require(label.Name, label.Value, label.At)
	}
	for _, key := range f.Job.Cluster.Tolerations {
		tolerate(key.V)
	}
	return pod
}

func containerFor(f *cluster.Fit) job.Container {
	res, r := f.Option, f.Request
	limits := map[string]job.Value[float64]{
		"cpu":               {V: r.CPUs, At: res.CPUs.At, Origin: res.CPUs.Origin},
		"memory":            {V: r.MemoryGiB * gib, At: res.Memory.At, Origin: res.Memory.Origin},
		"ephemeral-storage": job.Write(r.DiskGiB*gib, res.At),
		r.GPUDevice:         job.Write(r.GPUs, res.Accelerator.At),
	}
	maps.DeleteFunc(limits, func(_ string, amount job.Value[float64]) bool { return amount.V == 0 && amount.Origin != job.Unknown })
	return job.Container{At: res.Span(), Limits: limits}
}

// untolerated returns the taints that keep the pod off a node.
func untolerated(f *cluster.Fit, pod *job.Pod, n cluster.Node) []string {
	// Kueue adds the tolerations of the flavour that it assigns.
	if f.Job.Cluster.Queue.Given() || pod.Amended {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Taints), func(taint string) bool {
		taint, _, _ = strings.Cut(taint, ":")
		key, value, _ := strings.Cut(taint, "=")
		// Most clusters that taint nodes for a device also add the toleration to the pods that ask for it.
		return f.Request.Devices[key].Given() || slices.ContainsFunc(pod.Tolerations, func(t job.Toleration) bool {
			return t.Key == "" || t.Key == key && t.Value.Or(value) == value
		})
	})
}

func selects(pod *job.Pod, n cluster.Node) bool {
	meetsAll := func(all []job.NodeRequirement) bool {
		return !slices.ContainsFunc(all, func(r job.NodeRequirement) bool { return !meets(n, r) })
	}
	return meetsAll(pod.Selector) && (len(pod.Terms) == 0 || slices.ContainsFunc(pod.Terms, meetsAll))
}

// meets reports whether any of the nodes that n stands for may pass a test.
func meets(n cluster.Node, r job.NodeRequirement) bool {
	values := n.Values(r.Key)
	_, always := n.Labels[r.Key]
	switch r.Operator {
	case "In":
		return slices.ContainsFunc(values, func(value string) bool { return slices.Contains(r.Values, value) })
	case "NotIn":
		return !always || !slices.Contains(r.Values, values[0])
	case "Exists":
		return len(values) > 0
	case "DoesNotExist":
		return !always
	case "Gt", "Lt":
		bound, _ := strconv.Atoi(strings.Join(r.Values, ""))
		return slices.ContainsFunc(values, func(value string) bool {
			n, err := strconv.Atoi(value)
			return err == nil && n != bound && n > bound == (r.Operator == "Gt")
		})
	}
	return true
}

func unmetLabel(f *cluster.Fit, pod *job.Pod) cluster.Mismatch {
	all := slices.Concat(pod.Selector, slices.Concat(pod.Terms...))
	for _, r := range all {
		if slices.ContainsFunc(f.Nodes, func(n cluster.Node) bool { return meets(n, r) }) {
			continue
		}
		var values, keys []string
		for _, n := range f.Nodes {
			values = append(values, n.Values(r.Key)...)
			keys = slices.AppendSeq(keys, maps.Keys(n.Labels))
		}
		slices.Sort(values)
		slices.Sort(keys)
		remedy := cmp.Or(suggest.Hint(r.Key, keys), "leave it out, as none has that label")
		if len(values) > 0 {
			remedy = "the nodes have " + prose.Some(slices.Compact(values), 5)
		}
		test := strings.TrimSpace(r.Key + " " + r.Operator + " " + strings.Join(r.Values, ","))
		test = strings.Replace(test, " In ", "=", 1)
		return cluster.Mismatch{At: r.At, Message: "no node that suits the job in " + f.Where + " has " + test, Remedy: remedy}
	}
	return cluster.Mismatch{
		At:      all[0].At,
		Message: "no node of " + f.Where + " has all the labels that the pod selects",
		Remedy:  "select fewer; `kubectl get nodes --show-labels` lists them",
	}
}
