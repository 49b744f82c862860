package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/mask"
)

// Command is the first argument with which an Executor starts this program. It must then call Main with the rest.
const Command = "__task"

const relayArgument = "relay"

const (
	runnerTick = 50 * time.Millisecond
	// Statuses as a shell, and timeout(1), give them.
	cannotRunStatus = 127
	timeoutStatus   = 124
	stoppedStatus   = 143
)

// spec is what the runner is told. Secrets are not in it: they are in the runner's environment.
type spec struct {
	Root      Root
	Grace     time.Duration
	Handle    engine.Handle
	Job       engine.TaskSpec
	Attempt   engine.Attempt
	Variables map[string]string
	Node      *NodeOptions
}

func (t *spec) variables(step engine.Step) map[string]string {
	variables := maps.Clone(t.Variables)
	maps.Copy(variables, step.StepEnv)
	return variables
}

// files returns the inputs and outputs of the job, and of the task's row.
func (t *spec) files() []engine.TaskFile { return slices.Concat(t.Job.Files, t.Attempt.Files) }

// onHost returns the variables that a step adds to those that it inherits.
func (t *spec) onHost(step engine.Step) (env []string) {
	if len(t.Attempt.Devices) > 0 {
		env = append(env, devicesVariable+"="+strings.Join(t.Attempt.Devices, ","))
	}
	for name, value := range t.variables(step) {
		env = append(env, name+"="+value)
	}
	return env
}

// runner stages an attempt's files, runs its steps, and publishes its outputs.
type runner struct {
	spec
	executor *Executor
	// spread goes before each step's command.
	spread []string

	log *logPipe

	drafts             []*Draft
	published          bool
	effects            effects
	runBegan           time.Time
	readable, writable []string // what a container needs to see
	background         []*exec.Cmd
	leftovers
}

// Main runs the attempt that a file describes, or settles one that a root, a handle and a grace period name.
// With relayArgument, it is the relay. It returns an exit status.
func Main(args []string, storage *blob.Client) int {
	status, err := 0, errors.New("only gonogo starts a runner")
	switch {
	case len(args) == 1 && args[0] == relayArgument:
		err = runRelay()
	case len(args) == 1:
		status, err = runFile(args[0], storage)
	case len(args) == 3:
		var grace time.Duration
		if grace, err = time.ParseDuration(args[2]); err == nil {
			err = NewExecutor(args[0], grace, storage).settleAlone(engine.Handle(args[1]))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gonogo:", err)
		return 1
	}
	return status
}

func runFile(path string, storage *blob.Client) (int, error) {
	r := &runner{}
	text, err := os.ReadFile(path)
	if err = errors.Join(err, json.Unmarshal(text, &r.spec)); err != nil {
		return 0, err
	}
	_ = os.Remove(path) // it has served
	r.Job.Run, r.Job.Position = r.Attempt.Key.Run, r.Attempt.Key.Job
	r.executor = NewExecutor(string(r.Root), r.Grace, storage.BilledTo(r.Job.BillingProject))
	r.executor.Node = r.Node
	r.runtime = r.Job.Runtime
	if r.log, err = openLogPipe(os.Stdout, r.secrets()); err != nil {
		return 0, err
	}
	defer r.log.drain()
	// Whoever stops the attempt signals all its processes. The runner only has to outlive them.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, os.Interrupt)
	if limit, _ := r.Attempt.Limit(0); limit > 0 || r.Attempt.Leased {
		go r.watchTheClock(stop)
	}

	status, err := r.run(ctx)
	r.removeFolders()
	Keep(r.drafts, r.published)
	if err != nil {
		fmt.Fprintln(r.log, "gonogo:", err)
		r.note(reasonLine(mask.String(err.Error(), r.secrets())))
		return cmp.Or(status, 1), nil
	}
	return status, nil
}

// run returns the task's status. Its error fails the attempt, even one that was stopped.
func (r *runner) run(ctx context.Context) (status int, err error) {
	started := time.Now()
	if err = r.stage(ctx); err == nil && r.Node != nil {
		err = r.spreadOverNodes()
	}
	if err == nil {
		status, err = r.steps(ctx)
	}
	wentWell := status == 0 && err == nil
	interrupted := r.settle(ctx, started, wentWell)
	if r.stopped(ctx) {
		if record, _ := r.executor.readRecord(r.Handle); record.dismissed {
			return status, r.publish(ctx, false)
		}
		return cmp.Or(status, stoppedStatus), nil
	}
	if !wentWell {
		return status, err
	}
	if err := r.checkOutputs(started, interrupted); err != nil {
		return status, err
	}
	return status, r.publish(ctx, true)
}

// settle ends all that the task has started, and returns the files that had to be left unfinished.
func (r *runner) settle(ctx context.Context, started time.Time, wentWell bool) []string {
	for _, cmd := range r.background {
		if !r.stopped(ctx) {
			killFrom(cmd.Process.Pid)
		}
	}
	s := settler{
		executor: r.executor, handle: r.Handle, log: r.log, drafts: r.drafts,
		lacksOutput: func() bool { return wentWell && r.checkOutputs(started, nil) != nil },
		isStopped:   func() bool { return r.stopped(ctx) },
	}
	s.settle(time.Since(started))
	r.removeContainers(context.WithoutCancel(ctx))
	return s.interrupted
}

// stopped also reads the record, because a task may have answered its SIGTERM before the runner has had its own.
func (r *runner) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || r.executor.isCancelled(r.Handle)
}

