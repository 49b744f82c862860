package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

const (
	posixShell   = "/bin/sh"
	logExtension = ".log"
	// markVariable lets Cancel find a process that has left both its parent and its session.
	markVariable = "GONOGO_ATTEMPT_KEY"
)

// wrapper keeps its own remarks, such as "Terminated", out of the task's log.
// It holds the record's lock on descriptor 3 while the task runs, and writes its exit status there.
// Then it ends what the task left in the background, unless a cancellation is giving that time to stop.
const wrapper = `gonogo_stopping=
trap 'gonogo_stopping=1' TERM
trap : HUP INT
echo "pid $$" >&3 || exit
exec 4>&2 2>/dev/null
(exec "$@" 2>&4 3>&- 4>&-)
echo "exit $?" >&3
[ -n "$gonogo_stopping" ] || kill -KILL 0`

// Submit implements engine.Engine.
func (e *Engine) Submit(ctx context.Context, j *engine.Job, attempts []engine.Attempt) ([]engine.Handle, error) {
	var handles []engine.Handle
	for _, attempt := range attempts {
		// After a power cut the ledger may have lost an attempt that the disk remembers.
		handle, err := e.Find(ctx, attempt.Key)
		if handle == "" && err == nil {
			handle = engine.Handle(attempt.Key.String())
			err = e.start(j, attempt, handle)
		}
		if err != nil {
			return handles, err
		}
		handles = append(handles, handle)
	}
	return handles, nil
}

func (e *Engine) start(j *engine.Job, attempt engine.Attempt, handle engine.Handle) error {
	dir := filepath.Dir(e.path(handle, ""))
	script := filepath.Join(dir, "run.sh")
	checkpoints, shared := filepath.Join(dir, "checkpoints", strconv.Itoa(attempt.Key.Task)), filepath.Join(filepath.Dir(dir), "shared")
	if err := errors.Join(os.MkdirAll(checkpoints, 0o700), os.MkdirAll(shared, 0o700), writeOnce(script, j.Script)); err != nil {
		return err
	}
	env, err := environment(j, attempt)
	if err != nil {
		return &engine.Refusal{Reason: err.Error()}
	}
	env = append(env, job.CheckpointDirVariable+"="+checkpoints, job.SharedDirVariable+"="+shared, markVariable+"="+string(handle))

	log, err := os.OpenFile(e.path(handle, logExtension), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	record, err := createRecord(e.path(handle, recordExtension))
	if err != nil {
		return err
	}
	defer record.Close()

	cmd := &exec.Cmd{
		Path: posixShell, Args: []string{"sh", "-c", wrapper, "gonogo-task", e.shell(), "-e", script},
		Dir: j.Workdir, Env: env, Stdout: log, Stderr: log, ExtraFiles: []*os.File{record}, SysProcAttr: NewSession(),
	}
	if err := cmd.Start(); err != nil {
		// Any child that is being forked just now shares the lock for a moment, which would pass for a start.
		_ = os.Remove(record.Name())
		return startError(j, err)
	}
	e.children.Store(handle, true)
	go e.reap(cmd, handle)
	return nil
}

// startError makes a refusal of whatever waiting will not mend.
func startError(j *engine.Job, err error) error {
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.EMFILE) {
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is the shell's, even where the folder is at fault
	}
	return &engine.Refusal{Reason: fmt.Sprintf("the shell cannot start in %s: %v", j.Workdir, err)}
}

func (e *Engine) reap(cmd *exec.Cmd, handle engine.Handle) {
	_ = cmd.Wait() // the wrapper ends by its own signal; the task's status is in the record
	e.children.Delete(handle)
	select {
	case e.changes <- struct{}{}:
	default:
	}
}

// writeOnce never rewrites a script, because a running shell reads it as it goes.
func writeOnce(path, text string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(text+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// environment adds a task's variables to this process's, and makes the folders that its outputs go to.
func environment(j *engine.Job, attempt engine.Attempt) ([]string, error) {
	variables := map[string]string{
		"PWD":                 j.Workdir,
		job.TaskIndexVariable: strconv.Itoa(attempt.Key.Task),
		job.TaskCountVariable: strconv.Itoa(j.Tasks),
		job.AttemptVariable:   strconv.Itoa(attempt.Key.Attempt),
	}
	maps.Copy(variables, j.Env)
	maps.Copy(variables, attempt.Env)
	for name, reference := range j.Secrets {
		value, ok := os.LookupEnv(strings.TrimPrefix(reference, job.SecretFromEnv))
		if !ok {
			return nil, fmt.Errorf("the secret %s comes from %s, which is not set", name, reference)
		}
		variables[name] = value
	}
	for _, file := range slices.Concat(j.Files, attempt.Files) {
		variables[file.Variable] = file.Path
		if !file.Output || file.Path == "" {
			continue
		}
		dir := file.Path
		if !file.Folder {
			dir = filepath.Dir(dir)
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, fmt.Errorf("the output %s cannot be written: %w", file.Variable, err)
		}
	}
	env := os.Environ()
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env, nil
}
