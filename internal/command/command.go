// Package command finds the launches in a shell script, and turns each one's flags into the request that it would send.
package command

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Launch is one command that submits a job.
type Launch struct {
	*field.Reader
	In      *field.Input
	Command shell.Command
	At      source.Span // of the words that name the program
	Args    []shell.Word
	// Open means that an unknown variable may bring in more flags.
	Open bool

	programs []Program
	flags    *source.Node
	// takesName means that the first argument without a flag is a name or a file, and so hides no flags.
	takesName bool
}

// Program is a command that launches jobs.
type Program struct {
	// Names are the words that its commands start with, such as "sky jobs launch".
	// A program without any is asked about each command that no other has taken.
	Names []string
	// Read returns nil if the command launches nothing. Without it, the command is listed as skipped.
	Read func(*Launch) *job.Group
	// IsWrapped, if set, tells the program from another use of its name, where other words come before it.
	IsWrapped func(wrapper, args []shell.Word) bool
	// StartsNothing, if set, spares a command that is not read from being listed.
	StartsNothing func(*Launch) bool
	// Format is that of the groups that name none. The list of formats fills it in.
	Format job.Format
}

// Read returns a group for each launch in the script, which may be none.
func Read(in *field.Input, programs []Program) ([]*job.Group, error) {
	commands, err := shell.Commands(in.File, in.Env)
	var groups []*job.Group
	var last *job.Group // the launch just before, if that is what it was
	variables := scan.Variables(in.File.Text)
	for _, command := range commands {
		if first := command.Words[0]; last != nil && strings.HasPrefix(first.Text, "--") {
			last.Remarks = append(last.Remarks, job.Remark{
				Kind: job.BadValue, Certain: true, At: first.At, Message: "the launch ends before this line, so it is made without these flags",
				Remedy: "end the line above with a backslash, and leave no comment or blank line inside the command",
			})
			last = nil
			continue
		}
		l := &Launch{Reader: &field.Reader{}, In: in, Command: command, programs: programs}
		last = l.read()
		if last == nil {
			l.skipUnread()
			l.skipThroughVariable(variables)
			continue
		}
		groups = append(groups, last)
		if isEscapedSpace(command.Words[len(command.Words)-1]) {
			last = nil // the space has its own finding, which explains the flags that follow
		}
	}
	return groups, err
}

// mentioning are the commands that name a program without running it.
var mentioning = strings.Fields("echo printf log info logger which type hash man install grep alias")

func (l *Launch) read() *job.Group {
	words := l.Command.Words
	if words[0].Text == "eval" {
		words = SplitAgain(words...)
	}
	if slices.ContainsFunc(words, func(w shell.Word) bool { return w.Text == "--help" }) || slices.Contains(mentioning, words[0].Text) {
		return nil
	}
	if program := l.wrappedProgram(words); program != nil {
		l.Command.DirUnknown = l.Command.DirUnknown || slices.Contains([]string{"docker", "podman", "ssh"}, words[0].Text)
		return l.readAs(program)
	}
	for i, program := range l.programs {
		if len(program.Names) > 0 {
			continue
		}
		attempt := &Launch{Reader: &field.Reader{}, In: l.In, Command: l.Command, At: words[0].At, Args: words[1:]}
		if g := attempt.readAs(&l.programs[i]); g != nil {
			return g
		}
	}
	return nil
}

func (l *Launch) readAs(program *Program) *job.Group {
	g := program.Read(l)
	if g != nil {
		g.Format = cmp.Or(g.Format, program.Format)
		g.Remarks, g.Flags = l.Remarks(), l.flags
	}
	return g
}

// wrappedProgram finds a program that can be read. Any command may wrap it: time, retry, docker run.
// Then only flags tell a launch from a mention.
func (l *Launch) wrappedProgram(words []shell.Word) *Program {
	const maxWrapping = 16
	for i, word := range words[:min(len(words), maxWrapping)] {
		if i > 0 && (slices.Contains(mentioning, word.Text) || !slices.ContainsFunc(words[i:], isLaunchArgument)) {
			break
		}
		p := l.program(words[i:])
		if p != nil && p.Read != nil && (i == 0 || p.IsWrapped == nil || p.IsWrapped(words[:i], l.Args)) {
			return p
		}
	}
	return nil
}

func isLaunchArgument(w shell.Word) bool {
	return strings.HasPrefix(w.Text, "--") || strings.HasSuffix(w.Text, ".yaml")
}

// program returns the one that the words start with, or nil.
func (l *Launch) program(words []shell.Word) *Program {
	executable := strings.TrimPrefix(path.Base(words[0].Text), "!")
	for i, p := range l.programs {
		for _, name := range p.Names {
			if strings.HasPrefix(name, executable) && l.match(strings.Fields(name), executable, words) {
				return &l.programs[i]
			}
		}
	}
	return nil
}

// SplitAgain takes apart words that hold a command line of their own.
func SplitAgain(words ...shell.Word) []shell.Word {
	var parts []shell.Word
	for _, word := range words {
		for _, part := range word.Fields() {
			parts = append(parts, part.Unquoted())
		}
	}
	return parts
}

// match passes over gcloud's release tracks, and over flags among the words of the command's name.
func (l *Launch) match(name []string, program string, words []shell.Word) bool {
	if program != name[0] {
		return false
	}
	at, name := words[0].At, name[1:]
	var args []shell.Word
	for i, word := range words[1:] {
		switch previous := words[i].Text; {
		case len(name) > 0 && word.Text == name[0]:
			name = name[1:]
			if word.At.Start > at.Start {
				at.End = word.At.End
			}
		case len(name) == 0 || strings.HasPrefix(word.Text, "-") || strings.HasPrefix(previous, "--") && !strings.Contains(previous, "="):
			args = append(args, word)
		case word.Text != "alpha" && word.Text != "beta":
			return false
		}
	}
	l.At, l.Args = at, args
	return len(name) == 0
}

// Require remarks on a flag without which the program refuses to start.
func (l *Launch) Require(flags *source.Node, names ...string) {
	for _, name := range names {
		if flags.Get(name).String() == "" && !l.Open {
			l.Fail(job.MissingField, l.At, "the command is refused without --"+name, "add --"+name)
		}
	}
}

// Exclusive remarks on flags that cannot be given together.
func (l *Launch) Exclusive(flags *source.Node, name string, others ...string) {
	for _, other := range others {
		if flags.Has(name) && flags.Has(other) {
			l.Fail(job.Contradiction, flags.Field(name).Key.At,
				"--"+name+" cannot be used together with --"+other+", so the command is refused", "keep one of them")
		}
	}
}

// Request returns the script's input, pointed at a request that was put together from the flags.
func (l *Launch) Request(docs ...*source.Node) *field.Input {
	in := *l.In
	in.Docs, in.Root = docs, docs[0]
	return &in
}

// ForgetDefaultMachine makes a default machine unknown where flags that cannot be seen may replace it.
func (l *Launch) ForgetDefaultMachine(g *job.Group) {
	for _, j := range g.Jobs {
		for _, option := range j.Pools[0].Options {
			if l.Open && !option.Machine.Stated() {
				option.Machine = job.Value[string]{At: l.At, Origin: job.Unknown}
			}
		}
	}
}
