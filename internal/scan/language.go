package scan

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Language is a kind of file that may launch jobs, and that no reader reads.
type Language struct {
	// Files words such files, as in "gonogo does not read Makefiles".
	Files string

	names string // patterns of a file's name, in lower case
	// looks matches a text of this language that came without its name.
	looks string
	// code returns the text with blanks in place of what does not run, and so keeps every offset and line.
	code  func(text string) string
	calls []Mark
	// hasCommands means that launch commands count, besides the calls.
	hasCommands bool
}

// Mark is a launch that a pattern finds in a text.
type Mark struct {
	// Needs are words of which the text must have one. Most texts have none, which spares compiling the pattern.
	Needs string
	// What names the launch, with $1 and $2 for the pattern's groups.
	What    string
	Pattern string
}

var languages = []*Language{
	{
		Files: "notebooks", names: "*.ipynb", looks: `\A\s*\{\s*"(?:cells|nbformat)"`,
		code: codeCells, calls: pythonCalls, hasCommands: true,
	},
	{
		Files: "Snakemake workflows", names: "snakefile snakefile.* *.smk *.snakefile", looks: `(?m)^rule \w+:\s*$`,
		code: pythonCode, calls: []Mark{{"rule checkpoint", "Snakemake $1 $2", `(?m)^[ \t]*(?:use )?(rule|checkpoint) ([\w*]+)(?::| from )`}},
	},
	{
		Files: "Nextflow pipelines", names: "*.nf", looks: `(?m)^process \w+ \{`,
		code: slashComment.blank, calls: []Mark{{"process workflow", "Nextflow $1 $2", `(?m)^[ \t]*(process|workflow)\b[ \t]*(\w*)\s*\{`}},
	},
	{
		Files: "Nextflow's configuration", names: "*.config", looks: `(?m)^(?:process \{|process\.executor\b)`,
		code: slashComment.blank, calls: []Mark{{"process executor", "Nextflow $1 settings",
			`(?m)^[ \t]*(process|executor)(?:\s*\{|\.executor\b|\.name\b)`}},
	},
	{
		Files: "WDL workflows", names: "*.wdl", looks: `(?m)^(?:task|workflow) \w+ \{`,
		code: hashComment.blank, calls: []Mark{{"task workflow", "WDL $1 $2", `(?m)^[ \t]*(task|workflow)[ \t]+(\w+)\s*\{`}},
	},
	{
		Files: "Terraform", names: "*.tf", looks: `(?m)^resource "\w+" "`,
		code: func(text string) string { return slashComment.blank(hashComment.blank(text)) }, calls: terraformResources,
	},
	{
		Files: "Python", names: "*.py", looks: `(?m)\A#!.*python|^(?:from [\w.]+ )?import [\w(]`,
		code: pythonCode, calls: pythonCalls, hasCommands: true,
	},
	{
		Files: "Makefiles", names: "makefile gnumakefile makefile.* *.mk justfile .justfile", looks: `(?m)^\.PHONY:|^\t@\w`,
		code: echo.blank, calls: beamRunner, hasCommands: true,
	},
	{
		Files: "this language", names: "*.r *.pl *.rb *.jl *.ps1 *.bat *.cmd *.fish jenkinsfile",
		code: echo.blank, calls: beamRunner, hasCommands: true,
	},
}

