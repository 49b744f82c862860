// Package command finds the launches in a shell script, and turns each one's flags into the request that it would send.
package command

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// launch is one command that submits a job.
type launch struct {
	*field.Reader
	in      *field.Input
	command shell.Command
	at      source.Span // of the words that name the program
	args    []shell.Word
	flags   *source.Node
	// open means that an unknown variable may bring in more flags.
	open bool
}

type program struct {
	names []string
	read  func(*launch) *job.Group
}

func programs() []program {
	return []program{
		{[]string{"dsub"}, (*launch).dsub},
		{[]string{"sky launch", "sky jobs launch", "sky spot launch", "sky exec", "sky gpunode", "sky cpunode", "sky tpunode"}, (*launch).sky},
		{[]string{"gcloud compute instances create", "gcloud compute instances create-with-container"}, (*launch).instance},
		{[]string{"gcloud batch jobs submit"}, (*launch).batch},
		{[]string{"gcloud ai custom-jobs create", "gcloud ai hp-tuning-jobs create"}, (*launch).vertex},
		{[]string{"gcloud ai-platform jobs submit training", "gcloud ml-engine jobs submit training"}, (*launch).mlengine},
	}
}

// Read returns a group for each launch in the script, which may be none.
func Read(in *field.Input) ([]*job.Group, error) {
	commands, err := shell.Commands(in.File, in.Env)
	var groups []*job.Group
	for _, command := range commands {
		l := &launch{Reader: &field.Reader{}, in: in, command: command}
		if g := l.read(); g != nil {
			g.Remarks, g.Flags = l.Remarks(), l.flags
			groups = append(groups, g)
		}
	}
	return groups, err
}

var wrappers = strings.Fields("exec command time nohup sudo env nice timeout xargs uv uvx poetry pipenv conda run")

func (l *launch) read() *job.Group {
	words := l.command.Words
	if slices.Contains([]string{"echo", "printf"}, words[0].Text) || slices.ContainsFunc(words, func(w shell.Word) bool { return w.Text == "--help" }) {
		return nil
	}
	for i, word := range words {
		if i > 0 && !slices.Contains(wrappers, words[0].Text) {
			break
		}
		for _, p := range programs() {
			for _, name := range p.names {
				if l.match(strings.Fields(name), strings.TrimPrefix(path.Base(word.Text), "!"), words[i:]) {
					return p.read(l)
				}
			}
		}
	}
	l.at, l.args = words[0].At, words[1:]
	return l.beam()
}

// match passes over gcloud's release tracks, and over flags among the words of the command's name.
func (l *launch) match(name []string, program string, words []shell.Word) bool {
	if program != name[0] {
		return false
	}
	at, name := words[0].At, name[1:]
	var args []shell.Word
	for i, word := range words[1:] {
		switch previous := words[i].Text; {
		case len(name) > 0 && word.Text == name[0]:
			if name = name[1:]; word.At.Start > at.Start {
				at.End = word.At.End
			}
		case len(name) == 0 || strings.HasPrefix(word.Text, "-") || strings.HasPrefix(previous, "--") && !strings.Contains(previous, "="):
			args = append(args, word)
		case word.Text != "alpha" && word.Text != "beta":
			return false
		}
	}
	l.at, l.args = at, args
	return len(name) == 0
}

// require remarks on a flag without which the program refuses to start.
func (l *launch) require(flags *source.Node, names ...string) {
	for _, name := range names {
		if !flags.Has(name) && !l.open {
			l.Fail(job.MissingField, l.at, "the command is refused without --"+name, "add --"+name)
		}
	}
}

// exclusive remarks on flags that cannot be given together.
func (l *launch) exclusive(flags *source.Node, name string, others ...string) {
	for _, other := range others {
		if flags.Has(name) && flags.Has(other) {
			l.Fail(job.Contradiction, flags.Field(name).Key.At, "--"+name+" cannot be used together with --"+other+", so the command is refused", "keep one of them")
		}
	}
}

// input returns the script's input, pointed at a request that was put together from the flags.
func (l *launch) input(docs ...*source.Node) *field.Input {
	in := *l.in
	in.Docs, in.Root = docs, docs[0]
	return &in
}

// unsettle makes a default machine unknown where flags that cannot be seen may replace it.
func (l *launch) unsettle(g *job.Group) {
	for _, j := range g.Jobs {
		for _, option := range j.Pools[0].Options {
			if l.open && option.Machine.Origin != job.Written {
				option.Machine = job.Value[string]{At: l.at, Origin: job.Unknown}
			}
		}
	}
}
