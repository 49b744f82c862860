package check

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// amount words some of a resource that a cluster counts.
func amount(resource string, n float64) string {
	name := strings.TrimPrefix(strings.TrimPrefix(resource, "requests."), "limits.")
	var text string
	switch {
	case name == "time" && math.IsInf(n, 1):
		text = "unlimited time"
	case name == "time":
		text = prose.Duration(time.Duration(n * float64(time.Minute)))
	case name == "cpu":
		text = prose.Count(n, "CPU")
	case name == "mem" || name == "memory":
		text = prose.Number(n) + " GiB of memory"
	case strings.HasSuffix(name, "storage"):
		text = prose.Number(n) + " GiB of disk"
	case strings.HasSuffix(name, "/gpu"):
		text = prose.Count(n, "GPU")
	case name == "node" || name == "job" || strings.HasSuffix(name, "pods"):
		text = prose.Count(n, strings.TrimSuffix(strings.TrimPrefix(name, "count/"), "s"))
	default:
		return prose.Number(n) + " of " + resource
	}
	if strings.HasPrefix(resource, "limits.") {
		text += " (" + resource + ")"
	}
	return text
}

func allowance(b plan.Bound) string {
	text := b.Owner + " allows " + amount(b.Resource, b.Limit)
	if b.Kind == plan.Least {
		text = b.Owner + " demands at least " + amount(b.Resource, b.Limit)
	}
	if b.Per != "" {
		text += " for each " + b.Per
	}
	return text
}

// tightest returns one broken bound for each resource, as several limits on it are one fault.
func (s seating) tightest(kinds ...plan.BoundKind) (all []plan.Bound) {
	for _, b := range slices.SortedStableFunc(slices.Values(s.Bounds), func(a, b plan.Bound) int { return cmp.Compare(a.Limit, b.Limit) }) {
		if b.Broken() && slices.Contains(kinds, b.Kind) && !slices.ContainsFunc(all, func(o plan.Bound) bool { return lastKey(o.Resource) == lastKey(b.Resource) }) {
			all = append(all, b)
		}
	}
	return all
}

func (s seating) consequence() string {
	if s.Job.Engine == job.Slurm {
		return "so the job is refused or stays pending for ever"
	}
	return "so its pods are refused"
}

func clusterLimits(s seating) {
	for _, b := range s.tightest(plan.Most, plan.Least) {
		// Slurm may round a job up to whole cores or nodes, and so to a minimum.
		certain := s.never() == Error && (b.Kind != plan.Least || s.Job.Engine != job.Slurm || b.Resource == "node" || b.Need == 0)
		f := s.Report(ErrorIf(certain), b.At.Or(s.Job.At), "a task asks for %s, and %s, %s", amount(b.Resource, b.Need), allowance(b), s.consequence())
		if f.WithRemedy("ask for at most %s", amount(b.Resource, b.Limit)); b.Kind == plan.Least {
			f.WithRemedy("ask for at least %s", amount(b.Resource, b.Limit))
		} else if strings.HasPrefix(b.Owner, "the default") {
			f.WithRemedy("give the container a limit of its own")
		}
		s.offerPartitions(f)
	}
	if p, script := s.Partition, s.Job.Cluster.Allocation; p != nil && p.DefaultTime > 0 && !s.Job.Timeout.Given() && script != nil && !script.Open {
		s.Report(Note, s.Job.At, "with no --time, partition %s ends the job after %s", p.Name, amount("time", float64(p.DefaultTime))).WithRemedy("set --time")
	}
	if script := s.Job.Cluster.Allocation; script != nil && script.LastIndex.Known() {
		s.arrayLimits(script.LastIndex)
	}
	if j := s.Job; j.Engine == job.Kubernetes && !s.Cluster.RetriesByIndex() && j.Cluster.Pod != nil {
		for _, n := range s.in(j, job.KubernetesFormat, "spec.backoffLimitPerIndex") {
			s.Warn(n.At, "Kubernetes %s drops backoffLimitPerIndex, so all the indexes share their retries", s.Cluster.Version).WithRemedy("use backoffLimit, or a cluster of 1.29 or later")
		}
	}
}

