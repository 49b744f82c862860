package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

const (
	posixShell    = "/bin/sh"
	logExtension  = ".log"
	taskExtension = ".task"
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
	// After a power cut the ledger may have lost an attempt that the disk remembers.
	handles, err := e.Find(ctx, j, attempts)
	for i := 0; i < len(attempts) && err == nil; i++ {
		if handles[i] == "" {
			handles[i] = engine.Handle(attempts[i].Key.String())
			if err := e.start(j, attempts[i], handles[i]); err != nil {
				return handles[:i], err
			}
		}
	}
	return handles, err
}

func (e *Engine) start(j *engine.Job, attempt engine.Attempt, handle engine.Handle) error {
	t := &task{Root: e.root, Grace: e.grace, Handle: handle, Job: *j, Attempt: attempt, Variables: j.Variables(attempt)}
	checkpoints := filepath.Join(e.CheckpointsDir(j), strconv.Itoa(attempt.Key.Task))
	t.Variables[job.CheckpointDirVariable], t.Variables[job.SharedDirVariable] = checkpoints, e.SharedDir(j)
	if err := errors.Join(os.MkdirAll(checkpoints, 0o700), os.MkdirAll(e.SharedDir(j), 0o700)); err != nil {
		return err
	}
	env := append(engine.Without(os.Environ(), j.Hidden), "PWD="+j.Workdir, markVariable+"="+string(handle))
	secrets, err := j.LentSecrets()
	if err != nil {
		return err
	}
	for name, value := range secrets {
		env = append(env, name+"="+value)
	}
	argv, variables, err := e.command(t)
	if err != nil {
		return err
	}

	log, err := os.OpenFile(e.path(handle, logExtension), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	now := time.Now()
	record, err := createRecord(e.path(handle, recordExtension), now)
	if err != nil {
		return err
	}
	defer record.Close()

	cmd := &exec.Cmd{
		Path: posixShell, Args: append([]string{"sh", "-c", wrapper, "gonogo-task"}, argv...),
		Dir: j.Workdir, Env: append(env, variables...), Stdout: log, Stderr: log, ExtraFiles: []*os.File{record}, SysProcAttr: NewSession(),
	}
	if err := cmd.Start(); err != nil {
		// Any child that is being forked just now shares the lock for a moment, which would pass for a start.
		_ = os.Remove(record.Name())
		return startError(j, err)
	}
	e.children.Store(handle, now)
	go e.reap(cmd, handle)
	return nil
}

// command returns what the wrapper runs, and its variables: the script itself where that is all, and else the runner.
func (e *Engine) command(t *task) (argv, variables []string, err error) {
	j, a := &t.Job, t.Attempt
	if e.Node != nil {
		t.Spread = e.Node.Spread // and a scheduler's signal reaches the task first, which only the runner can tell from its own end
	} else if len(j.Steps)+len(j.Files)+len(a.Files) == 0 && j.Image == "" && j.Dsub == nil && a.Timeout == 0 && !a.Leased {
		script, err := e.script(j, j.Step)
		return append(slices.Clone(e.shellOf(j.Step)), script), t.onHost(j.Step), err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal(t)
	if err != nil {
		return nil, nil, err
	}
	path := e.path(t.Handle, taskExtension)
	return []string{self, RunnerCommand, path}, nil, os.WriteFile(path, text, 0o600)
}

// script returns the file that holds a step's script. It is named by its text and never rewritten, because a shell reads it as it goes.
func (e *Engine) script(j *engine.Job, step engine.Step) (string, error) {
	sum := sha256.Sum256([]byte(step.Script))
	path := filepath.Join(e.jobDir(j), "run-"+hex.EncodeToString(sum[:6])+".sh")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	return path, replaceFile(path, step.Script+"\n")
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
