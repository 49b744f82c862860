package check

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

func limitRules() []Rule {
	return []Rule{{
		ID: "limit/range", Summary: "a number is outside what the service takes",
		Detail: "Tasks, parallelism, retries, priorities and workers each have a published range.",
		Job:    outOfRange,
	}, {
		ID: "limit/items", Summary: "a list is longer than the service takes",
		Detail: "Batch takes one task group and one lifecycle policy, Vertex AI four pools and 100 variables, Kubernetes 20 failure rules.",
		Job:    tooManyItems,
	}, {
		ID: "limit/duration", Summary: "a duration is malformed, or longer than the service allows",
		Detail: "Google's APIs take only seconds, such as 3600s. Batch ends a job after 14 days, and Flex-start after 7.",
		Job:    durations,
	}, {
		ID: string(job.RequestSize), Summary: "the request is larger than the service takes",
		Detail: "Dataflow takes 10 MiB, Kubernetes 3 MiB, Batch about 1 MB, and Vertex AI 100,000 characters of arguments.",
		Job:    requestSize,
	}, {
		ID: "limit/name", Summary: "a name has characters or a length that the service refuses",
		Detail: "Most names are lower-case letters, digits and hyphens, up to 63 of them.",
		Job:    names,
	}, {
		ID: "limit/label", Summary: "a label breaks the service's rules",
		Detail: "Google's labels are lower-case letters, digits, _ and -, and a key starts with a letter. Kubernetes also allows capitals and dots.",
		Job:    labels,
	}}
}

type bound struct {
	format    job.Format
	path      string
	low, high float64
}

const unbounded = math.MaxInt32

var ranges = []bound{
	{job.BatchFormat, "taskGroups.taskCount", 0, 100_000},
	{job.BatchFormat, "taskGroups.parallelism", 0, 5000},
	{job.BatchFormat, "taskGroups.taskCountPerNode", 0, 20},
	{job.BatchFormat, batchTask + ".maxRetryCount", 0, 10},
	{job.BatchFormat, "priority", 0, 99},
	{job.SkyPilotFormat, "resources.priority", -1000, 1000},
	{job.DataflowFormat, "num_workers", 0, 4000},
	{job.DataflowFormat, "max_num_workers", 0, 4000},
	{job.KubernetesFormat, "spec.backoffLimit", 0, unbounded},
	{job.KubernetesFormat, "spec.backoffLimitPerIndex", 0, unbounded},
	{job.KubernetesFormat, "spec.maxFailedIndexes", 0, 100_000},
	{job.KubernetesFormat, "spec.ttlSecondsAfterFinished", 0, unbounded},
	{job.KubernetesFormat, podSpec + ".activeDeadlineSeconds", 1, unbounded},
	{job.KubernetesFormat, podContainer + ".ports.containerPort", 1, 65535},
}

func outOfRange(p *Pass, j *job.Job) {
	for _, b := range ranges {
		for _, n := range p.in(j, b.format, b.path) {
			value, ok := number(n)
			// Batch counts the environments instead, where there are any.
			if !ok || b.low <= value && value <= b.high || lastKey(b.path) == "taskCount" && j.Tasks.Origin == job.Implied {
				continue
			}
			f := p.Fail(n.At, "%s is %s, and %s takes %s to %s", lastKey(b.path), n.Text, p.taker(j), prose.Number(b.low), prose.Number(b.high))
			// Fewer tasks would leave work undone; fewer of anything else only changes how it is done.
			if nearest := prose.Number(min(max(value, b.low), b.high)); lastKey(b.path) == "taskCount" {
				f.WithRemedy("split the job, or give each task more to do")
			} else {
				f.WithRemedy("use %s", nearest)
				f.Rewrite(n, nearest)
			}
		}
	}
}

