package kubecheck

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const gib = 1 << 30

// admit follows the API server: LimitRanges fill in and test the containers, and then the quotas count them.
// It also names the quotas whose scopes may or may not take in the pod.
func (c *Facts) admit(pod *job.Pod, replicas int) (bounds []cluster.Bound, unsettled []string) {
	var containers []job.Container
	for _, written := range pod.Containers {
		containers = append(containers, c.withDefaults(written))
	}
	requests, limits := podTotals(containers, requestOf), podTotals(containers, limitOf)
	for _, r := range c.LimitRanges {
		if r.Type == "Pod" {
			bounds = append(bounds, r.bounds("pod", job.Container{Requests: requests, Limits: limits})...)
			continue
		}
		for _, container := range containers {
			bounds = append(bounds, r.bounds("container", container)...)
		}
	}
	for _, q := range c.Quotas {
		if applies, sure := q.appliesTo(pod, len(requests) == 0); !sure {
			unsettled = append(unsettled, q.Name)
		} else if applies {
			bounds = append(bounds, q.bounds(containers, replicas, c.LimitRanges != nil)...)
		}
	}
	return bounds, unsettled
}

// withDefaults returns a copy with a request for each limit, and what the LimitRanges fill in.
// It has the server's fallbacks among a LimitRange's own fields, for an account file that was written by hand.
func (c *Facts) withDefaults(container job.Container) job.Container {
	requests, limits := map[string]job.Value[float64]{}, map[string]job.Value[float64]{}
	maps.Copy(limits, container.Limits)
	maps.Copy(requests, limits)
	maps.Copy(requests, container.Requests)
	container.Requests, container.Limits = requests, limits
	for _, r := range c.LimitRanges {
		fill := func(amounts map[string]job.Value[float64], sources ...map[string]Quantity) {
			for _, defaults := range sources {
				for name, amount := range defaults {
					amounts[name] = amounts[name].Else(job.Imply(float64(amount), container.At, r.Name))
				}
			}
		}
		if r.Type != "Pod" {
			fill(container.Limits, r.Default, r.Max)
			fill(container.Requests, r.DefaultRequest, r.Default, r.Max, r.Min)
		}
	}
	return container
}

func (r LimitRange) bounds(per string, c job.Container) (all []cluster.Bound) {
	for _, name := range slices.Sorted(maps.Keys(c.Requests)) {
		request, limit := c.Requests[name], c.Limits[name]
		bound := func(kind cluster.BoundKind, allowed float64, amount job.Value[float64]) cluster.Bound {
			return cluster.Bound{
				Kind: kind, Owner: "LimitRange " + r.Name, Per: per, Key: name, Resource: resourceOf(name),
				Limit: allowed / scaleOf(name), Need: amount.V / scaleOf(name), At: amount.At,
			}
		}
		if least, ok := r.Min[name]; ok && request.Known() {
			all = append(all, bound(cluster.Least, float64(least), request))
		}
		switch most, ok := r.Max[name]; {
		case ok && limit.V > float64(most):
			all = append(all, bound(cluster.Most, float64(most), limit))
		case ok && request.V > float64(most):
			all = append(all, bound(cluster.Most, float64(most), request))
		case limit.Because == r.Name && limit.Origin == job.Implied:
			b := bound(cluster.Most, limit.V, request)
			b.Owner = "the default limit of " + b.Owner
			b.Remedy = "give the container a limit of its own"
			all = append(all, b)
		}
	}
	return all
}

// appliesTo is not sure where the answer rests on what the engine or the cluster adds to the pod.
func (q ResourceQuota) appliesTo(pod *job.Pod, bestEffort bool) (applies, sure bool) {
	sure = true
	for _, scope := range q.Scopes {
		words := append(strings.Fields(scope), "", "")
		name, operator, values := words[0], words[1], words[2:]
		holds := true
		switch {
		case strings.HasSuffix(name, "BestEffort"):
			holds = bestEffort == (name == "BestEffort")
		case strings.HasSuffix(name, "Terminating") && pod.Template != nil:
			holds = pod.HasDeadline == (name == "Terminating")
		case name != "PriorityClass" || pod.PriorityClass == "":
			sure = false
		case operator == "In" || operator == "NotIn":
			holds = slices.Contains(values, pod.PriorityClass) == (operator == "In")
		default:
			holds = operator != "DoesNotExist"
		}
		if !holds {
			return false, true
		}
	}
	return true, sure
}

