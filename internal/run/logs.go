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
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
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

func (sel Selection) picks(jobName string, task int) bool {
	return (sel.Job == "" || sel.Job == jobName) && (sel.Task == nil || *sel.Task == task) && (sel.first == 0 || task < sel.first)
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
	runs *Runs
	run  Status
	Selection
	lastID int64
	open   []*cursor // attempts that may write more
	buffer []byte

	engine engine.Engine
	specs  []engine.JobSpec
	mask   func(string) string
}

// load reads what does not change, on first use.
func (t *tail) load(ctx context.Context) (err error) {
	if t.mask != nil {
		return nil
	}
	if t.engine, err = t.runs.engine(t.run.Engine); err != nil {
		return err
	}
	if t.specs, err = t.runs.ledger.Specs(ctx, t.run.ID); err != nil {
		return err
	}
	t.mask = t.runs.masker(t.run.ID, t.specs)
	return nil
}

// maskedMark names an empty file in the folder of a run whose engine masks its logs as they are written. The first release's did not.
const maskedMark = "masked"

func (r *Runs) hasMaskedLogs(id string) bool {
	_, err := os.Stat(filepath.Join(r.dir, id, maskedMark))
	return err == nil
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
	t := &tail{runs: r, run: run, Selection: sel}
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
	t := &tail{runs: r, run: run}
	rank := map[ledger.State]int{ledger.Failed: -2, ledger.Running: -1}
	picked := make([][]ledger.AttemptRecord, len(run.Jobs))
	err := errors.Join(t.load(ctx), r.ledger.LatestAttempts(ctx, run.ID, func(a ledger.AttemptRecord) error {
		if a.Handle != "" && a.State != ledger.Queued && sel.picks(run.Jobs[a.Key.Job].Name, a.Key.Task) {
			best := slices.Concat(picked[a.Key.Job], []ledger.AttemptRecord{a})
			slices.SortStableFunc(best, func(x, y ledger.AttemptRecord) int { return rank[x.State] - rank[y.State] })
			picked[a.Key.Job] = best[:min(len(best), tasksOfEach)]
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	var ends []LogEnd
	attempts := slices.Concat(picked...)
	for _, a := range attempts[:min(len(attempts), tasksInAll)] {
		log, err := t.engine.Logs(ctx, a.Handle, 0)
		if err != nil {
			return ends, err
		}
		_ = log.Close() // it was only opened for its size
		end := LogEnd{Job: run.Jobs[a.Key.Job].Name, Task: a.Key.Task, Attempt: a.Key.Attempt, Cut: log.Size > endBytes}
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
	if err := t.load(ctx); err != nil {
		return err
	}
	byID := map[int64]*cursor{}
	for _, c := range t.open {
		byID[c.ID] = c
	}
	err := t.runs.ledger.AttemptsByID(ctx, slices.Collect(maps.Keys(byID)), func(a ledger.AttemptRecord) error {
		byID[a.ID].AttemptRecord = a
		return nil
	})
	return errors.Join(err, t.runs.ledger.Attempts(ctx, t.run.ID, t.lastID, func(a ledger.AttemptRecord) error {
		t.lastID = a.ID
		if t.picks(t.run.Jobs[a.Key.Job].Name, a.Key.Task) {
			t.open = append(t.open, &cursor{AttemptRecord: a})
		}
		return nil
	}))
}

// read emits an attempt's new lines. Unless whole is set, an unfinished one is left for next time.
func (t *tail) read(ctx context.Context, c *cursor, whole bool, emit func(Line) error) (err error) {
	// The supervisor records a handle a moment after the start, or never if it dies just then.
	handle := c.Handle
	if handle == "" && whole && c.State.Live() {
		handle, err = t.find(ctx, c.AttemptRecord)
	}
	if handle == "" {
		return err
	}
	log, err := t.engine.Logs(ctx, handle, c.offset)
	if err != nil {
		return err
	}
	defer log.Close()
	if t.buffer == nil {
		t.buffer = make([]byte, 2*maxLineBytes)
	}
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
		if err := emit(Line{t.run.Jobs[c.Key.Job].Name, c.Key.Task, c.Key.Attempt, t.mask(text), raw[len(text):]}); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), ctx.Err())
}

// find looks up an attempt whose handle was never recorded.
func (t *tail) find(ctx context.Context, a ledger.AttemptRecord) (engine.Handle, error) {
	handles, err := t.engine.Find(ctx, &t.specs[a.Key.Job].Job, []engine.Attempt{{Key: a.Key, Wave: a.Wave, Index: a.Index}})
	if err != nil {
		return "", err
	}
	return handles[0], nil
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
