package check

import (
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// kubernetesContradictions follows the API server's validation of a Job.
func (p *Pass) kubernetesContradictions(spec *source.Node) {
	pod, mode, perIndex := spec.Get("template", "spec"), spec.Get("completionMode"), spec.Get("backoffLimitPerIndex")
	restart := pod.Get("restartPolicy")
	indexed, never := mode.String() == "Indexed" || field.IsPlaceholder(mode), restart.String() != "OnFailure"
	completions, counted := number(spec.Get("completions"))
	parallelism, _ := number(spec.Get("parallelism"))
	failed, _ := number(spec.Get("maxFailedIndexes"))
	if f := p.conflict(never && restart.String() != "Never" && restart.String() != "", restart, "a Job's restartPolicy is Never or OnFailure", "use Never"); restart != nil {
		f.Rewrite(restart, "Never")
	}
	p.conflict(!indexed && mode.String() != "NonIndexed", mode, "completionMode is Indexed or NonIndexed", "use one of them")
	p.conflict(indexed && spec.Get("completions") == nil && spec.Get("parallelism") != nil, mode, "an Indexed Job needs completions", "add completions")
	p.conflict(indexed && parallelism > 100_000, spec.Get("parallelism"), "an Indexed Job runs at most 100000 pods at once", "lower parallelism")
	p.conflict(!indexed || !never, perIndex, "backoffLimitPerIndex needs completionMode: Indexed and restartPolicy: Never", "set both")
	p.conflict(perIndex == nil, spec.Get("maxFailedIndexes"), "maxFailedIndexes needs backoffLimitPerIndex", "add that")
	p.conflict(counted && failed > completions, spec.Get("maxFailedIndexes"), "maxFailedIndexes is above completions", "lower it")
	p.conflict(completions > 100_000 && (!spec.Has("maxFailedIndexes") || failed > 10_000 || parallelism > 10_000), perIndex,
		"above 100000 completions this needs maxFailedIndexes, and that and parallelism are at most 10000", "set them so")
	p.conflict(!never, spec.Get("podFailurePolicy"), "podFailurePolicy needs restartPolicy: Never", "use Never")
	p.conflict(!indexed, spec.Get("successPolicy"), "successPolicy needs completionMode: Indexed", "add that")
	for _, rule := range spec.Find("podFailurePolicy.rules") {
		p.conflict(rule.Get("action").String() == "FailIndex" && perIndex == nil, rule.Get("action"), "FailIndex needs backoffLimitPerIndex", "add that")
		p.conflict(rule.Has("onExitCodes") == rule.Has("onPodConditions"), rule, "a rule has onExitCodes or onPodConditions", "give it exactly one")
		previous := math.Inf(-1)
		for _, n := range rule.Find("onExitCodes.values") {
			code, ok := number(n)
			p.conflict(ok && code <= previous, n, "exit codes must be sorted, with none twice", "sort them")
			p.conflict(ok && code == 0 && rule.Get("onExitCodes", "operator").String() == "In", n, "In cannot match the exit code 0", "remove it")
			previous = code
		}
	}
	p.containerContradictions(pod)
}

func (p *Pass) containerContradictions(pod *source.Node) {
	var seen []string
	volumes := pod.Find("volumes.name")
	for _, container := range slices.Concat(pod.Find("initContainers"), pod.Find("containers")) {
		name := container.Get("name")
		p.conflict(slices.Contains(seen, name.String()), name, "two containers have this name", "rename one")
		seen = append(seen, name.String())
		for _, mount := range container.Find("volumeMounts.name") {
			declared := slices.ContainsFunc(volumes, func(v *source.Node) bool { return v.Text == mount.Text || field.IsPlaceholder(v) })
			p.conflict(!declared, mount, "the pod has no volume "+mount.Text, "add it under volumes")
		}
		for _, env := range container.Find("env") {
			p.conflict(env.Get("value").String() != "", env.Get("valueFrom"), "a variable has value or valueFrom, never both", "keep one of them")
		}
		p.resourceContradictions(container.Get("resources"), p.mayGetLimits(pod))
	}
}

// mayGetLimits reports whether something may fill in a pod's limits: a patch, or GKE Autopilot, which gives GPUs only by GKE's selectors.
func (p *Pass) mayGetLimits(pod *source.Node) bool {
	labels := pod.Find("affinity.nodeAffinity.*.nodeSelectorTerms.matchExpressions.key")
	for _, f := range pod.Get("nodeSelector").Entries() {
		labels = append(labels, f.Key)
	}
	selectsGKE := slices.ContainsFunc(labels, func(label *source.Node) bool { return strings.HasPrefix(label.Text, "cloud.google.com/") })
	isElsewhere := p.Cluster != nil && p.Cluster.Version != "" && !p.Cluster.IsGKE()
	return p.Group.Partial || selectsGKE && !isElsewhere
}

func (p *Pass) resourceContradictions(resources *source.Node, mayGetLimits bool) {
	requests, limits := resources.Get("requests"), resources.Get("limits")
	for _, f := range slices.Concat(requests.Entries(), limits.Entries()) {
		name := f.Key.Text
		amount, err := unit.Quantity(f.Value.String())
		limit, limitErr := unit.Quantity(limits.Get(name).String())
		switch isDevice := strings.Contains(name, "/"); {
		case err != nil:
		case !isDevice && !slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name) && !strings.HasPrefix(name, "hugepages-"):
			p.conflict(true, f.Key, "Kubernetes has no resource "+name, "use cpu, memory, ephemeral-storage or nvidia.com/gpu")
		case isDevice && amount != math.Trunc(amount):
			p.conflict(true, f.Value, name+" comes only in whole numbers", "ask for a whole one, and share it through the node's settings")
		case isDevice && !limits.Has(name) && !mayGetLimits && !field.IsPlaceholder(limits):
			p.conflict(true, f.Value, "the request for "+name+" has no limit", "put it under limits")
		case isDevice && !limits.Has(name):
			p.Warn(f.Value.At, "a request for %s without a limit is refused, unless the cluster fills one in as GKE Autopilot does", name).WithRemedy("put it under limits")
		case isDevice && limitErr == nil && limit != amount:
			p.conflict(true, f.Value, "the request for "+name+" must equal its limit", "keep only the limit")
		case limitErr == nil && amount > limit:
			p.conflict(true, f.Value, "the request for "+name+" is above its limit", "raise the limit")
		}
	}
}

