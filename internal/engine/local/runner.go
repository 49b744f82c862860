package local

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
	"sync"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/gcp"
)

// RunnerCommand is the first argument with which this program is started as an attempt's runner. It must then call RunTask.
const RunnerCommand = "__task"

const (
	runnerTick = 50 * time.Millisecond
	// Statuses as a shell, and timeout(1), give them.
	cannotRunStatus = 127
	timeoutStatus   = 124
	stoppedStatus   = 143
)

// task is what the runner is told. Secrets are not in it: they are in the runner's environment.
type task struct {
	Root      string
	Grace     time.Duration
	Handle    engine.Handle
	Job       engine.Job
	Attempt   engine.Attempt
	Variables map[string]string
	Spread    []string
}

func (t *task) variables(step engine.Step) map[string]string {
	variables := maps.Clone(t.Variables)
	maps.Copy(variables, step.StepEnv)
	return variables
}

// onHost returns the variables that a step adds to the launcher's.
func (t *task) onHost(step engine.Step) (env []string) {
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
	task
	engine *Engine
	google *gcp.Client

	drafts             []*Draft
	readable, writable []string // what a container needs to see
	leftovers          []leftover
	background         []*exec.Cmd
}

// RunTask runs the attempt that a file describes, and returns its exit status.
func RunTask(path string) int {
	r := &runner{google: gcp.NewClient()}
	text, err := os.ReadFile(path)
	if err = errors.Join(err, json.Unmarshal(text, &r.task)); err != nil {
		fmt.Fprintln(os.Stderr, "gonogo:", err)
		return 1
	}
	_ = os.Remove(path) // it has served
	r.engine, r.Job.Run, r.Job.Position = New(r.Root, r.Grace), r.Attempt.Key.Run, r.Attempt.Key.Job
	if d := r.Job.Dsub; d != nil {
		r.google = r.google.BilledTo(d.UserProject)
	}
	// Whoever stops the attempt signals all its processes. The runner only has to outlive them, and publish nothing.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, os.Interrupt)
	if r.Attempt.Timeout > 0 || r.Attempt.Leased {
		go r.watchTheClock(stop)
	}
	defer r.cleanUp()

	started := time.Now()
	status, err := 0, r.stage(ctx)
	if err == nil {
		if status, err = r.steps(ctx); status == 0 && err == nil && !r.stopped(ctx) {
			err = r.publish(ctx, started)
		} else if d := r.Job.Dsub; d != nil && d.Provider == dsub.Local && err == nil && !r.stopped(ctx) {
			// As dsub's local provider does. The task's own failure stays the reason.
			_ = Publish(ctx, r.google, r.drafts)
		}
	}
	switch {
	case r.stopped(ctx):
		return cmp.Or(status, stoppedStatus)
	case err != nil:
		fmt.Fprintln(os.Stderr, "gonogo:", err)
		r.note("reason %s", strings.Join(strings.Fields(err.Error()), " "))
		return cmp.Or(status, 1)
	}
	return status
}

// stopped also reads the record, because a task may have answered its SIGTERM before the runner has had its own.
func (r *runner) stopped(ctx context.Context) bool {
	record, _ := readRecord(r.engine.path(r.Handle, recordExtension))
	return ctx.Err() != nil || !record.cancelled.IsZero()
}

// note adds a line to the record. Without it, only some tidying or some wording is lost.
func (r *runner) note(format string, args ...any) {
	_ = appendRecord(r.engine.path(r.Handle, recordExtension), fmt.Sprintf(format+"\n", args...))
}

// watchTheClock stops the attempt at its timeout, or when its lease has ended, as its supervisor would have.
func (r *runner) watchTheClock(stop func()) {
	started := time.Now()
	expiry := r.expiry(started)
	for ; expiry == ""; expiry = r.expiry(started) {
		time.Sleep(runnerTick)
	}
	r.note("expired %s", expiry)
	// With the budget gone, a task gets to save for a small share of the time that it has run.
	for saveUntil := time.Now().Add(time.Since(started) / 100); ; time.Sleep(runnerTick) {
		_ = r.engine.cancel(r.Handle, listProcesses, expiry == engine.LeaseEnded && time.Now().After(saveUntil)) // it is repeated
		stop()
	}
}

