package render

import (
	"fmt"
	"strconv"

	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
)

var nextSteps = map[explain.Action]string{
	explain.Retry:  "try again",
	explain.Move:   "move to another place or a larger machine",
	explain.GiveUp: "do not retry until this is fixed",
}

// Explanation writes the root cause in full, then the other failures, then the harmless messages.
func (p *Printer) Explanation(x preflight.Explanation) {
	for i, d := range x.Diagnoses {
		p.blankLineIf(i > 0)
		p.diagnosis(d, i == 0 || d.FailedAttempt != nil && *d.FailedAttempt != *x.Diagnoses[i-1].FailedAttempt, x.File)
	}
	p.notes(x.Notes)
}

// Role says what part a failure plays, such as "root cause" or "harmless". The root is the first of a text's.
func Role(d preflight.Diagnosis, isRoot bool) string {
	switch {
	case d.Cause == explain.Benign && d.Confidence == explain.Possible:
		return "possibly harmless"
	case d.Cause == explain.Benign:
		return "harmless"
	case !isRoot:
		return "also"
	case d.Cause == explain.Unknown:
		return "unknown"
	case d.Confidence == explain.Certain:
		return "root cause"
	}
	return string(d.Confidence) + " cause"
}

// NextStep says whether to try again, and is empty where that is not known.
func NextStep(d preflight.Diagnosis) string {
	if d.Cause == explain.Unknown {
		return ""
	}
	return nextSteps[d.Action]
}

func (p *Printer) diagnosis(d preflight.Diagnosis, isRoot bool, file string) {
	role, colour := Role(d, isRoot), yellow
	if d.Cause == explain.Benign {
		colour = cyan
	} else if isRoot {
		colour = red
	}
	place := fmt.Sprintf("%s:%d", file, d.Line)
	if d.FailedAttempt != nil {
		place = fmt.Sprintf("%s task %d", d.Job, d.Task)
		if d.Tasks > 1 {
			place += fmt.Sprintf(" and %d more", d.Tasks-1)
		}
	}
	p.Sayf("%s %s %s %s", p.paint(bold, Safe(place)+":"), p.paint(colour, role+":"), Safe(d.Summary), p.paint(faint, "["+string(d.Cause)+"]"))
	width := len(strconv.Itoa(d.Line))
	for _, line := range d.Related {
		width = max(width, len(strconv.Itoa(line.Line)))
	}
	p.quote(explain.Excerpt{Line: d.Line, Text: d.Text, Count: d.Count}, width)
	if heading := "with it:"; len(d.Related) > 0 {
		if d.Cause == explain.Unknown {
			heading = "also worth reading:"
		}
		p.Sayf("  %s", p.paint(faint, heading))
	}
	for _, line := range d.Related {
		p.quote(line, width)
	}
	if d.Request != nil {
		p.request(d.Request)
	}
	if d.Cause == explain.Benign && !isRoot {
		return
	}
	p.labelled("fix", d.Remedy)
	if d.Command != "" {
		p.Printf("  %s %s\n", p.paint(green, "run:"), Safe(d.Command)) // in one piece, to be copied
	}
	p.labelled("next", NextStep(d))
}

func (p *Printer) quote(line explain.Excerpt, width int) {
	if line.Text == "" {
		return
	}
	number := unlessZero(line.Line, strconv.Itoa)
	p.Printf("  %s %s", p.paint(faint, fmt.Sprintf("%*s |", width, number)), Safe(line.Text))
	if line.Count > 1 {
		p.Printf(" %s", p.paint(faint, "("+prose.Count(line.Count, "time")+")"))
	}
	p.Printf("\n")
}

func (p *Printer) request(r *explain.Request) {
	for _, j := range r.Jobs {
		p.labelled("job", Understood(j))
	}
	p.labelled("sent to", r.SentTo)
	for _, text := range r.Implied {
		p.labelled("implied", text)
	}
	for _, text := range r.RuledOut {
		p.labelled("not the problem", text)
	}
	for _, f := range r.Findings {
		if f.Remedy != "" {
			f.Message += "; " + f.Remedy
		}
		p.labelled("check", f.Message+" ["+f.Rule+"]")
	}
}
