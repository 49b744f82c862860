package run

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// maxLineBytes is where a line without an end is cut, so that memory stays bounded.
const maxLineBytes = 64 << 10

// Line is a line of a task's output.
type Line struct {
	Job     string `json:"job"`
	Task    int    `json:"task"`
	Attempt int    `json:"attempt"`
	Text    string `json:"text"`
	// End is what ended the line: a newline, the carriage return of a progress bar, or nothing.
	End string `json:"-"`
}

// Selection picks the tasks whose output is read. The zero value picks all.
type Selection struct {
	Job  string `json:"job"`
	Task *int   `json:"task"`
	// first keeps only so many tasks of each job, unless it is 0.
	first int
}

// FirstTasks picks what a run shows as it goes. On a cloud each task's output costs calls, so that is only the first tasks'.
func FirstTasks(run Status) Selection {
	const shown = 8
	if run.Supports.OnHost() {
		return Selection{}
	}
	return Selection{first: shown}
}

// Validate reports a job or a task that the run does not have.
func (sel Selection) Validate(s Status) error {
	most := 0
	for _, j := range s.Jobs {
		if sel.Job == "" || sel.Job == j.Name {
			most = max(most, j.Tasks.Total)
		}
	}
	switch {
	case most == 0:
		names := prose.Names(s.Jobs, func(j JobStatus) string { return j.Name })
		return fmt.Errorf("run %s has no job %q; %s", s.ID, sel.Job, suggest.OneOf(sel.Job, names))
	case sel.Task != nil && (*sel.Task < 0 || *sel.Task >= most):
		return fmt.Errorf("there is no task %d: the index runs from 0 to %d", *sel.Task, most-1)
	}
	return nil
}

// tail reads what a run's attempts have written since it last looked.
type tail struct {
	*Definition
	runs   *Runs
	picked Selection
	mask   func(string) string
	lastID int64
	open   []*cursor // attempts that may write more
	buffer []byte
}

func (r *Runs) openTail(ctx context.Context, id string, sel Selection) (*tail, error) {
	d, err := r.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return &tail{Definition: d, runs: r, picked: sel, mask: r.masker(id, d.Specs), buffer: make([]byte, 2*maxLineBytes)}, nil
}

func (t *tail) jobName(key engine.Key) string { return t.Run.Jobs[key.Job].Name }

func (t *tail) picks(key engine.Key) bool {
	sel := t.picked
	isTask := (sel.Task == nil || *sel.Task == key.Task) && (sel.first == 0 || key.Task < sel.first)
	return isTask && (sel.Job == "" || sel.Job == t.jobName(key))
}

// maskedMark names an empty file in the folder of a run whose engine masks its logs as they are written. The first release's did not.
const maskedMark = "masked"

func (r *Runs) hasMaskedLogs(id string) bool {
	return files.Exists(filepath.Join(r.dir, id, maskedMark))
}

// masker takes out of a line the values that the run's secrets have here, as one job may print another's.
// If the logs are not masked, those may not be the values that the tasks had, so it also takes out whatever looks like a secret.
func (r *Runs) masker(id string, specs []engine.JobSpec) func(string) string {
	var values, pairs []string
	for _, variable := range engine.SecretVariables(specs) {
		value, _ := specs[0].Job.LookupEnv(variable)
		values = append(values, value)
	}
	for _, text := range slices.Backward(mask.Texts(values)) { // a text comes before those that it starts with
		pairs = append(pairs, text, mask.Mark)
	}
	known := strings.NewReplacer(pairs...)
	if len(values) == 0 || r.hasMaskedLogs(id) {
		return known.Replace
	}
	return func(line string) string { return mask.Detected(known.Replace(line)) }
}

type cursor struct {
	ledger.AttemptRecord
	offset int64
}

