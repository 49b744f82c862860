package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

const (
	barCells = 20
	// maxBars, and maxParts of a line that wraps, keep the redrawn block within a small terminal.
	maxBars, maxParts = 8, 2
	// plainEvery is the least time between two lines of counts where nothing is redrawn.
	plainEvery = 2 * time.Second
)

// screen is a block of lines that is redrawn, or where there is no terminal a line now and then.
type screen struct {
	out *Printer
	// columns returns the terminal's width. It is nil where there is no terminal.
	columns func() int

	drawn  int
	told   string
	toldAt time.Time
}

func (s *screen) erase() {
	if s.drawn > 0 {
		s.out.Printf("\r\x1b[%dA\x1b[J", s.drawn)
	}
	s.drawn = 0
}

func (s *screen) draw(lines []string) {
	// A line that the terminal wrapped would leave part of itself behind at the next redraw.
	room := s.columns() - 1
	var fitted []string
	for _, line := range lines {
		parts := Wrap(line, room, indent(line)+2)
		for _, part := range parts[:min(len(parts), maxParts)] {
			fitted = append(fitted, clip(part, room))
		}
	}
	s.out.Printf("%s\n", strings.Join(fitted, "\n"))
	s.drawn = len(fitted)
}

// tell writes a line if the jobs have moved on since the last one.
func (s *screen) tell(run run.Status) {
	var parts []string
	for _, j := range run.Jobs {
		if j.State == ledger.Running || j.Waiting != "" {
			parts = append(parts, fmt.Sprintf("%s: %.0f%%, %s", safe(j.Name), 100*j.Fraction, counts(j)))
		}
	}
	if text := strings.Join(parts, "; "); text != s.told && text != "" && time.Since(s.toldAt) >= plainEvery {
		s.out.Printf("%s\n", strings.TrimSuffix(text+"; "+outlook(run), "; "))
		s.told, s.toldAt = text, time.Now()
	}
}

// Progress shows a run as it goes: the tasks' output, events, and how far it is.
type Progress struct {
	screen
	logs *TextLogs
}

// NewProgress writes task output through logs, and everything else to out.
func NewProgress(logs *TextLogs, out *Printer, columns func() int) *Progress {
	return &Progress{screen{out: out, columns: columns, toldAt: time.Now()}, logs}
}

// Line implements run.Observer. A reader that has gone away is no reason to stop supervising, so it never fails.
func (p *Progress) Line(line run.Line) error {
	// On a terminal the bars show a task's reports. Its own bar would fight them for the line; the last state of that is kept.
	if _, isReport := supervise.ParseProgress(line.Text); p.columns == nil || line.End != "\r" && !isReport {
		p.erase()
		_ = p.logs.Line(line)
	}
	return nil
}

// Event implements run.Observer.
func (p *Progress) Event(e ledger.Event) {
	if e.Kind == ledger.EndEvent {
		return
	}
	p.erase()
	p.flush()
	colour, message := faint, safe(e.Message)
	switch e.Kind {
	case ledger.WarningEvent:
		colour, message = yellow, "warning: "+message
	case ledger.FailureEvent, ledger.StopEvent:
		colour = yellow
	default:
	}
	p.out.Sayf("%s", p.out.paint(colour, message))
}

// Status implements run.Observer.
func (p *Progress) Status(s run.Status) error {
	p.erase()
	p.flush()
	switch {
	case !s.State.Live():
	case p.columns != nil:
		p.draw(bars(s, p.columns()))
	default:
		p.tell(s)
	}
	return nil
}

func (p *Progress) flush() {
	p.logs.endLine()
	_ = p.logs.Close()
}

func counts(j run.JobStatus) string {
	text := fmt.Sprintf("%d/%d done", j.Tasks.Succeeded, j.Tasks.Total)
	if j.Tasks.Running > 0 {
		text += fmt.Sprintf(", %d running", j.Tasks.Running)
	}
	if j.Tasks.Failed > 0 {
		text += fmt.Sprintf(", %d failed", j.Tasks.Failed)
	}
	if j.Waiting != "" {
		text += ", queued: " + safe(j.Waiting)
	}
	return text
}
