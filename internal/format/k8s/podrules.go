package k8s

import (
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Paths that many rules share.
const (
	podSpec       = check.EachPod + ".spec"
	podContainer  = podSpec + ".containers"
	initContainer = podSpec + ".initContainers"
)

// podRules hold for the pod template of each role, in whatever kind of workload it is.
func podRules() []check.Rule {
	return []check.Rule{
		check.Requirements([]check.Requirement{
			{Path: check.EachPod, Keys: "spec"},
			{Path: podSpec, Keys: "containers"},
			{Path: podContainer + " " + podContainer + ".env " + podSpec + ".volumes", Keys: "name"},
			{Path: podContainer + " " + initContainer, Keys: "image"},
			{Path: podContainer + ".volumeMounts", Keys: "mountPath"},
		}...),
		check.Ranges(
			check.Range{Path: podSpec + ".activeDeadlineSeconds", Min: 1, Max: check.Unbounded},
			check.Range{Path: podContainer + ".ports.containerPort", Min: 1, Max: 65535},
		),
		check.Names(check.Naming{
			Path: podContainer + ".name " + initContainer + ".name",
			What: "container's name", Form: dnsLabel, Wanted: hyphenated, Longest: 63, Filler: "-",
		}, check.Naming{
			Path: podSpec + ".volumes.name " + podSpec + ".subdomain",
			What: "name", Form: dnsLabel, Wanted: hyphenated, Longest: 63,
		}),
		{ID: string(job.Contradiction), Job: eachPod(containerContradictions)},
		{
			ID: "cost/idle-gpu", Summary: "a pod selects a GPU node and asks for no GPU",
			Detail: "It gets none, and does not tolerate the node's taint.",
			Job:    eachPod(idleGPU),
		},
		{
			ID: kubecheck.PodFitRule, Summary: "a pod cannot start on the node that it selects",
			Detail: "A node keeps part of its machine for itself. A memory limit of 400m is less than one byte.",
			Job:    eachPod(podFit),
		},
	}
}

// eachPod runs a test on each role, with the spec of its pods.
func eachPod(test func(p *check.Pass, role *job.Pool, pod *source.Node)) func(*check.Pass, *job.Job) {
	return func(p *check.Pass, j *job.Job) {
		for _, role := range j.Pools {
			test(p, role, role.Pod.Template.Get("spec"))
		}
	}
}

func idleGPU(p *check.Pass, _ *job.Pool, pod *source.Node) {
	selector := pod.Get("nodeSelector", gke+"gke-accelerator")
	asksForGPU := func(amounts *source.Node) bool { return amounts.Has(nvidiaGPU) || amounts.Has("name") }
	if selector != nil && !slices.ContainsFunc(pod.Find("containers.resources.*"), asksForGPU) {
		p.Warn(selector.At, "no container asks for a GPU, so the pod gets none, and may never be scheduled on such a node").
			WithRemedy("add nvidia.com/gpu under resources.limits")
	}
}

func containerContradictions(p *check.Pass, _ *job.Pool, pod *source.Node) {
	var seen []string
	volumes := pod.Find("volumes.name")
	for _, container := range slices.Concat(pod.Find("initContainers"), pod.Find("containers")) {
		name := container.Get("name")
		p.Conflict(slices.Contains(seen, name.String()), name, "two containers have this name", "rename one")
		seen = append(seen, name.String())
		for _, mount := range container.Find("volumeMounts.name") {
			declared := slices.ContainsFunc(volumes, func(v *source.Node) bool { return v.Text == mount.Text || field.IsPlaceholder(v) })
			p.Conflict(!declared, mount, "the pod has no volume "+mount.Text, "add it under volumes")
		}
		for _, env := range container.Find("env") {
			p.Conflict(env.Get("value").String() != "", env.Get("valueFrom"), "a variable has value or valueFrom, never both", "keep one of them")
		}
		resourceContradictions(p, container.Get("resources"), mayGetLimits(p, pod))
	}
}

// mayGetLimits reports whether something may fill in a pod's limits: a patch, or GKE Autopilot, which gives GPUs only by GKE's selectors.
func mayGetLimits(p *check.Pass, pod *source.Node) bool {
	labels := pod.Find("affinity.nodeAffinity.*.nodeSelectorTerms.matchExpressions.key")
	for _, f := range pod.Get("nodeSelector").Entries() {
		labels = append(labels, f.Key)
	}
	selectsGKE := slices.ContainsFunc(labels, func(label *source.Node) bool { return strings.HasPrefix(label.Text, "cloud.google.com/") })
	facts, _ := p.Cluster.(*kubecheck.Facts)
	isElsewhere := facts != nil && facts.IsNotGKE()
	return p.Group.Partial || selectsGKE && !isElsewhere
}

func resourceContradictions(p *check.Pass, resources *source.Node, isFilledIn bool) {
	requests, limits := resources.Get("requests"), resources.Get("limits")
	for _, f := range slices.Concat(requests.Entries(), limits.Entries()) {
		name := f.Key.Text
		amount, err := unit.Quantity(f.Value.String())
		limit, limitErr := unit.Quantity(limits.Get(name).String())
		switch isDevice := strings.Contains(name, "/"); {
		case err != nil:
		case !kubecheck.IsDevice(name) && !slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name):
			p.Conflict(true, f.Key, "Kubernetes has no resource "+name, "use cpu, memory, ephemeral-storage or nvidia.com/gpu")
		case isDevice && amount != math.Trunc(amount):
			p.Conflict(true, f.Value, name+" comes only in whole numbers", "ask for a whole one, and share it through the node's settings")
		case isDevice && !limits.Has(name) && !isFilledIn && !field.IsPlaceholder(limits):
			p.Conflict(true, f.Value, "the request for "+name+" has no limit", "put it under limits")
		case isDevice && !limits.Has(name):
			p.Warn(f.Value.At, "a request for %s without a limit is refused, unless the cluster fills one in as GKE Autopilot does", name).
				WithRemedy("put it under limits")
		case isDevice && limitErr == nil && limit != amount:
			p.Conflict(true, f.Value, "the request for "+name+" must equal its limit", "keep only the limit")
		case limitErr == nil && amount > limit:
			p.Conflict(true, f.Value, "the request for "+name+" is above its limit", "raise the limit")
		}
	}
}

