package kubernetes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// shortWait is how long a pod waits for gonogo where it can do without.
func (e *Engine) shortWait() time.Duration { return max(15*e.poll, 10*time.Second) }

// logMarker is the first line of a pod's log, by which one that has lost its start is known.
func (u unit) logMarker() string { return "gonogo-log-of-" + u.ID }

// filesMarker starts the last line of a pod's log where that holds its files.
func (u unit) filesMarker() string { return "gonogo-files-of-" + u.ID + ":" }

// onClaim returns where the run's folder is in a pod.
func (u unit) onClaim() string {
	return path.Join(claimMount, path.Join("/", u.settings.ClaimFolder), u.Job.Run)
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

// launcher returns the unit's. apart means that the tasks' files do not come with the Job.
func (u unit) launcher(apart, mayExec bool) launcher.Launcher {
	first, index := u.Attempts[0], "$JOB_COMPLETION_INDEX"
	if !u.IsArray() {
		index = fmt.Sprint(first.Index)
	}
	pod := launcher.Pod{
		LogMarker: u.logMarker(), FilesMarker: u.filesMarker(), Apart: apart, MayExec: mayExec, Restarts: first.Restarts, Brief: u.shortWait(),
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
	for rank := range u.settings.Nodes {
		hosts = append(hosts, fmt.Sprintf("%s-%d.%[1]s", u.ID, rank))
	}
	return hosts
}

// What comes with a Job is in Secrets, each of which holds at most 1 MiB.
const (
	partBytes = 1_000_000
	maxParts  = 4
)

var errTooLarge = errors.New("the tasks' variables and paths exceed the limit of 4 MB, once compressed, for one Kubernetes Job; put the data in files")

// load adds what some attempts need besides their rows: the workdir and the inputs.
func (u unit) load(ctx context.Context, a *archive, attempts []engine.Attempt) {
	if name := u.settings.Snapshot; name != "" {
		a.file("code.tar.gz", filepath.Join(u.store.JobDir(&u.Job), name))
	}
	seen := map[string]bool{}
	for _, attempt := range attempts {
		for _, f := range slices.Concat(u.Job.Files, attempt.Files) {
			switch {
			case f.Output || f.Path == "" || seen[f.Path] || a.err != nil:
			case job.IsURL(f.Path):
				a.bucketInput(ctx, u.storage, f)
			default:
				a.localInput(f.Path)
			}
			seen[f.Path] = seen[f.Path] || !f.Output
		}
	}
}

// saved adds the folders that earlier pods have sent back.
func (u unit) saved(a *archive, attempts []engine.Attempt) {
	if u.hasClaim() {
		return
	}
	a.folder("shared", u.root.SharedDir(&u.Job), time.Time{})
	for _, attempt := range attempts {
		a.folder(fmt.Sprint("checkpoints/", attempt.Key.Task), u.checkpointDir(attempt), time.Time{})
	}
}

func (u unit) checkpointDir(a engine.Attempt) string {
	return filepath.Join(u.root.CheckpointsDir(&u.Job), strconv.Itoa(a.Key.Task))
}

// bounded takes only what fits in a Job's Secrets.
type bounded struct{ text bytes.Buffer }

func (b *bounded) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxParts*partBytes {
		return 0, errTooLarge
	}
	return b.text.Write(data)
}

// archiveWithJob returns what comes with the Job: everything if that fits, and else only the rows and the key.
func (u unit) archiveWithJob(ctx context.Context, key launcher.LogKey) (data []byte, apart bool, err error) {
	rows := u.launcher(false, false).Rows(u.Attempts)
	for _, apart = range []bool{false, true} {
		var b bounded
		err = writeArchive(&b, func(a *archive) {
			a.text("key", key.Words())
			a.text("rows.sh", rows)
			if !apart {
				u.load(ctx, a, u.Attempts)
				u.saved(a, u.Attempts)
			}
		})
		if !errors.Is(err, errTooLarge) {
			return b.text.Bytes(), apart, err
		}
	}
	return nil, true, &engine.Refusal{Reason: errTooLarge.Error()}
}
