// Package scan finds the launches that no reader reads, so that a check can list them as skipped.
// It goes by tables of names, and evaluates nothing.
package scan

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// launchers has the subcommands with which each program starts a job or a machine. A program without any always does.
// Those that the reader of scripts knows are here too, as they may stand where it does not look.
var launchers = map[string][]string{
	"dsub": nil, "sbatch": nil, "srun": nil, "salloc": nil, "qsub": nil, "bsub": nil, "condor_submit": nil, "oarsub": nil, "snakemake": nil,
	"sky": {"launch", "exec", "jobs launch", "spot launch", "serve up", "jobs pool apply", "gpunode", "cpunode", "tpunode"},
	"gcloud": {
		"batch jobs submit", "ai custom-jobs create", "ai hp-tuning-jobs create", "ai-platform jobs submit", "ml-engine jobs submit",
		"compute instances create", "compute instances create-with-container", "compute instances bulk create",
		"compute instance-groups managed create", "compute instance-templates create",
		"compute tpus create", "compute tpus tpu-vm create", "compute tpus queued-resources create", "compute tpus execution-groups create",
		"dataflow jobs run", "dataflow flex-template run", "dataflow yaml run", "dataflow sql query",
		"dataproc jobs submit", "dataproc batches submit", "dataproc clusters create",
		"container clusters create", "container clusters create-auto", "container node-pools create",
		"run jobs create", "run jobs deploy", "run jobs execute",
		"workbench instances create", "notebooks instances create", "lifesciences pipelines run", "genomics pipelines run",
	},
	"aws": {
		"sagemaker create-training-job", "sagemaker create-processing-job", "sagemaker create-transform-job",
		"sagemaker create-hyper-parameter-tuning-job", "sagemaker create-cluster", "batch submit-job", "ecs run-task",
		"ec2 run-instances", "ec2 request-spot-instances", "ec2 request-spot-fleet", "ec2 create-fleet",
		"emr create-cluster", "emr-serverless start-job-run", "glue start-job-run", "omics start-run",
	},
	"az":        {"ml job create", "vm create", "batch job create", "batch task create"},
	"kubectl":   {"apply", "create", "replace", "run"},
	"helm":      {"install", "upgrade"},
	"argo":      {"submit"},
	"runai":     {"submit", "training submit"},
	"xpk":       {"workload create", "workload create-pathways", "cluster create"},
	"ray":       {"up", "submit", "job submit"},
	"dstack":    {"apply", "run"},
	"modal":     {"run"},
	"torchx":    {"run"},
	"flux":      {"batch", "submit"},
	"nextflow":  {"run", "kuberun"},
	"cromwell":  {"run", "submit"},
	"miniwdl":   {"run"},
	"terraform": {"apply"},
	"tofu":      {"apply"},
	"pcluster":  {"create-cluster"},
	"eksctl":    {"create cluster", "create nodegroup"},
}

// Command returns the name of the launch that some words start with, such as "aws batch submit-job", or "".
func Command(words []string) string {
	if len(words) == 0 {
		return ""
	}
	program := path.Base(words[0])
	subcommands, known := launchers[program]
	// Further on, --version is that of a TPU's software or of a chart.
	if !known || len(words) > 1 && words[1] == "--version" || slices.ContainsFunc(words[1:], onlyTells) {
		return ""
	}
	if subcommands == nil {
		return program
	}
	for _, subcommand := range subcommands {
		rest, found := cutSubcommand(words[1:], strings.Fields(subcommand))
		if found && (program != "kubectl" || subcommand != "create" || createsWorkload(rest)) {
			return program + " " + subcommand
		}
	}
	return ""
}

// onlyTells knows the flags with which a launcher starts nothing.
func onlyTells(flag string) bool {
	name, value, _ := strings.Cut(flag, "=")
	return slices.Contains([]string{"--help", "--dry-run", "--dryrun", "--test-only", "--lint"}, name) && value != "none"
}

// cutSubcommand passes over flags, their values and gcloud's release tracks among the words of a subcommand.
func cutSubcommand(args, subcommand []string) (rest []string, found bool) {
	for i, arg := range args {
		isValue := i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
		switch {
		case arg == subcommand[0]:
			if subcommand = subcommand[1:]; len(subcommand) == 0 {
				return args[i+1:], true
			}
		case !isValue && !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "$") && arg != "alpha" && arg != "beta":
			return nil, false
		}
	}
	return nil, false
}

