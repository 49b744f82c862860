package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Severity is how sure and how bad a finding is.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the job will be refused, hang or fail
	Warning Severity = "warning" // it probably fails or wastes money, or the facts are disputed
	Note    Severity = "note"
)

// Finding is one fault, with its place, its consequence and its remedy.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Job      string   `json:"job"`
	// File, Line and Column say where At is. They, Fixable and Group are filled in once the rules have run.
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	Fixable bool   `json:"fixable"`

	At    source.Span `json:"-"`
	Fixes []Fix       `json:"-"` // candidates, best first
	Group int         `json:"-"` // of those in its file
}

// Area returns the first part of the rule's id.
func (f Finding) Area() string {
	area, _, _ := strings.Cut(f.Rule, "/")
	return area
}

// Unchecked is something that could not be checked, and what would check it.
type Unchecked struct {
	Area   string `json:"area"`
	Reason string `json:"reason"`
}

// HasError reports whether the findings make a NO-GO.
func HasError(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// Reporter collects what one rule says about one job.
type Reporter struct {
	rule, job string
	findings  []Finding
}

func (r *Reporter) Report(severity Severity, at source.Span, format string, args ...any) *Finding {
	r.findings = append(r.findings, Finding{Rule: r.rule, Severity: severity, Job: r.job, At: at, Message: fmt.Sprintf(format, args...)})
	return &r.findings[len(r.findings)-1]
}

func (r *Reporter) Fail(at source.Span, format string, args ...any) *Finding {
	return r.Report(Error, at, format, args...)
}

func (r *Reporter) Warn(at source.Span, format string, args ...any) *Finding {
	return r.Report(Warning, at, format, args...)
}

func (f *Finding) WithRemedy(format string, args ...any) { f.Remedy = fmt.Sprintf(format, args...) }

// ErrorIf returns the severity of a fault that is certain only under a condition.
func ErrorIf(certain bool) Severity {
	if certain {
		return Error
	}
	return Warning
}

// Reported returns how many findings there are so far.
func (r *Reporter) Reported() int { return len(r.findings) }

// Failed reports whether one of them is an error.
func (r *Reporter) Failed() bool { return HasError(r.findings) }

var ignoreComment = lazyregexp.New(`#\s*gonogo:\s*ignore(-file)?[ \t]+([\w/,* \t-]+)`)

// silenced reports whether a comment switches a finding off: on its line, alone on the line above, or for the whole file.
func silenced(f Finding, main *source.File) bool {
	for _, file := range []*source.File{main, f.At.File} {
		if file == nil || !strings.Contains(file.Text, "gonogo:") {
			continue
		}
		for _, match := range ignoreComment().FindAllStringSubmatchIndex(file.Text, -1) {
			comment := file.Span(match[0], match[1])
			before, _, _ := comment.Line()
			distance := f.At.Position().Line - comment.Position().Line
			near := file == f.At.File && (distance == 0 || distance == 1 && strings.TrimSpace(before) == "")
			rules := strings.Fields(strings.ReplaceAll(file.Text[match[4]:match[5]], ",", " "))
			if (match[2] >= 0 || near) && slices.ContainsFunc(rules, func(rule string) bool { return Matches(rule, f.Rule) }) {
				return true
			}
		}
	}
	return false
}