// Logs emits a run's output so far, task by task.
func (r *Runs) Logs(ctx context.Context, run Status, sel Selection, emit func(Line) error) error {
	t, err := r.openTail(ctx, run.ID, sel)
	if err != nil {
		return err
	}
	if err := t.refresh(ctx); err != nil {
		return err
	}
	slices.SortStableFunc(t.open, func(a, b *cursor) int {
		return cmp.Or(cmp.Compare(a.Key.Job, b.Key.Job), cmp.Compare(a.Key.Task, b.Key.Task))
	})
	for _, c := range t.open {
		if err := t.read(ctx, c, true, emit); err != nil {
			return err
		}
	}
	return nil
}

// LogEnd is the last lines of a task's latest attempt.
type LogEnd struct {
	Job           string
	Task, Attempt int
	Lines         []string
	// Cut means that there is more before them.
	Cut bool
}

// LogEnds returns the end of the output of a few tasks of each job: failed ones first, then running ones.
func (r *Runs) LogEnds(ctx context.Context, run Status, sel Selection) ([]LogEnd, error) {
	const tasksOfEach, tasksInAll, endBytes = 3, 12, 16 << 10
	t, err := r.openTail(ctx, run.ID, sel)
	if err != nil {
		return nil, err
	}
	rank := map[ledger.State]int{ledger.Failed: -2, ledger.Running: -1}
	picked := make([][]ledger.AttemptRecord, len(run.Jobs))
	err = r.ledger.LatestAttempts(ctx, run.ID, func(a ledger.AttemptRecord) error {
		if a.Handle != "" && a.State != ledger.Queued && t.picks(a.Key) {
			best := slices.Concat(picked[a.Key.Job], []ledger.AttemptRecord{a})
			slices.SortStableFunc(best, func(x, y ledger.AttemptRecord) int { return rank[x.State] - rank[y.State] })
			picked[a.Key.Job] = best[:min(len(best), tasksOfEach)]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var ends []LogEnd
	attempts := slices.Concat(picked...)
	for _, a := range attempts[:min(len(attempts), tasksInAll)] {
		log, err := t.Engine.Logs(ctx, a.Handle, 0)
		if err != nil {
			return ends, err
		}
		_ = log.Close() // it was only opened for its size
		end := LogEnd{Job: t.jobName(a.Key), Task: a.Key.Task, Attempt: a.Key.Attempt, Cut: log.Size > endBytes}
		// The first line after a cut is only part of one, and a carriage return has the next line drawn over its own.
		skip, size := end.Cut, 0
		err = t.read(ctx, &cursor{a, max(log.Size-endBytes, 0)}, true, func(line Line) error {
			size += len(line.Text) + 1
			if size > 2*endBytes {
				return io.EOF // the task writes as fast as this reads
			}
			if !skip && line.End != "\r" {
				end.Lines = append(end.Lines, line.Text)
			}
			skip = false
			return nil
		})
		ends = append(ends, end)
		if err != nil && !errors.Is(err, io.EOF) {
			return ends, err
		}
	}
	return ends, nil
}

func (t *tail) dropEnded() {
	t.open = slices.DeleteFunc(t.open, func(c *cursor) bool { return !c.State.Live() })
}

// refresh comes before any read, so that the log of an attempt that has ended is whole.
func (t *tail) refresh(ctx context.Context) error {
	byID := map[int64]*cursor{}
	for _, c := range t.open {
		byID[c.ID] = c
	}
	err := t.runs.ledger.AttemptsByID(ctx, slices.Collect(maps.Keys(byID)), func(a ledger.AttemptRecord) error {
		byID[a.ID].AttemptRecord = a
		return nil
	})
	return errors.Join(err, t.runs.ledger.Attempts(ctx, t.Run.ID, t.lastID, func(a ledger.AttemptRecord) error {
		t.lastID = a.ID
		if t.picks(a.Key) {
			t.open = append(t.open, &cursor{AttemptRecord: a})
		}
		return nil
	}))
}

// read emits an attempt's new lines. Unless whole is set, an unfinished one is left for next time.
func (t *tail) read(ctx context.Context, c *cursor, whole bool, emit func(Line) error) error {
	// The supervisor records a handle a moment after the start, or never if it dies just then.
	handle := c.Handle
	if handle == "" && whole && c.State.Live() {
		found, err := t.Engine.Find(ctx, &t.Specs[c.Key.Job].Job, []engine.Attempt{{Key: c.Key, Wave: c.Wave, Index: c.Index}})
		if err != nil {
			return err
		}
		handle = found[0]
	}
	if handle == "" {
		return nil
	}
	log, err := t.Engine.Logs(ctx, handle, c.offset)
	if err != nil {
		return err
	}
	defer log.Close()
	lines := bufio.NewScanner(log)
	lines.Buffer(t.buffer, len(t.buffer))
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if n := lineLength(data, atEOF && whole); n > 0 {
			return n, data[:n], nil
		}
		return 0, nil, nil
	})
	for ctx.Err() == nil && lines.Scan() {
		raw := lines.Text()
		text := strings.TrimRight(raw, "\r\n")
		c.offset += int64(len(raw))
		if err := emit(Line{t.jobName(c.Key), c.Key.Task, c.Key.Attempt, t.mask(text), raw[len(text):]}); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), ctx.Err())
}

