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

const (
	// mentioning are the commands that name a program without running it.
	mentioning = "echo printf log info logger which type hash man install grep alias"
	// wrappers run a command that they are given as arguments.
	wrappers = `time command exec env nohup sudo retry timeout nice setsid watch xargs parallel find eval ssh bash sh zsh
		docker podman uv uvx poetry pipenv conda mamba micromamba pixi`
)

func (l *Launch) read() *job.Group {
	words := l.Command.Words
	if words[0].Text == "eval" {
		words = SplitAgain(words...)
	}
	if slices.Contains(shell.Texts(words), "--help") || among(mentioning, words[0].Text) {
		return nil
	}
	if program := l.wrappedProgram(words); program != nil {
		l.Command.DirUnknown = l.Command.DirUnknown || among("docker podman ssh", words[0].Text)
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
	isLaunchArgument := func(w shell.Word) bool { return strings.HasPrefix(w.Text, "--") || strings.HasSuffix(w.Text, ".yaml") }
	for i, word := range words[:min(len(words), maxWrapping)] {
		if i > 0 && (among(mentioning, word.Text) || !slices.ContainsFunc(words[i:], isLaunchArgument)) {
			break
		}
		p := l.program(words[i:])
		if p != nil && p.Read != nil && (i == 0 || p.IsWrapped == nil || p.IsWrapped(words[:i], l.Args)) {
			return p
		}
	}
	return nil
}

// program returns the one that the words start with, or nil.
func (l *Launch) program(words []shell.Word) *Program {
	executable := strings.TrimPrefix(path.Base(words[0].Text), "!")
	for i, p := range l.programs {
		for _, name := range p.Names {
			if first, rest, _ := strings.Cut(name, " "); first == executable && l.match(strings.Fields(rest), words) {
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
func (l *Launch) match(name []string, words []shell.Word) bool {
	at := words[0].At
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

// skipUnread lists a launch that no reader took: one by another program, or one that another program is handed.
func (l *Launch) skipUnread() {
	words, reason := l.Command.Words, "gonogo does not read this command"
	program := path.Base(words[0].Text)
	starts := 1
	if among(wrappers, program) {
		words = SplitAgain(words...)
		starts = len(words)
	}
	all := shell.Texts(words)
	for i := range starts {
		if among(mentioning, all[i]) || program == "command" && all[i] == "-v" {
			return
		}
		what := scan.Command(all[i:])
		if what == "" || i > 0 && isMention(all, i) {
			continue
		}
		known := l.program(words[i:])
		if known != nil && known.Read != nil {
			reason = "gonogo does not follow a launch through " + program
		}
		if known == nil || known.StartsNothing == nil || !known.StartsNothing(l) {
			l.In.Skipped.Add(job.SkippedLaunch{At: words[i].At, What: what, Reason: reason})
		}
		return
	}
	if program != "ssh" {
		return
	}
	if script := l.StandardInput(); script != nil { // a here-document that another machine runs
		l.In.Skipped.Add(scan.CommandsIn(script, "gonogo does not follow a launch through ssh")...)
	}
}

// skipThroughVariable lists a launch whose program is in a variable that has no one value, as where branches add flags to it.
func (l *Launch) skipThroughVariable(variables scan.Assignments) {
	words := l.Command.Words
	if words[0].Text == "eval" && len(words) > 1 {
		words = SplitAgain(words[1:]...)
	}
	if what := variables.Command(shell.Texts(words)); what != "" {
		const reason = "its command is in a variable whose value is not certain"
		l.In.Skipped.Add(job.SkippedLaunch{At: l.Command.Words[0].At, What: what, Reason: reason})
	}
}

// isMention tells an environment or an image that is named after a launcher from the launcher.
func isMention(words []string, i int) bool {
	getsArguments := words[0] == "xargs" || words[0] == "parallel"
	return !getsArguments && (i == len(words)-1 || among("-n --name -name", words[i-1]))
}
