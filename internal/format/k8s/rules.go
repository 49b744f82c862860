package k8s

import (
	"fmt"
	"math"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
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
		check.Requirements([]check.Requirement{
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
		check.Names(check.Naming{Path: "metadata.namespace", What: "name", Form: dnsLabel, Wanted: hyphenated, Longest: 63}),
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
	rule := check.Naming{What: "Job's name", Form: dnsSubdomain, Wanted: hyphenated + " or dots", Longest: 63, Filler: "-"}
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
	key := check.Naming{What: "label key", Form: labelKey, Wanted: "a domain and a slash, then up to 63 " + wanted, Longest: 317, Filler: "-"}
	value := check.Naming{What: "label value", Form: labelValue, Wanted: wanted, Longest: 63, Filler: "-"}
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
