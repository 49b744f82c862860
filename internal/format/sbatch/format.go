package sbatch

import (
	"errors"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "slurm"

// Format returns Slurm's batch script.
func Format() format.Format {
	return format.Format{
		Name:     Name,
		Traits:   job.FormatTraits{Title: "Slurm"},
		Rules:    rules(),
		Text:     true,
		Detect:   detect,
		Read:     readScript,
		Convert:  convert.Format{Work: convertWork},
		Commands: []command.Program{{Names: []string{"sbatch"}, Read: readCommand, IsWrapped: isWrapped}},
		Files:    []string{"*.sbatch", "*.slurm"},
		Mark:     scan.Mark{Needs: "#SBATCH", What: "sbatch script", Pattern: `(?ms)^#SBATCH[ \t].*`},
	}
}

func detect(in *field.Input) format.Match {
	if recognise(in.File) {
		return format.Certain
	}
	return format.No
}

// readScript adds the launches that the script makes, if it is in a language that can be read.
// Those by sbatch are left to their own scripts, as this one may well submit itself again.
func readScript(in *field.Input) ([]*job.Group, error) {
	g := format.ReadFunc(readDirectives).Group(in)
	launches, skipped, err := in.ReadScript(*in)
	firstLine, _, _ := strings.Cut(in.File.Text, "\n")
	if broken, ok := errors.AsType[*source.Error](err); ok && strings.HasSuffix(firstLine, "bash") {
		g.Remarks = append(g.Remarks, job.Remark{
			Kind: notAScript, At: broken.At, Remedy: "see what `bash -n` says",
			Message: broken.Message + "; sbatch takes it, and the job probably fails there",
		})
	}
	groups := []*job.Group{g}
	for _, other := range launches {
		if other.Format == Name {
			skipped.Add(job.Skipped{At: other.Jobs[0].At, What: "sbatch", Reason: "a job submits it; check the command by itself"})
		} else {
			groups = append(groups, other)
		}
	}
	// Within a job, srun starts a step on the job's own nodes.
	in.Skipped.Add(slices.DeleteFunc(skipped, func(s job.Skipped) bool { return s.What == "srun" })...)
	return groups, nil
}

func readCommand(l *command.Launch) *job.Group {
	return readArguments(l.Reader, l.In, l.At, l.Args, func(script *source.Node) *source.File {
		if script == nil {
			return l.StandardInput()
		}
		return l.Follow(script, "the script", job.MissingInput, source.MaxOtherBytes)
	})
}

// isWrapped takes only plain wrappers, as the word is often something else, and sbatch over ssh is another machine's.
func isWrapped(wrapper, _ []shell.Word) bool {
	return slices.Contains(strings.Fields("time command exec env nohup sudo retry"), wrapper[0].Text)
}

const (
	notAScript       job.RemarkKind = "spec/batch-script"
	ignoredDirective job.RemarkKind = "spec/ignored-directive"
	shortTime        job.RemarkKind = "spec/short-time"
)

func rules() []check.Rule {
	return []check.Rule{{
		ID: string(notAScript), Summary: "sbatch does not take the file as a script",
		Detail: "Its first two characters must be #!, and its lines must end as they do on Unix. " +
			"Broken bash is a warning, as it shows only when the job runs.",
	}, {
		ID: string(ignoredDirective), Summary: "sbatch passes over a directive",
		Detail: "It reads only lines that start with #SBATCH, and stops at the first command. ##SBATCH is taken as switched off on purpose.",
	}, {
		ID: string(shortTime), Summary: "a time limit in minutes looks like one in hours",
		Detail: "Slurm reads 2:00 as two minutes. " +
			"A multiple of five, such as 30:00, is taken as meant unless a comment on its line speaks of hours.",
	}, {
		ID: check.NotHonouredRule, Job: notRun,
	}}
}

func notRun(p *check.Pass, j *job.Job) {
	if p.Launching && !p.Failed(j, check.NotHonouredRule) {
		p.Fail(j.At, "gonogo checks an sbatch script, and does not run it").
			WithRemedy("submit it with sbatch, or make a job file of it with `gonogo convert`")
	}
}
