package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/task"
)

// agentCommand is the first argument with which Slurm starts this program. It must then call runAgent with the rest.
const agentCommand = "__slurm"

// withRank runs on each node. Apptainer takes the forms with a prefix before the plain ones.
const withRank = `for name in GONOGO_NODE_RANK ${SKYPILOT_NUM_NODES:+SKYPILOT_NODE_RANK SKYPILOT_SETUP_NODE_RANK}; do
  unset "APPTAINERENV_$name" "SINGULARITYENV_$name"
  export "$name=$SLURM_NODEID"
done
exec "$@"`

// isEnding succeeds once Slurm has begun to end the job. It records that before it signals the task, and signals the task before the agent.
// A controller that does not answer counts as a no.
const isEnding = `case $(squeue --noheader --states=all --format=%T \
  --jobs="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" 2>/dev/null) in
  COMPLETING | CANCELLED | TIMEOUT | PREEMPTED | PENDING | REQUEUE* | NODE_FAIL | DEADLINE) true ;;
  *) false ;;
esac`

// unlessEnded keeps a task that answers Slurm's SIGTERM with a status of 0 from passing for a success.
const unlessEnded = `gonogo_ended=; trap 'gonogo_ended=1' TERM
"$@" || exit
if ` + isEnding + ` || [ -n "$gonogo_ended" ]; then exit 143; fi`

// report is how an attempt stands, as its agent knows it.
type report struct {
	engine.Observation
	// Interrupted means that Slurm ended the task, and so knows why, and whether it starts again.
	Interrupted bool
}

func (r report) isFinal() bool { return r.State != "" && r.State.Ended() && !r.Interrupted }

// agent runs one attempt on the node that Slurm has chosen.
type agent struct {
	unit     *spool.Unit
	attempt  engine.Attempt
	executor *task.Executor
	poll     time.Duration
	report
}

// runAgent takes a unit's folder, an attempt's index and the poll, and returns the exit status that Slurm records.
func runAgent(args []string, storage *blob.Client) int {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	a, err := newAgent(args, storage)
	if err == nil && !a.isFinal() { // else its node was lost just after the task had ended
		err = a.run(context.Background(), signals)
	}
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "gonogo:", err)
		return 1
	case a.State == engine.Succeeded:
		return 0
	case a.ExitCode != nil:
		return cmp.Or(*a.ExitCode, 1)
	}
	return 1
}

func newAgent(args []string, storage *blob.Client) (a *agent, err error) {
	if len(args) != 3 {
		return nil, errors.New("only Slurm starts an agent")
	}
	index, indexErr := strconv.Atoi(args[1])
	poll, pollErr := time.ParseDuration(args[2])
	store := spool.UnitStore{Root: filepath.Join(args[0], "..", "..", "..", "..")}
	u, err := store.Load(args[0])
	if err = errors.Join(err, indexErr, pollErr); err != nil {
		return nil, err
	}
	a = &agent{unit: u, executor: task.NewExecutor(store.Root, spool.Grace(poll), storage), poll: poll}
	a.attempt = u.Attempt(index)
	// An sbatch that outlived its supervisor may get through after the next one has sent the unit again.
	id := os.Getenv("SLURM_JOB_ID")
	_ = os.Symlink(id, u.Path(index, ownerFile)) // only the first works
	if owner, err := os.Readlink(u.Path(index, ownerFile)); err == nil && owner != id {
		return nil, fmt.Errorf("job %s has this task already", owner)
	}
	a.report, err = spool.Read[report](u.Path(index, reportFile))
	return a, err
}

func (a *agent) has(mark string) bool { return files.Exists(a.unit.Path(a.attempt.Index, mark)) }

func (a *agent) run(ctx context.Context, signals <-chan os.Signal) error {
	now := time.Now()
	path := a.unit.Path(a.attempt.Index, reportFile)
	var ran time.Duration
	if !a.Started.IsZero() {
		ran = max(a.Ended.Sub(a.Started), 0)
		a.Restarts++
	}
	a.report = report{Observation: engine.Observation{State: engine.Running, Started: now.Add(-ran), Restarts: a.Restarts}}
	if err := spool.Write(path, a.report); err != nil {
		return err
	}
	o := engine.Observation{State: engine.Cancelled, Expiry: a.executor.Expiry(&a.unit.Job, a.attempt, 0), Ended: now}
	if o.Expiry == "" && !a.has(stopFile) {
		handle, err := a.start(ctx)
		if err == nil {
			o, err = a.wait(ctx, handle, signals)
		}
		if err != nil {
			o = engine.Observation{State: engine.Failed, Reason: err.Error(), Ended: time.Now()}
		}
	}
	o.Started, o.Restarts = a.Started, a.Restarts
	o.Killed = false // only Slurm can say that a node was lost
	a.Observation = o
	return spool.Write(path, a.report)
}

func (a *agent) start(ctx context.Context) (engine.Handle, error) {
	j, attempt := &a.unit.Job, a.attempt
	attempt.Key.Attempt += a.Restarts
	self, _ := os.Hostname()
	hosts := []string{self}
	node := &task.NodeOptions{Spread: []string{"/bin/sh", "-c", unlessEnded, "gonogo-task"}, Several: settings.Get(j).Nodes > 1, Poll: a.poll}
	if node.Several {
		names, err := slurmcmd.Run(ctx, "scontrol", "show", "hostnames", os.Getenv("SLURM_JOB_NODELIST"))
		if err != nil {
			return "", err
		}
		hosts = append(hosts, strings.Fields(names)[1:]...)
		node.Spread = append(node.Spread,
			"srun", "--quiet", "--export=ALL", "--kill-on-bad-exit=1", fmt.Sprint("--ntasks=", settings.Get(j).Nodes), "--ntasks-per-node=1",
			"--cpus-per-task="+cmp.Or(os.Getenv("SLURM_CPUS_PER_TASK"), "1"), "/bin/sh", "-c", withRank, "gonogo-node")
		// srun would answer SIGTERM by killing its tasks.
		node.Terminate = []string{"scancel", "--quiet", "--signal=TERM", os.Getenv("SLURM_JOB_ID")}
	}
	a.executor.Node = node
	attempt.Env = j.NodeVariables(hosts)
	maps.Copy(attempt.Env, a.attempt.Env)
	handles, err := a.executor.Submit(ctx, j, []engine.Attempt{attempt})
	if err != nil {
		return "", err
	}
	return handles[0], nil
}

// wait takes SIGINT for gonogo's own order to stop. SIGTERM is Slurm's, which the task has had too.
// The runner keeps to the timeout and the lease.
func (a *agent) wait(ctx context.Context, handle engine.Handle, signals <-chan os.Signal) (engine.Observation, error) {
	handles := []engine.Handle{handle}
	for stopping := false; ; {
		seen, err := a.executor.Observe(ctx, handles)
		if err != nil {
			return engine.Observation{}, err
		}
		if o := seen[0]; o.State.Ended() {
			a.Interrupted = o.State == engine.Failed && (a.Interrupted || exec.CommandContext(ctx, "/bin/sh", "-c", isEnding).Run() == nil)
			return o, nil
		}
		select {
		case s := <-signals:
			stopping = stopping || s == os.Interrupt
			a.Interrupted = a.Interrupted || s == syscall.SIGTERM
		case <-a.executor.Changes():
			continue
		case <-time.After(a.poll):
		}
		stopping = stopping || a.has(stopFile)
		if stopping {
			_ = a.executor.Cancel(ctx, handles, engine.Stop{AtOnce: a.has(killFile), Publish: a.has(publishFile)}) // it is repeated
		}
	}
}
