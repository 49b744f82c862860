package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

const (
	barCells, chartCells, mapCells = 20, 32, 60
	maxCharts, maxEvents           = 6, 5
	// plainColumns is the width of a block that goes to no terminal.
	plainColumns = 100
	// maxBars, and maxParts of a line that wraps, keep the redrawn block within a small terminal.
	maxBars, maxParts = 8, 2
	// plainEvery is the least time between two lines of counts where nothing is redrawn.
	plainEvery = 2 * time.Second
)

// screen is a block of lines that is redrawn, or where there is no terminal a line now and then.
type screen struct {
	out *Printer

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
	room := s.out.width() - 1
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
			parts = append(parts, fmt.Sprintf("%s: %.0f%%, %s", Safe(j.Name), 100*j.Fraction, counts(j)))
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
func NewProgress(logs *TextLogs, out *Printer) *Progress {
	return &Progress{screen{out: out, toldAt: time.Now()}, logs}
}

// Line implements run.Observer. A reader that has gone away is no reason to stop supervising, so it never fails.
func (p *Progress) Line(line run.Line) error {
	// On a terminal the bars show a task's reports. Its own bar would fight them for the line; the last state of that is kept.
	if _, isReport := supervise.ParseProgress(line.Text); p.out.columns == nil || line.End != "\r" && !isReport {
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
	p.clear()
	colour, message := faint, Safe(e.Message)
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
	p.clear()
	switch {
	case !s.State.Live():
	case p.out.columns != nil:
		p.draw(bars(s, p.out.width()))
	default:
		p.tell(s)
	}
	return nil
}

// clear takes the bars away, and ends the output's line.
func (p *Progress) clear() {
	p.erase()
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
		text += ", queued: " + Safe(j.Waiting)
	}
	return text
}

// Seconds words a forecast's time, which may be of any size.
func Seconds(n float64) string {
	return prose.Duration(time.Duration(min(n, 1e9) * float64(time.Second)))
}

// SeriesSource names the job that printed a metric, and the task if it has several.
func SeriesSource(s run.Status, series run.Series) string {
	if slices.ContainsFunc(s.Jobs, func(j run.JobStatus) bool { return j.Name == series.Job && j.Tasks.Total > 1 }) {
		return series.Job + " " + strconv.Itoa(series.Task)
	}
	return series.Job
}

// outlook words the cost so far and the forecast, or returns "".
func outlook(s run.Status) string {
	var parts []string
	f, atLeast := s.Forecast, ""
	if f != nil {
		if len(f.LeavesOut) > 0 {
			atLeast = "at least "
		}
		text := fmt.Sprintf("%s%s left (%s to %s)", atLeast, Seconds(f.Seconds.Likely), Seconds(f.Seconds.Low), Seconds(f.Seconds.High))
		if s.State.Live() && f.Seconds.Likely > time.Hour.Seconds() {
			text += ", until " + time.Now().Add(time.Duration(min(f.Seconds.Likely, 1e9))*time.Second).Format("Mon 2 Jan 15:04")
		}
		parts = append(parts, text)
	}
	if s.CostUSD > 0 {
		text := prose.Dollars(s.CostUSD) + " spent"
		if s.BudgetUSD != nil {
			text += " of " + prose.Dollars(*s.BudgetUSD)
		}
		if f != nil {
			text += fmt.Sprintf(", %s%s in all (%s to %s)", atLeast,
				prose.Dollars(f.USD.Likely), prose.Dollars(f.USD.Low), prose.Dollars(f.USD.High))
		}
		parts = append(parts, text)
	}
	if atLeast != "" {
		parts = append(parts, "not counting "+Safe(prose.Some(f.LeavesOut, 3)))
	}
	return strings.Join(parts, "; ")
}

// bars returns a run's state and outlook, and a bar for each job, with the map of its tasks where the status has one.
func bars(s run.Status, columns int) []string {
	jobs := s.Jobs
	if len(jobs) > maxBars {
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(j run.JobStatus) bool { return j.State != ledger.Running })
		jobs = jobs[:min(len(jobs), maxBars)]
	}
	nameCells := 0
	for _, j := range jobs {
		nameCells = min(max(nameCells, cells(j.Name)), columns/5)
	}
	state := ledger.Outcome{State: s.State, Reason: s.Reason}
	lines := []string{fmt.Sprintf("%s %s, %s", s.ID, Safe(state.String()), elapsed(s).Truncate(time.Second))}
	for part := range strings.SplitSeq(outlook(s), "; ") {
		if part != "" {
			lines = append(lines, "  "+part)
		}
	}
	// In a narrow terminal the bar gives way to the counts.
	const besideBar = len("    100%  100/100 done, 10 running ")
	width := min(max(columns-nameCells-besideBar, barCells/4), barCells)
	for _, j := range jobs {
		name, filled := clip(Safe(j.Name), nameCells), int(j.Fraction*float64(width))
		lines = append(lines, fmt.Sprintf("  %s%s %s%s %3.0f%%  %s", name, strings.Repeat(" ", nameCells-cells(name)),
			strings.Repeat("█", filled), strings.Repeat("░", width-filled), math.Floor(100*j.Fraction), counts(j)))
		if margin := strings.Repeat(" ", nameCells+3); len(j.Map) > 1 {
			lines = append(lines, margin+taskMap(j.Map, min(mapCells, max(columns-len(margin)-1, 1))))
		}
	}
	return lines
}