func (r *runner) expiry(started time.Time) engine.Expiry {
	if r.Attempt.Timeout > 0 && time.Since(started) >= r.Attempt.Timeout {
		return engine.TimedOut
	}
	if until := r.engine.LeasedUntil(&r.Job); r.Attempt.Leased && !until.IsZero() && time.Now().After(until) {
		return engine.LeaseEnded
	}
	return ""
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
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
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
	if step.Image != "" && !IsApptainer(r.Job.Runtime) && status == 0 && !r.stopped(ctx) {
		r.leftovers = r.leftovers[:len(r.leftovers)-1] // --rm has removed it
	}
	return status, nil
}

func (r *runner) command(number int, step engine.Step) (*exec.Cmd, error) {
	var script string
	var err error
	if step.Script != "" {
		if script, err = r.engine.script(&r.Job, step); err != nil {
			return nil, err
		}
	}
	if step.Image != "" && IsApptainer(r.Job.Runtime) {
		return r.apptainer(step, script)
	} else if step.Image != "" {
		return r.container(number, step, script)
	}
	argv := append(slices.Clone(r.engine.shellOf(step)), script)
	if step.Script == "" {
		argv = append([]string{step.Entrypoint}, step.Args...)
	}
	return r.hostCommand(step, argv), nil
}

func (r *runner) hostCommand(step engine.Step, argv []string) *exec.Cmd {
	argv = slices.Concat(r.Spread, argv)
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), r.onHost(step)...)
	return cmd
}

// barrier waits until every task has left its mark.
func (r *runner) barrier(ctx context.Context, number int) error {
	dir := filepath.Join(r.engine.jobDir(&r.Job), "barriers", strconv.Itoa(number))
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
	return filepath.Join(r.engine.jobDir(&r.Job), "barriers", fmt.Sprint("broken-", r.Attempt.Key.Attempt))
}

// outlast waits until watchTheClock has ended all that an expired attempt started, as nobody else will.
func (r *runner) outlast() {
	for ; ; time.Sleep(runnerTick) {
		record, err := readRecord(r.engine.path(r.Handle, recordExtension))
		if err != nil || record.expiry == "" {
			return
		}
		all, _ := listProcesses()
		if !slices.ContainsFunc(record.tree(all, r.Handle), func(p process) bool { return p.pid != record.pid }) {
			return
		}
	}
}

func (r *runner) cleanUp() {
	r.outlast()
	for _, cmd := range r.background {
		killFrom(cmd.Process.Pid)
	}
	var all sync.WaitGroup
	for _, l := range r.leftovers {
		all.Go(func() { l.remove(context.Background()) })
	}
	all.Wait()
}

// killFrom ends a process and its descendants.
func killFrom(pid int) {
	all, _ := listProcesses()
	kill(record{held: true, pid: pid}.tree(all, "none"))
}

// leftover is a container or a folder that must not outlast its attempt.
type leftover struct{ runtime, container, folder string }

func (r *runner) leave(l leftover) {
	switch {
	case slices.Contains(r.leftovers, l):
		return
	case l.folder != "":
		r.note("folder %q", l.folder)
	default:
		r.note("container %s %s", l.runtime, l.container)
	}
	r.leftovers = append(r.leftovers, l)
}

// remove may be repeated, and takes an error to mean that it is gone already.
func (l leftover) remove(ctx context.Context) {
	if l.folder != "" {
		_ = os.RemoveAll(l.folder)
	} else if l.container != "" {
		_, _ = askRuntime(ctx, l.runtime, "kill", l.container)
		_, _ = askRuntime(ctx, l.runtime, "rm", "--force", l.container)
	}
}
