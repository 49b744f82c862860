package check

import (
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// The ids of rules that adapters add their own tests to.
const (
	RangeRule    = "limit/range"
	ItemsRule    = "limit/items"
	DurationRule = "limit/duration"
	NameRule     = "limit/name"
	LabelRule    = "limit/label"
)

func limitRules() []Rule {
	return []Rule{{
		ID: RangeRule, Summary: "a number is outside what the service takes",
		Detail: "Tasks, parallelism, retries, priorities and workers each have a published range.",
	}, {
		ID: ItemsRule, Summary: "a list is longer than the service takes",
		Detail: "Batch takes one task group and one lifecycle policy, Vertex AI four pools and 100 variables, Kubernetes 20 failure rules.",
	}, {
		ID: DurationRule, Summary: "a duration is malformed, or longer than the service allows",
		Detail: "Google's APIs take only seconds, such as 3600s. Batch ends a job after 14 days, and Flex-start after 7.",
		Job:    durations,
	}, {
		ID: string(job.RequestSize), Summary: "the request is larger than the service takes",
		Detail: "Dataflow takes 10 MiB, Kubernetes 3 MiB, Batch about 1 MB, and Vertex AI 100,000 characters of arguments.",
	}, {
		ID: NameRule, Summary: "a name has characters or a length that the service refuses",
		Detail: "Most names are lower-case letters, digits and hyphens, up to 63 of them.",
	}, {
		ID: LabelRule, Summary: "a label breaks the service's rules",
		Detail: "Google's labels are lower-case letters, digits, _ and -, and a key starts with a letter. Kubernetes also allows capitals and dots.",
		Job:    labels,
	}}
}

func durations(p *Pass, j *job.Job) {
	const day = 24 * time.Hour
	timeouts := []job.Value[time.Duration]{j.Timeout}
	for _, n := range Find(j, p.Group.Traits.Paths.Timeouts) {
		if seconds, err := strconv.ParseFloat(strings.TrimSuffix(n.Text, "s"), 64); err == nil && strings.HasSuffix(n.Text, "s") {
			timeouts = append(timeouts, job.Write(time.Duration(min(seconds, 1e9))*time.Second, n.At))
		}
	}
	for _, timeout := range timeouts {
		switch {
		case j.Pools[0].Options[0].Purchase() == job.FlexStart && timeout.V > 7*day:
			p.Report(ErrorIf(j.Service == catalog.Vertex), timeout.At, "this is over 7 days, the longest that Flex-start gives").
				WithRemedy("shorten it, and resume from checkpoints")
		case j.Service == catalog.Batch && timeout.V > 14*day:
			p.Warn(timeout.At, "Batch takes this, but ends a job after 14 days all the same").WithRemedy("shorten it, and resume from checkpoints")
		}
	}
}

var (
	googleLabelKey   = lazyregexp.New(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	googleLabelValue = lazyregexp.New(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

func labels(p *Pass, j *job.Job) {
	if _, must := p.UsesCloud(j, j.Supports.Cloud); !must {
		return
	}
	const wanted = "lower-case letters, digits, _ and -"
	longest := 63
	if j.Service == catalog.Vertex {
		longest = 64
	}
	key := Naming{What: "label key", Form: googleLabelKey, Longest: longest, Wanted: wanted + ", with a letter first", Filler: "-"}
	value := Naming{What: "label value", Form: googleLabelValue, Longest: longest, Wanted: wanted, Filler: "-"}
	p.Labels(j, key, value)
}