// note adds a line to the record. Without it, only some tidying or some wording is lost.
func (r *runner) note(words ...string) {
	_ = r.executor.addToRecord(r.Handle, strings.Join(words, " "))
}

// steps returns the status of the first step that failed.
func (r *runner) steps(ctx context.Context) (status int, err error) {
	for i, step := range r.Job.AllSteps() {
		if r.stopped(ctx) || (status != 0 || err != nil) && !step.AlwaysRun {
			continue
		}
		stepStatus, stepErr := r.step(ctx, i, step)
		if status == 0 && err == nil && !step.MayFail {
			status, err = stepStatus, stepErr
		}
	}
	if len(r.Job.Steps) > 0 && (status != 0 || err != nil) {
		_ = replaceFile(r.brokenPath(), strconv.Itoa(r.Attempt.Key.Task)) // at worst the others wait for their timeout
	}
	return status, err
}

func (r *runner) step(ctx context.Context, number int, step engine.Step) (int, error) {
	if step.Barrier {
		return 0, r.barrier(ctx, number)
	}
	cmd, err := r.command(number, step)
	if err != nil {
		return 1, err
	}
	cmd.Stdout, cmd.Stderr = r.log.File, r.log.File
	if err := cmd.Start(); err != nil {
		return cannotRunStatus, err
	}
	if step.Background {
		r.background = append(r.background, cmd)
		return 0, nil
	}
	var timer *time.Timer
	if step.StepTimeout > 0 {
		timer = time.AfterFunc(step.StepTimeout, func() { killFrom(cmd.Process.Pid) })
	}
	_ = cmd.Wait() // its state says the same
	if timer != nil && !timer.Stop() {
		return timeoutStatus, fmt.Errorf("a step reached its timeout of %s", step.StepTimeout)
	}
	status := exitStatus(cmd.ProcessState)
	if step.Image != "" && !isApptainer(r.Job.Runtime) && status == 0 && !r.stopped(ctx) {
		r.containers = r.containers[:len(r.containers)-1] // --rm has removed it
	}
	return status, nil
}

func (r *runner) command(number int, step engine.Step) (*exec.Cmd, error) {
	var script string
	var err error
	if step.Script != "" {
		if script, err = r.executor.script(&r.Job, step); err != nil {
			return nil, err
		}
	}
	if step.Image != "" && isApptainer(r.Job.Runtime) {
		return r.apptainer(step, script)
	} else if step.Image != "" {
		return r.container(number, step, script)
	}
	argv := append(slices.Clone(r.executor.ShellOf(step)), script)
	if step.Script == "" {
		argv = append([]string{step.Entrypoint}, step.Args...)
	}
	return r.hostCommand(step, argv), nil
}

