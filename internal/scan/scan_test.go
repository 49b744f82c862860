package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

func listed(launches []job.SkippedLaunch) string {
	var lines []string
	for _, l := range launches {
		lines = append(lines, fmt.Sprint(l.At.Position().Line, ": ", l.What))
	}
	return strings.Join(lines, "; ")
}

func TestCommandsThatLaunch(t *testing.T) {
	variables := scan.Variables("RUN=sky\n# OLD=sbatch\nALL=\"$RUN launch\"\n")
	for line, want := range map[string]string{
		"/bin/aws --region r batch submit-job": "aws batch submit-job",
		"gcloud beta run jobs execute x":       "gcloud run jobs execute",
		"kubectl create -f job.yaml":           "kubectl create",
		"kubectl create secret generic s":      "",
		"sbatch --test-only job.sh":            "",
		"$GCLOUD batch jobs submit":            "gcloud batch jobs submit",
		"${ALL} task.yaml":                     "sky launch",
		"$OLD job.sh":                          "",
	} {
		words := strings.Fields(line)
		if got := scan.Command(words) + variables.Command(words); got != want {
			t.Errorf("%s launches %q, want %q", line, got, want)
		}
	}
}

// A command that is read in a script may also stand in a Makefile or a program, where it has to be listed as skipped.
func TestEveryCommandThatIsReadIsKnown(t *testing.T) {
	for _, f := range builtin.Adapters().Formats {
		for _, program := range f.Commands {
			for _, name := range program.Names {
				if program.Read != nil && scan.Command(strings.Fields(name)) == "" {
					t.Errorf("%q of the format %s is no launch, want it among the launchers", name, f.Name)
				}
			}
		}
	}
}

func TestLaunchesInOtherLanguages(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.py", "import sky\n'''sky.launch(t)'''\nsky.launch(t) # sky.exec(t)\nrun(['qsub', f])\n", "3: SkyPilot launch; 4: qsub"},
		{"a.py", "print('sbatch job.sh')\nmy_sbatch('--x')\n", ""},
		{"Makefile", "go:\n\techo sky launch\n\tsky launch a.yaml\n", "3: sky launch"},
		{"Snakefile", "checkpoint split:\n", "1: Snakemake checkpoint split"},
		{"a.nf", "// process old {\nworkflow {\n}\n", "2: Nextflow workflow"},
		{"a.config", "executor.name = 'slurm'\n", "1: Nextflow executor settings"},
		{"a.wdl", "task align {\n}\n", "1: WDL task align"},
		{"a.tf", "# resource \"aws_instance\" \"a\"\nresource \"aws_instance\" \"b\" {}\n", "2: Terraform resource aws_instance.b"},
	} {
		if got := listed(scan.Named(c.name).Launches(&source.File{Name: c.name, Text: c.text})); got != c.want {
			t.Errorf("%s with\n%s\nlaunches %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

func TestATemplateShowsItsFormatsMark(t *testing.T) {
	for text, want := range map[string]string{
		"{{ a }}\nkind: PyTorchJob\n":                    "2: PyTorchJob",
		`{"taskGroups": {{ a }}}`:                        "1: Batch job",
		"worker_pool_specs: {{ a }}":                     "1: Vertex AI job",
		"trainingInput: {{ a }}":                         "1: AI Platform job",
		"gonogo: {{ a }}":                                "1: gonogo job",
		"resources:\n  accelerators: {{ a }}\nrun: work": "1: SkyPilot task",
		"#!/bin/sh\n#SBATCH -p {{ a }}\nsrun ./a":        "2: sbatch script",
		"{{ a }}\nsky launch a.yaml":                     "2: sky launch",
		"kind: {{ a }}":                                  "",
	} {
		if got := listed(scan.Unparsed(&source.File{Text: text}, builtin.Adapters().Marks())); got != want {
			t.Errorf("%s\nlaunches %q, want %q", text, got, want)
		}
	}
}
