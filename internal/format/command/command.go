// Package command finds the launches in a shell script, and turns each one's flags into the request that it would send.
package command

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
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
	// takesName means that the first argument without a flag is a name or a file, and so hides no flags.
	takesName bool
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
		{[]string{"sbatch"}, (*launch).sbatch},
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
	var last *job.Group // the launch just before, if that is what it was
	variables := scan.Variables(in.File.Text)
	for _, command := range commands {
		l := &launch{Reader: &field.Reader{}, in: in, command: command}
		if first := command.Words[0]; last != nil && strings.HasPrefix(first.Text, "--") {
			last.Remarks = append(last.Remarks, job.Remark{
				Kind: job.BadValue, Certain: true, At: first.At, Message: "the launch ends before this line, so it is made without these flags",
				Remedy: "end the line above with a backslash, and leave no comment or blank line inside the command",
			})
			last = nil
		} else if last = l.read(); last != nil {
			last.Remarks, last.Flags = l.Remarks(), l.flags
			groups = append(groups, last)
			if isEscapedSpace(command.Words[len(command.Words)-1]) {
				last = nil // the space has its own finding, which explains the flags that follow
			}
		} else {
			l.skipUnread()
			l.skipThroughVariable(variables)
		}
	}
	return groups, err
}

// talkers are commands that name a program without running it.
var talkers = strings.Fields("echo printf log info logger which type hash man install grep alias")

func (l *launch) read() *job.Group {
	words := l.command.Words
	if words[0].Text == "eval" {
		words = splitAgain(words...)
	}
	if slices.ContainsFunc(words, func(w shell.Word) bool { return w.Text == "--help" }) || slices.Contains(talkers, words[0].Text) {
		return nil
	}
	// Any command may wrap a launch: time, retry, docker run. Then only flags tell a launch from a mention.
	const maxWrapping = 16
	for i, word := range words[:min(len(words), maxWrapping)] {
		if i > 0 && (slices.Contains(talkers, word.Text) || !slices.ContainsFunc(words[i:], isLaunchArgument)) {
			break
		}
		if read := l.program(words[i:]); read != nil && (i == 0 || l.isWrapped(path.Base(word.Text), words[0], words[i-1])) {
			l.command.DirUnknown = l.command.DirUnknown || slices.Contains([]string{"docker", "podman", "ssh"}, words[0].Text)
			return read(l)
		}
	}
	l.at, l.args = words[0].At, words[1:]
	return l.beam()
}

func isLaunchArgument(w shell.Word) bool {
	return strings.HasPrefix(w.Text, "--") || strings.HasSuffix(w.Text, ".yaml")
}

// isWrapped is stricter for the programs whose one word is often something else. sbatch over ssh is another machine's.
func (l *launch) isWrapped(program string, first, previous shell.Word) bool {
	if program == "sbatch" {
		return slices.Contains(strings.Fields("time command exec env nohup sudo retry"), first.Text)
	}
	return program != "dsub" || l.wrapsDsub(previous)
}

// wrapsDsub tells the program from a folder, a package or a flag's value of that name.
func (l *launch) wrapsDsub(previous shell.Word) bool {
	return !isFlag(previous) && slices.ContainsFunc(l.args, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "--logging") })
}

// program returns the reader of the launch that the words start with, or nil.
func (l *launch) program(words []shell.Word) func(*launch) *job.Group {
	executable := strings.TrimPrefix(path.Base(words[0].Text), "!")
	for _, p := range programs() {
		for _, name := range p.names {
			if strings.HasPrefix(name, executable) && l.match(strings.Fields(name), executable, words) {
				return p.read
			}
		}
	}
	return nil
}

// splitAgain takes apart words that hold a command line of their own.
func splitAgain(words ...shell.Word) []shell.Word {
	var parts []shell.Word
	for _, word := range words {
		for _, part := range word.Fields() {
			parts = append(parts, part.Unquoted())
		}
	}
	return parts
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
		if flags.Get(name).String() == "" && !l.open {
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