func (r *runner) hostCommand(step engine.Step, argv []string) *exec.Cmd {
	argv = slices.Concat(r.spread, argv)
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), r.onHost(step)...)
	return cmd
}

// barrier waits until every task has left its mark.
func (r *runner) barrier(ctx context.Context, number int) error {
	dir := filepath.Join(r.Root.JobDir(&r.Job), "barriers", strconv.Itoa(number))
	if err := os.MkdirAll(filepath.Join(dir, strconv.Itoa(r.Attempt.Key.Task)), 0o700); err != nil {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(runnerTick) {
		if marks, err := os.ReadDir(dir); err != nil || len(marks) >= r.Job.Tasks {
			return err
		}
		if task, err := os.ReadFile(r.brokenPath()); err == nil {
			return fmt.Errorf("task %s failed before the barrier", task)
		}
	}
	return nil
}

// brokenPath marks that a task will not reach the barriers in this attempt.
func (r *runner) brokenPath() string {
	return filepath.Join(r.Root.JobDir(&r.Job), "barriers", fmt.Sprint("broken-", r.Attempt.Key.Attempt))
}

// killFrom ends a process and its descendants.
func killFrom(pid int) {
	all, _ := listProcesses()
	kill(record{handle: "none", held: true, pid: pid}.tree(all))
}

// stopwatch measures the time for which this process was able to run, as its task then was too.
// It must be read more often than every longestLap. A longer gap means that the process or the machine was suspended.
type stopwatch struct {
	longestLap time.Duration
	read       time.Time
	total      time.Duration
}

// newStopwatch starts one that will be read at an interval.
func newStopwatch(interval time.Duration) *stopwatch {
	const lateness = time.Second // of a process on a loaded machine
	return &stopwatch{longestLap: interval + lateness, read: time.Now()}
}

// lap returns the time since the last reading.
func (s *stopwatch) lap() time.Duration {
	now := time.Now()
	lap := min(now.Sub(s.read), s.longestLap)
	s.read = now
	s.total += lap
	return lap
}

// elapsed returns the time since the start.
func (s *stopwatch) elapsed() time.Duration {
	s.lap()
	return s.total
}

// watchTheClock stops the attempt at its timeout, or when its lease has ended.
func (r *runner) watchTheClock(stop func()) {
	tick := runnerTick
	if r.Node != nil {
		tick = r.Node.Poll
	}
	watch := newStopwatch(tick)
	expiry := r.Root.Expiry(&r.Job, r.Attempt, 0)
	for ; expiry == ""; expiry = r.Root.Expiry(&r.Job, r.Attempt, watch.elapsed()) {
		time.Sleep(tick)
	}
	r.note("expired", string(expiry))
	// A cluster's tasks get their whole grace period.
	atOnce := expiry == engine.LeaseEnded && r.Node == nil
	if atOnce {
		r.endWork(stop, watch.elapsed())
	}
	for ; ; time.Sleep(tick) {
		_ = r.executor.cancel(r.Handle, listProcesses, engine.Stop{AtOnce: atOnce}) // it is repeated
		stop()
	}
}

// endWork stops a task whose budget is gone. It gets to save for a small share of the time that it has run.
// Every task of the run does this in the same moment, so it first looks only at the task's own session.
func (r *runner) endWork(stop func(), ran time.Duration) {
	saveUntil := time.Now().Add(min(ran/100, r.Grace))
	_ = r.executor.cancel(r.Handle, listSession, engine.Stop{}) // the caller repeats it
	stop()
	time.Sleep(time.Until(saveUntil))
	_ = r.executor.cancel(r.Handle, listSession, engine.Stop{AtOnce: true})
	r.note(timeLine("kill"))
}
