package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// keepTaskFolders gives a local job's running attempts the folders that dsub would, and brings those of the due ones up to date.
func (s *supervisor) keepTaskFolders(ctx context.Context, j *jobState, due []ledger.Attempt) (err error) {
	if j.Job.Dsub.TaskFolders == "" {
		return nil
	}
	for _, a := range j.active {
		if a.State == ledger.Running {
			_, openErr := s.taskFolder(j.Job.Dsub, a.Attempt)
			err = cmp.Or(err, openErr)
		}
	}
	for _, a := range due {
		dir, openErr := s.taskFolder(j.Job.Dsub, a)
		err = cmp.Or(err, openErr, s.copyWhole(ctx, j, a, filepath.Join(dir, "log.txt")), writeStatus(dir, DsubStatus(a.State)))
	}
	return err
}

// taskFolder returns an attempt's folder, which it fills if that is new.
func (s *supervisor) taskFolder(d *dsub.Job, a ledger.Attempt) (string, error) {
	id := s.tables[a.Key.Job].Dsub(a.Key.Task).ID
	dir := filepath.Join(d.TaskFolders, cmp.Or(id, "task"))
	if d.Numbered || a.Key.Attempt > 1 {
		dir += "." + strconv.Itoa(a.Key.Attempt)
	}
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return dir, nil
	}
	task := map[string]any{"task-id": nil}
	if id != "" {
		task["task-id"] = id
	}
	meta, err := yaml.Marshal(map[string]any{
		"job-id": s.id, "job-name": d.Name, "user-id": d.User, "script-name": d.ScriptName, "dsub-version": dsub.VersionLabel,
		"create-time": time.Now().UTC(), "tasks": []any{task},
	})
	scripts, streams := filepath.Join(dir, "data", "script"), streamsOf(d.Checkpoints, a.Key.Task, a.Key.Attempt)
	return dir, errors.Join(err,
		os.MkdirAll(scripts, 0o700),
		os.WriteFile(filepath.Join(scripts, d.ScriptName), []byte(d.Script), 0o600),
		os.WriteFile(filepath.Join(dir, "meta.yaml"), meta, 0o600),
		os.Symlink(streams+".stdout", filepath.Join(dir, "stdout.txt")),
		os.Symlink(streams+".stderr", filepath.Join(dir, "stderr.txt")),
		writeStatus(dir, dsub.Running),
	)
}

func writeStatus(dir string, status dsub.Status) error {
	return os.WriteFile(filepath.Join(dir, "status.txt"), []byte(status+"\n"), 0o600)
}

// streamsOf returns how the two files start in which dsub.sh keeps an attempt's output and errors.
func streamsOf(checkpoints string, task, attempt int) string {
	return filepath.Join(checkpoints, strconv.Itoa(task), fmt.Sprint("dsub.", attempt))
}
