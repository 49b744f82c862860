package app

import (
	"errors"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Verdict is the answer for one file.
type Verdict string

// The verdicts.
const (
	Go         Verdict = "go"
	NoGo       Verdict = "no-go"
	Unreadable Verdict = "unreadable"
)

// Report is the result of checking some files.
type Report struct {
	Results []Result `json:"results"`
}

// Result is the verdict on one file.
type Result struct {
	File      string             `json:"file"`
	Format    job.Format         `json:"format"`
	Verdict   Verdict            `json:"verdict"`
	Jobs      []check.Understood `json:"jobs"`
	Findings  []Finding          `json:"findings"`
	Unchecked []check.Unchecked  `json:"unchecked"`

	group   *job.Group
	checked check.Result
}

// Finding is a check.Finding with its position worked out.
type Finding struct {
	Rule     string         `json:"rule"`
	Severity check.Severity `json:"severity"`
	Job      string         `json:"job"`
	File     string         `json:"file"`
	Line     int            `json:"line"`
	Column   int            `json:"column"`
	Message  string         `json:"message"`
	Remedy   string         `json:"remedy"`
	Fixable  bool           `json:"fixable"`

	At source.Span `json:"-"`
}

// Check gives the verdict on a file, or on standard input.
func (c *Checker) Check(path string) Result {
	g, err := c.group(path)
	if err != nil {
		return Result{File: path, Verdict: Unreadable, Jobs: []check.Understood{}, Findings: Faults(path, err), Unchecked: []check.Unchecked{}}
	}
	checked := check.Run(g, c.facts)
	r := Result{
		File: path, Format: g.Format, Verdict: Go, Jobs: checked.Jobs, group: g, checked: checked,
		Findings: []Finding{}, Unchecked: append([]check.Unchecked{}, checked.Unchecked...),
	}
	if check.HasError(checked.Findings) {
		r.Verdict = NoGo
	}
	for _, f := range checked.Findings {
		r.Findings = append(r.Findings, place(path, f))
	}
	return r
}

func (c *Checker) group(path string) (*job.Group, error) {
	file, err := c.app.read(path)
	if err != nil {
		return nil, err
	}
	g, err := format.Read(file, disk{}, c.app.Catalog)
	if err == nil {
		c.options.apply(g)
	}
	return g, err
}

// Faults returns a finding for each of the errors that made a file unreadable.
func Faults(path string, err error) []Finding {
	errs := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		errs = joined.Unwrap()
	}
	findings := make([]Finding, len(errs))
	for i, err := range errs {
		f := check.Finding{Rule: check.Unreadable, Severity: check.Error, Message: err.Error()}
		if placed, ok := errors.AsType[*source.Error](err); ok {
			f.At, f.Message, f.Remedy = placed.At, placed.Message, placed.Remedy
		}
		findings[i] = place(path, f)
	}
	return findings
}

func place(path string, f check.Finding) Finding {
	at := f.At.Position()
	if f.At.IsZero() {
		at.File = path
	}
	return Finding{
		Rule: f.Rule, Severity: f.Severity, Job: f.Job, File: at.File, Line: at.Line, Column: at.Column,
		Message: f.Message, Remedy: f.Remedy, At: f.At,
	}
}
