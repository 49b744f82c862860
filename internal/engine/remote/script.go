package remote

import (
	_ "embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

//go:embed launcher.sh
var launcherText string

// rowsPerFile is what launcher.sh divides a task's index by.
const rowsPerFile = 1000

// mounted is the shell's word for where a URL appears.
func mounted(url string) string {
	return `"$_mounts"/` + engine.Quote(strings.TrimPrefix(url, "gs://"))
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

// grace is how long a stopped task has to save its work.
func (e *Engine) grace() time.Duration { return 2 * e.poll }

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// launcher returns launcher.sh with its settings.
func (e *Engine) launcher(u *Unit, isArray bool) string {
	host, first, nodes := e.platform.Host(), u.attempts[0], max(u.Cloud.Placement.Nodes, 1)
	where := "_index=0 _rank=0 _hosts=127.0.0.1"
	if isArray {
		where = host.Array
	} else if nodes > 1 {
		where = host.Gang
	}
	lines := []string{
		"_mounts=" + host.Mounts, where,
		fmt.Sprintf("_job=%s _shared=%s _unit=%s _code=%s", mounted(jobFolder(u.Job)), mounted(runFolder(u.Job)+"/shared"), u.ID, engine.Quote(u.Cloud.Snapshot)),
		fmt.Sprintf("_nodes=%d _timeout=%.0f _leased=%s _alone=%s", nodes, math.Ceil(first.Timeout.Seconds()), flag(first.Leased), flag(u.Count == 1 && u.Restarts == 0)),
		fmt.Sprintf("_beat=%s _grace=%s _secrets=%s", seconds(e.poll), seconds(e.grace()), engine.Quote(e.google.Endpoint("secretmanager", "secretmanager.googleapis.com"))),
	}
	if u.Dsub != nil {
		lines = append(lines, fmt.Sprintf("_once=%s; export %s=%s %s=%s", flag(u.once), engine.DataDirVariable, host.DataDisk, engine.LogDirVariable, mounted(u.Dsub.LogFolder())))
	}
	for line := range strings.Lines(launcherText) {
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// rows returns the shell that gives each of some attempts its variables, and defines files, which stages its inputs and outputs.
func (e *Engine) rows(u *Unit, attempts []engine.Attempt) string {
	var text strings.Builder
	text.WriteString("case $_index in\n")
	for _, a := range attempts {
		index := 0
		if u.Count > 1 {
			index = a.Index
		}
		fmt.Fprintf(&text, "%d) _key=%s _retries=%d\nexport", index, name(a.Key), a.Retries)
		variables := u.Variables(a)
		for _, variable := range slices.Sorted(maps.Keys(variables)) {
			if value, inRequest := u.Env[variable]; (!inRequest || value != variables[variable]) && job.IsVariableName(variable) {
				fmt.Fprintf(&text, " %s=%s", variable, engine.Quote(variables[variable]))
			}
		}
		text.WriteString("\nfiles() { :\n")
		for _, variable := range slices.Sorted(maps.Keys(u.Versions)) {
			if !e.platform.Host().HasSecrets {
				fmt.Fprintf(&text, "secret %s %s\n", engine.Quote(variable), engine.Quote(u.Versions[variable]))
			}
		}
		for _, f := range slices.Concat(u.Files, a.Files) {
			folder, file := f.Place()
			switch {
			case f.Path == "":
				fmt.Fprintf(&text, "export %s=\n", f.Variable)
			case f.Output:
				fmt.Fprintf(&text, "output %s %s %s %s\n", engine.Quote(f.Variable), mounted(outputFolder(u.Job, a.Key, folder)), engine.Quote(file), engine.Quote(flag(u.Owes(a, f))))
			default:
				fmt.Fprintf(&text, "input %s %s %s\n", engine.Quote(f.Variable), mounted(strings.TrimSuffix(inputURL(u.Job, f.Path), "/")), engine.Quote(strings.TrimSuffix(f.At, "/")))
			}
		}
		text.WriteString("} ;;\n")
	}
	return text.String() + "esac\n"
}
