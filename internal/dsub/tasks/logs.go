package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

const (
	copiesAtOnce = 16
	// mostUnstartedLogs bounds the logs that say no more than why the whole job could not start.
	mostUnstartedLogs = 100
)

// Status returns an attempt's state in dsub's words.
func Status(state ledger.State) dsub.TaskStatus {
	ended := map[ledger.State]dsub.TaskStatus{ledger.Succeeded: dsub.Success, ledger.Failed: dsub.Failure, ledger.Cancelled: dsub.Canceled}
	return cmp.Or(ended[state], dsub.Running)
}

// Observe puts the logs where the command wants them: when an attempt has ended, and now and then before.
func (o *owner) Observe(ctx context.Context, r supervise.StepReport) error {
	if o.storage == nil {
		o.storage = r.Storage.BilledTo(o.UserProject)
	}
	w := writer{owner: o, StepReport: r, id: r.Spec.Job.Run}
	o.loggedAt = cmp.Or(o.loggedAt, r.Now)
	due := r.Ended
	switch {
	case w.tasksWriteLogs(): // only a failure adds to them
		due = slices.DeleteFunc(due, func(a ledger.AttemptRecord) bool { return a.State == ledger.Succeeded || a.Handle == "" })
	case r.Now.Sub(o.loggedAt) >= o.LogEvery:
		o.loggedAt = r.Now
		due = slices.AppendSeq(due, r.Running)
	}
	for task := 0; r.Refusal != "" && task < min(r.Spec.Job.Tasks, mostUnstartedLogs); task++ {
		due = append(due, ledger.AttemptRecord{Key: engine.Key{Run: w.id, Task: task, Attempt: 1}, State: ledger.Failed, Reason: r.Refusal})
	}
	if err := errors.Join(w.writeLogs(ctx, due), w.writeTaskFolders(ctx, due)); err != nil {
		return fmt.Errorf("the logs cannot be put in %s, and `gonogo logs %s` has them: %w", o.LogFolder(), w.id, err)
	}
	return nil
}

// writer writes what one report calls for.
type writer struct {
	*owner
	supervise.StepReport
	id string
}

// tasksWriteLogs is true on a cloud. Elsewhere dsub.sh leaves the two streams in the task's checkpoint folder.
func (w writer) tasksWriteLogs() bool { return w.Spec.Job.LogFolder != "" }

func (w writer) writeLogs(ctx context.Context, attempts []ledger.AttemptRecord) (err error) {
	if len(attempts) == 0 {
		return nil
	}
	checkpoints := w.Checkpoints
	if checkpoints == "" && w.Spec.Prepared && !w.tasksWriteLogs() {
		if checkpoints, err = os.MkdirTemp("", "gonogo-logs"); err != nil {
			return err
		}
		defer os.RemoveAll(checkpoints)
		_, err = w.Engine.Fetch(ctx, &w.Spec.Job, checkpoints, "")
	}
	var all errgroup.Group
	all.SetLimit(copiesAtOnce)
	for _, a := range attempts {
		first, last := a.Key.Attempt, a.Key.Attempt+a.Restarts
		if w.tasksWriteLogs() {
			first = last
		}
		for number := first; number <= last; number++ {
			prefix := w.LogPrefix(w.id, dsub.TaskOf(w.Table, a.Key.Task), number)
			streams := streamsOf(checkpoints, a.Key.Task, number)
			all.Go(func() error {
				return errors.Join(
					w.writeWholeLog(ctx, a, prefix+dsub.WholeLog),
					w.copyStream(ctx, streams+".stdout", prefix+dsub.StdoutLog),
					w.copyStream(ctx, streams+".stderr", prefix+dsub.StderrLog),
				)
			})
		}
	}
	return errors.Join(err, all.Wait())
}

