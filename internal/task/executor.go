package task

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
	"sync"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

const (
	posixShell    = "/bin/sh"
	logExtension  = ".log"
	taskExtension = ".task"
	// scratchExtension names the folder of an attempt's downloaded inputs.
	scratchExtension = ".files"
	// markVariable lets Cancel find a process that has left both its parent and its session.
	markVariable = "GONOGO_ATTEMPT_KEY"
)

// wrapper takes the attempt's tag, the five words of the command that settles it, and the task's command.
// It keeps its own remarks, such as "Terminated", out of the task's log.
// It holds the record's lock on descriptor 3 while the task runs, and writes its exit status there.
// Its parent then looks for what the task has left, which costs less than starting this program does.
// If the parent is gone, nobody reads descriptor 5, and the wrapper starts that command itself.
const wrapper = `trap : HUP INT PIPE
trap 'echo "signal TERM" >&3' TERM
echo "pid $$" >&3 || exit
exec 4>&2 2>/dev/null
[ -z "$1" ] || ulimit -S -m "$1"
(shift 6; exec "$@" 2>&4 3>&- 4>&- 5>&-)
echo "exit $?" >&3
echo >&5 || exec "$2" "$3" "$4" "$5" "$6"`

// Executor starts, observes and cancels attempts on this machine. Its methods keep the contract of engine.Engine.
type Executor struct {
	Root
	// Node is set where this machine is one of a cluster's.
	Node *NodeOptions

	grace    time.Duration
	storage  *blob.Client
	shell    func() string
	changes  chan struct{}
	relay    relay
	oomKills oomCounter
	// children holds the start times of this process's own live children by handle, which need no look at their record.
	children sync.Map
}

// NodeOptions is what differs for a task on the machines that a cluster has given it.
type NodeOptions struct {
	// Spread goes before each step's command, and starts it on all of them.
	Spread []string
	// Several means that there are other machines, where the task's processes have to be settled too.
	Several bool
	// Terminate, if it is set, is a command that stands in for sending SIGTERM to the processes here.
	Terminate []string
	// Poll is the time between two looks at the lease, which is on a file system that many share.
	Poll time.Duration
}

// NewExecutor touches nothing yet. A cancelled task has the grace period to save its work before it is killed.
func NewExecutor(root string, grace time.Duration, storage *blob.Client) *Executor {
	shell := sync.OnceValue(func() string {
		if bash, err := exec.LookPath("bash"); err == nil {
			return bash
		}
		return posixShell
	})
	return &Executor{Root: Root(root), grace: grace, storage: storage, shell: shell, changes: make(chan struct{}, 1)}
}

// Changes implements engine.Engine.
func (e *Executor) Changes() <-chan struct{} { return e.changes }

// ShellOf returns the command that runs a step's script outside a container.
func (e *Executor) ShellOf(step engine.Step) []string {
	if step.Shell != nil {
		return step.Shell
	}
	return []string{e.shell(), "-e"}
}

// Find implements engine.Engine.
func (e *Executor) Find(_ context.Context, _ *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	handles := make([]engine.Handle, len(attempts))
	for i, a := range attempts {
		handle := handleOf(a.Key)
		if r, err := e.readRecord(handle); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		} else if r.held || r.pid != 0 {
			handles[i] = handle
		}
	}
	return handles, nil
}

// Submit implements engine.Engine.
func (e *Executor) Submit(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	// After a power cut the ledger may have lost an attempt that the disk remembers.
	handles, err := e.Find(ctx, j, attempts)
	for i, found := range handles {
		if found == "" {
			handles[i] = handleOf(attempts[i].Key)
			if err := e.start(j, attempts[i], handles[i]); err != nil {
				return handles[:i], err
			}
		}
	}
	return handles, err
}

