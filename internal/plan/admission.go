package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
)

// admit follows the API server: LimitRanges fill in and judge the containers, and then the quotas count them.
func (f *Fit) admit(cluster *account.Cluster) {
	containers := f.containers()
	for _, limits := range cluster.LimitRanges {
		for _, c := range containers {
			fillIn(c, limits)
		}
	}
	requests, limits := podTotals(containers, requestOf), podTotals(containers, limitOf)
	for _, r := range cluster.LimitRanges {
		if r.Type == "Pod" {
			f.judge(r, "pod", job.Container{Requests: requests, Limits: limits})
			continue
		}
		for _, c := range containers {
			f.judge(r, "container", c)
		}
	}
	for _, q := range cluster.Quotas {
		if applies, sure := f.inScope(q, len(requests) == 0); !sure {
			f.Unsettled = append(f.Unsettled, q.Name)
		} else if applies {
			f.count(q, containers, cluster.LimitRanges != nil)
		}
	}
}

// containers returns copies, with a request for each limit.
func (f *Fit) containers() (all []job.Container) {
	written := []job.Container{{At: f.Option.Span(), Limits: map[string]job.Value[float64]{}}}
	if pod := f.Job.Cluster.Pod; pod != nil {
		written = pod.Containers
	} else {
		res, d := f.Option, f.Demand
		for name, amount := range map[string]job.Value[float64]{
			"cpu": {V: d.CPUs, At: res.CPUs.At, Origin: res.CPUs.Origin}, "memory": {V: d.MemoryGiB * gib, At: res.Memory.At, Origin: res.Memory.Origin},
			"ephemeral-storage": job.Write(d.DiskGiB*gib, res.At), f.Seat.GPU: job.Write(d.GPUs, res.Accelerator.At),
		} {
			if amount.V > 0 || amount.Origin == job.Unknown {
				written[0].Limits[name] = amount
			}
		}
	}
	for _, c := range written {
		requests := maps.Clone(c.Limits)
		maps.Copy(requests, c.Requests)
		c.Requests, c.Limits = requests, maps.Clone(c.Limits)
		all = append(all, c)
	}
	return all
}

// fillIn has the server's fallbacks among a LimitRange's own fields, for a file that was written by hand.
func fillIn(c job.Container, r account.LimitRange) {
	fill := func(amounts map[string]job.Value[float64], sources ...map[string]account.Quantity) {
		for _, defaults := range sources {
			for name, amount := range defaults {
				amounts[name] = amounts[name].Else(job.Imply(float64(amount), c.At, r.Name))
			}
		}
	}
	if r.Type != "Pod" {
		fill(c.Limits, r.Default, r.Max)
		fill(c.Requests, r.DefaultRequest, r.Default, r.Max, r.Min)
	}
}

func (f *Fit) judge(r account.LimitRange, per string, c job.Container) {
	for _, name := range slices.Sorted(maps.Keys(c.Requests)) {
		request, limit := c.Requests[name], c.Limits[name]
		add := func(kind BoundKind, owner string, bound float64, amount job.Value[float64]) {
			scale := scaleOf(name)
			f.Bounds = append(f.Bounds, Bound{Kind: kind, Owner: owner + r.Name, Per: per, Resource: name, Limit: bound / scale, Need: amount.V / scale, At: amount.At})
		}
		if least, ok := r.Min[name]; ok && request.Known() {
			add(Least, "LimitRange ", float64(least), request)
		}
		switch most, ok := r.Max[name]; {
		case ok && limit.V > float64(most):
			add(Most, "LimitRange ", float64(most), limit)
		case ok && request.V > float64(most):
			add(Most, "LimitRange ", float64(most), request)
		case limit.Because == r.Name && limit.Origin == job.Implied:
			add(Most, "the default limit of LimitRange ", limit.V, request)
		}
	}
}

func scaleOf(resource string) float64 {
	if strings.HasSuffix(resource, "memory") || strings.HasSuffix(resource, "storage") {
		return gib
	}
	return 1
}

// inScope is not sure where the answer rests on what the engine or the cluster adds to the pod.
func (f *Fit) inScope(q account.ResourceQuota, bestEffort bool) (applies, sure bool) {
	pod := f.Job.Cluster.Pod
	sure = true
	for _, scope := range q.Scopes {
		words := append(strings.Fields(scope), "", "")
		holds := true
		switch name := words[0]; {
		case strings.HasSuffix(name, "BestEffort"):
			holds = bestEffort == (name == "BestEffort")
		case strings.HasSuffix(name, "Terminating") && pod != nil:
			holds = pod.HasDeadline == (name == "Terminating")
		case name == "PriorityClass" && pod != nil && pod.PriorityClass != "":
			holds = words[1] != "DoesNotExist" && (!strings.HasSuffix(words[1], "In") || slices.Contains(words[2:], pod.PriorityClass) == (words[1] == "In"))
		default:
			sure = false
		}
		if !holds {
			return false, true
		}
	}
	return true, sure
}

func (f *Fit) count(q account.ResourceQuota, containers []job.Container, knowsDefaults bool) {
	for _, key := range slices.Sorted(maps.Keys(q.Hard)) {
		name, isLimit := strings.CutPrefix(strings.TrimPrefix(key, "requests."), "limits.")
		of := requestOf
		if isLimit {
			of = limitOf
		}
		total, scale := podTotals(containers, of)[name], scaleOf(name)
		b := Bound{
			Owner: "quota " + q.Name, Resource: key, At: total.At,
			Limit: float64(q.Hard[key]) / scale, Used: float64(q.Used[key]) / scale, Need: total.V / scale * float64(f.Demand.Nodes),
		}
		switch unstated := slices.IndexFunc(containers, func(c job.Container) bool { return !of(c, name).Given() }); {
		case key == "pods" || key == "count/pods":
			b.Need = float64(f.Demand.Nodes)
		case key == "count/jobs.batch":
			b.Need, b.Once = 1, true
		case strings.Contains(name, "/") && !strings.HasPrefix(key, "requests."):
			continue // a device counts only under that prefix
		case unstated >= 0 && (name == "cpu" || name == "memory") && knowsDefaults:
			b.Kind, b.At = Unstated, containers[unstated].At
		}
		if b.Need > 0 || b.Kind == Unstated {
			f.Bounds = append(f.Bounds, b)
		}
	}
}
