package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

// In polls.
const (
	// askEvery spares the controller, as the agents' reports say most.
	askEvery = 5
	// reportLag is how long a network file system may hide a report.
	reportLag = 35
)

// view is how a unit's attempts stand on disk.
type view struct {
	*spool.Part
	listing spool.UnitFiles
	reports []report
}

func look(part *spool.Part) (v view, err error) {
	v = view{Part: part, reports: make([]report, len(part.Indices))}
	v.listing, err = part.List()
	for i := 0; i < len(part.Indices) && err == nil; i++ {
		if v.listing.Has(part.Indices[i], reportFile) {
			v.reports[i], err = spool.Read[report](part.Path(part.Indices[i], reportFile))
		}
	}
	return v, err
}

// waitsForSlurm reports whether an attempt is over only when Slurm says so: one that is being stopped, and the last of a unit.
// So nothing is left in the queue when a run has ended.
func (v view) waitsForSlurm(i int) bool {
	last := i == len(v.reports)-1 && !slices.ContainsFunc(v.reports, func(r report) bool { return !r.isFinal() })
	return last || v.listing.Has(v.Indices[i], stopFile)
}

// Observe implements engine.Engine.
func (e *Engine) Observe(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	return e.observe(ctx, handles, true)
}

func (e *Engine) observe(ctx context.Context, handles []engine.Handle, salvage bool) ([]engine.Observation, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	views, err := e.look(ctx, handles, false)
	if err != nil {
		return nil, err
	}
	observations := make([]engine.Observation, len(handles))
	for _, v := range views {
		for i, place := range v.Places {
			observations[place] = e.observation(ctx, v, i)
			if salvage && observations[place].State.Ended() {
				e.salvage(ctx, v, i, &observations[place])
			}
		}
	}
	return observations, nil
}

// salvage adds the files of the tries that no agent has reported: those before a requeue, and one that Slurm had to kill.
func (e *Engine) salvage(ctx context.Context, v view, i int, o *engine.Observation) {
	index, r := v.Indices[i], v.reports[i]
	a := v.Attempt(index)
	for range r.Restarts {
		o.Kept = append(o.Kept, e.executor.Salvage(ctx, a.Key, false).Kept...)
		a.Key.Attempt++
	}
	if r.isFinal() || r.Started.IsZero() {
		return
	}
	last := e.executor.Salvage(ctx, a.Key, v.listing.Has(index, publishFile))
	o.Kept = append(o.Kept, last.Kept...)
	if last.State == engine.Succeeded {
		o.State, o.ExitCode, o.Reason, o.Expiry = last.State, last.ExitCode, "", ""
	}
}

// Inspect implements engine.Inspector. It has only one look, and so does not wait for a report that may be late.
func (e *Engine) Inspect(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	return Open(e.store.Root, 0, nil).(*Engine).observe(ctx, handles, false)
}

// look reads the reports after it has asked Slurm, so that a job which has ended has said all that it will.
func (e *Engine) look(ctx context.Context, handles []engine.Handle, fresh bool) ([]view, error) {
	parts, err := e.store.Sort(handles...)
	if err != nil {
		return nil, err
	}
	views := make([]view, len(parts))
	var due []*spool.Unit
	for i, part := range parts {
		if views[i], err = look(part); err != nil {
			return nil, err
		}
		q := e.queues[part.ID]
		stale := fresh || q == nil || time.Since(q.asked) >= askEvery*e.poll
		for k := 0; k < len(part.Indices) && !stale; k++ {
			stale = views[i].waitsForSlurm(k) && q.entries[part.Indices[k]].isLive()
		}
		if stale {
			due = append(due, part.Unit)
		}
	}
	if len(due) == 0 {
		return views, nil
	}
	queues, err := askQueue(ctx, due...)
	for i := 0; i < len(parts) && err == nil; i++ {
		if q, old := queues[parts[i].ID], e.queues[parts[i].ID]; q != nil {
			e.queues[parts[i].ID] = q
			if old != nil {
				q.silent = old.silent
			}
			views[i], err = look(parts[i])
		}
	}
	return views, err
}