var terraformResources = []Mark{{"resource", "Terraform resource $1.$2", `(?m)^[ \t]*resource[ \t]+"?(` + strings.Join([]string{
	`google_compute_(?:region_)?instance(?:_template|_from_template)?`, `google_container_(?:cluster|node_pool)`,
	`google_tpu_(?:node|v2_\w+)`,
	`google_dataflow_(?:flex_template_)?job`, `google_dataproc_(?:cluster|job|batch)`, `google_cloud_run_v2_job`,
	`google_(?:workbench|notebooks)_instance`, `google_colab_runtime`,
	`aws(?:cc)?_sagemaker_cluster`, `aws_(?:spot_)?instance(?:_request)?`, `aws_launch_template`, `aws_eks_node_group`, `aws_emr_cluster`,
	`aws_batch_(?:compute_environment|job_definition|job_queue)`, `aws_sagemaker_(?:notebook_instance|training_job)`,
	`azurerm_(?:linux_|windows_)?virtual_machine`, `azurerm_batch_pool`, `kubernetes_(?:cron_job|job|pod)(?:_v1)?`,
}, "|") + `)"?[ \t]+"?([\w-]+)`}}

var beamRunner = []Mark{{"runner", "Beam pipeline on Dataflow", `runner["']?[ =:,]+["']?(?i:DataflowRunner|dataflow)\b`}}

// directives finds the first that a script has for a scheduler other than Slurm.
var directives = []Mark{
	{"#PBS", "PBS job", `(?ms)^#PBS[ \t]+-.*`},
	{"#BSUB", "LSF job", `(?ms)^#BSUB[ \t]+-.*`},
	{"#$", "Grid Engine job", `(?ms)^#\$[ \t]+-.*`},
}

// Named returns the language that a file's name shows, or nil.
func Named(name string) *Language {
	base := strings.ToLower(filepath.Base(name))
	if slices.Contains([]string{".yaml", ".yml", ".json", ".sh", ".md"}, filepath.Ext(base)) {
		return nil
	}
	for _, language := range languages {
		for glob := range strings.FieldsSeq(language.names) {
			if matches, _ := filepath.Match(glob, base); matches {
				return language
			}
		}
	}
	return nil
}

// Resembled returns the language that the start of a text looks like, or nil.
func Resembled(text string) *Language {
	const startBytes = 8 << 10
	text = text[:min(len(text), startBytes)]
	for _, language := range languages {
		if language.looks != "" && regexp.MustCompile(language.looks).MatchString(text) {
			return language
		}
	}
	return nil
}

// Launches returns those of a file in the language, in the order of the file.
func (l *Language) Launches(file *source.File) []job.SkippedLaunch {
	code := l.code(file.Text)
	found := marksIn(code, l.calls)
	if l.hasCommands {
		found = append(found, commandsIn(code)...)
	}
	return skipped(file, found, "gonogo does not read "+l.Files)
}

// Directives returns the job that a shell script asks of a scheduler other than Slurm.
func Directives(file *source.File) []job.SkippedLaunch {
	return skipped(file, marksIn(file.Text, directives), "gonogo reads only Slurm's directives")
}

// CommandsIn returns the launch commands in a file whose commands cannot be followed, for a reason.
func CommandsIn(file *source.File, reason string) []job.SkippedLaunch {
	launches := func(code string) []launch { return append(commandsIn(code), marksIn(code, beamRunner)...) }
	if len(launches(file.Text)) == 0 {
		return nil // which spares most files the slower search for their messages
	}
	return skipped(file, launches(echo.blank(file.Text)), reason)
}

var definition = lazyregexp.New(`\b(?:def|class)[ \t]+$`)

func marksIn(code string, marks []Mark) (found []launch) {
	has := func(word string) bool { return strings.Contains(code, word) }
	for _, mark := range marks {
		if !slices.ContainsFunc(strings.Fields(mark.Needs), has) {
			continue
		}
		pattern := regexp.MustCompile(mark.Pattern)
		for _, match := range pattern.FindAllStringSubmatchIndex(code, -1) {
			if !definition().MatchString(lineBefore(code, match[0])) {
				what := pattern.ExpandString(nil, mark.What, code, match)
				found = append(found, launch{match[0], strings.TrimSpace(string(what))})
			}
		}
	}
	return found
}

// launch is one that was found at an offset of a text.
type launch struct {
	offset int
	what   string
}

