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
	held              bool
	pid               int
	exitCode          *int
	finished          bool // it exited before any cancellation
	signalled         bool
	cancelled, killed time.Time
	members           []identity
	started, changed  time.Time
	oomKills          int64
	leftovers         []leftover
	drafts            []*Draft
	dismissed         bool
	publishing        bool
	published         bool
	expiry            engine.Expiry
	reason            string
}

// createRecord writes a first line, so that a full disk shows before the start, and the later lines have their block.
func createRecord(path string, now time.Time) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err = lock(file); err == nil {
		_, err = fmt.Fprintf(file, "start %d %d\n", now.UnixNano(), recentOOMKills(now))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func readRecord(path string) (r record, err error) {
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	// The lock comes first: once it is free, the wrapper has written all that it ever will.
	if r.held, err = isLocked(file); err != nil {
		return r, err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return r, err
	}
	info, err := file.Stat()
	if err != nil {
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
		r.leftovers = append(r.leftovers, leftover{runtime: words[1], container: words[len(words)-1]})
	case "folder":
		folder, _ := strconv.Unquote(rest)
		r.leftovers = append(r.leftovers, leftover{folder: folder})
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

const dismissedLine = "dismissed now\n"

func reasonLine(reason string) string { return "reason " + strings.Join(strings.Fields(reason), " ") }

// owesPublication reports whether outputs are due that have been neither published nor refused.
func (r record) owesPublication() bool {
	return (r.publishing || r.dismissed && !r.finished) && len(r.drafts) > 0 && !r.published && r.reason == ""
}

// noteCancel appends the time of the first cancellation, and the members that the record lacks.
func (r record) noteCancel(path string, tree []process, publish bool) error {
	var lines strings.Builder
	if r.cancelled.IsZero() && publish {
		lines.WriteString(dismissedLine)
	}
	if r.cancelled.IsZero() {
		fmt.Fprintf(&lines, "cancel %d\n", time.Now().UnixNano())
	}
	for _, p := range tree {
		if !slices.Contains(r.members, p.identity) {
			fmt.Fprintf(&lines, "member %d %s\n", p.pid, p.start)
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	return appendRecord(path, lines.String())
}

// noteKill marks when an attempt stopped costing money. Without it, that is only a little later.
func noteKill(path string) { _ = appendRecord(path, fmt.Sprintf("kill %d\n", time.Now().UnixNano())) }

func appendRecord(path, lines string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lines)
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

// removeContainers may be repeated, and takes an error to mean that one is gone already.
func removeContainers(ctx context.Context, leftovers []leftover) {
	var all sync.WaitGroup
	for _, l := range leftovers {
		if l.container != "" {
			all.Go(func() {
				_, _ = askRuntime(ctx, l.runtime, "kill", l.container)
				_, _ = askRuntime(ctx, l.runtime, "rm", "--force", l.container)
			})
		}
	}
	all.Wait()
}

func removeFolders(leftovers []leftover) {
	for _, l := range leftovers {
		if l.folder != "" {
			_ = os.RemoveAll(l.folder)
		}
	}
}