func (e *Engine) observation(ctx context.Context, v view, i int) engine.Observation {
	index, r, q := v.Indices[i], v.reports[i], e.queues[v.ID]
	entry, stopped := q.entries[index], v.listing.Has(index, stopFile)
	live := engine.Observation{State: engine.Running, Started: r.Started, Restarts: r.Restarts}
	if r.Started.IsZero() || r.Interrupted {
		live = engine.Observation{State: engine.Queued, Reason: waiting(entry), Started: r.Started, Ended: r.Ended, Restarts: r.Restarts}
	}
	switch {
	case r.isFinal() && (!entry.isLive() || !v.waitsForSlurm(i)):
		return r.Observation
	case entry.isLive():
		delete(q.silent, index)
		return live
	}
	o := engine.Observation{State: engine.Cancelled, Started: r.Started, Ended: cmp.Or(r.Ended, time.Now()), Restarts: r.Restarts}
	if stopped && (r.Started.IsZero() || entry.state == "CANCELLED") {
		return o
	}
	// A task that ended well is never run again only because its report is late.
	q.silent[index] = cmp.Or(q.silent[index], time.Now())
	if !r.Interrupted && slices.Contains([]string{"", "COMPLETED", "FAILED"}, entry.state) && time.Since(q.silent[index]) < reportLag*e.poll {
		return live
	}
	if entry.state == "" {
		entry = askAccounting(ctx, v.Unit, index)
	}
	said := outputTail(v.Path(index, outputFile))
	a := v.Attempt(index)
	switch timedOut := entry.state == "TIMEOUT" || strings.Contains(said, "DUE TO TIME LIMIT"); {
	case stopped:
	case timedOut && a.Timeout > 0:
		_, o.Expiry = a.Limit(0)
	case entry.state == "CANCELLED" || entry.state == "" && strings.Contains(said, "CANCELLED AT") && !strings.Contains(said, "DUE TO"):
	default:
		o.State, o.Reason = engine.Failed, lost(entry.state, said, r)
	}
	return o
}

func waiting(e entry) string {
	if !e.isLive() || e.state == "RUNNING" || e.state == "COMPLETING" || e.reason == "None" || e.reason == "JobArrayTaskLimit" {
		return ""
	}
	return "Slurm has it " + e.state + ", with Reason=" + e.reason
}

// lost words the end of a job whose agent could not report it.
func lost(state, said string, r report) string {
	reason := "Slurm has no record of how the job ended"
	if state != "" {
		reason = "Slurm ended the job with State=" + state
	}
	switch {
	case said != "":
		return reason + ": " + said
	case r.Started.IsZero() && (state == "" || state == "FAILED"):
		return reason + ", and its node wrote nothing; if it was not cancelled, set GONOGO_HOME to a folder that the compute nodes share"
	}
	return reason
}

func outputTail(path string) string {
	const most = 400
	text, _ := os.ReadFile(path) // a job that never started has none
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "pmix") })
	said := strings.Join(lines[max(len(lines)-2, 0):], " ")
	return said[max(len(said)-most, 0):]
}

// Cancel implements engine.Engine. An agent is told first, which gives its task time to save; Slurm ends what is left after that.
func (e *Engine) Cancel(ctx context.Context, handles []engine.Handle, stop engine.Stop) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	views, err := e.look(ctx, handles, true)
	var tell, end []string
	for _, v := range views {
		var pending []int
		for i, index := range v.Indices {
			entry := e.queues[v.ID].entries[index]
			if v.reports[i].isFinal() || err != nil {
				continue
			}
			var since time.Duration
			since, err = v.askToStop(index, stop)
			switch {
			case !entry.isLive():
			case entry.state == "PENDING" && isArray(v.Unit):
				pending = append(pending, index)
			case entry.state != "RUNNING" || since > spool.Grace(e.poll)+askEvery*e.poll:
				end = append(end, entry.id)
			case since == 0 || stop.AtOnce:
				tell = append(tell, entry.id)
			}
		}
		slices.Sort(pending)
		if len(pending) > 0 {
			array, _, _ := strings.Cut(e.queues[v.ID].entries[pending[0]].id, "_")
			end = append(end, fmt.Sprintf("%s_[%s]", array, ranges(pending)))
		}
	}
	return errors.Join(err, scancel(ctx, end), scancel(ctx, tell, "--batch", "--signal=INT"))
}

