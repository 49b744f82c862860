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
)

const (
	chartCells = 32
	maxCharts  = 6
	mapCells   = 60
	maxEvents  = 5
	// plainColumns is the width of a block that goes to no terminal.
	plainColumns = 100
)

// outlook words the cost so far and the forecast, or returns "".
func outlook(s run.Status) string {
	var parts []string
	f, atLeast := s.Forecast, ""
	if f != nil && len(f.LeavesOut) > 0 {
		atLeast = "at least "
	}
	if f != nil {
		span := func(seconds float64) string {
			return prose.Duration(time.Duration(min(seconds, 1e9) * float64(time.Second)))
		}
		text := fmt.Sprintf("%s%s left (%s to %s)", atLeast, span(f.Seconds.Likely), span(f.Seconds.Low), span(f.Seconds.High))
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
		parts = append(parts, "not counting "+safe(prose.Some(f.LeavesOut, 3)))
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
	lines := []string{fmt.Sprintf("%s %s, %s", s.ID, safe(state.String()), elapsed(s).Truncate(time.Second))}
	for part := range strings.SplitSeq(outlook(s), "; ") {
		if part != "" {
			lines = append(lines, "  "+part)
		}
	}
	// In a narrow terminal the bar gives way to the counts.
	const besideBar = len("    100%  100/100 done, 10 running ")
	width := min(max(columns-nameCells-besideBar, barCells/4), barCells)
	for _, j := range jobs {
		name, filled := clip(safe(j.Name), nameCells), int(j.Fraction*float64(width))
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
	var out strings.Builder
	for _, mark := range row {
		out.WriteRune(marks[mark])
	}
	return out.String()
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
	series := slices.Clone(s.Metrics)
	slices.SortStableFunc(series, func(a, b run.Series) int { return a.Task - b.Task })
	for _, m := range series[:min(len(series), maxCharts)] {
		last, from := m.Points[len(m.Points)-1], m.Job
		if slices.ContainsFunc(s.Jobs, func(j run.JobStatus) bool { return j.Name == m.Job && j.Tasks.Total > 1 }) {
			from += " " + strconv.Itoa(m.Task)
		}
		width := min(chartCells, max(columns*2/5, 1))
		text := fmt.Sprintf("  %s %s %s", chart(m.Points, width), safe(m.Name), strconv.FormatFloat(last.Value, 'g', 4, 64))
		if last.Step != nil {
			text += " at step " + prose.Number(*last.Step)
		}
		lines = append(lines, text+" ("+safe(from)+")")
	}
	return lines
}

// Dashboard shows a run for `watch`: a block that is redrawn on a terminal,
// and elsewhere lines as things happen, with the block at the end.
type Dashboard struct {
	screen
	lastEvent int64
}

// NewDashboard draws with a printer. columns gives the terminal's width, and is nil where there is none.
func NewDashboard(out *Printer, columns func() int) *Dashboard {
	return &Dashboard{screen: screen{out: out, columns: columns}}
}

// Show draws the run as it stands.
func (d *Dashboard) Show(s run.Status) error {
	if d.columns != nil {
		lines := slices.Concat(bars(s, d.columns()), charts(s, d.columns()))
		for _, e := range s.Events[max(len(s.Events)-maxEvents, 0):] {
			lines = append(lines, "  "+e.Time.Format(time.TimeOnly)+" "+safe(e.Message))
		}
		d.erase()
		d.draw(lines)
		return d.out.Err()
	}
	for _, e := range s.Events {
		if e.ID > d.lastEvent {
			d.lastEvent = e.ID
			d.out.Printf("%s %s\n", e.Time.Format(time.TimeOnly), safe(e.Message))
		}
	}
	if s.State.Live() {
		d.tell(s)
	} else {
		d.out.Printf("%s\n", strings.Join(slices.Concat(bars(s, plainColumns), charts(s, plainColumns)), "\n"))
	}
	return d.out.Err()
}