// taskMap gives each task a cell. Where tasks have to share one, the state that most needs a look shows.
func taskMap(states []ledger.State, width int) string {
	order := []ledger.State{ledger.Succeeded, ledger.Queued, ledger.Cancelled, ledger.Running, ledger.Failed}
	marks := []rune("■··▶x")
	row := make([]int, min(width, len(states)))
	for i, state := range states {
		cell := &row[i*len(row)/len(states)]
		*cell = max(*cell, slices.Index(order, state))
	}
	return strings.Join(prose.Names(row, func(mark int) string { return string(marks[mark]) }), "")
}

// chart draws a series by the mean of the points in each cell.
func chart(points []run.Point, width int) string {
	means := make([]float64, min(width, len(points)))
	for i := range means {
		part := points[i*len(points)/len(means) : (i+1)*len(points)/len(means)]
		for _, point := range part {
			means[i] += point.Value / float64(len(part))
		}
	}
	heights := []rune("▁▂▃▄▅▆▇█")
	low, high := slices.Min(means)/2, slices.Max(means)/2 // halves, whose difference cannot overflow
	var out strings.Builder
	for _, mean := range means {
		height := 0
		if high > low {
			height = int(math.Round((mean/2 - low) / (high - low) * float64(len(heights)-1)))
		}
		out.WriteRune(heights[height])
	}
	return out.String() + strings.Repeat(" ", width-len(means))
}

// charts shows every metric of each job's first task before any of the second's.
func charts(s run.Status, columns int) (lines []string) {
	series := slices.SortedStableFunc(slices.Values(s.Metrics), func(a, b run.Series) int { return a.Task - b.Task })
	for _, m := range series[:min(len(series), maxCharts)] {
		last := m.Points[len(m.Points)-1]
		width := min(chartCells, max(columns*2/5, 1))
		text := fmt.Sprintf("  %s %s %s", chart(m.Points, width), Safe(m.Name), strconv.FormatFloat(last.Value, 'g', 4, 64))
		if last.Step != nil {
			text += " at step " + prose.Number(*last.Step)
		}
		lines = append(lines, text+" ("+Safe(SeriesSource(s, m))+")")
	}
	return lines
}

// Dashboard shows a run for `watch`: a block that is redrawn on a terminal,
// and elsewhere lines as things happen, with the block at the end.
type Dashboard struct {
	screen
	lastEvent int64
}

// NewDashboard draws with a printer.
func NewDashboard(out *Printer) *Dashboard {
	return &Dashboard{screen: screen{out: out}}
}

// Show draws the run as it stands.
func (d *Dashboard) Show(s run.Status) error {
	if d.out.columns != nil {
		lines := slices.Concat(bars(s, d.out.width()), charts(s, d.out.width()))
		for _, e := range s.Events[max(len(s.Events)-maxEvents, 0):] {
			lines = append(lines, "  "+e.Time.Format(time.TimeOnly)+" "+Safe(e.Message))
		}
		d.erase()
		d.draw(lines)
		return d.out.Err()
	}
	for _, e := range s.Events {
		if e.ID > d.lastEvent {
			d.lastEvent = e.ID
			d.out.Printf("%s %s\n", e.Time.Format(time.TimeOnly), Safe(e.Message))
		}
	}
	if s.State.Live() {
		d.tell(s)
	} else {
		d.out.Printf("%s\n", strings.Join(slices.Concat(bars(s, plainColumns), charts(s, plainColumns)), "\n"))
	}
	return d.out.Err()
}
