// Package sbatch reads what Slurm's sbatch is asked for: by a script's directives, by the environment and on its command line.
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
		Convert:  convert.FormatPart{Work: convertWork},
		Commands: []command.Program{{Names: []string{"sbatch"}, Read: readCommand, IsWrapped: isWrapped}},
		Files:    []string{"*.sbatch", "*.slurm"},
		Mark:     scan.Mark{Needs: "#SBATCH", What: "sbatch script", Pattern: `(?ms)^#SBATCH[ \t].*`},
	}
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
			skipped.Add(job.SkippedLaunch{At: other.Jobs[0].At, What: "sbatch", Reason: "a job submits it; check the command by itself"})
		} else {
			groups = append(groups, other)
		}
	}
	// Within a job, srun starts a step on the job's own nodes.
	in.Skipped.Add(slices.DeleteFunc(skipped, func(s job.SkippedLaunch) bool { return s.What == "srun" })...)
	return groups, nil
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

type reader struct {
	*field.Reader
	inScript bool
	// open means that some options could not be read, and heterogeneous that the job has several parts.
	open, heterogeneous bool

	file    *source.File // nil where the script is not known
	inForce map[string]option
}

// readDirectives returns a script's job, as plain `sbatch SCRIPT` would submit it.
func readDirectives(fields *field.Reader, in *field.Input) *job.Group {
	r := &reader{Reader: fields, file: in.File}
	at := in.File.Span(0, 0)
	if lines := findDirectives(in.File).read; len(lines) > 0 {
		at = in.File.Span(lines[0].Start, lines[0].Start+len(mark))
	}
	return r.group(in, at, nil)
}

// readCommand returns the job of a command line, with the script that it names or is fed.
func readCommand(l *command.Launch) *job.Group {
	r := &reader{Reader: l.Reader}
	given, rest := r.options(l.Args)
	for len(rest) > 0 && rest[0].Text == ":" {
		r.heterogeneous, r.open = true, true
		_, rest = r.options(rest[1:])
	}
	switch {
	case slices.ContainsFunc(given, func(o option) bool { return o.name == "version" || o.name == "help" || o.name == "usage" }):
		return nil
	case slices.ContainsFunc(given, func(o option) bool { return o.name == "wrap" }):
		return r.group(l.In, l.At, given)
	case len(rest) == 0:
		r.file = l.StandardInput()
	case r.open:
		// The word may as well be the value of an option that is not known.
	default:
		r.file = l.Follow(rest[0].Node(), "the script", job.MissingInput, source.MaxOtherBytes)
	}
	r.open = r.open || r.file == nil
	return r.group(l.In, l.At, given)
}

// variables are those that stand for an option that is checked.
var variables = [][2]string{
	{"SBATCH_ACCOUNT", "account"}, {"SBATCH_PARTITION", "partition"}, {"SBATCH_QOS", "qos"},
	{"SBATCH_TIMELIMIT", "time"}, {"SBATCH_CONSTRAINT", "constraint"},
	{"SBATCH_GRES", "gres"}, {"SBATCH_GPUS", "gpus"}, {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
	{"SBATCH_MEM_PER_NODE", "mem"}, {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
}

// group lays the environment over the script, and the command line over both.
func (r *reader) group(in *field.Input, at source.Span, given []option) *job.Group {
	var written, inherited []option
	if r.file != nil {
		written = r.script(r.file)
	}
	for _, v := range variables {
		if in.Env == nil {
			break
		} else if value, _ := in.Env(v[0]); value != "" {
			inherited = append(inherited, option{name: v[1], key: at, value: shell.Word{Text: value, At: at}})
		}
	}
	r.inForce = map[string]option{}
	for _, layer := range [][]option{written, inherited, given} {
		r.apply(layer)
	}
	j := r.job(at)
	j.Name = in.JobName(r.inForce["job-name"].value.Text)
	if isTemplate(j.Name) {
		j.Name = in.JobName()
	}
	j.Native = source.NewMap(at)
	for _, o := range slices.Concat(written, given) {
		if r.inForce[o.name].key == o.key {
			value := source.Text(o.value.Text, o.value.At.Or(o.key))
			j.Native.Fields = append(j.Native.Fields, source.Field{Key: source.Text(o.name, o.key), Value: value})
		}
	}
	r.keepSubmission(j, given)
	return &job.Group{Name: j.Name, Jobs: []*job.Job{j}}
}

// apply lets one source's way of asking for memory replace another's. Within a source, two ways conflict.
func (r *reader) apply(layer []option) {
	ways := []string{"mem", "mem-per-cpu", "mem-per-gpu"}
	var way string
	for i, o := range layer {
		// People expect these two to add up.
		isRepeated := slices.ContainsFunc(layer[:i], func(earlier option) bool { return earlier.name == o.name })
		if lost := r.inForce[o.name]; (o.name == "gres" || o.name == "constraint") && isRepeated && lost.value.Text != o.value.Text {
			r.Doubt(job.RepeatedKey, o.key,
				"this --"+o.name+" replaces the earlier one, so the job goes without "+lost.value.Text, "join the two with a comma, or keep one")
		}
		if slices.Contains(ways, o.name) {
			if way != "" && way != o.name {
				r.Fail(job.Contradiction, o.key, "--"+o.name+" cannot be used together with --"+way+", so sbatch refuses the job", "keep one of them")
			}
			way = o.name
			for _, name := range ways {
				delete(r.inForce, name)
			}
		}
		r.inForce[o.name] = o
	}
}

// keepSubmission keeps the script's text, and what repeats the submission unless something in it is left to fill in.
func (r *reader) keepSubmission(j *job.Job, given []option) {
	a := j.Cluster.Allocation
	if wrap, ok := r.inForce["wrap"]; ok {
		j.Script, a.Text = job.Write(wrap.value.Text, wrap.value.At), "#!/bin/sh\n"
	} else if r.file != nil {
		j.Script, a.Text = job.Write(r.file.Text, r.file.Span(0, 0)), r.file.Text
	}
	for _, o := range given {
		if o.name != "wrap" && o.name != "wait" && !isTemplate(o.value.Text) {
			a.Options = append(a.Options, strings.TrimSuffix("--"+o.name+"="+o.value.Text, "="))
		}
	}
	hasPlaceholder := slices.ContainsFunc(r.Remarks(), func(remark job.Remark) bool { return remark.Kind == job.Placeholder })
	if hasPlaceholder || r.open && (r.heterogeneous || r.file == nil) {
		a.Text = ""
	}
}

func isTemplate(text string) bool {
	return strings.ContainsAny(text, "${") || strings.Contains(text, "%(") || field.IsPlaceholder(source.Text(text, source.Span{}))
}