// createsWorkload tells `kubectl create job` and `kubectl create -f` from the creation of a secret or a namespace.
func createsWorkload(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"job", "cronjob", "-f", "--filename", "-k"}, name)
	})
}

// commandStart matches what stands before a command on its line: nothing, a prompt, a quote, an operator, a key or a wrapper.
var commandStart = lazyregexp.New(`(?:^[ \t@+!%-]*|["'` + "`" + `;&|(!][ \t]*|` +
	`\b(?:run|script|command|entrypoint|then|do|time|sudo|exec|nohup|xargs):?[ \t]+|\b[A-Z_]+=\S*[ \t]+)$`)

// message matches the start of a line that only shows a command to a person.
var message = lazyregexp.New(`^[ \t]*(?:print|raise \w+|\w*(?i:log)\w*\.(?:debug|info|warning|error))\([frb]*["']`)

// commandsIn finds the launch commands in text of any language, written as a line or as a list of strings.
func commandsIn(text string) (found []launch) {
	isSeparator := func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
	end := 0
	for program := range strings.FieldsFuncSeq(text, isSeparator) {
		offset := end + strings.Index(text[end:], program)
		end = offset + len(program)
		if _, known := launchers[program]; !known {
			continue
		}
		before, rest := lineBefore(text, offset), text[offset:min(offset+maxCommandBytes, len(text))]
		what := Command(looseWords(rest))
		isRun := what != "" && !message().MatchString(before) && commandStart().MatchString(before)
		if isRun && (what != program || isCalled(before, rest[len(program):])) {
			found = append(found, launch{offset, what})
		}
	}
	return found
}

// maxCommandBytes is how far a subcommand is looked for, and how far back the start of its line.
const maxCommandBytes = 300

func lineBefore(text string, offset int) string {
	before := text[max(offset-maxCommandBytes, 0):offset]
	return before[strings.LastIndexByte(before, '\n')+1:]
}

func looseWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\\\"'`,[]()", r) })
}

var (
	// arguments matches a flag, a variable or a path, or the end of a string to which those are added.
	arguments = lazyregexp.New(`^[ \t]+(?:[-${%<\\]|[\w-]*[./][\w./]|["'][ \t]*\+)`)
	listStart = lazyregexp.New(`(?:\[|\bsystem2\(|^)[ \t]*["']$`)
	listGoes  = lazyregexp.New(`^["'][ \t]*(?:,|\][ \t]*\+)`)
)

// isCalled tells a program of one word from a mention of it in a message.
func isCalled(before, after string) bool {
	return arguments().MatchString(after) || listStart().MatchString(before) && listGoes().MatchString(after)
}

// Assignments returns the words that each variable of a shell script may start with, whichever branch sets it.
type Assignments func() map[string][][]string

var (
	assignment = lazyregexp.New(`\b(\w+)=((?:\\\n|[^\n;])*)`)
	variable   = lazyregexp.New(`^\$\{?\w+`)
)

// Variables finds a script's assignments on first use, as few scripts run a variable.
func Variables(script string) Assignments {
	return sync.OnceValue(func() map[string][][]string {
		const maxValues = 8
		values := map[string][][]string{}
		for _, match := range assignment().FindAllStringSubmatch(hashComment.blank(script), -1) {
			name, words := match[1], looseWords(match[2])
			isOutput := strings.HasPrefix(strings.TrimLeft(match[2], `"`), "`") || len(words) > 0 && words[0] == "$"
			if len(words) > 0 && !isOutput && variableName(words[0]) != name && len(values[name]) < maxValues {
				values[name] = append(values[name], words)
			}
		}
		return values
	})
}

// Command returns the name of a launch that some words may be, if the first is a variable, or "".
func (a Assignments) Command(words []string) string {
	const maxDepth = 2
	return a.command(words, maxDepth)
}

func (a Assignments) command(words []string, depth int) string {
	if depth == 0 || len(words) == 0 || variableName(words[0]) == "" {
		return ""
	}
	name := variableName(words[0])
	// One that is set elsewhere is mostly named after its program, as $GCLOUD is.
	for _, value := range append([][]string{{strings.ToLower(name)}}, a()[name]...) {
		filled := slices.Concat(value, words[1:])
		if what := cmp.Or(Command(filled), a.command(filled, depth-1)); what != "" {
			return what
		}
	}
	return ""
}

func variableName(word string) string { return strings.TrimLeft(variable().FindString(word), "${") }
