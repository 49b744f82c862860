package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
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

// Report adds a finding. The pointer is good until the next.
func (r *Reporter) Report(severity Severity, at source.Span, format string, args ...any) *Finding {
	r.findings = append(r.findings, Finding{Rule: r.rule, Severity: severity, Job: r.job, At: at, Message: fmt.Sprintf(format, args...)})
	return &r.findings[len(r.findings)-1]
}

// Fail reports an error.
func (r *Reporter) Fail(at source.Span, format string, args ...any) *Finding {
	return r.Report(Error, at, format, args...)
}

// Warn reports a warning.
func (r *Reporter) Warn(at source.Span, format string, args ...any) *Finding {
	return r.Report(Warning, at, format, args...)
}

// WithRemedy says what the user can do.
func (f *Finding) WithRemedy(format string, args ...any) { f.Remedy = fmt.Sprintf(format, args...) }

// ErrorIf returns the severity of a fault that is certain only under a condition.
func ErrorIf(certain bool) Severity {
	if certain {
		return Error
	}
	return Warning
}

// Failed reports whether one of the findings is an error.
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
			if (match[2] >= 0 || near) && slices.ContainsFunc(rules, func(rule string) bool { return matches(rule, f.Rule) }) {
				return true
			}
		}
	}
	return false
}

// Fix is edits that may resolve a finding. None is offered before the edited file has been checked again.
type Fix struct {
	Summary string
	Edits   []source.Edit
	// Renames is the name that the edits replace, if other text may refer to it.
	Renames string
	// Risk is a harm that cannot be seen in the edited request, worded as what follows "it".
	Risk string
	// Abroad marks a move to a country that the request does not name. It is known to be unsafe without a trial.
	Abroad bool
}

// Breaks reports whether one alternative of a pool, taken alone, breaks a rule.
func (r Evaluation) Breaks(option *job.Resources, rule string) bool {
	return slices.ContainsFunc(slices.Concat(r.pass.pools...), func(a *Alternative) bool {
		return a.Resources == option && slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Rule == rule })
	})
}

// AddFix adds a candidate, unless one of its edits cannot be made.
func (f *Finding) AddFix(summary string, edits ...source.Edit) {
	if len(edits) > 0 && !slices.ContainsFunc(edits, func(e source.Edit) bool { return e.At.IsZero() }) {
		f.Fixes = append(f.Fixes, Fix{Summary: summary, Edits: edits})
	}
}

// Change offers to write another value in place of one.
func (f *Finding) Change(v job.Value[string], to string) {
	if to != "" {
		f.AddFix(v.V+" becomes "+to, SetText(v, to))
	}
}

// Rewrite is Change for a node of the native document.
func (f *Finding) Rewrite(n *source.Node, to string) { f.Change(job.Write(n.Text, n.At), to) }

// Rename is Rewrite for a name.
func (f *Finding) Rename(n *source.Node, to string) {
	if edit := n.At.Replace(n.Text, to); to != "" && !edit.At.IsZero() {
		f.Fixes = append(f.Fixes, Fix{Summary: n.Text + " becomes " + to, Edits: []source.Edit{edit}, Renames: n.Text})
	}
}

// SetText returns the edit that writes another value, or adds its flag to a command that leaves it out.
func SetText(v job.Value[string], to string) source.Edit {
	if v.Flag != "" {
		return v.At.Append(" " + v.Flag + " " + to)
	}
	return v.At.Replace(v.V, to)
}

// SetNumber returns the edit that writes another number.
func SetNumber(v job.Value[float64], to float64) source.Edit {
	return v.At.Replace(prose.Number(v.V), prose.Number(to))
}

// Move offers to move a request to each of some regions or zones.
func (f *Finding) Move(r *offering.Request, from job.Value[string], places []string) {
	for _, to := range places {
		// SkyPilot's infra may name the region ahead of the zone.
		before, _ := r.Catalog.Locate(from.V)
		after, _ := r.Catalog.Locate(to)
		first := len(f.Fixes)
		if before != nil && after != nil {
			f.AddFix(from.V+" becomes "+to, from.At.Replace(before.Name+"/"+from.V, after.Name+"/"+to))
		}
		f.Change(from, to)
		isHome := func(named job.Value[string]) bool {
			return r.Catalog.Jurisdiction(named.V) == r.Catalog.Jurisdiction(to)
		}
		for i := range f.Fixes[first:] {
			f.Fixes[first+i].Abroad = !r.Anywhere() && !slices.ContainsFunc(r.Named, isHome)
		}
	}
}
