package kubernetes

import (
	_ "embed"
	"fmt"
	"maps"
	"math"
	"path"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

var (
	//go:embed launcher.sh
	launcherText string
	//go:embed ferry.sh
	ferryText string
	//go:embed seal.sh
	sealText string
)

const (
	// hopelessStatus is the launcher's exit status for a task that no retry can help.
	hopelessStatus = 125
	// inlineBytes is the most that goes back in a pod's log, which the kubelet cuts at 10 MiB. smallBytes take a few seconds to encrypt.
	inlineBytes, smallBytes = 1 << 20, 32 << 10
	// copyBytes is the most that a pod keeps of its own log.
	copyBytes = 128 << 20
	// snapshotBytes is the size up to which drafts are copied while their task runs.
	snapshotBytes = 16 << 20
	// patience is how long a pod waits for gonogo to bring or take files without which its work is lost.
	patience = 6 * time.Hour
)

// brief is how long a pod waits for gonogo where it can do without.
func (e *Engine) brief() time.Duration { return max(15*e.poll, 10*time.Second) }

// logMarker is the first line of a pod's log, by which one that has lost its start is known.
func (u unit) logMarker() string { return "gonogo-log-of-" + u.ID }

// filesMarker starts the last line of a pod's log where that holds its files.
func (u unit) filesMarker() string { return "gonogo-files-of-" + u.ID + ":" }

// onClaim returns where the run's folder is in a pod.
func (u unit) onClaim() string {
	return path.Join(claimMount, path.Join("/", u.Job.Cluster.ClaimFolder), u.Job.Run)
}

func (u unit) checkpointsOnClaim() string { return fmt.Sprint(u.Job.Position, "/checkpoints") }

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

// name is how the launcher calls an attempt.
func name(key engine.Key) string { return fmt.Sprintf("%d.%d", key.Task, key.Attempt) }

// scripts returns launcher.sh with its settings, and those that it calls. apart means that the tasks' files do not come with the Job.
func (u unit) scripts(apart, mayExec bool) map[string]string {
	first, index, claim, own := u.Attempts[0], "$JOB_COMPLETION_INDEX", "", ""
	if !u.IsArray() {
		index = fmt.Sprint(first.Index)
	}
	if u.hasClaim() {
		claim, own = u.onClaim(), fmt.Sprint(u.onClaim(), "/", u.Job.Position)
	}
	sizes := fmt.Sprintf("_small_bytes=%d _inline_bytes=%d _copy_bytes=%d _snapshot_bytes=%d",
		smallBytes, inlineBytes, copyBytes, snapshotBytes)
	settings := []string{
		fmt.Sprintf("_unit=%s _index=%s _claim=%s _job=%s", u.ID, index, shell.Quote(claim), shell.Quote(own)),
		fmt.Sprintf("_log_marker=%s _files_marker=%s", u.logMarker(), u.filesMarker()),
		fmt.Sprintf("_apart=%s _may_exec=%s _leased=%s", launcher.Flag(apart), launcher.Flag(mayExec), launcher.Flag(first.Leased)),
		fmt.Sprintf("_timeout=%d _restarts=%d _hopeless=%d", seconds(first.Timeout), first.Restarts, hopelessStatus),
		fmt.Sprintf("_grace=%d _brief=%d _patience=%d", seconds(spool.Grace(u.poll)), seconds(u.brief()), seconds(patience)),
		sizes,
	}
	return map[string]string{
		"launcher.sh": launcher.Script(&u.Job, settings, launcherText), "ferry.sh": sizes + "\n" + ferryText, "seal.sh": sealText,
	}
}

// sharedEnv is the variables that the manifest shows. The rows have the rest, and the PATH, without which the launcher would not start.
func (u unit) sharedEnv() map[string]string {
	env := maps.Clone(u.Job.Env)
	delete(env, "PATH")
	return env
}

// rows returns the shell that gives each attempt its variables, and defines files, which sets those of its inputs and outputs.
func (u unit) rows() string {
	input := func(f engine.File) string { return launcher.Call("input", f.Variable, inputName(f.Path), f.Path) }
	inherited := u.sharedEnv()
	var text strings.Builder
	text.WriteString("case $_index in\n")
	for _, a := range u.Attempts {
		fmt.Fprintf(&text, "%d) _key=%s\n", a.Index, name(a.Key))
		text.WriteString(launcher.Export(u.variables(a), inherited))
		text.WriteString(launcher.Files(&u.Job, a, input) + ";;\n")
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