func podFit(p *Pass, j *job.Job) {
	if p.Group.Format != job.KubernetesFormat {
		return
	}
	for _, n := range p.in(j, job.KubernetesFormat, podContainer+".resources.limits.memory") {
		// Container runtimes need about 6 MiB to start anything.
		if bytes, err := unit.Quantity(n.Text); err == nil && bytes > 0 && bytes < 4<<20 {
			f := p.Fail(n.At, "%s is %s bytes, so the container cannot start", n.Text, prose.Number(bytes))
			if f.WithRemedy("write Mi or Gi"); strings.HasSuffix(n.Text, "m") {
				f.Rewrite(n, strings.TrimSuffix(n.Text, "m")+"Mi")
			}
		}
	}
	res := j.Pools[0].Options[0]
	m, _ := p.Catalog.Machine(res.Machine.V)
	if m != nil && (res.CPUs.V.N == float64(m.VCPUs) && res.Memory.V.N <= m.MemoryGiB || res.Memory.V.N == m.MemoryGiB && res.CPUs.V.N <= float64(m.VCPUs)) {
		p.Fail(res.Machine.At, "the pod asks for %s, and a node of %s keeps part of that for itself, so the pod stays pending", res.Size(), m.Name).
			WithRemedy("ask for a little less, or use a larger node")
	}
	has, known := nodeGPUs(res, m)
	isSliced := j.Native.Get("spec", "template", "spec", "nodeSelector").Has("cloud.google.com/gke-gpu-partition-size")
	for _, n := range p.in(j, job.KubernetesFormat, podContainer+".resources.limits") {
		if gpus, _ := number(n.Get("nvidia.com/gpu")); known && gpus > has && !isSliced {
			p.Fail(n.Get("nvidia.com/gpu").At, "the pod asks for %s, and the node that it selects has %s, so it stays pending", prose.Count(gpus, "GPU"), prose.Number(has)).
				WithRemedy("select a node that has them")
		}
	}
}

// nodeGPUs returns how many GPUs the selectors fix. Any number may be attached to an N1.
func nodeGPUs(res *job.Resources, m *offering.Machine) (float64, bool) {
	if m != nil && m.Family != "n1" {
		return m.Count, true
	}
	return res.Count.V, res.Accelerator.Given() && res.Count.Origin == job.Written
}
