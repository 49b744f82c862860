// Package task runs a task's attempts as processes of this machine, which may be a laptop or a cluster's node.
// It gives each its inputs, keeps it to its timeout and its lease, ends what it leaves running, and publishes its outputs.
// Package launcher does the same in shell, where this program cannot go.
//
// An Executor starts each attempt as a session of its own under a small shell wrapper. All that is known of it is in two files,
// its log and its record, so any process can adopt it, and it outlives the one that started it.
// An attempt that needs more than its script has this program, as the runner, between the wrapper and its steps.
// One without a runner prints through a relay that it shares with the others, and starts
// this program only if its script leaves processes behind, to settle those.
package task

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
)

// Root is the absolute path of the folder that holds one for each run.
type Root string

func (r Root) path(h engine.Handle, extension string) string {
	return filepath.Join(string(r), filepath.FromSlash(string(h))+extension)
}

// JobDir returns a job's own folder.
func (r Root) JobDir(j *engine.TaskSpec) string {
	return filepath.Join(string(r), j.Run, strconv.Itoa(j.Position))
}

// SharedDir returns the folder of a job's whole run.
func (r Root) SharedDir(j *engine.TaskSpec) string { return filepath.Join(string(r), j.Run, "shared") }

// CheckpointsDir returns the folder that holds one for each of a job's tasks.
func (r Root) CheckpointsDir(j *engine.TaskSpec) string {
	return filepath.Join(r.JobDir(j), "checkpoints")
}

// LogPath returns the file that an attempt writes to.
func (r Root) LogPath(key engine.Key) string { return r.path(handleOf(key), logExtension) }

func handleOf(key engine.Key) engine.Handle { return engine.Handle(key.String()) }

// Lease implements engine.Engine.
func (r Root) Lease(_ context.Context, j *engine.TaskSpec, until time.Time) error {
	return replaceFile(filepath.Join(r.JobDir(j), "lease"), until.Format(time.RFC3339Nano))
}

// LeasedUntil returns the zero time for a job without a lease.
func (r Root) LeasedUntil(j *engine.TaskSpec) time.Time {
	text, _ := os.ReadFile(filepath.Join(r.JobDir(j), "lease"))
	until, _ := time.Parse(time.RFC3339Nano, string(text))
	return until
}

// Expiry returns why an attempt that has run for some time has to stop by itself, or "".
func (r Root) Expiry(j *engine.TaskSpec, a engine.Attempt, ran time.Duration) engine.Expiry {
	if limit, expiry := a.Limit(0); limit > 0 && ran >= limit {
		return cmp.Or(expiry, engine.TimedOut)
	}
	if until := r.LeasedUntil(j); a.Leased && !until.IsZero() && time.Now().After(until) {
		return engine.LeaseEnded
	}
	return ""
}

// Fetch implements engine.Engine.
func (r Root) Fetch(_ context.Context, j *engine.TaskSpec, checkpoints, shared string) (count int, err error) {
	for from, to := range map[string]string{r.CheckpointsDir(j): checkpoints, r.SharedDir(j): shared} {
		if to == "" {
			continue
		}
		err = errors.Join(err, files.Each(from, func(name string) error {
			count++
			return files.Copy(filepath.Join(from, name), filepath.Join(to, name))
		}))
	}
	return count, err
}

// replaceFile writes a file that a container's user can read and run too. The run's folder keeps others out.
func replaceFile(path, text string) error { return files.Install(path, strings.NewReader(text), 0o755) }