func (q ResourceQuota) bounds(containers []job.Container, replicas int, knowsDefaults bool) (all []cluster.Bound) {
	for _, key := range slices.Sorted(maps.Keys(q.Hard)) {
		name, isLimit := strings.CutPrefix(strings.TrimPrefix(key, "requests."), "limits.")
		b := cluster.Bound{Owner: "quota " + q.Name, Key: key, Resource: resourceOf(name)}
		of := requestOf
		if isLimit {
			of, b.Note = limitOf, key
		}
		total, scale := podTotals(containers, of)[name], scaleOf(name)
		b.Limit, b.Used = float64(q.Hard[key])/scale, float64(q.Used[key])/scale
		b.Need, b.At = total.V/scale*float64(replicas), total.At
		unstated := slices.IndexFunc(containers, func(c job.Container) bool { return !of(c, name).Given() })
		switch {
		case b.Resource == cluster.Pods:
			b.Need = float64(replicas)
		case b.Resource == cluster.Jobs:
			b.Need, b.Once = 1, true
		case strings.Contains(name, "/") && !strings.HasPrefix(key, "requests."):
			continue // a device counts only under that prefix
		case unstated >= 0 && (name == "cpu" || name == "memory") && knowsDefaults:
			b.Kind, b.At = cluster.Unstated, containers[unstated].At
		}
		if b.Need > 0 || b.Kind == cluster.Unstated {
			all = append(all, b)
		}
	}
	return all
}

func resourceOf(name string) cluster.BoundResource {
	if strings.HasSuffix(name, "/gpu") {
		return cluster.WholeGPU
	}
	known := map[string]cluster.BoundResource{
		"cpu": cluster.CPU, "ephemeral-storage": cluster.Disk, "pods": cluster.Pods, "count/pods": cluster.Pods, "count/jobs.batch": cluster.Jobs,
	}
	return cmp.Or(known[name], cluster.BoundResource(name))
}

func scaleOf(resource string) float64 {
	if strings.HasSuffix(resource, "memory") || strings.HasSuffix(resource, "storage") {
		return gib
	}
	return 1
}

// requestOf lets a limit stand in for an absent request, as the API server does.
func requestOf(c job.Container, name string) job.Value[float64] {
	return c.Requests[name].Else(c.Limits[name])
}

func limitOf(c job.Container, name string) job.Value[float64] { return c.Limits[name] }

// podTotals adds up the containers that run together, unless one that runs before them needs more.
func podTotals(containers []job.Container, of func(job.Container, string) job.Value[float64]) map[string]job.Value[float64] {
	totals := map[string]job.Value[float64]{}
	for _, c := range containers {
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(c.Requests)), maps.Keys(c.Limits)) {
			var together, before float64
			var at source.Span
			for _, other := range containers {
				amount := of(other, name)
				at = at.Or(amount.At)
				if other.Init {
					before = max(before, amount.V)
				} else {
					together += amount.V
				}
			}
			totals[name] = job.Write(max(together, before), at)
		}
	}
	return totals
}

var symptoms = []cluster.Symptom{
	{Rule: cluster.QuotaRule, Phrases: []string{"quota"}},
	{Rule: cluster.LimitRule, Phrases: []string{"usage per", "ratio per"}},
	{Rule: cluster.NameRule, Phrases: []string{"not found"}},
	{Rule: cluster.AccessRule, Phrases: []string{"cannot create", "not permitted", "denied", "podsecurity"}},
}

// Diagnose implements cluster.Cluster.
func (*Facts) Diagnose(refusal string, fit cluster.JobFit, launching bool) cluster.RefusalCause {
	d := cluster.Diagnose(refusal, symptoms)
	d.Temporary = IsOnlyUsedUp(refusal)
	says := func(phrase string) bool { return strings.Contains(refusal, phrase) }
	switch isManifest := fit.Primary().Pool.Pod != nil; {
	case !isManifest && says(`PodSecurity "restricted`):
		d.Remedy = "set run_as under kubernetes to a user id that is not root's, such as 1000, which also drops the pod's privileges"
	case !isManifest || launching:
	case says("cannot create resource") && !says(`"jobs"`):
		d.Untried = "the pod" // someone who applies a manifest needs no right but that to its Job
	case d.Rule == cluster.NameRule && len(fit.Job.Cluster.Objects) > 0 || says("already exists"):
		// Its namespace or service account may come with it, and its name is free again once the last such Job is deleted.
		d.Temporary = true
	}
	return d
}

// IsOnlyUsedUp reports whether a refusal would end with the jobs that run now.
func IsOnlyUsedUp(refusal string) bool {
	match := regexp.MustCompile(`exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)`).FindStringSubmatch(refusal)
	if match == nil {
		return strings.Contains(refusal, "status unknown for quota")
	}
	quantity := func(entry string) float64 {
		n, _ := unit.Quantity(entry[strings.LastIndex(entry, "=")+1:])
		return n
	}
	limits := strings.Split(match[2], ",")
	for i, request := range strings.Split(match[1], ",") {
		if i < len(limits) && quantity(request) > quantity(limits[i]) {
			return false
		}
	}
	return true
}
