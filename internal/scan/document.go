package scan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// requests are other tools' files, each with the paths that identify it. A path may end in the values that it must have.
var requests = []struct{ what, paths string }{
	{"SageMaker training job", "ResourceConfig AlgorithmSpecification"},
	{"SageMaker processing job", "ProcessingResources"},
	{"SageMaker tuning job", "HyperParameterTuningJobConfig"},
	{"AWS Batch job", "jobQueue jobDefinition"},
	{"AWS Batch job definition", "jobDefinitionName"},
	{"AWS Batch compute environment", "computeEnvironmentName computeResources"},
	{"EC2 instance", "InstanceType ImageId"},
	{"CloudFormation resource", "Resources.*.Type=AWS::EC2::Instance|AWS::Batch::JobDefinition|AWS::Batch::ComputeEnvironment"},
	{"ParallelCluster cluster", "HeadNode Scheduling"},
	{"Azure ML job", "compute command environment"},
	{"dstack run", "type=task|service|dev-environment resources"},
	{"dstack run", "type=task commands"},
	{"Ray cluster", "cluster_name provider"},
	{"Kubeflow pipeline", "deploymentSpec.executors"},
	{"Kubeflow pipeline", "pipelineSpec.deploymentSpec"},
	{"Vertex AI training pipeline", "trainingTaskDefinition"},
	{"Dataflow template launch", "launchParameter"},
	{"Compute Engine instance", "machineType disks networkInterfaces"},
	{"Life Sciences pipeline", "actions resources.virtualMachine"},
	{"Snakemake profile", "executor=slurm|googlebatch|kubernetes|cluster-generic|lsf|aws-batch"},
	{"Snakemake profile", "cluster jobs"},
}

// Requests returns the launches among documents that no reader took.
func Requests(docs []*source.Node) (launches []job.SkippedLaunch) {
	for _, doc := range docs {
		for _, request := range requests {
			lacks := func(path string) bool { return lookUp(doc, path) == nil }
			if paths := strings.Fields(request.paths); !slices.ContainsFunc(paths, lacks) {
				at := doc.Field(paths[0]).Key.Span().Or(lookUp(doc, paths[0]).At)
				launches = append(launches, job.SkippedLaunch{At: at, What: request.what, Reason: "gonogo does not read this format"})
				break
			}
		}
	}
	return launches
}

func lookUp(doc *source.Node, pathAndValues string) *source.Node {
	path, values, hasValues := strings.Cut(pathAndValues, "=")
	for _, n := range doc.Find(path) {
		if doc.Is(source.Map) && (!hasValues || slices.Contains(strings.Split(values, "|"), n.String())) {
			return n
		}
	}
	return nil
}

// Steps returns the launch commands of a file that lists steps to run, as those of CI services and task runners do.
func Steps(file *source.File, docs []*source.Node) []job.SkippedLaunch {
	hasSteps := func(n *source.Node) bool { return n.Has("steps", "script", "cmds", "scripts") }
	if !slices.ContainsFunc(docs, func(doc *source.Node) bool { return doc.Holds(hasSteps) }) {
		return nil
	}
	const reason = "gonogo does not read the steps of a CI or task file"
	return append(CommandsIn(file, reason), skipped(file, marksIn(file.Text, connectorCalls), reason)...)
}

// connectorCalls are the steps with which Google's Workflows starts a job or a machine.
var connectorCalls = []Mark{{"googleapis.", "Workflows call of $1 $2", `\bcall"?:[ \t]*["']?googleapis\.` +
	`(batch|aiplatform|ml|dataflow|compute|run)\.[\w.]*?\.((?:jobs|\w+Jobs|trainingPipelines)\.(?:create|run)|` +
	`\w*[tT]emplates\.(?:launch|create)|instances\.insert)\b`}}

// IsTemplateName reports whether a file's name says that something must fill it in.
func IsTemplateName(name string) bool {
	endings := strings.Fields("j2 jinja jinja2 tpl tmpl template gotmpl tftpl in envsubst erb mustache")
	ending := filepath.Ext(name)
	lastWord := ending[strings.LastIndexAny(ending, ".-_")+1:] // as in job.yaml-template
	isProse := slices.Contains([]string{".md", ".rst", ".html"}, filepath.Ext(strings.TrimSuffix(name, ending)))
	return slices.Contains(endings, strings.ToLower(lastWord)) && !isProse
}

// IsTemplate reports whether a file's name or text says so.
func IsTemplate(file *source.File) bool {
	has := func(mark string) bool { return strings.Contains(file.Text, mark) }
	return IsTemplateName(file.Name) || slices.ContainsFunc([]string{"{{", "{%", "<%", "%{", "\n${"}, has)
}

// HasMark reports whether a text that does not parse has one of some formats' marks, and so was meant as a job's document.
func HasMark(file *source.File, marks []Mark) bool { return len(marksIn(file.Text, marks)) > 0 }

// Unparsed returns the launches in a template, or in another text that cannot be parsed: its marks, or else its commands.
func Unparsed(file *source.File, marks []Mark) []job.SkippedLaunch {
	reason := "the file does not parse"
	if IsTemplate(file) {
		reason = "it is in a template; fill that in, and check the result"
	}
	if jobs := skipped(file, marksIn(file.Text, marks), reason); len(jobs) > 0 {
		return jobs
	}
	return CommandsIn(file, reason)
}