// arrayLimits is for scripts alone, as gonogo splits its own arrays.
func (s seating) arrayLimits(last job.Value[int]) {
	c, tasks := s.Cluster, s.Job.TaskCount()
	switch {
	case c.MaxArraySize != nil && *c.MaxArraySize == 0:
		s.Fail(last.At, "arrays are switched off on %s, so the job is refused", c.Title()).WithRemedy("submit each task by itself; `gonogo convert` makes a job file that does")
	case c.MaxArraySize != nil && last.V >= *c.MaxArraySize:
		s.Fail(last.At, "the array reaches index %d, and MaxArraySize is %d, so the job is refused", last.V, *c.MaxArraySize).
			WithRemedy("keep the indexes within 0-%d, or `gonogo convert` it to a job file, whose arrays are split", *c.MaxArraySize-1)
	case c.MaxArrayTasks > 0 && tasks > c.MaxArrayTasks:
		s.Fail(last.At, "the array has %d tasks, and max_array_tasks is %d, so the job is refused", tasks, c.MaxArrayTasks).WithRemedy("split it, or `gonogo convert` it to a job file, whose arrays are split")
	case s.Seat.Queued > 0 && tasks > s.Seat.Queued:
		s.Report(s.never(), last.At, "the array has %d tasks, and you may have %d jobs submitted at once, so it is refused", tasks, s.Seat.Queued).
			WithRemedy("submit it in parts, or `gonogo convert` it to a job file, which does")
	}
}

func clusterQuota(s seating) {
	for _, b := range s.tightest(plan.Unstated) {
		// GKE's Autopilot fills them in.
		f := s.Report(ErrorIf(s.Cluster.Autoscaler != account.GKEAutoscaler), b.At.Or(s.Job.At), "%s counts %s, which the container does not state and no LimitRange fills in, so its pods are refused", b.Owner, b.Resource)
		if f.WithRemedy("set %s under resources", strings.Replace(lastKey(b.Resource), "cpu", "cpus", 1)); s.Job.Cluster.Pod != nil {
			f.WithRemedy("set %s under each container's resources.limits", lastKey(b.Resource))
		}
	}
	for _, b := range s.tightest(plan.Shared) {
		f := s.Report(s.never(), b.At.Or(s.Job.At), "a task needs %s, and %s, %s", amount(b.Resource, b.Need), allowance(b), s.consequence())
		f.WithRemedy("ask for at most %s, or have %s raised", amount(b.Resource, b.Limit), b.Owner)
		s.offerPartitions(f)
	}
	if s.Fits() {
		s.sharedQuota()
	}
}

// sharedQuota reports the worst that a quota does to a job of which one task fits.
func (s seating) sharedQuota() {
	var waits, narrows *plan.Bound
	width := float64(s.Job.Width())
	for _, b := range s.Bounds {
		if b.Kind != plan.Shared {
			continue
		}
		held, companions := s.heldByCompanions(b)
		if beside := (plan.Bound{Limit: b.Limit, Need: b.Need + held}); beside.Broken() {
			s.Report(s.never(), b.At.Or(s.Job.At), "a task needs %s while %s holds %s, and %s, so it never starts", amount(b.Resource, b.Need), prose.And(companions), prose.Number(held), allowance(b)).
				WithRemedy("ask for less in either, or have %s raised to %s", b.Owner, prose.Number(beside.Need))
			return
		}
		if (plan.Bound{Limit: b.Limit - b.Used, Need: b.Need + held}).Broken() {
			waits = &b
		}
		if left := (plan.Bound{Limit: b.Limit - held, Need: b.Need, Once: b.Once}); left.Times() < width {
			narrows, width = &b, left.Times()
		}
	}
	if b := waits; b != nil {
		s.Warn(b.At.Or(s.Job.At), "a task needs %s, and %s, with %s in use, so the job waits for others to end", amount(b.Resource, b.Need), allowance(*b), prose.Number(b.Used)).
			WithRemedy("wait, or end what is no longer needed")
	} else if b := narrows; b != nil {
		s.Warn(s.Job.Parallelism.At.Or(s.Job.Tasks.At, s.Job.At), "%s, so only %s of the %d tasks run at once", allowance(*b), prose.Number(width), s.Job.Width()).
			WithRemedy("set the parallelism to %s, or have %s raised", prose.Number(width), b.Owner)
	}
}

// heldByCompanions returns what one task of each companion that is up by then draws on the same limit.
func (s seating) heldByCompanions(b plan.Bound) (held float64, names []string) {
	for _, other := range s.Group.Jobs {
		if !other.Companion || s.Job.Companion || len(other.After) > 0 || !s.knowsCluster(other) {
			continue
		}
		for _, theirs := range s.fittings(other)[0].Bounds {
			if theirs.Kind == plan.Shared && theirs.Owner == b.Owner && theirs.Per == b.Per && theirs.Resource == b.Resource && !theirs.Broken() {
				held, names = held+theirs.Need, append(names, other.Name)
			}
		}
	}
	return held, names
}
