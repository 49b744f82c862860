// Package launcher runs a task where this program cannot go, in any image. It builds the shell script that does so.
//
// The script needs a POSIX shell and the tools that BusyBox and coreutils share, but not awk.
// Its own variables start with an underscore, as they share a shell with the task's.
//
// # The protocol
//
// The attempts that go to a service as one job share a script, and each has a row: shell that sets its variables and names its files.
// For each try at a task, main.sh:
//
//  1. reads the row with the task's index, unpacks the workdir, and points the variables of inputs at their files and those of
//     outputs at drafts, which are empty folders;
//  2. runs the task's script, whose output it masks before anything keeps it;
//  3. stops that with SIGTERM, and SIGKILL after the grace period, on an order ("cancelled" or "publish"), when its lease has ended
//     ("lease"), at its timeout ("timeout"), or when the service takes its machine ("evicted");
//  4. lets what the script has left running finish its outputs, and ends the rest;
//  5. has the drafts published if the task has succeeded or the order was "publish", and else has them kept.
//
// A transport carries all this to and from the supervisor. It is a file of shell that defines these functions:
//
//	find_rows    sets $_rows to the file that has the task's row
//	begin        sets $_work, $_inputs, $_checkpoints, $_shared, and $_starts to the number of earlier tries
//	await_start  returns when the task may start, with $_code set to the workdir's archive if it has one
//	record       keeps the log, which is its standard input
//	read_orders  sets $_order if there is one, and $_lease to when that ends, in seconds since 1970
//	on_beat      is called once in each beat while the task runs
//	finish       hands over the drafts, which are due if $_publishes is set, reports $_status, $_why and $_broken, and exits
//
// Bucket and Pod say what each leaves where. Tasks of earlier releases may still be running, so those names do not change.
package launcher

import (
	"embed"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

//go:embed *.sh
var sources embed.FS

// Order returns the text of an order to stop.
func Order(stop engine.Stop) string {
	if stop.Publish {
		return "publish"
	}
	return "cancelled"
}

// Mask returns shell that defines mask, which copies its input without the values of the variables that $_secrets names.
func Mask() string { return Compact(source("mask.sh")) }

// AttemptName is how the launcher calls an attempt.
func AttemptName(key engine.Key) string { return fmt.Sprintf("%d.%d", key.Task, key.Attempt) }

// Launcher is how some attempts that go to a service as one job are run.
type Launcher struct {
	Job *engine.TaskSpec
	// Unit is the id of the service's job, and First the attempt whose limits they all have.
	Unit  string
	First engine.Attempt
	// Env is the variables that the service sets itself, which rows leave out.
	Env map[string]string
	// Locate is shell that sets _index, _rank, and _hosts to the addresses of the task's Nodes, one to a line.
	Locate string
	Nodes  int
	// Beat is the time between two looks for an order, and Grace how long a stopped task has to save its work.
	Beat, Grace time.Duration
	Transport   Transport
}

// Transport is a Bucket or a Pod.
type Transport interface {
	// script returns its settings and functions.
	script() string
	// input returns where a path or a URL is under $_inputs.
	input(path string) string
	// row returns what it adds to an attempt's row.
	row(j *engine.TaskSpec, a engine.Attempt) string
}

// Script returns the launcher, which takes the task's script as its argument.
func (l Launcher) Script() string {
	return assemble(l.Job, []string{
		l.Locate,
		fmt.Sprintf("_unit=%s _nodes=%d _beat=%g _grace=%d", l.Unit, max(l.Nodes, 1), l.Beat.Seconds(), seconds(l.Grace)),
		fmt.Sprintf("_timeout=%d _leased=%s", seconds(l.First.Timeout), flag(l.First.Leased)),
		l.Transport.script(),
	}) + Compact(source("main.sh"))
}

// Rows returns the shell that gives each of some attempts its variables, and defines files, which sets those of its inputs and outputs.
func (l Launcher) Rows(attempts []engine.Attempt) string {
	var text strings.Builder
	text.WriteString("case $_index in\n")
	for _, a := range attempts {
		fmt.Fprintf(&text, "%d) _key=%s _retries=%d\nexport", a.Index, AttemptName(a.Key), a.Retries)
		variables := l.Job.Variables(a)
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if value, isSet := l.Env[name]; (!isSet || value != variables[name]) && job.IsVariableName(name) {
				fmt.Fprintf(&text, " %s=%s", name, shell.Quote(variables[name]))
			}
		}
		fmt.Fprintf(&text, "\nfiles() { :\n%s}\n%s;;\n", l.files(a), l.Transport.row(l.Job, a))
	}
	return text.String() + "esac\n"
}

