package check

import "github.com/gonogo-run/gonogo/internal/job"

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
	}, {
		ID: string(job.RequestSize), Summary: "the request is larger than the service takes",
		Detail: "Dataflow takes 10 MiB, Kubernetes 3 MiB, Batch about 1 MB, and Vertex AI 100,000 characters of arguments.",
	}, {
		ID: NameRule, Summary: "a name has characters or a length that the service refuses",
		Detail: "Most names are lower-case letters, digits and hyphens, up to 63 of them.",
	}, {
		ID: LabelRule, Summary: "a label breaks the service's rules",
		Detail: "Google's labels are lower-case letters, digits, _ and -, and a key starts with a letter. Kubernetes also allows capitals and dots.",
	}}
}
