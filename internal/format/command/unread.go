package command

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// wrappers run a command that they are given as arguments.
var wrappers = strings.Fields(`time command exec env nohup sudo retry timeout nice setsid watch xargs parallel find eval ssh bash sh zsh
	docker podman uv uvx poetry pipenv conda mamba micromamba pixi`)

// skipUnread lists a launch that no reader took: one by another program, or one that another program is handed.
func (l *launch) skipUnread() {
	words, reason := l.command.Words, "gonogo does not read this command"
	program := path.Base(words[0].Text)
	starts := 1
	if slices.Contains(wrappers, program) {
		words = splitAgain(words...)
		starts = len(words)
	}
	all := shell.Texts(words)
	for i := range starts {
		if slices.Contains(talkers, all[i]) || program == "command" && all[i] == "-v" {
			return
		}
		what := scan.Command(all[i:])
		if what == "" || i > 0 && isMention(all, i) {
			continue
		}
		if l.program(words[i:]) != nil {
			reason = "gonogo does not follow a launch through " + program
		}
		if !strings.HasPrefix(what, "kubectl") || l.mayApplyWorkload(words[i:]) {
			l.in.Skipped.Add(job.Skipped{At: words[i].At, What: what, Reason: reason})
		}
		return
	}
	if program == "ssh" {
		l.skipRemoteScript()
	}
	l.skipOpenRunner()
}

// skipThroughVariable lists a launch whose program is in a variable that has no one value, as where branches add flags to it.
func (l *launch) skipThroughVariable(variables scan.Assignments) {
	words := l.command.Words
	if words[0].Text == "eval" && len(words) > 1 {
		words = splitAgain(words[1:]...)
	}
	if what := variables.Command(shell.Texts(words)); what != "" {
		l.in.Skipped.Add(job.Skipped{At: l.command.Words[0].At, What: what, Reason: "its command is in a variable whose value is not certain"})
	}
}

// isMention tells an environment or an image that is named after a launcher from the launcher.
func isMention(words []string, i int) bool {
	getsArguments := words[0] == "xargs" || words[0] == "parallel"
	return !getsArguments && (i == len(words)-1 || slices.Contains([]string{"-n", "--name", "-name"}, words[i-1]))
}

// skipOpenRunner lists a Beam pipeline that has a bucket to stage in, and whose runner is not known.
func (l *launch) skipOpenRunner() {
	line := strings.Join(shell.Texts(l.command.Words), " ")
	has := func(flags ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(line, flag) })
	}
	if has("--runner=$", "--runner $") && has("--temp_location", "--tempLocation", "--gcpTempLocation", "--staging_location") {
		l.in.Skipped.Add(job.Skipped{At: l.command.Words[0].At, What: "Beam pipeline", Reason: "its runner is a variable that is not set"})
	}
}

// skipRemoteScript lists the launches of a here-document that another machine runs.
func (l *launch) skipRemoteScript() {
	if script := l.standardInput(); script != nil {
		l.in.Skipped.Add(scan.CommandsIn(script, "gonogo does not follow a launch through ssh")...)
	}
}

// mayApplyWorkload is false only if every manifest that kubectl is given can be read, and starts no job.
func (l *launch) mayApplyWorkload(words []shell.Word) bool {
	var manifests []shell.Word
	for i, word := range words {
		if flag, value, joined := word.Cut("="); flag.Text != "-f" && flag.Text != "--filename" {
			continue
		} else if joined {
			manifests = append(manifests, value)
		} else if i+1 < len(words) {
			manifests = append(manifests, words[i+1])
		}
	}
	return len(manifests) == 0 || slices.ContainsFunc(manifests, func(name shell.Word) bool {
		objects := k8s.Objects(l.documents(name.Node(), "the manifest"))
		hasKind := func(object *source.Node) bool { return object.Has("kind") }
		return !slices.ContainsFunc(objects, hasKind) || len(k8s.Jobs(objects)) > 0 || len(scan.Workloads(objects, false)) > 0
	})
}
