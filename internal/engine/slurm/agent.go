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

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

// AgentCommand is the first argument with which Slurm starts this program. It must then call RunAgent with the rest.
const AgentCommand = "__slurm"

// withRank runs on each node. Apptainer takes the forms with a prefix before the plain ones.
const withRank = `for name in GONOGO_NODE_RANK ${SKYPILOT_NUM_NODES:+SKYPILOT_NODE_RANK SKYPILOT_SETUP_NODE_RANK}; do
  unset "APPTAINERENV_$name" "SINGULARITYENV_$name"
  export "$name=$SLURM_NODEID"
done
exec "$@"`

// isEnding succeeds once Slurm has begun to end the job. It records that before it signals the task, and signals the task before the agent.
// A controller that does not answer counts as a no.
const isEnding = `case $(squeue --noheader --states=all --format=%T --jobs="${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}" 2>/dev/null) in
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
	unit    *spool.Unit
	attempt engine.Attempt
	local   *local.Engine
	poll    time.Duration
	report
}

// RunAgent takes a unit's folder, an attempt's index and the poll, and returns the exit status that Slurm records.
func RunAgent(args []string) int {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	a, err := newAgent(args)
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

func newAgent(args []string) (a *agent, err error) {
	if len(args) != 3 {
		return nil, errors.New("only Slurm starts an agent")
	}
	index, indexErr := strconv.Atoi(args[1])
	poll, pollErr := time.ParseDuration(args[2])
	store := spool.Store{Root: filepath.Join(args[0], "..", "..", "..", "..")}
	u, err := store.Load(args[0])
	if err = errors.Join(err, indexErr, pollErr); err != nil {
		return nil, err
	}
	a = &agent{unit: u, local: local.New(store.Root, spool.Grace(poll)), poll: poll}
	a.attempt, _ = u.Attempt(index)
	// An sbatch that outlived its supervisor may get through after the next one has sent the unit again.
	id := os.Getenv("SLURM_JOB_ID")
	_ = os.Symlink(id, u.Path(index, ownerFile)) // only the first works
	if owner, err := os.Readlink(u.Path(index, ownerFile)); err == nil && owner != id {
		return nil, fmt.Errorf("job %s has this task already", owner)
	}
	a.report, err = spool.Read[report](u.Path(index, reportFile))
	return a, err
}

func (a *agent) has(mark string) bool {
	_, err := os.Stat(a.unit.Path(a.attempt.Index, mark))
	return err == nil
}

func (a *agent) run(ctx context.Context, signals <-chan os.Signal) error {
	now, path := time.Now(), a.unit.Path(a.attempt.Index, reportFile)
	var ran time.Duration
	if !a.Started.IsZero() {
		ran, a.Restarts = max(a.Ended.Sub(a.Started), 0), a.Restarts+1
	}
	a.report = report{Observation: engine.Observation{State: engine.Running, Started: now.Add(-ran), Restarts: a.Restarts}}
	if err := spool.Write(path, a.report); err != nil {
		return err
	}
	o := engine.Observation{State: engine.Cancelled, Expiry: a.expiry(0), Ended: now}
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

// start keeps the clock to itself, as the local engine would read the lease many times a second.
func (a *agent) start(ctx context.Context) (engine.Handle, error) {
	j, attempt := &a.unit.Job, a.attempt
	attempt.Key.Attempt += a.Restarts
	attempt.Timeout, attempt.Leased = 0, false
	self, _ := os.Hostname()
	nodes, hosts := max(j.Cluster.Nodes, 1), []string{self}
	if a.local.Node = (&local.Node{}); nodes > 1 {
		names, err := slurmcmd.Run(ctx, "scontrol", "show", "hostnames", os.Getenv("SLURM_JOB_NODELIST"))
		if err != nil {
			return "", err
		}
		hosts = append(hosts, strings.Fields(names)[1:]...)
		a.local.Node = &local.Node{
			Spread: []string{
				"srun", "--quiet", "--export=ALL", "--kill-on-bad-exit=1", fmt.Sprint("--ntasks=", nodes), "--ntasks-per-node=1",
				"--cpus-per-task=" + cmp.Or(os.Getenv("SLURM_CPUS_PER_TASK"), "1"), "/bin/sh", "-c", withRank, "gonogo-node",
			},
			Several: true,
			// srun would answer SIGTERM by killing its tasks.
			Terminate: func() { _ = scancel(ctx, []string{os.Getenv("SLURM_JOB_ID")}, "--signal=TERM") }, // they are killed after the grace anyway
		}
	}
	a.local.Node.Spread = append([]string{"/bin/sh", "-c", unlessEnded, "gonogo-task"}, a.local.Node.Spread...)
	attempt.Env = j.NodeVariables(hosts)
	maps.Copy(attempt.Env, a.attempt.Env)
	handles, err := a.local.Submit(ctx, j, []engine.Attempt{attempt})
	if err != nil {
		return "", err
	}
	return handles[0], nil
}

func (a *agent) expiry(ran time.Duration) engine.Expiry {
	until := a.local.LeasedUntil(&a.unit.Job)
	if a.attempt.Leased && !until.IsZero() && time.Now().After(until) {
		return engine.LeaseEnded
	}
	if limit, expiry := a.attempt.Limit(0); limit > 0 && ran >= limit {
		return cmp.Or(expiry, engine.TimedOut)
	}
	return ""
}

// wait takes SIGINT for gonogo's own order to stop. SIGTERM is Slurm's, which the task has had too.
func (a *agent) wait(ctx context.Context, handle engine.Handle, signals <-chan os.Signal) (engine.Observation, error) {
	var expiry engine.Expiry
	for watch, stopping, handles := local.NewStopwatch(a.poll), false, []engine.Handle{handle}; ; {
		seen, err := a.local.Observe(ctx, handles)
		if err != nil {
			return engine.Observation{}, err
		}
		if o := seen[0]; o.State.Ended() {
			o.Expiry, a.Interrupted = expiry, o.State == engine.Failed && (a.Interrupted || exec.CommandContext(ctx, "/bin/sh", "-c", isEnding).Run() == nil)
			return o, nil
		}
		select {
		case s := <-signals:
			stopping, a.Interrupted = stopping || s == os.Interrupt, a.Interrupted || s == syscall.SIGTERM
		case <-a.local.Changes():
			continue
		case <-time.After(a.poll):
		}
		if !stopping {
			expiry = a.expiry(watch.Elapsed())
		}
		if stopping = stopping || expiry != "" || a.has(stopFile); stopping {
			_ = a.local.Cancel(ctx, handles, engine.Stop{AtOnce: a.has(killFile), Publish: expiry == "" && a.has(publishFile)}) // it is repeated
		}
	}
}
