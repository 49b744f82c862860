// Package launcher is what the shell scripts that run a task on Batch, Vertex AI and Kubernetes have in common.
//
// They need a POSIX shell and the tools that busybox and coreutils share, but not awk.
// Their own variables start with an underscore, as they share a shell with the task's.
package launcher

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

var (
	//go:embed log.sh
	logText string
	//go:embed process.sh
	processText string
	//go:embed files.sh
	filesText string
)

// PublishOrder is the text of an order to stop that has the task's outputs published. Any other cancels it.
const PublishOrder = "publish"

// Script returns a job's launcher: its settings, the shared functions and an engine's own parts.
// It drops comments and indentation, as the script travels in a request.
func Script(j *engine.TaskSpec, settings []string, parts ...string) string {
	secrets := slices.DeleteFunc(slices.Sorted(maps.Keys(j.Secrets)), func(name string) bool { return !job.IsVariableName(name) })
	lines := append(slices.Clone(settings), "_secrets="+shell.Quote(strings.Join(secrets, " ")))
	for _, part := range append([]string{logText, processText, filesText}, parts...) {
		for line := range strings.Lines(part) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// Flag returns a setting that the shell tests with -n.
func Flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// Call returns a line that calls a shell function with some texts.
func Call(function string, args ...string) string {
	for _, arg := range args {
		function += " " + shell.Quote(arg)
	}
	return function + "\n"
}

// Export returns a line that sets a task's variables, but for those that it inherits.
func Export(variables, inherited map[string]string) string {
	var line strings.Builder
	line.WriteString("export")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value, inherits := inherited[name]; (!inherits || value != variables[name]) && job.IsVariableName(name) {
			fmt.Fprintf(&line, " %s=%s", name, shell.Quote(variables[name]))
		}
	}
	return line.String() + "\n"
}

// Draft is a folder that a task writes to in place of one that its outputs go to. It is named by its place among an attempt's.
type Draft struct {
	Destination string
	// Variable is that of the first output in it.
	Variable string
	Named    []string // the outputs among its files
}

// Drafts returns an attempt's.
func Drafts(j *engine.TaskSpec, a engine.Attempt) (drafts []Draft) {
	for _, f := range slices.Concat(j.Files, a.Files) {
		if !f.Output || f.Path == "" {
			continue
		}
		folder, name := f.Place()
		if draftOf(drafts, folder) < 0 {
			drafts = append(drafts, Draft{Destination: folder, Variable: f.Variable})
		}
		d := &drafts[draftOf(drafts, folder)]
		d.Named = append(d.Named, name)
	}
	return drafts
}

func draftOf(drafts []Draft, destination string) int {
	return slices.IndexFunc(drafts, func(d Draft) bool { return d.Destination == destination })
}

// Files returns the shell function files, which sets the variables of an attempt's inputs and outputs. input returns the line for one.
func Files(j *engine.TaskSpec, a engine.Attempt, input func(engine.File) string) string {
	var text strings.Builder
	text.WriteString("files() { :\n")
	drafts := Drafts(j, a)
	for _, f := range slices.Concat(j.Files, a.Files) {
		switch folder, name := f.Place(); {
		case f.Path == "":
			text.WriteString(Call("export", f.Variable+"="))
		case f.Output:
			text.WriteString(Call("output", f.Variable, fmt.Sprint(draftOf(drafts, folder)), name, Flag(j.Owes(a, f))))
		default:
			text.WriteString(input(f))
		}
	}
	return text.String() + "}\n"
}
