package render

import (
	"bufio"
	"encoding/json"
	"io"
	"strconv"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
)

// LogWriter writes tasks' output in some format. Close writes what is buffered.
type LogWriter interface {
	run.Observer
	io.Closer
}

// buffered is the part of a run.Observer that both formats have.
type buffered struct{ w *bufio.Writer }

func (buffered) Event(ledger.Event)        {}
func (b buffered) Status(run.Status) error { return b.w.Flush() }
func (b buffered) Close() error            { return b.w.Flush() }

// TextLogs writes tasks' output: as it is for one task, and with a label on each line for several.
type TextLogs struct {
	buffered
	labelled bool
	tasks    map[string]int
	last     run.Line
	open     bool // the last line had no end
}

// NewTextLogs returns a writer for the output that a selection picks from a run.
func NewTextLogs(w io.Writer, run run.Status, sel run.Selection) *TextLogs {
	l := &TextLogs{buffered: buffered{bufio.NewWriter(w)}, tasks: map[string]int{}}
	picked := 0
	for _, j := range run.Jobs {
		l.tasks[j.Name] = j.Tasks.Total
		switch {
		case sel.Job != "" && sel.Job != j.Name:
		case sel.Task == nil:
			picked += j.Tasks.Total
		case *sel.Task < j.Tasks.Total:
			picked++
		}
	}
	l.labelled = picked > 1
	return l
}

// Line implements run.Observer.
func (l *TextLogs) Line(line run.Line) error {
	continues := l.open && l.last.Job == line.Job && l.last.Task == line.Task && l.last.Attempt == line.Attempt
	text := line.Text + line.End
	if !continues {
		l.endLine()
		if l.labelled {
			text = l.label(line) + text
		}
	}
	l.last, l.open = line, line.End == ""
	_, err := l.w.WriteString(text)
	return err
}

func (l *TextLogs) label(line run.Line) string {
	label := Safe(line.Job)
	if l.tasks[line.Job] > 1 {
		label += " " + strconv.Itoa(line.Task)
	}
	if line.Attempt > 1 {
		label += ", attempt " + strconv.Itoa(line.Attempt)
	}
	return "[" + label + "] "
}

func (l *TextLogs) endLine() {
	if l.open || l.last.End == "\r" {
		_ = l.w.WriteByte('\n') // the buffer keeps the error for Flush
	}
	l.open, l.last.End = false, ""
}

// JSONLogs writes tasks' output as one document, {"lines": [...]}, without holding it in memory.
type JSONLogs struct {
	buffered
	comma string
}

// NewJSONLogs starts the document.
func NewJSONLogs(w io.Writer) *JSONLogs {
	l := &JSONLogs{buffered: buffered{bufio.NewWriter(w)}}
	_, _ = l.w.WriteString(`{"lines": [`) // the buffer keeps the error for Flush
	return l
}

// Line implements run.Observer.
func (l *JSONLogs) Line(line run.Line) error {
	text, err := json.Marshal(line)
	if err == nil {
		_, err = l.w.WriteString(l.comma + "\n  " + string(text))
	}
	l.comma = ","
	return err
}

// Close ends the document.
func (l *JSONLogs) Close() error {
	_, _ = l.w.WriteString("\n]}\n") // the buffer keeps the error for Flush
	return l.w.Flush()
}
