package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

const (
	barCells = 20
	// maxBars keeps the redrawn block within a small terminal.
	maxBars = 8
	// plainEvery is the least time between two lines of counts where nothing is redrawn.
	plainEvery = 2 * time.Second
)

// Progress shows a run as it goes: the tasks' output, events, and either a block that is redrawn or plain lines.
type Progress struct {
	logs *Logs
	out  *Printer
	// columns returns the terminal's width. It is nil where there is no terminal.
	columns func() int

	drawn     int
	fractions map[taskID]float64 // from the tasks' own progress lines
	told      string
	toldAt    time.Time
}

type taskID struct {
	job  string
	task int
}

// NewProgress writes task output through logs, and everything else to out.
func NewProgress(logs *Logs, out *Printer, columns func() int) *Progress {
	return &Progress{logs: logs, out: out, columns: columns, fractions: map[taskID]float64{}, toldAt: time.Now()}
}

// Line implements app.Observer. A reader that has gone away is no reason to stop supervising, so it never fails.
func (p *Progress) Line(line app.Line) error {
	var done, total float64
	if _, rest, ok := strings.Cut(line.Text, "gonogo: progress "); ok && p.columns != nil {
		if _, err := fmt.Sscanf(rest, "%g/%g", &done, &total); err == nil && total > 0 && total < math.MaxFloat64 && done >= 0 {
			p.fractions[taskID{line.Job, line.Task}] = min(done, total) / total
			return nil
		}
	}
	// A task's own progress bar would fight ours for the line; its last state is kept.
	if p.columns == nil || line.End != "\r" {
		p.erase()
		_ = p.logs.Line(line)
	}
	return nil
}

// Event implements app.Observer.
func (p *Progress) Event(e ledger.Event) {
	if e.Kind == ledger.EndEvent {
		return
	}
	p.erase()
	p.flush()
	colour := faint
	if e.Kind == ledger.FailureEvent || e.Kind == ledger.WarningEvent {
		colour = yellow
	}
	p.out.Printf("%s\n", p.out.paint(colour, safe(e.Message)))
}

// Status implements app.Observer.
func (p *Progress) Status(s app.Status) error {
	p.erase()
	p.flush()
	switch {
	case !s.State.Live():
	case p.columns != nil:
		p.draw(s)
	case time.Since(p.toldAt) >= plainEvery:
		var parts []string
		for _, j := range s.Jobs {
			if j.State == ledger.Running {
				parts = append(parts, safe(j.Name)+": "+counts(j.Tasks))
			}
		}
		if text := strings.Join(parts, "; "); text != p.told && text != "" {
			p.out.Printf("%s\n", text)
			p.told, p.toldAt = text, time.Now()
		}
	}
	return nil
}

func (p *Progress) flush() {
	p.logs.endLine()
	_ = p.logs.Close()
}

func (p *Progress) erase() {
	if p.drawn > 0 {
		p.out.Printf("\r\x1b[%dA\x1b[J", p.drawn)
	}
	p.drawn = 0
}

func (p *Progress) draw(s app.Status) {
	jobs := s.Jobs
	if len(jobs) > maxBars {
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(j app.JobStatus) bool { return j.State != ledger.Running })
		jobs = jobs[:min(len(jobs), maxBars)]
	}
	nameCells := 0
	for _, j := range jobs {
		nameCells = min(max(nameCells, cells(j.Name)), p.columns()/5)
	}
	lines := []string{fmt.Sprintf("%s %s, %s", s.ID, s.State, elapsed(s).Truncate(time.Second))}
	for _, j := range jobs {
		share, name := p.share(j), clip(safe(j.Name), nameCells)
		filled := int(share * barCells)
		lines = append(lines, fmt.Sprintf("  %s%s %s%s %3.0f%%  %s", name, strings.Repeat(" ", nameCells-cells(name)),
			strings.Repeat("█", filled), strings.Repeat("░", barCells-filled), 100*share, counts(j.Tasks)))
	}
	for i, line := range lines {
		lines[i] = clip(line, p.columns()-1)
	}
	p.out.Printf("%s\n", strings.Join(lines, "\n"))
	p.drawn = len(lines)
}

// share counts ended tasks whole, and running ones by what they report.
func (p *Progress) share(j app.JobStatus) float64 {
	var reported float64
	for id, fraction := range p.fractions {
		if id.job == j.Name {
			reported += fraction
		}
	}
	ended := float64(j.Tasks.Succeeded + j.Tasks.Failed)
	return min(max(reported, ended), ended+float64(j.Tasks.Running)) / float64(j.Tasks.Total)
}

func counts(t app.TaskCounts) string {
	text := fmt.Sprintf("%d/%d done", t.Succeeded, t.Total)
	if t.Running > 0 {
		text += fmt.Sprintf(", %d running", t.Running)
	}
	if t.Failed > 0 {
		text += fmt.Sprintf(", %d failed", t.Failed)
	}
	return text
}

// clip keeps a line from wrapping, which would leave part of it behind at the next redraw.
func clip(line string, most int) string {
	used := 0
	for i, r := range line {
		if used += cells(string(r)); used > most {
			return line[:i]
		}
	}
	return line
}