// streamsOf returns how the two files start in which dsub.sh keeps an attempt's output and errors.
func streamsOf(checkpoints string, task, attempt int) string {
	return filepath.Join(checkpoints, strconv.Itoa(task), fmt.Sprint("dsub.", attempt))
}

// writeWholeLog writes all that the engine has of an attempt, and how it ended.
func (w writer) writeWholeLog(ctx context.Context, a ledger.AttemptRecord, to string) error {
	var content io.Reader = strings.NewReader("")
	if !a.State.Live() {
		end := fmt.Sprint(ledger.Outcome{State: a.State, Reason: a.Reason})
		if a.State == ledger.Cancelled {
			end = "was " + end
		}
		content = strings.NewReader("gonogo: the task " + end + "\n")
	}
	if a.Handle != "" {
		log, err := w.Engine.Logs(ctx, a.Handle, 0)
		if err != nil {
			return err
		}
		defer log.Close()
		content = io.MultiReader(log, content)
	}
	return w.put(ctx, to, content)
}

// copyStream leaves an empty log for a stream that was never opened, unless the task itself has written one.
func (w writer) copyStream(ctx context.Context, from, to string) error {
	if filepath.IsAbs(from) {
		if file, err := os.Open(from); err == nil {
			defer file.Close()
			return w.put(ctx, to, file)
		}
	}
	if job.IsURL(to) {
		if _, err := w.storage.Stat(ctx, to); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return w.put(ctx, to, strings.NewReader(""))
}

func (w writer) put(ctx context.Context, to string, content io.Reader) error {
	if job.IsURL(to) {
		return w.storage.Put(ctx, to, content)
	}
	return files.Install(to, content, 0o644)
}

// writeTaskFolders gives a local job's running attempts the folders that dsub would, and brings those of the due ones up to date.
func (w writer) writeTaskFolders(ctx context.Context, due []ledger.AttemptRecord) (err error) {
	if w.TaskFolders == "" {
		return nil
	}
	for a := range w.Running {
		_, openErr := w.taskFolder(a.Key)
		err = cmp.Or(err, openErr)
	}
	for _, a := range due {
		dir, openErr := w.taskFolder(a.Key)
		err = cmp.Or(err, openErr, w.writeWholeLog(ctx, a, filepath.Join(dir, "log.txt")), writeStatus(dir, Status(a.State)))
	}
	return err
}

// taskFolder returns an attempt's folder, which it fills if that is new.
func (w writer) taskFolder(key engine.Key) (string, error) {
	id := dsub.TaskOf(w.Table, key.Task).ID
	dir := filepath.Join(w.TaskFolders, cmp.Or(id, "task"))
	if w.Numbered || key.Attempt > 1 {
		dir += "." + strconv.Itoa(key.Attempt)
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return dir, nil
	}
	task := map[string]any{"task-id": nil}
	if id != "" {
		task["task-id"] = id
	}
	meta, err := yaml.Marshal(map[string]any{
		"job-id": w.id, "job-name": w.Name, "user-id": w.User, "script-name": w.ScriptName, "dsub-version": dsub.VersionLabel,
		"create-time": time.Now().UTC(), "tasks": []any{task},
	})
	scripts := filepath.Join(dir, "data", "script")
	streams := streamsOf(w.Checkpoints, key.Task, key.Attempt)
	return dir, errors.Join(err,
		os.MkdirAll(scripts, 0o700),
		os.WriteFile(filepath.Join(scripts, w.ScriptName), []byte(w.Script), 0o600),
		os.WriteFile(filepath.Join(dir, "meta.yaml"), meta, 0o600),
		os.Symlink(streams+".stdout", filepath.Join(dir, "stdout.txt")),
		os.Symlink(streams+".stderr", filepath.Join(dir, "stderr.txt")),
		writeStatus(dir, dsub.Running),
	)
}

func writeStatus(dir string, status dsub.TaskStatus) error {
	return os.WriteFile(filepath.Join(dir, "status.txt"), []byte(status+"\n"), 0o600)
}