func podFit(p *check.Pass, role *job.Pool, pod *source.Node) {
	for _, n := range pod.Find("containers.resources.limits.memory") {
		// Container runtimes need about 6 MiB to start anything.
		if bytes, err := unit.Quantity(n.Text); err == nil && bytes > 0 && bytes < 4<<20 {
			f := p.Fail(n.At, "%s is %s bytes, so the container cannot start", n.Text, prose.Number(bytes))
			f.WithRemedy("write Mi or Gi")
			if number, ok := strings.CutSuffix(n.Text, "m"); ok {
				f.Rewrite(n, number+"Mi")
			}
		}
	}
	res := role.Options[0]
	m, _ := p.Catalog.Machine(res.Machine.V)
	if m != nil && takesAllOf(res, m) {
		p.Fail(res.Machine.At,
			"the pod asks for %s, and a node of %s keeps part of that for itself, so the pod stays pending", res.Size(), m.Name).
			WithRemedy("ask for a little less, or use a larger node")
	}
	has, known := nodeGPUs(res, m)
	if !known || pod.Get("nodeSelector").Has(gke+"gke-gpu-partition-size") {
		return
	}
	for _, limits := range pod.Find("containers.resources.limits") {
		if gpus, _ := check.Number(limits.Get(nvidiaGPU)); gpus > has {
			p.Fail(limits.Get(nvidiaGPU).At,
				"the pod asks for %s, and the node that it selects has %s, so it stays pending", prose.Count(gpus, "GPU"), prose.Number(has)).
				WithRemedy("select a node that has them")
		}
	}
}

// takesAllOf reports whether a request is for all of a machine's vCPUs or memory, and no more than it has.
func takesAllOf(res *job.Resources, m *offering.Machine) bool {
	spareCPUs, spareMemory := float64(m.VCPUs)-res.CPUs.V.N, m.MemoryGiB-res.Memory.V.N
	return min(spareCPUs, spareMemory) == 0
}

// nodeGPUs returns how many GPUs the selectors fix. Any number may be attached to an N1.
func nodeGPUs(res *job.Resources, m *offering.Machine) (float64, bool) {
	if m != nil && m.Family != "n1" {
		return m.Count, true
	}
	return res.Count.V, res.Accelerator.Given() && res.Count.Stated()
}
