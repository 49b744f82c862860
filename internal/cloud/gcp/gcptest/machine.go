package gcptest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// machineVariable marks every process of a machine, so that those which leave its process group still go with it.
	machineVariable = "GCPTEST_MACHINE"
	// notice is how long a command has between SIGTERM and the end of its machine.
	notice = 300 * time.Millisecond
	// silence is when a task that prints nothing is preempted. On a loaded machine a launcher takes seconds to start its script.
	silence = 20 * time.Second
)

// The causes for which a machine stops, besides a cancellation.
var (
	errPreempted = errors.New("preempted")
	errTimedOut  = errors.New("timed out")
)

// machine is one try of one task: a folder, an environment, and the processes that were started in it.
type machine struct {
	g      *Google
	job    *record
	ctx    context.Context
	stop   context.CancelCauseFunc
	dir    string
	env    map[string]string
	mounts mounts
	// logs is nil where the job has not asked for any.
	logs *logSource
	// doomed is set for a machine that will be preempted.
	doomed *time.Timer
	heard  sync.Once
}

// mounts maps the paths at which a service mounts buckets to folders of this machine.
type mounts map[string]string

func (m mounts) rewrite(text string) string {
	for from, to := range m {
		if strings.Contains(text, from) {
			text = regexp.MustCompile(`(^|[^\w/.-])`+regexp.QuoteMeta(from)+`($|[^\w.-])`).ReplaceAllString(text, "${1}"+to+"${2}")
		}
	}
	return text
}

// boot starts the meter. The caller has to halt the machine.
func (g *Google) boot(ctx context.Context, job *record, spot bool) *machine {
	m := &machine{g: g, job: job}
	m.ctx, m.stop = context.WithCancelCause(ctx)
	dir, err := os.MkdirTemp(g.dir, "machine")
	if err != nil {
		m.stop(err)
	}
	m.dir, m.env = dir, map[string]string{"PATH": os.Getenv("PATH"), "HOME": dir, "TMPDIR": dir, "GCE_METADATA_HOST": g.host()}
	g.locked(func() {
		job.meter(+1)
		if spot && g.preemptions > 0 {
			g.preemptions--
			m.doomed = time.AfterFunc(silence, func() { m.stop(errPreempted) })
		}
	})
	return m
}

// halt returns why the machine was stopped, or nil. One that was to be preempted has been, even if its task was quicker.
func (m *machine) halt() error {
	if m.doomed != nil {
		m.stop(errPreempted)
	}
	cause := context.Cause(m.ctx)
	m.stop(nil)
	if cause != nil {
		killMarked(m.mark() + "\x00")
	}
	m.g.locked(func() { m.job.meter(-1) })
	_ = os.RemoveAll(m.dir) // or it goes with the fake's folder
	return cause
}

func (m *machine) mark() string { return machineVariable + "=" + m.dir }

func (m *machine) say(severity, line string) {
	if m.logs != nil {
		m.g.locked(func() { m.g.log(*m.logs, severity, line) })
	}
}

// container stands in for an image's own entry point, which is not known: it runs arguments that name a program, and prints others.
func container(entrypoint, args []string) []string {
	if len(entrypoint) > 0 {
		return slices.Concat(entrypoint, args)
	}
	if len(args) > 0 {
		if _, err := exec.LookPath(args[0]); err == nil {
			return args
		}
	}
	return append([]string{"echo"}, args...)
}

// script writes a text to a file, and returns the command that runs it: its own shebang, or else sh.
func (m *machine) script(text string) []string {
	command := []string{"/bin/sh"}
	if line, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(line, "#!") {
		command = strings.Fields(line[2:])
	}
	file := filepath.Join(m.dir, fmt.Sprint("script-", time.Now().UnixNano()))
	if err := os.WriteFile(file, []byte(m.mounts.rewrite(text)), 0o600); err != nil {
		m.stop(err)
	}
	return append(command, file)
}

// run returns a command's exit status. It stops the command when the context ends.
func (m *machine) run(ctx context.Context, command []string, env map[string]string) int {
	cmd := exec.CommandContext(ctx, command[0])
	for _, arg := range command[1:] {
		cmd.Args = append(cmd.Args, m.mounts.rewrite(arg))
	}
	all := maps.Clone(m.env)
	maps.Copy(all, env)
	for name, value := range all {
		cmd.Env = append(cmd.Env, name+"="+m.mounts.rewrite(value))
	}
	cmd.Env, cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = append(cmd.Env, m.mark()), m.dir, ownGroup(), notice
	cmd.Cancel = func() error {
		if errors.Is(context.Cause(ctx), errPreempted) || m.g.ctx.Err() != nil {
			return killGroup(cmd.Process)
		}
		return terminate(cmd.Process)
	}
	output, input, err := os.Pipe()
	if err == nil {
		defer output.Close()
		cmd.Stdout, cmd.Stderr = input, input
		err = errors.Join(cmd.Start(), input.Close())
	}
	if err != nil {
		m.say("ERROR", err.Error())
		return 127
	}
	var reading sync.WaitGroup
	reading.Go(func() { m.read(output) })
	_ = cmd.Wait()                                          // the state says how it ended
	_ = killGroup(cmd.Process)                              // there may be nothing left
	_ = output.SetReadDeadline(time.Now().Add(time.Second)) // for a daemon that holds the pipe
	reading.Wait()
	return exitStatus(cmd.ProcessState)
}

func (m *machine) read(output *os.File) {
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			m.say("INFO", strings.TrimSuffix(line, "\n"))
			if m.doomed != nil {
				m.heard.Do(func() { m.doomed.Reset(100 * time.Millisecond) })
			}
		}
		if err != nil {
			return
		}
	}
}

// within ends a context after a limit, unless that is 0.
func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, errTimedOut)
}
