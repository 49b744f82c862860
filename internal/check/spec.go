package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// The ids of rules that adapters add their own tests to.
const (
	NoCommandRule   = "spec/no-command"
	NotHonouredRule = "spec/not-honoured"
	ShellSyntaxRule = "spec/shell-syntax"
)

func specRules() []Rule {
	return []Rule{{
		ID: Unreadable, Summary: "the file cannot be read as a job",
		Detail: "Its syntax is broken, its format is unknown or it is past a limit. Any fault in the keys and values of gonogo's own job file counts too. The exit status is 2.",
	}, {
		ID: string(job.UnknownKey), Summary: "the format has no such key",
		Detail: "A plain typing error is an error, with a suggestion. Any other key may be from a newer or older version, and is a warning.",
	}, {
		ID: string(job.RepeatedKey), Summary: "a key is set twice",
		Detail: "One of the two values is lost. camelCase and snake_case are the same key.",
	}, {
		ID: string(job.BadValue), Summary: "a value is not what its key takes",
		Detail: "Numbers may be written as strings, and a lone item stands for a list of one.",
	}, {
		ID: string(job.MissingField), Summary: "a required field is missing, or has a rival",
		Detail: "It is a warning where the launch command could supply the field.",
	}, {
		ID: string(job.Contradiction), Summary: "two fields exclude each other",
		Detail: "For example SkyPilot's infra beside cloud, or any_of beside ordered.",
	}, {
		ID: string(job.Placeholder), Summary: "a value is left for something else to fill in",
		Detail: "${VAR}, <ZONE> and {{ x }} leave their field unchecked.",
	}, {
		ID: ShellSyntaxRule, Summary: "a task's script is not valid shell",
		Detail: "An unclosed quote, bracket or if is an error. Anything else that does not parse is a warning, as a shell may take it. " +
			"So is a stray character after the last command of a lone SkyPilot task, which has done its work by then.",
	}, {
		ID: NoCommandRule, Summary: "the job has nothing to run",
		Detail: "A job needs run, or an image whose entry point does the work.",
	}, {
		ID: NotHonouredRule, Summary: "the engine cannot honour a field",
		Detail: "It is an error where the job would then do something else than it says, a warning where a safeguard is lost, and a note where the field has no meaning.",
		Job:    notSupported,
	}, {
		ID: string(job.BadPath), Summary: "a path cannot be used as it is written",
		Detail: "For dsub on Batch every path is a gs:// URL, with at most a * in its last part, and a folder needs the -recursive flag. " +
			"A job file's output cannot start with ~/.",
	}, {
		ID: string(job.MissingInput), Summary: "a file or folder that the job names does not exist",
		Detail: "Local inputs, task tables and working folders are looked for. An input that an earlier job writes need not exist yet. " +
			"A SkyPilot workdir outside the task's folder may be another machine's, so it is an error only in a run.",
	}}
}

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

// The ids of rules that adapters add their own tests to.
const (
	ImageRule     = "image/reference"
	GPUDriverRule = "deps/gpu-driver"
)

func imageRules() []Rule {
	return []Rule{{
		ID: ImageRule, Summary: "the container image's name is malformed",
		Detail: "A repository is lower-case and has no scheme, and one in Artifact Registry has a project, a repository and an image.",
		Job:    imageReference,
	}, {
		ID: GPUDriverRule, Summary: "the machine has a GPU and no driver",
		Detail: "Batch and Dataflow install one only if asked. It is an error where the job's commands plainly use the GPU.",
	}}
}

// Images returns every container image of a job.
func (p *Pass) Images(j *job.Job) []job.Value[string] {
	var all []job.Value[string]
	for _, n := range Find(j, p.Group.Traits.Paths.Images) {
		all = append(all, job.Write(n.Text, n.At))
	}
	if len(all) == 0 && j.Image.Known() && !field.IsPlaceholder(source.Text(j.Image.V, j.Image.At)) {
		all = append(all, j.Image)
	}
	return slices.DeleteFunc(all, func(image job.Value[string]) bool { return image.V == "" })
}

// The grammar of the OCI distribution specification.
var imageName = lazyregexp.New(
	`^([A-Za-z0-9.-]+(:\d+)?/)?` + imagePart + `(/` + imagePart + `)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$`,
)

const imagePart = `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`

// IsImageName reports whether a name is well formed.
func IsImageName(name string) bool { return imageName().MatchString(name) }

// Registry returns the host that an image is pulled from.
func Registry(image string) string {
	if host, _, ok := strings.Cut(image, "/"); ok && strings.ContainsAny(host, ".:") {
		return host
	}
	return "docker.io"
}

var imageFile = lazyregexp.New(`^[./]|\.(sif|simg|img|sqsh)$`)

func imageReference(p *Pass, j *job.Job) {
	for _, image := range p.Images(j) {
		_, bare, hasScheme := strings.Cut(image.V, "://")
		switch name := image.V; {
		case j.Supports.ImageFiles && (hasScheme || imageFile().MatchString(name)):
		case hasScheme:
			f := p.Fail(image.At, "an image's name has no scheme, so this cannot be pulled")
			f.WithRemedy("write %s", bare)
			f.Change(image, bare)
		case !IsImageName(name):
			p.Fail(image.At, "%q is no valid image name, so it cannot be pulled", name).
				WithRemedy("write it as HOST/PATH:TAG, with the path in lower case")
		}
	}
}