func (e *Executor) start(j *engine.TaskSpec, attempt engine.Attempt, handle engine.Handle) error {
	if e.Node == nil {
		attempt.Deadline = 0 // the lease is enough where the supervisor's machine is the task's
	}
	t := &spec{Root: e.Root, Grace: e.grace, Node: e.Node, Handle: handle, Job: *j, Attempt: attempt, Variables: j.Variables(attempt)}
	checkpoints := filepath.Join(e.CheckpointsDir(j), strconv.Itoa(attempt.Key.Task))
	t.Variables[job.CheckpointDirVariable], t.Variables[job.SharedDirVariable] = checkpoints, e.SharedDir(j)
	if err := errors.Join(os.MkdirAll(checkpoints, 0o700), os.MkdirAll(e.SharedDir(j), 0o700)); err != nil {
		return err
	}
	env := append(engine.Without(j.Inherited(), j.Hidden), "PWD="+j.Workdir, markVariable+"="+string(handle))
	secrets, err := j.SecretsFromEnv()
	if err != nil {
		return err
	}
	for name, value := range secrets {
		env = append(env, name+"="+value)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv, variables, err := e.command(t, self)
	if err != nil {
		return err
	}

	log, err := os.OpenFile(e.path(handle, logExtension), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	var copied *os.File
	if !t.needsRunner() {
		if log, copied, err = e.relayed(log); err != nil {
			return err
		}
		defer log.Close()
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	now := time.Now()
	record, err := e.createRecord(handle, now)
	if err != nil {
		return errors.Join(err, ours.Close())
	}
	settle := []string{self, Command, string(e.Root), string(handle), e.grace.String()}
	cmd := &exec.Cmd{
		Path: posixShell, Args: slices.Concat([]string{"sh", "-c", wrapper, "gonogo-task", e.tagArgument(j, handle)}, settle, argv),
		Dir: j.Workdir, Env: append(env, variables...), Stdout: log, Stderr: log, SysProcAttr: NewSession(),
		ExtraFiles: []*os.File{record, nil, theirs},
	}
	if err := cmd.Start(); err != nil {
		// Any child that is being forked just now shares the lock for a moment, which would pass for a start.
		_ = errors.Join(os.Remove(record.Name()), record.Close(), ours.Close())
		return startError(j, err)
	}
	e.children.Store(handle, now)
	go func() {
		defer ours.Close()
		reap(cmd, handle, record, now, settle)
		awaitCopy(copied)
		e.release(handle, record)
	}()
	return nil
}

// needsRunner reports whether there is more to an attempt than running its script and relaying what that prints.
// A scheduler's signal reaches the task first, which only the runner can tell from the task's own end.
func (t *spec) needsRunner() bool {
	j, a := &t.Job, t.Attempt
	hasParts := len(j.Steps)+len(j.Files)+len(a.Files)+len(j.Secrets) > 0 || j.Image != "" || j.Data != nil
	return hasParts || a.Timeout > 0 || a.Leased || t.Node != nil
}

// command returns what the wrapper runs, and its variables: the script itself where that is all, and else the runner.
func (e *Executor) command(t *spec, self string) (argv, variables []string, err error) {
	if j := &t.Job; !t.needsRunner() {
		script, err := e.script(j, j.Step)
		return append(slices.Clone(e.ShellOf(j.Step)), script), t.onHost(j.Step), err
	}
	text, err := json.Marshal(t)
	if err != nil {
		return nil, nil, err
	}
	path := e.path(t.Handle, taskExtension)
	return []string{self, Command, path}, nil, os.WriteFile(path, text, 0o600)
}

// script returns the file that holds a step's script. It is named by its text and never rewritten, because a shell reads it as it goes.
func (e *Executor) script(j *engine.TaskSpec, step engine.Step) (string, error) {
	sum := sha256.Sum256([]byte(step.Script))
	path := filepath.Join(e.JobDir(j), "run-"+hex.EncodeToString(sum[:6])+".sh")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	return path, replaceFile(path, step.Script+"\n")
}

// startError makes a refusal of whatever waiting will not change.
func startError(j *engine.TaskSpec, err error) error {
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.EMFILE) {
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is the shell's, even where the folder is at fault
	}
	return &engine.Refusal{Reason: fmt.Sprintf("the shell cannot start in %s: %v", j.Workdir, err)}
}

// reap returns when what the task has left is settled, by a process that holds the record's lock, and goes on if this one dies.
func reap(wrapper *exec.Cmd, handle engine.Handle, locked *os.File, started time.Time, settle []string) {
	_ = wrapper.Wait() // the task's status is in the record
	r := record{handle: handle, held: true, pid: wrapper.Process.Pid}
	all, _ := listProcessesSince(r.pid, started)
	settler := &exec.Cmd{Path: settle[0], Args: settle, ExtraFiles: []*os.File{locked}, SysProcAttr: NewSession()}
	if left := r.tree(all); len(left) > 0 && settler.Run() != nil {
		kill(left)
	}
}

// release lets an attempt be seen as ended.
func (e *Executor) release(handle engine.Handle, locked *os.File) {
	// Closing is not enough while a child that is being forked shares the file.
	_ = errors.Join(unlock(locked), locked.Close())
	e.children.Delete(handle)
	select {
	case e.changes <- struct{}{}:
	default:
	}
}
