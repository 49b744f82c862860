package command

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// wrappers run a command that they are given as arguments.
var wrappers = strings.Fields(`time command exec env nohup sudo retry timeout nice setsid watch xargs parallel find eval ssh bash sh zsh
	docker podman uv uvx poetry pipenv conda mamba micromamba pixi`)

// skipUnread lists a launch that no reader took: one by another program, or one that another program is handed.
func (l *Launch) skipUnread() {
	words, reason := l.Command.Words, "gonogo does not read this command"
	program := path.Base(words[0].Text)
	starts := 1
	if slices.Contains(wrappers, program) {
		words = SplitAgain(words...)
		starts = len(words)
	}
	all := shell.Texts(words)
	for i := range starts {
		if slices.Contains(mentioning, all[i]) || program == "command" && all[i] == "-v" {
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
			l.In.Skipped.Add(job.Skipped{At: words[i].At, What: what, Reason: reason})
		}
		return
	}
	if program == "ssh" {
		l.skipRemoteScript()
	}
}

// skipThroughVariable lists a launch whose program is in a variable that has no one value, as where branches add flags to it.
func (l *Launch) skipThroughVariable(variables scan.Assignments) {
	words := l.Command.Words
	if words[0].Text == "eval" && len(words) > 1 {
		words = SplitAgain(words[1:]...)
	}
	if what := variables.Command(shell.Texts(words)); what != "" {
		l.In.Skipped.Add(job.Skipped{At: l.Command.Words[0].At, What: what, Reason: "its command is in a variable whose value is not certain"})
	}
}

// isMention tells an environment or an image that is named after a launcher from the launcher.
func isMention(words []string, i int) bool {
	getsArguments := words[0] == "xargs" || words[0] == "parallel"
	return !getsArguments && (i == len(words)-1 || slices.Contains([]string{"-n", "--name", "-name"}, words[i-1]))
}

// skipRemoteScript lists the launches of a here-document that another machine runs.
func (l *Launch) skipRemoteScript() {
	if script := l.StandardInput(); script != nil {
		l.In.Skipped.Add(scan.CommandsIn(script, "gonogo does not follow a launch through ssh")...)
	}
}