// lineLength returns the length of the first line with its end, or 0 if more may come.
func lineLength(data []byte, final bool) int {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i >= 0 && bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2
	case i >= 0 && (data[i] == '\n' || i+1 < len(data)):
		return i + 1
	case final || len(data) >= maxLineBytes:
		return len(data)
	}
	return 0
}

// Observer is told what happens in a run.
type Observer interface {
	Line(Line) error
	Event(ledger.Event)
	// Status follows each batch of lines and events.
	Status(Status) error
}

// Watcher follows a run from outside its supervisor, so that a slow reader never holds up the tasks.
type Watcher struct {
	*tail
	lastEvent int64
	readAt    time.Time
}

// Watch starts following a run from its beginning. With skipPast, it passes over the events so far, and the attempts that have ended.
func (r *Runs) Watch(ctx context.Context, run Status, sel Selection, skipPast bool) (*Watcher, error) {
	t, err := r.openTail(ctx, run.ID, sel)
	w := &Watcher{tail: t}
	if err != nil || !skipPast {
		return w, err
	}
	if len(run.Events) > 0 {
		w.lastEvent = run.Events[len(run.Events)-1].ID
	}
	defer w.dropEnded()
	return w, w.refresh(ctx)
}

// Follow reports until the run is no longer live. With a channel, it goes on until that is closed instead.
func (w *Watcher) Follow(ctx context.Context, o Observer, until <-chan struct{}) (Status, error) {
	for over := false; ; {
		status, err := w.runs.Status(ctx, w.Run.ID)
		if err != nil {
			return status, err
		}
		over = over || until == nil && !status.State.Live()
		events, err := w.runs.ledger.Events(ctx, status.ID, w.lastEvent, -1)
		if err != nil {
			return status, err
		}
		if err := w.report(ctx, o, events, over); err != nil {
			return status, err
		}
		if err := o.Status(status); err != nil || over {
			return status, err
		}
		select {
		case <-until:
			over = true
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(2 * Poll):
		}
	}
}

// report puts each event before the output of the attempts that started after it.
func (w *Watcher) report(ctx context.Context, o Observer, events []ledger.Event, last bool) error {
	if len(events) > 0 {
		w.lastEvent = events[len(events)-1].ID
	}
	defer func() {
		for _, event := range events {
			o.Event(event)
		}
	}()
	isRemote := !w.Supports.OnHost()
	if isRemote && !last && time.Since(w.readAt) < w.Engine.Traits().Poll {
		return nil
	}
	if err := w.refresh(ctx); err != nil {
		return err
	}
	defer w.dropEnded()
	w.readAt = time.Now()
	for _, c := range w.open {
		for ; len(events) > 0 && !events[0].Time.After(c.Started); events = events[1:] {
			o.Event(events[0])
		}
		if isRemote && c.State == ledger.Queued {
			continue
		}
		// The supervisor reports a cloud that is out of reach, and the log stays there.
		if err := w.read(ctx, c, last || !c.State.Live(), o.Line); err != nil && (!isRemote || errors.Is(err, syscall.EPIPE)) {
			return err
		}
	}
	return nil
}
