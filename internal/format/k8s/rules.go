package k8s

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const hyphenated = "lower-case letters, digits and inner hyphens"

var (
	dnsLabel     = lazyregexp.New(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	dnsSubdomain = lazyregexp.New(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)
	labelKey     = lazyregexp.New(`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`)
	labelValue   = lazyregexp.New(`^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$`)
)

// jobRules are on what a Job has around its pod template.
func jobRules() []check.Rule {
	return []check.Rule{
		check.Requirements([]check.RequiredKeys{
			{Path: ".", Keys: "metadata"},
			{Path: ".", Keys: "spec"},
			{Path: "metadata", Keys: "name generateName"},
			{Path: "spec", Keys: "template"},
			{Path: podSpec, Keys: "restartPolicy"},
		}...),
		{ID: string(job.MissingField), Group: patch},
		check.Ranges([]check.Range{
			{Path: "spec.backoffLimit", Max: check.Unbounded},
			{Path: "spec.backoffLimitPerIndex", Max: check.Unbounded},
			{Path: "spec.maxFailedIndexes", Max: 100_000},
			{Path: "spec.ttlSecondsAfterFinished", Max: check.Unbounded},
		}...),
		check.Lengths(
			check.Length{Path: "spec.podFailurePolicy.rules", Max: 20},
			check.Length{Path: "spec.podFailurePolicy.rules.onExitCodes.values", Max: 255},
		),
		check.MaxRequestBytes(3 << 20),
		{ID: check.NameRule, Job: jobName},
		check.Names(check.NameForm{Path: "metadata.namespace", What: "name", Form: dnsLabel, Wanted: hyphenated, Longest: 63}),
		{ID: string(job.Contradiction), Job: jobContradictions},
	}
}

func patch(p *check.Pass) {
	if p.Group.Partial {
		p.NotChecked("spec", "required fields, as the file may be a patch; check the output of `kubectl kustomize`")
	}
}

// jobName goes into a label of the Job's pods, and so is bounded like one. Kubernetes adds a task's index, or a CronJob's time.
func jobName(p *check.Pass, j *job.Job) {
	rule := check.NameForm{What: "Job's name", Form: dnsSubdomain, Wanted: hyphenated + " or dots", Longest: 63, Filler: "-"}
	if j.Native.Get("kind").String() == "CronJob" {
		rule.Longest = 52
	} else if j.Native.Get("spec", "completionMode").String() == "Indexed" {
		rule.Form, rule.Wanted = dnsLabel, hyphenated
		rule.Longest -= len(fmt.Sprint("-", j.TaskCount()-1))
	}
	for _, n := range check.Find(j, "metadata.name") {
		rule.CheckName(p, j, n)
	}
}

// Labels is the engine's test of a job's labels, in whatever format they come.
func Labels(p *check.Pass, j *job.Job) {
	const wanted = "letters, digits and inner - _ or ."
	key := check.NameForm{
		What: "label key", Form: labelKey, Longest: 317, Filler: "-",
		Wanted: "a domain and a slash, then up to 63 " + wanted,
	}
	value := check.NameForm{What: "label value", Form: labelValue, Wanted: wanted, Longest: 63, Filler: "-"}
	p.Labels(j, key, value)
}

// jobContradictions follows the API server's validation of a Job.
func jobContradictions(p *check.Pass, j *job.Job) {
	spec := j.Native.Get("spec")
	restart := j.Pools[0].Pod.Template.Get("spec", "restartPolicy")
	mode, perIndex, maxFailed := spec.Get("completionMode"), spec.Get("backoffLimitPerIndex"), spec.Get("maxFailedIndexes")
	indexed := mode.String() == "Indexed" || field.IsPlaceholder(mode)
	never := restart.String() != "OnFailure"
	completions, counted := check.Number(spec.Get("completions"))
	parallelism, _ := check.Number(spec.Get("parallelism"))
	failed, _ := check.Number(maxFailed)
	if policy := restart.String(); never && policy != "Never" && policy != "" {
		p.Conflict(true, restart, "a Job's restartPolicy is Never or OnFailure", "use Never").Rewrite(restart, "Never")
	}
	lacksCompletions := spec.Get("completions") == nil && spec.Get("parallelism") != nil
	p.Conflict(!indexed && mode.String() != "NonIndexed", mode, "completionMode is Indexed or NonIndexed", "use one of them")
	p.Conflict(indexed && lacksCompletions, mode, "an Indexed Job needs completions", "add completions")
	p.Conflict(indexed && parallelism > 100_000, spec.Get("parallelism"),
		"an Indexed Job runs at most 100000 pods at once", "lower parallelism")
	p.Conflict(!indexed || !never, perIndex, "backoffLimitPerIndex needs completionMode: Indexed and restartPolicy: Never", "set both")
	p.Conflict(perIndex == nil, maxFailed, "maxFailedIndexes needs backoffLimitPerIndex", "add that")
	p.Conflict(counted && failed > completions, maxFailed, "maxFailedIndexes is above completions", "lower it")
	p.Conflict(completions > 100_000 && (!spec.Has("maxFailedIndexes") || failed > 10_000 || parallelism > 10_000), perIndex,
		"above 100000 completions this needs maxFailedIndexes, and that and parallelism are at most 10000", "set them so")
	p.Conflict(!never, spec.Get("podFailurePolicy"), "podFailurePolicy needs restartPolicy: Never", "use Never")
	p.Conflict(!indexed, spec.Get("successPolicy"), "successPolicy needs completionMode: Indexed", "add that")
	for _, rule := range spec.Find("podFailurePolicy.rules") {
		action := rule.Get("action")
		p.Conflict(action.String() == "FailIndex" && perIndex == nil, action, "FailIndex needs backoffLimitPerIndex", "add that")
		p.Conflict(rule.Has("onExitCodes") == rule.Has("onPodConditions"), rule,
			"a rule has onExitCodes or onPodConditions", "give it exactly one")
		previous := math.Inf(-1)
		for _, n := range rule.Find("onExitCodes.values") {
			code, ok := check.Number(n)
			p.Conflict(ok && code <= previous, n, "exit codes must be sorted, with none twice", "sort them")
			p.Conflict(ok && code == 0 && rule.Get("onExitCodes", "operator").String() == "In", n, "In cannot match the exit code 0", "remove it")
			previous = code
		}
	}
}

// Paths that many rules share.
const (
	podSpec       = check.EachPod + ".spec"
	podContainer  = podSpec + ".containers"
	initContainer = podSpec + ".initContainers"
)

// podRules hold for the pod template of each role, in whatever kind of workload it is.
func podRules() []check.Rule {
	return []check.Rule{
		check.Requirements([]check.RequiredKeys{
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
		check.Names(check.NameForm{
			Path: podContainer + ".name " + initContainer + ".name",
			What: "container's name", Form: dnsLabel, Wanted: hyphenated, Longest: 63, Filler: "-",
		}, check.NameForm{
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
	selectsGKE := slices.ContainsFunc(labels, func(label *source.Node) bool { return strings.HasPrefix(label.Text, gke) })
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
	// The request is for all of the vCPUs or of the memory, and for no more than there is.
	if m != nil && min(float64(m.VCPUs)-res.CPUs.V.N, m.MemoryGiB-res.Memory.V.N) == 0 {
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

// nodeGPUs returns how many GPUs the selectors fix. Any number may be attached to an N1.
func nodeGPUs(res *job.Resources, m *offering.Machine) (float64, bool) {
	if m != nil && m.Family != "n1" {
		return m.Count, true
	}
	return res.Count.V, res.Accelerator.Given() && res.Count.Stated()
}
