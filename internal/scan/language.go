package scan

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Language is a kind of file that may launch jobs, and that no reader reads.
type Language struct {
	// Files words such files, as in "gonogo does not read Makefiles".
	Files string

	names string // patterns of a file's name, in lower case
	// looks matches a text of this language that came without its name.
	looks func() *regexp.Regexp
	// code returns the text with blanks in place of what does not run.
	code  func(text string) string
	calls []call
	// hasCommands means that launch commands count, besides the calls.
	hasCommands bool
}

// call is a launch that a pattern finds, in a file that has one of the words that it needs.
type call struct {
	needs string
	// what names it, with $1 and $2 for the pattern's groups.
	what    string
	pattern func() *regexp.Regexp
}

var languages = []*Language{
	{
		Files: "notebooks", names: "*.ipynb", looks: pattern(`\A\s*\{\s*"(?:cells|nbformat)"`),
		code: codeCells, calls: pythonCalls, hasCommands: true,
	},
	{
		Files: "Snakemake workflows", names: "snakefile snakefile.* *.smk *.snakefile", looks: pattern(`(?m)^rule \w+:\s*$`),
		code: pythonCode, calls: []call{{"", "Snakemake $1 $2", pattern(`(?m)^[ \t]*(?:use )?(rule|checkpoint) ([\w*]+)(?::| from )`)}},
	},
	{
		Files: "Nextflow pipelines", names: "*.nf", looks: pattern(`(?m)^process \w+ \{`),
		code: withoutSlashComments, calls: []call{{"", "Nextflow $1 $2", pattern(`(?m)^[ \t]*(process|workflow)\b[ \t]*(\w*)\s*\{`)}},
	},
	{
		Files: "Nextflow's configuration", names: "*.config", looks: pattern(`(?m)^(?:process \{|process\.executor\b)`),
		code: withoutSlashComments, calls: []call{{"", "Nextflow $1 settings",
			pattern(`(?m)^[ \t]*(process|executor)(?:\s*\{|\.executor\b|\.name\b)`)}},
	},
	{
		Files: "WDL workflows", names: "*.wdl", looks: pattern(`(?m)^(?:task|workflow) \w+ \{`),
		code: withoutHashComments, calls: []call{{"", "WDL $1 $2", pattern(`(?m)^[ \t]*(task|workflow)[ \t]+(\w+)\s*\{`)}},
	},
	{
		Files: "Terraform", names: "*.tf", looks: pattern(`(?m)^resource "\w+" "`),
		code: func(text string) string { return withoutSlashComments(withoutHashComments(text)) }, calls: terraformResources,
	},
	{
		Files: "Python", names: "*.py", looks: pattern(`(?m)\A#!.*python|^(?:from [\w.]+ )?import [\w(]`),
		code: pythonCode, calls: pythonCalls, hasCommands: true,
	},
	{
		Files: "Makefiles", names: "makefile gnumakefile makefile.* *.mk justfile .justfile", looks: pattern(`(?m)^\.PHONY:|^\t@\w`),
		code: withoutEchoes, calls: beamRunner, hasCommands: true,
	},
	{
		Files: "this language", names: "*.r *.pl *.rb *.jl *.ps1 *.bat *.cmd *.fish jenkinsfile",
		code: withoutEchoes, calls: beamRunner, hasCommands: true,
	},
}

var terraformResources = []call{{"resource", "Terraform resource $1.$2", pattern(`(?m)^[ \t]*resource[ \t]+"?(` + strings.Join([]string{
	`google_compute_(?:region_)?instance(?:_template|_from_template)?`, `google_container_(?:cluster|node_pool)`,
	`google_tpu_(?:node|v2_\w+)`,
	`google_dataflow_(?:flex_template_)?job`, `google_dataproc_(?:cluster|job|batch)`, `google_cloud_run_v2_job`,
	`google_(?:workbench|notebooks)_instance`, `google_colab_runtime`,
	`aws(?:cc)?_sagemaker_cluster`, `aws_(?:spot_)?instance(?:_request)?`, `aws_launch_template`, `aws_eks_node_group`, `aws_emr_cluster`,
	`aws_batch_(?:compute_environment|job_definition|job_queue)`, `aws_sagemaker_(?:notebook_instance|training_job)`,
	`azurerm_(?:linux_|windows_)?virtual_machine`, `azurerm_batch_pool`, `kubernetes_(?:cron_job|job|pod)(?:_v1)?`,
}, "|") + `)"?[ \t]+"?([\w-]+)`)}}

var beamRunner = []call{{"runner", "Beam pipeline on Dataflow", pattern(`runner["']?[ =:,]+["']?(?i:DataflowRunner|dataflow)\b`)}}

// directives finds the first that a script has for a scheduler other than Slurm.
var directives = []call{
	{"#PBS", "PBS job", pattern(`(?ms)^#PBS[ \t]+-.*`)},
	{"#BSUB", "LSF job", pattern(`(?ms)^#BSUB[ \t]+-.*`)},
	{"#$", "Grid Engine job", pattern(`(?ms)^#\$[ \t]+-.*`)},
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
		if language.looks != nil && language.looks().MatchString(text) {
			return language
		}
	}
	return nil
}

// Launches returns those of a file in the language, in the order of the file.
func (l *Language) Launches(file *source.File) []job.Skipped {
	code := l.code(file.Text)
	found := callsIn(code, l.calls)
	if l.hasCommands {
		found = append(found, commandsIn(code)...)
	}
	return skipped(file, found, "gonogo does not read "+l.Files)
}

// Directives returns the job that a shell script asks of a scheduler other than Slurm.
func Directives(file *source.File) []job.Skipped {
	return skipped(file, callsIn(file.Text, directives), "gonogo reads only Slurm's directives")
}

// CommandsIn returns the launch commands in a file whose commands cannot be followed, for a reason.
func CommandsIn(file *source.File, reason string) []job.Skipped {
	launches := func(code string) []sighting { return append(commandsIn(code), callsIn(code, beamRunner)...) }
	if len(launches(file.Text)) == 0 {
		return nil // which spares most files the slower search for their messages
	}
	return skipped(file, launches(withoutEchoes(file.Text)), reason)
}

func callsIn(code string, calls []call) (found []sighting) {
	has := func(word string) bool { return strings.Contains(code, word) }
	for _, c := range calls {
		if c.needs != "" && !slices.ContainsFunc(strings.Fields(c.needs), has) {
			continue
		}
		for _, match := range c.pattern().FindAllStringSubmatchIndex(code, -1) {
			if definition().MatchString(lineBefore(code, match[0])) {
				continue
			}
			what := c.pattern().ExpandString(nil, c.what, code, match)
			found = append(found, sighting{match[0], strings.TrimSpace(string(what))})
		}
	}
	return found
}

var definition = pattern(`\b(?:def|class)[ \t]+$`)

func skipped(file *source.File, found []sighting, reason string) []job.Skipped {
	slices.SortStableFunc(found, func(a, b sighting) int { return cmp.Compare(a.offset, b.offset) })
	launches := make([]job.Skipped, len(found))
	for i, s := range found {
		launches[i] = job.Skipped{At: file.Span(s.offset, s.offset), What: s.what, Reason: reason}
	}
	return launches
}