// askToStop leaves the marks that an agent reads, and returns how long ago it was first asked.
func (v view) askToStop(index int, stop engine.Stop) (time.Duration, error) {
	if stop.Publish && !v.listing.Has(index, stopFile) {
		if _, err := v.AskToStop(index, publishFile); err != nil {
			return 0, err
		}
	}
	since, err := v.AskToStop(index, stopFile)
	if stop.AtOnce && err == nil {
		_, err = v.AskToStop(index, killFile)
	}
	return since, err
}

func scancel(ctx context.Context, ids []string, options ...string) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := slurmcmd.Run(ctx, slices.Concat([]string{"scancel", "--quiet"}, options, ids)...)
	if slurmcmd.Refused(err) {
		return nil // one has just ended, and the next look finds any that has not
	}
	return err
}

// queue is what Slurm last said of a unit.
type queue struct {
	unit    *spool.Unit
	asked   time.Time
	entries map[int]entry // by index
	// silent is since when each attempt has been over for Slurm without its agent having said so.
	silent map[int]time.Time
}

// entry is one of Slurm's jobs, or one task of an array. The zero entry is one that Slurm has forgotten.
type entry struct{ id, state, reason string }

var endStates = strings.Fields("COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED")

func (e entry) isLive() bool { return e.state != "" && !slices.Contains(endStates, e.state) }

// askQueue finds units by their names, as squeue fails on an id that it has forgotten.
func askQueue(ctx context.Context, units ...*spool.Unit) (map[string]*queue, error) {
	queues := map[string]*queue{}
	var names []string
	for _, u := range units {
		queues[u.ID] = &queue{unit: u, asked: time.Now(), entries: map[int]entry{}, silent: map[int]time.Time{}}
		names = append(names, u.ID)
	}
	out, err := slurmcmd.Run(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--user="+strconv.Itoa(os.Getuid()),
		"--name="+strings.Join(names, ","), "--format=%j|%i|%T|%r")
	for line := range strings.Lines(out) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", 4); len(fields) == 4 && queues[fields[0]] != nil {
			queues[fields[0]].add(entry{fields[1], fields[2], fields[3]})
		}
	}
	return queues, err
}

func (q *queue) add(e entry) {
	index := q.unit.Attempts[0].Index
	if _, task, inArray := strings.Cut(e.id, "_"); inArray {
		var err error
		if index, err = strconv.Atoi(task); err != nil {
			return // the tasks that were cancelled before they were split off
		}
	}
	if !q.entries[index].isLive() {
		q.entries[index] = e
	}
}

// askAccounting asks the accounting for a job that squeue has forgotten. A cluster may have none.
func askAccounting(ctx context.Context, u *spool.Unit, index int) entry {
	id, _ := spool.Read[string](filepath.Join(u.Dir, idFile))
	if id == "" {
		return entry{}
	}
	if isArray(u) {
		id += "_" + strconv.Itoa(index)
	}
	out, _ := slurmcmd.Run(ctx, "sacct", "--noheader", "--parsable2", "--allocations", "--format=State", "--jobs="+id)
	state, _, _ := strings.Cut(strings.TrimSpace(out), " ") // as in CANCELLED by 1000
	if !slices.Contains(endStates, state) {
		return entry{}
	}
	return entry{id: id, state: state}
}