func skipped(file *source.File, found []launch, reason string) (all []job.SkippedLaunch) {
	slices.SortStableFunc(found, func(a, b launch) int { return a.offset - b.offset })
	for _, l := range found {
		all = append(all, job.SkippedLaunch{At: file.Span(l.offset, l.offset), What: l.what, Reason: reason})
	}
	return all
}

// pythonCalls are the calls with which each SDK starts a job or a machine.
var pythonCalls = []Mark{
	{"aiplatform vertexai", "Vertex AI $1", `\b(CustomJob(?:\.from_local_script)?|Custom(?:Container|PythonPackage)?TrainingJob|` +
		`HyperparameterTuningJob|PipelineJob|AutoML\w+TrainingJob|create_custom_job|create_hyperparameter_tuning_job|` +
		`create_training_pipeline|create_pipeline_job|create_batch_prediction_job|batch_predict)\(`},
	{"batch_v1", "Batch create_job", `\.create_job\(`},
	{"compute_v1", "Compute Engine $1", `\b((?:Bulk)?InsertInstanceRequest)\(`},
	{"instance_resource", "Compute Engine instances.insert", `\.insert(?:_unary)?\([^()]*\binstance_resource\b`},
	{"tpu_v2", "Cloud TPU $1", `\.(create_node|create_queued_resource)\(`},
	{"dataflow_v1beta3", "Dataflow $1", `\.(launch_flex_template|launch_template|create_job_from_template)\(`},
	{"dataproc_v1", "Dataproc $1", `\.(submit_job|submit_job_as_operation|create_batch|create_cluster)\(`},
	{"instances()", "Compute Engine instances.$1", `\binstances(?:\(\))?[\s\\]*\.(insert|bulkInsert)\(`},
	{"emplates()", "Dataflow $1.$2", `\b(templates|flexTemplates)(?:\(\))?[\s\\]*\.(launch|create)\(`},
	{"trainingInput training_input taskGroups", "Google API jobs.create", `\bjobs(?:\(\))?[\s\\]*\.create\(`},
	{"DataflowRunner", "Beam pipeline on Dataflow", `(?s)["'=]DataflowRunner\b.*|\bDataflowRunner\(.*`},
	{"google_cloud_pipeline_components", "Vertex AI $1",
		`\b(Custom\w*TrainingJob\w*Op|create_custom_training_job_\w*from_component)\(`},
	{"kfp", "Kubeflow pipeline", `@(?:\w+\.)*pipeline\b`},
	{"airflow", "Airflow $1", `\b((?:CreateCustom\w*TrainingJob|CreateHyperparameterTuningJob|` +
		`CloudBatchSubmitJob|MLEngine\w*Training\w*|Dataproc(?:Submit|Create)\w+|` +
		`Data[Ff]low(?:Python|Java|Template|Create\w+Job|TemplatedJobStart|StartFlexTemplate)|BeamRun\w+Pipeline|` +
		`SageMaker(?:Training|Processing|Tuning|Transform)|(?:Aws|AWS)?Batch|KubernetesPod|KubernetesJob|GKEStart(?:Pod|Job)|` +
		`ComputeEngineInsertInstance|EC2CreateInstance)Operator)\(`},
	{"sky.", "SkyPilot $1", `\bsky\.(launch|exec|jobs\.launch|spot_launch)\(`},
	{"submitit", "submitit $1", `\.(submit|map_array|submit_array)\(`},
	{"#SBATCH", "sbatch script", `(?s)#SBATCH[ \t]+-.*`},
	{"dask_jobqueue", "Dask $1", `\b((?:SLURM|PBS|SGE|LSF|HTCondor)Cluster)\(`},
	{"create_namespaced_", "Kubernetes $1", `\.(create_namespaced_(?:job|cron_job|pod|custom_object))\(`},
	{"TrainerClient TrainingClient", "Kubeflow $1", `(?:[Cc]lient|\))\.(train|create_job)\(`},
	{"JobSubmissionClient", "Ray submit_job", `\.submit_job\(`},
	{"sagemaker", "SageMaker $1", `(?:^|[^\w.]|\bsagemaker\.(?:\w+\.)*)` +
		`(Estimator|PyTorch|TensorFlow|HuggingFace|SKLearn|XGBoost|MXNet|` +
		`JumpStartEstimator|ModelTrainer|HyperparameterTuner|(?:Script|SKLearn|PyTorch|PySpark|Framework)?Processor)\(`},
	{"boto", "AWS $1", `\.(create_(?:training|processing|transform|hyper_parameter_tuning)_job|run_instances|create_instances|` +
		`request_spot_instances|create_fleet|submit_job|run_job_flow|run_task)\(`},
	{"azure.ai.ml", "Azure ML job", `\.jobs\.create_or_update\(`},
	{"azureml", "Azure ML $1", `\b(ScriptRunConfig)\(`},
	{"modal.", "Modal function", `@(?:app|stub)\.(?:function|cls)\(`},
	{"metaflow", "Metaflow @$1 step", `@(batch|kubernetes)\b`},
}