func (l Launcher) files(a engine.Attempt) string {
	var text strings.Builder
	folders := OutputFolders(l.Job, a)
	for _, f := range slices.Concat(l.Job.Files, a.Files) {
		switch folder, name := f.Place(); {
		case f.Path == "":
			text.WriteString(Call("export", f.Variable+"="))
		case f.Output:
			text.WriteString(Call("output", f.Variable, fmt.Sprint(indexOf(folders, folder)), name, flag(l.Job.Owes(a, f))))
		default:
			text.WriteString(Call("input", f.Variable, l.Transport.input(f.Path), f.Path, strings.TrimSuffix(f.At, "/")))
		}
	}
	return text.String()
}

// OutputFolder is a folder that some of an attempt's outputs go to. Its draft is named by its place among the attempt's.
type OutputFolder struct {
	Destination string
	// Variable is that of the first output in it.
	Variable string
	Named    []string // the outputs among its files
}

// OutputFolders returns an attempt's.
func OutputFolders(j *engine.TaskSpec, a engine.Attempt) (folders []OutputFolder) {
	for _, f := range slices.Concat(j.Files, a.Files) {
		if !f.Output || f.Path == "" {
			continue
		}
		destination, name := f.Place()
		if indexOf(folders, destination) < 0 {
			folders = append(folders, OutputFolder{Destination: destination, Variable: f.Variable})
		}
		folder := &folders[indexOf(folders, destination)]
		folder.Named = append(folder.Named, name)
	}
	return folders
}

func indexOf(folders []OutputFolder, destination string) int {
	return slices.IndexFunc(folders, func(f OutputFolder) bool { return f.Destination == destination })
}

// Settler is the script that does step 4 alone, for a runner that cannot see its task's processes: in a container, or on another node.
type Settler struct {
	Job     *engine.TaskSpec
	Attempt engine.Handle
	// Work is a folder in which owed/ has a link to each file that the task has to write.
	Work        string
	Drafts      []string
	InContainer bool
	Grace       time.Duration
}

// Script returns the settler, which takes the command to run as its arguments.
func (s Settler) Script() string {
	return assemble(s.Job, []string{
		"_attempt=" + shell.Quote(string(s.Attempt)),
		"_work=" + shell.Quote(s.Work),
		"_drafts=" + shell.Quote(strings.Join(s.Drafts, "\n")),
		fmt.Sprintf("_in_container=%s _grace=%d", flag(s.InContainer), seconds(s.Grace)),
	}) + Compact(source("settle.sh"))
}

// assemble returns the functions that every script has, and some settings.
func assemble(j *engine.TaskSpec, settings []string) string {
	secrets := slices.DeleteFunc(slices.Sorted(maps.Keys(j.Secrets)), func(name string) bool { return !job.IsVariableName(name) })
	settings = append(settings, "_secrets="+shell.Quote(strings.Join(secrets, " ")))
	return Compact(source("log.sh")+source("mask.sh")+source("process.sh")+source("files.sh")) + strings.Join(settings, "\n") + "\n"
}

func source(name string) string {
	text, _ := sources.ReadFile(name) // it is built in
	return string(text)
}

// Compact drops the comments and the indentation of shell that travels in a request.
func Compact(script string) string {
	var text strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

// Call returns a line that calls a shell function with some texts.
func Call(function string, args ...string) string {
	for _, arg := range args {
		function += " " + shell.Quote(arg)
	}
	return function + "\n"
}

// flag returns a setting that the shell tests with -n.
func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }
