// Package sbatch reads what Slurm's sbatch is asked for: by a script's directives, by the environment and on its command line.
package sbatch

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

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
	if directives := layOut(in.File).read; len(directives) > 0 {
		at = in.File.Span(directives[0].Start, directives[0].Start+len(mark))
	}
	return r.group(in, at, nil)
}

// opener returns the script that a command names, or its standard input for nil.
type opener func(name *source.Node) *source.File

// readArguments returns the job of a command line.
func readArguments(fields *field.Reader, in *field.Input, at source.Span, args []shell.Word, follow opener) *job.Group {
	r := &reader{Reader: fields}
	given, rest := r.options(args)
	for len(rest) > 0 && rest[0].Text == ":" {
		r.heterogeneous, r.open = true, true
		_, rest = r.options(rest[1:])
	}
	switch {
	case slices.ContainsFunc(given, func(o option) bool { return o.name == "version" || o.name == "help" || o.name == "usage" }):
		return nil
	case slices.ContainsFunc(given, func(o option) bool { return o.name == "wrap" }):
		return r.group(in, at, given)
	case len(rest) == 0:
		r.file = follow(nil)
	case r.open:
		// The word may as well be the value of an option that is not known.
	default:
		r.file = follow(rest[0].Node())
	}
	r.open = r.open || r.file == nil
	return r.group(in, at, given)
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
		r.lay(layer)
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

// lay lets one source's way of asking for memory replace another's. Within a source, two ways conflict.
func (r *reader) lay(layer []option) {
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