// comment matches what a language does not run.
type comment func() *regexp.Regexp

var (
	hashComment  = comment(lazyregexp.New(`(?m)^[ \t]*#.*`))
	slashComment = comment(lazyregexp.New(`(?m)^[ \t]*//.*|(?s)^[ \t]*/\*.*?\*/`))
	echo         = comment(lazyregexp.New(`(?m)(?:^[ \t]*|[ \t])##? .*|^[ \t]*#.*|` +
		`\b(?:echo|printf|Write-Host)[ \t]+(?:"[^"\n]*"|'[^'\n]*'|[^;&|\n])*`))
)

func (c comment) blank(text string) string {
	code := []byte(text)
	for _, match := range c().FindAllStringIndex(text, -1) {
		blank(code[match[0]:match[1]])
	}
	return string(code)
}

func blank(part []byte) {
	for i, b := range part {
		if b != '\n' {
			part[i] = ' '
		}
	}
}

// pythonCode blanks comments, and the strings that are statements of their own, as docstrings are.
func pythonCode(text string) string {
	code, depth := []byte(text), 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		case '#':
			rest, _, _ := strings.Cut(text[i:], "\n")
			blank(code[i : i+len(rest)])
			i += len(rest)
		case '"', '\'':
			end := i + stringLength(text[i:])
			startsLine := depth == 0 && strings.Trim(lineBefore(text, i), " \tr") == ""
			if startsLine && !strings.HasSuffix(strings.TrimRight(text[:i], " \t\r\n"), `\`) {
				blank(code[i:end])
			}
			i = end - 1
		}
	}
	return string(code)
}

// stringLength measures the Python string that a text starts with. One that is not closed ends with its line.
func stringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		case text[i] == '\n' && len(quote) == 1:
			return i
		}
	}
	return len(text)
}

// codeCells keeps only the code of a notebook, with each of its lines where it stands in the JSON.
func codeCells(text string) string {
	docs, err := source.Parse(&source.File{Text: text})
	if err != nil || len(docs) == 0 {
		return ""
	}
	code := bytes.Repeat([]byte{' '}, len(text))
	for _, cell := range docs[0].Get("cells").List() {
		lines := cell.Get("source").List()
		if cell.Get("cell_type").String() != "code" {
			continue
		}
		var whole strings.Builder
		for _, line := range lines {
			whole.WriteString(line.Text)
		}
		rest := pythonCode(whole.String())
		for _, line := range lines {
			// A string's JSON is longer than its text by the quotes at least, so there is room for a line's end.
			copy(code[line.At.Start:line.At.End], rest[:len(line.Text)]+"\n")
			code[line.At.Start-1], rest = '\n', rest[len(line.Text):]
		}
	}
	return string(code)
}
