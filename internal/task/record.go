package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

const recordExtension = ".record"

// record is an attempt's history, which the wrapper and Cancel append lines to:
//
//	start NANOSECONDS N the attempt was begun, when the kernel had killed N processes for lack of memory
//	pid PID             the wrapper has started
//	signal TERM         the wrapper got that signal, from Cancel or from outside
//	exit STATUS         the task's shell has ended
//	settling now        it has left processes, and the exit is written again when those have ended
//	cancel NANOSECONDS  SIGTERM was sent
//	kill NANOSECONDS    its work was ended by force
//	dismissed now       it is a companion, whose outputs are published once it has stopped
//	member PID START    a process that belonged to the attempt when it was cancelled
//
// The runner adds these:
//
//	container RUNTIME NAME, folder PATH   to be removed, if the runner does not live to do it
//	drafts DRAFTS                         where its outputs are written; the last such line holds
//	expired EXPIRY                        it is stopping the attempt
//	publishing DRAFTS, published all      its work is done, and then its outputs are in place
//	reason TEXT                           why it failed the attempt
//
// The wrapper holds a lock on the file for as long as it lives, so its pid is never mistaken for a reused one.
type record struct {
	handle            engine.Handle
	held              bool
	pid               int
	exitCode          *int
	finished          bool // it exited before any cancellation
	signalled         bool
	cancelled, killed time.Time
	members           []identity
	started, changed  time.Time
	oomKills          int64
	leftovers
	drafts     []*Draft
	dismissed  bool
	publishing bool
	published  bool
	expiry     engine.Expiry
	reason     string
}

// createRecord writes a first line, so that a full disk shows before the start, and the later lines have their block.
func (e *Executor) createRecord(handle engine.Handle, now time.Time) (*os.File, error) {
	file, err := os.OpenFile(e.path(handle, recordExtension), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err = lock(file); err == nil {
		_, err = fmt.Fprintf(file, "start %d %d\n", now.UnixNano(), e.oomKills.recent(now))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (e *Executor) readRecord(handle engine.Handle) (record, error) {
	r := record{handle: handle}
	file, err := os.Open(e.path(handle, recordExtension))
	if err != nil {
		return r, err
	}
	defer file.Close()
	// The lock comes first: once it is free, the wrapper has written all that it ever will.
	if r.held, err = isLocked(file); err != nil {
		return r, err
	}
	text, err := io.ReadAll(file)
	info, statErr := file.Stat()
	if err = cmp.Or(err, statErr); err != nil {
		return r, err
	}
	r.changed = info.ModTime()
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 2 && strings.HasSuffix(line, "\n") {
			r.read(words, strings.TrimSpace(line[len(words[0]):]))
		}
	}
	return r, nil
}

func (r *record) read(words []string, rest string) {
	n, _ := strconv.ParseInt(words[1], 10, 64)
	switch words[0] {
	case "start":
		r.started = time.Unix(0, n)
		r.oomKills, _ = strconv.ParseInt(words[len(words)-1], 10, 64)
	case "container":
		r.runtime, r.containers = words[1], append(r.containers, words[len(words)-1])
	case "folder":
		folder, _ := strconv.Unquote(rest)
		r.folders = append(r.folders, folder)
	case "drafts", "publishing":
		r.drafts, r.publishing = nil, words[0] == "publishing"
		_ = json.Unmarshal([]byte(rest), &r.drafts) // a line that is cut short has no end, and is not read
	case "published":
		r.published = true
	case "dismissed":
		r.dismissed = true
	case "settling":
		r.finished = false
	case "expired":
		r.expiry = engine.Expiry(rest)
	case "reason":
		r.reason = rest
	case "pid":
		r.pid = int(n)
	case "signal":
		r.signalled = true
	case "exit":
		r.exitCode = new(int(n))
		r.finished = r.cancelled.IsZero()
	case "cancel":
		r.cancelled = time.Unix(0, n)
	case "kill":
		r.killed = cmp.Or(r.killed, time.Unix(0, n))
	case "member":
		r.members = append(r.members, identity{int(n), words[len(words)-1]})
	}
}

const dismissedLine, publishedLine = "dismissed now", "published all"

func reasonLine(reason string) string { return "reason " + strings.Join(strings.Fields(reason), " ") }

// owesPublication reports whether outputs are due that have been neither published nor refused.
func (r record) owesPublication() bool {
	return (r.publishing || r.dismissed && !r.finished) && len(r.drafts) > 0 && !r.published && r.reason == ""
}

// cancellationLines returns the time of the first cancellation, and the members that the record lacks.
func (r record) cancellationLines(tree []process, publish bool) (lines []string) {
	if r.cancelled.IsZero() && publish {
		lines = append(lines, dismissedLine)
	}
	if r.cancelled.IsZero() {
		lines = append(lines, timeLine("cancel"))
	}
	for _, p := range tree {
		if !slices.Contains(r.members, p.identity) {
			lines = append(lines, fmt.Sprintf("member %d %s", p.pid, p.start))
		}
	}
	return lines
}

func timeLine(word string) string { return fmt.Sprint(word, " ", time.Now().UnixNano()) }

// addToRecord appends some lines in one write.
func (e *Executor) addToRecord(handle engine.Handle, lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	file, err := os.OpenFile(e.path(handle, recordExtension), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}

// killedStatus is a shell's status for a process that got SIGKILL.
const killedStatus = 137

// outcome describes an attempt of which nothing runs any more.
func (r record) outcome() engine.Observation {
	o := engine.Observation{State: engine.Failed, ExitCode: r.exitCode, Started: r.started, Ended: cmp.Or(r.killed, r.changed)}
	o.Killed = r.wasKilled()
	if o.Ended.Before(o.Started) {
		o.Ended = o.Started // a file's clock is coarser than ours
	}
	o.Kept = Keep(r.drafts, r.published)
	switch {
	case r.published:
		o.State, o.ExitCode = engine.Succeeded, new(0)
	case r.reason != "":
		o.Reason = r.reason
	case !r.finished && !r.cancelled.IsZero():
		o.State, o.Expiry = engine.Cancelled, r.expiry
	case !r.finished:
		o.Reason = "it was killed, or the machine restarted"
	case *r.exitCode == 0:
		o.State = engine.Succeeded
	case *r.exitCode == killedStatus && oomKills() > r.oomKills:
		o.Reason = "it ran out of memory, and the kernel killed it"
	default:
		o.Reason = fmt.Sprintf("exit status %d", *r.exitCode)
	}
	return o
}

// leftovers are the containers and the folders that must not outlast an attempt.
type leftovers struct {
	runtime             string
	containers, folders []string
}

// removeContainers may be repeated, and takes an error to mean that one is gone already.
func (l leftovers) removeContainers(ctx context.Context) {
	var all sync.WaitGroup
	for _, name := range l.containers {
		all.Go(func() {
			_, _ = askRuntime(ctx, l.runtime, "kill", name)
			_, _ = askRuntime(ctx, l.runtime, "rm", "--force", name)
		})
	}
	all.Wait()
}

func (l leftovers) removeFolders() {
	for _, folder := range l.folders {
		_ = os.RemoveAll(folder)
	}
}
