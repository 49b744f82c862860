package kubernetes

import (
	_ "embed"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
)

var (
	//go:embed launcher.sh
	launcherText string
	//go:embed ferry.sh
	ferryText string
)

const (
	// hopelessStatus is the launcher's exit status for a task that no retry can help.
	hopelessStatus = 125
	// inlineBytes is the most that goes back in a pod's log, which the kubelet cuts at 10 MiB.
	inlineBytes = 1 << 20
	// patience is how long a pod waits for gonogo to bring or take files without which its work is lost.
	patience = 6 * time.Hour
)

// brief is how long a pod waits for gonogo where it can do without.
func (e *Engine) brief() time.Duration { return max(15*e.poll, 10*time.Second) }

// marker starts the last line of a pod's log where that holds its files.
func (u unit) marker() string { return "gonogo-files-of-" + u.ID + ":" }

// onClaim returns where the run's folder is in a pod.
func (u unit) onClaim() string {
	return path.Join(claimMount, path.Join("/", u.Job.Cluster.ClaimFolder), u.Job.Run)
}

func (u unit) checkpointsOnClaim() string { return fmt.Sprint(u.Job.Position, "/checkpoints") }

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

// launcher returns launcher.sh with its settings. apart means that the tasks' files do not come with the Job.
func (u unit) launcher(apart bool) string {
	first, index, claim, checkpoints := u.Attempts[0], "$JOB_COMPLETION_INDEX", "", "checkpoints"
	if !u.IsArray() {
		index = fmt.Sprint(first.Index)
	}
	if u.hasClaim() {
		claim, checkpoints = u.onClaim(), u.checkpointsOnClaim()
	}
	return fmt.Sprintf("_unit=%s _index=%s _marker=%s _claim=%s _checkpoints=%s _apart=%s\n", u.ID, index, u.marker(), engine.Quote(claim), checkpoints, flag(apart)) +
		fmt.Sprintf("_timeout=%d _leased=%s _restarts=%d _hopeless=%d _inline=%d\n", seconds(first.Timeout), flag(first.Leased), first.Restarts, hopelessStatus, inlineBytes) +
		fmt.Sprintf("_grace=%d _brief=%d _patience=%d\n", seconds(cluster.Grace(u.poll)), seconds(u.brief()), seconds(patience)) + launcherText
}

// sharedEnv is the variables that the manifest shows. The rows have the rest, and the PATH, without which the launcher would not start.
func (u unit) sharedEnv() map[string]string {
	env := maps.Clone(u.Job.Env)
	delete(env, "PATH")
	return env
}

// rows returns the shell that gives each attempt its variables, and defines files, which sets those of its inputs and outputs.
func (u unit) rows() string {
	var text strings.Builder
	common := u.sharedEnv()
	text.WriteString("case $_index in\n")
	for _, a := range u.Attempts {
		fmt.Fprintf(&text, "%d) _key=%d.%d\nexport", a.Index, a.Key.Task, a.Key.Attempt)
		variables := u.variables(a)
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if shared, inManifest := common[name]; (!inManifest || shared != variables[name]) && job.IsVariableName(name) {
				fmt.Fprintf(&text, " %s=%s", name, engine.Quote(variables[name]))
			}
		}
		text.WriteString("\nfiles() { :\n")
		folders := u.outputFolders(a)
		for _, f := range slices.Concat(u.Job.Files, a.Files) {
			switch folder, name := f.Place(); {
			case f.Path == "":
				fmt.Fprintf(&text, "export %s=\n", engine.Quote(f.Variable))
			case f.Output:
				fmt.Fprintf(&text, "output %s %d %s %s\n", engine.Quote(f.Variable), slices.Index(folders, folder), engine.Quote(name), engine.Quote(flag(u.Job.Owes(a, f))))
			default:
				fmt.Fprintf(&text, "input %s %s %s\n", engine.Quote(f.Variable), engine.Quote(inputName(f.Path)), engine.Quote(f.Path))
			}
		}
		text.WriteString("} ;;\n")
	}
	return text.String() + "esac\n"
}

// variables are all but the rank, which differs from pod to pod.
func (u unit) variables(a engine.Attempt) map[string]string {
	hosts := []string{"127.0.0.1"}
	if u.isGang() {
		hosts = nil
		for rank := range u.Job.Cluster.Nodes {
			hosts = append(hosts, fmt.Sprintf("%s-%d.%[1]s", u.ID, rank))
		}
	}
	variables := u.Job.Variables(a)
	maps.Copy(variables, u.Job.NodeVariables(hosts))
	delete(variables, rankVariable)
	return variables
}

// outputFolders returns where an attempt's outputs go. Each has a draft in the pod that is named by its place in the list.
func (u unit) outputFolders(a engine.Attempt) (folders []string) {
	for _, f := range slices.Concat(u.Job.Files, a.Files) {
		if folder, _ := f.Place(); f.Output && f.Path != "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}
