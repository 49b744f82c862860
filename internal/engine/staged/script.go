package staged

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
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

var (
	//go:embed launcher.sh
	launcherText string
	//go:embed bucket.sh
	bucketText string
	//go:embed secrets.sh
	secretsText string
)

// rowsPerFile is what launcher.sh divides a task's index by.
const rowsPerFile = 1000

// mounted is the shell's word for where a URL appears.
func mounted(url string) string {
	return `"$_mounts"/` + shell.Quote(strings.TrimPrefix(url, "gs://"))
}

// grace is how long a stopped task has to save its work.
func (e *Engine) grace() time.Duration { return 2 * e.poll }

// launcher returns launcher.sh with its settings.
func (e *Engine) launcher(u *Unit, isArray bool) string {
	host, first, nodes := e.platform.Host(), u.attempts[0], max(u.Cloud.Placement.Nodes, 1)
	where := "_index=0 _rank=0 _hosts=127.0.0.1"
	if isArray {
		where = host.Array
	} else if nodes > 1 {
		where = host.Gang
	}
	settings := []string{
		"_mounts=" + host.Mounts, where,
		fmt.Sprintf("_job=%s _shared=%s", mounted(jobFolder(u.TaskSpec)), mounted(runFolder(u.TaskSpec)+"/shared")),
		fmt.Sprintf("_unit=%s _code=%s _nodes=%d", u.ID, shell.Quote(u.Cloud.Snapshot), nodes),
		fmt.Sprintf("_timeout=%.0f _leased=%s", math.Ceil(first.Timeout.Seconds()), launcher.Flag(first.Leased)),
		fmt.Sprintf("_alone=%s _once=%s", launcher.Flag(u.Count == 1 && u.Restarts == 0), launcher.Flag(u.once)),
		fmt.Sprintf("_beat=%s _grace=%.0f", strconv.FormatFloat(e.poll.Seconds(), 'f', -1, 64), math.Ceil(e.grace().Seconds())),
	}
	if u.Data != nil {
		logs := mounted(u.LogFolder)
		settings = append(settings, fmt.Sprintf("export %s=%s %s=%s", engine.DataDirVariable, host.DataDisk, engine.LogDirVariable, logs))
	}
	if host.HasSecrets || len(u.Versions) == 0 {
		return launcher.Script(u.TaskSpec, append(settings, "read_secrets() { :; }"), bucketText, launcherText)
	}
	return launcher.Script(u.TaskSpec, append(settings, e.secretSettings(u)), secretsText, bucketText, launcherText)
}

// secretSettings defines read_secrets for a service that does not read them itself.
func (e *Engine) secretSettings(u *Unit) string {
	var text strings.Builder
	fmt.Fprintf(&text, "_secret_manager=%s\n", shell.Quote(e.google.Endpoint("secretmanager", "secretmanager.googleapis.com")))
	text.WriteString("read_secrets() {\n")
	for _, variable := range slices.Sorted(maps.Keys(u.Versions)) {
		text.WriteString(launcher.Call("secret", variable, u.Versions[variable]))
	}
	return text.String() + "}"
}

// rows returns the shell that gives each of some attempts its variables, and defines its functions files and drafts.
func (u *Unit) rows(attempts []engine.Attempt) string {
	input := func(f engine.File) string {
		url, at := strings.TrimSuffix(inputURL(u.TaskSpec, f.Path), "/"), strings.TrimSuffix(f.At, "/")
		return fmt.Sprintf("input %s %s %s\n", shell.Quote(f.Variable), mounted(url), shell.Quote(at))
	}
	var text strings.Builder
	text.WriteString("case $_index in\n")
	for _, a := range attempts {
		index := 0
		if u.Count > 1 {
			index = a.Index
		}
		fmt.Fprintf(&text, "%d) _key=%s _retries=%d\n", index, name(a.Key), a.Retries)
		text.WriteString(launcher.Export(u.Variables(a), u.Env))
		text.WriteString(launcher.Files(u.TaskSpec, a, input))
		text.WriteString("drafts() { :")
		for i, d := range launcher.Drafts(u.TaskSpec, a) {
			fmt.Fprintf(&text, ` && "$1" %d %s %s`, i, shell.Quote(d.Variable), mounted(outputFolder(u.TaskSpec, a.Key, d.Destination)))
		}
		text.WriteString("; } ;;\n")
	}
	return text.String() + "esac\n"
}