// Each path names a list, or a map whose entries count.
var lengths = []bound{
	{job.BatchFormat, "taskGroups", 0, 1},
	{job.BatchFormat, "taskGroups.taskEnvironments", 0, 100_000},
	{job.BatchFormat, batchTask + ".lifecyclePolicies", 0, 1},
	{job.BatchFormat, "labels", 0, 63},
	{job.BatchFormat, "allocationPolicy.labels", 0, 61},
	{job.BatchFormat, "allocationPolicy.instanceFlexibilityPolicy.instanceSelections", 0, 50},
	{job.VertexFormat, vertexPool, 0, 4},
	{job.VertexFormat, vertexPool + ".containerSpec.env", 0, 100},
	{job.VertexFormat, vertexPool + ".pythonPackageSpec.env", 0, 100},
	{job.VertexFormat, vertexPool + ".pythonPackageSpec.packageUris", 0, 100},
	{job.VertexFormat, "labels", 0, 64},
	{job.DataflowFormat, "labels", 0, 64},
	{job.InstanceFormat, "labels", 0, 64},
	{job.InstanceFormat, "tags.items", 0, 64},
	{job.KubernetesFormat, "spec.podFailurePolicy.rules", 0, 20},
	{job.KubernetesFormat, "spec.podFailurePolicy.rules.onExitCodes.values", 0, 255},
}

func tooManyItems(p *Pass, j *job.Job) {
	for _, b := range lengths {
		key := lastKey(b.path)
		for _, parent := range p.in(j, b.format, "."+strings.TrimSuffix(strings.TrimSuffix(b.path, key), ".")) {
			count := len(parent.Get(key).List())
			if key == "labels" || key == "instanceSelections" {
				count = len(parent.Get(key).Entries())
			}
			if float64(count) > b.high {
				p.Fail(parent.Field(key).Key.At, "%s has %d entries, and %s takes at most %s", key, count, p.taker(j), prose.Number(b.high)).WithRemedy("remove the rest")
			}
		}
	}
	if instances := p.in(j, job.BatchFormat, "allocationPolicy.instances"); len(instances) > 1 {
		p.Warn(instances[1].At, "Batch uses only the first entry of instances").WithRemedy("list other machine types under instanceFlexibilityPolicy")
	}
}

var apiDuration = lazyregexp.New(`^\d+(\.\d{1,9})?s$`)

func durations(p *Pass, j *job.Job) {
	const day = 24 * time.Hour
	flex := j.Pools[0].Options[0].Purchase() == job.FlexStart
	check := func(d time.Duration, at source.Span) {
		switch {
		case flex && d > 7*day:
			p.Report(ErrorIf(j.Service == catalog.Vertex), at, "this is over 7 days, the longest that Flex-start gives").WithRemedy("shorten it, and resume from checkpoints")
		case j.Service == catalog.Batch && d > 14*day:
			p.Warn(at, "Batch takes this, but ends a job after 14 days all the same").WithRemedy("shorten it, and resume from checkpoints")
		}
	}
	check(j.Timeout.V, j.Timeout.At)
	for _, n := range p.find(j, paths{
		job.BatchFormat:  batchTask + ".maxRunDuration " + batchRunnable + ".timeout",
		job.VertexFormat: "jobSpec.scheduling.timeout jobSpec.scheduling.maxWaitDuration",
	}) {
		d, err := unit.Duration(n.Text)
		if _, isBare := number(n); isBare {
			d, err = unit.Duration(n.Text + "s")
		}
		if n.Kind == source.Scalar && !apiDuration().MatchString(n.Text) {
			f := p.Fail(n.At, "%s takes a duration only as seconds, not as %q", p.taker(j), n.Text)
			if f.WithRemedy("write it like 3600s"); err == nil {
				f.AddFix(n.Text+" becomes "+prose.Number(d.Seconds())+"s", source.Edit{At: n.At, New: strconv.Quote(prose.Number(d.Seconds()) + "s")})
			}
		} else if n != j.Native.Get("jobSpec", "scheduling", "maxWaitDuration") {
			check(d, n.At)
		}
	}
}

func requestSize(p *Pass, j *job.Job) {
	// Batch's page says 1 MB without saying which, so the larger is taken.
	limit := map[job.Format]int{job.BatchFormat: 1 << 20, job.KubernetesFormat: 3 << 20}[p.Group.Format]
	if limit > 0 && j.Native != nil && j.Native.Size() > limit {
		p.Fail(j.At, "the request is %d KiB, and %s takes %d", j.Native.Size()>>10, p.taker(j), limit>>10).WithRemedy("move scripts and each task's data into files")
	}
	for _, spec := range p.in(j, job.VertexFormat, vertexPool+".containerSpec "+vertexPool+".pythonPackageSpec") {
		total := 0
		for _, arg := range spec.Get("args").List() {
			total += utf8.RuneCountInString(arg.Text)
		}
		if total > 100_000 {
			p.Fail(spec.Get("args").At, "the arguments have %d characters, and Vertex AI takes 100000", total).WithRemedy("pass the data as a file")
		}
	}
}
