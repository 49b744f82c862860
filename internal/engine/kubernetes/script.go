package kubernetes

import (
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

// launcher returns the unit's. apart means that the tasks' files do not come with the Job.
func (u unit) launcher(apart, mayExec bool) launcher.Launcher {
	first, index := u.Attempts[0], "$JOB_COMPLETION_INDEX"
	if !u.IsArray() {
		index = fmt.Sprint(first.Index)
	}
	pod := launcher.Pod{
		LogMarker: u.logMarker(), FilesMarker: u.filesMarker(), Apart: apart, MayExec: mayExec, Restarts: first.Restarts, Brief: u.brief(),
	}
	if u.hasClaim() {
		pod.Claim, pod.JobOnClaim = u.onClaim(), fmt.Sprint(u.onClaim(), "/", u.Job.Position)
	}
	return launcher.Launcher{
		Job: &u.Job, Unit: u.ID, First: first, Env: u.sharedEnv(), Nodes: len(u.hosts()),
		Locate: fmt.Sprintf("_index=%s _rank=$%s _hosts=%s", index, rankVariable, shell.Quote(strings.Join(u.hosts(), "\n"))),
		Beat:   250 * time.Millisecond, Grace: spool.Grace(u.poll), Transport: pod,
	}
}

// sharedEnv is the variables that the manifest shows. The rows have the rest, and the PATH, without which the launcher would not start.
func (u unit) sharedEnv() map[string]string {
	env := maps.Clone(u.Job.Env)
	delete(env, "PATH")
	return env
}

func (u unit) hosts() (hosts []string) {
	if !u.isGang() {
		return []string{"127.0.0.1"}
	}
	for rank := range u.Job.Cluster.Nodes {
		hosts = append(hosts, fmt.Sprintf("%s-%d.%[1]s", u.ID, rank))
	}
	return hosts
}

// variables are those of a pod without a launcher, but for the rank, which differs from pod to pod.
func (u unit) variables(a engine.Attempt) map[string]string {
	variables := u.Job.Variables(a)
	maps.Copy(variables, u.Job.NodeVariables(u.hosts()))
	delete(variables, rankVariable)
	return variables
}
