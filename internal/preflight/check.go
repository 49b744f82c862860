// Package preflight checks, fixes, plans and converts files, and explains texts. Its results are the JSON of the interface.
package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/snapshot"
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

// Result is the verdict on one file.
type Result struct {
	File      string                `json:"file"`
	Format    job.Format            `json:"format"`
	Verdict   Verdict               `json:"verdict"`
	Jobs      []check.Understood    `json:"jobs"`
	Findings  []check.Finding       `json:"findings"`
	Unchecked []check.Unchecked     `json:"unchecked"`
	Account   *snapshot.AccountUsed `json:"account,omitempty"`
	Traits    job.FormatTraits      `json:"-"`
	// Skipped are the file's launches that the verdict does not cover. A Report lists them.
	Skipped []Skipped `json:"-"`

	// Fixes and Diff are what Fix did. Fixed is the fixed text of input that has no file.
	Fixes []AppliedFix `json:"fixes,omitempty"`
	Diff  string       `json:"diff,omitempty"`
	Saved bool         `json:"-"`
	Fixed string       `json:"fixed,omitempty"`

	LiveErr error       `json:"-"` // that kept a live check from reading the project
	Secrets FileSecrets `json:"-"`

	sources  Sources
	unsaved  bool
	searched *int      // the alternatives of this check, and of all that proved its fixes
	fault    error     // that made it unreadable
	unparsed []Skipped // the launches that its text seems to hold, then
	groups   []*job.Group
	checked  []check.Evaluation
}

// Only returns the file's one group, for an operation that cannot take several.
func (r Result) Only() (*job.Group, error) {
	switch {
	case len(r.groups) == 1:
		return r.groups[0], nil
	case r.fault != nil:
		return nil, r.fault
	}
	return nil, fmt.Errorf("%s holds %d requests, and this command takes one; give each a file of its own", r.File, len(r.groups))
}

// commandLine names a command that was given as arguments.
const commandLine = "command"

// Check gives the verdict on a file, or on standard input.
func (c Checker) Check(path string) Result {
	file, err := c.read(path)
	if err != nil {
		return UnreadableResult(path, err)
	}
	return c.CheckFile(path, file)
}

// CheckFile gives the verdict on a text, which the result calls by a path.
func (c Checker) CheckFile(path string, file *source.File) Result {
	r := c.Evaluate(path, Sources{Main: file})
	p := c.prover(r)
	for i, f := range r.Findings[:r.marked()] {
		p.prove(f, false).mark(&r.Findings[i])
	}
	return r
}

// CheckCommand gives the verdict on a command line. A lone argument is taken as a line of shell.
func (c Checker) CheckCommand(args []string) Result {
	return c.CheckFile(commandLine, commandFile(args))
}

func commandFile(args []string) *source.File {
	line := shell.Join(args)
	if len(args) == 1 {
		line = args[0]
	}
	return &source.File{Name: commandLine + ".sh", Text: line + "\n"}
}

// again checks a result's input anew, as the files that it names may have changed.
func (c Checker) again(r Result) Result {
	switch {
	case r.sources.Main == nil:
		return r
	case r.unsaved:
		return c.Evaluate(r.File, r.sources)
	}
	return c.Check(r.File)
}

// UnreadableResult is the verdict on a file that could not be read.
func UnreadableResult(path string, err error) Result {
	return Result{
		File: path, Verdict: Unreadable, Jobs: []check.Understood{}, Findings: Faults(path, err), Unchecked: []check.Unchecked{}, fault: err,
	}
}

// unreadable is the result of a reading that failed. A file with a fault is reported for that, and not also as skipped.
func (r Result) unreadable(err error) Result {
	failed := UnreadableResult(r.File, err)
	failed.sources, failed.unsaved, failed.unparsed = r.sources, r.unsaved, r.Skipped
	if errors.Is(err, adapter.ErrSkipped) {
		failed.Skipped = r.Skipped
	}
	return failed
}

// parse reads sources, with the files and the environment that they may see. The result has their groups, or else their fault.
func (c Checker) parse(path string, d Sources) Result {
	r := Result{File: path, Findings: []check.Finding{}, Unchecked: []check.Unchecked{}, sources: d, unsaved: path != d.Main.Name}
	var skipped job.SkipList
	var err error
	in := field.Input{File: d.Main, Files: c.Files, Edited: d.Edited, Catalog: c.Facts.Catalog, Env: c.env, Skipped: &skipped}
	if c.Files == nil {
		err = r.readWithoutFiles(c.Adapters, in)
	} else {
		r.groups, err = c.Adapters.Read(in)
	}
	r.Skipped = placeSkipped(path, skipped)
	if err != nil {
		return r.unreadable(err)
	}
	return r
}

// readJobs parses sources, and gives their groups what the options say, and then the user's defaults.
// Where the work is bounded, it adds their alternatives to searched.
func (c Checker) readJobs(path string, d Sources, searched *int) Result {
	r := c.parse(path, d)
	if r.fault != nil {
		return r
	}
	r.searched = searched
	own, err := c.userDefaults()
	if c.Bounded {
		err = cmp.Or(err, r.countAlternatives())
	}
	for _, g := range r.groups {
		c.Options.apply(g)
		if c.Options.Engine == "" {
			own.ChooseEngine(g)
		}
		err = cmp.Or(err, c.Adapters.Bind(g))
		own.Apply(g)
	}
	if err != nil {
		return r.unreadable(err)
	}
	return r
}

// Evaluate checks every request in some sources, and gives one verdict on them all.
func (c Checker) Evaluate(path string, d Sources) Result {
	return c.evaluate(c.readJobs(path, d, new(0)))
}

func (c Checker) evaluate(r Result) Result {
	if r.fault != nil {
		return r
	}
	r.Verdict, r.Format, r.Traits = Go, r.groups[0].WrittenAs(), r.groups[0].Traits
	secrets := c.secretsOf(r.sources.Main, r.groups)
	for _, g := range r.groups {
		if c.Admit != nil {
			if refused := c.Admit(g); len(refused) > 0 {
				return forbidden(r, refused)
			}
		}
		c.complete(g)
		facts, known := c.Evidence.FactsFor(g, c.facts())
		checked := check.Run(g, facts)
		checked.Findings = append(checked.Findings, checkCommands(g, facts)...)
		checked.Unchecked = append(known.Gaps(), checked.Unchecked...)
		r.Account = cmp.Or(r.Account, known.Used)
		r.LiveErr = cmp.Or(r.LiveErr, known.LiveErr)
		r.add(checked, c.Options.Strict)
	}
	secrets.withhold(&r)
	return r
}

// add takes in what the rules found in the file's next group.
func (r *Result) add(checked check.Evaluation, strict bool) {
	group := len(r.checked)
	r.checked = append(r.checked, checked)
	r.Jobs = append(r.Jobs, checked.Jobs...)
	for _, f := range checked.Findings {
		if f.Severity == check.Error || f.Severity == check.Warning && strict {
			r.Verdict = NoGo
		}
		// A loop or a function makes the same launch several times.
		if group > 0 && slices.ContainsFunc(r.Findings, func(o check.Finding) bool { return o.At == f.At && o.Message == f.Message }) {
			continue
		}
		f.Group = group
		r.Findings = append(r.Findings, place(r.File, f))
	}
	r.Unchecked = prose.Add(r.Unchecked, checked.Unchecked...)
}

// Faults returns a finding for each of the errors that made a file unreadable.
func Faults(path string, err error) []check.Finding {
	errs := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		errs = joined.Unwrap()
	}
	findings := make([]check.Finding, len(errs))
	for i, err := range errs {
		f := check.Finding{Rule: check.Unreadable, Severity: check.Error, Message: err.Error()}
		if placed, ok := errors.AsType[*source.Error](err); ok {
			f.At, f.Message, f.Remedy = placed.At, placed.Message, placed.Remedy
		}
		findings[i] = place(path, f)
	}
	return findings
}

// place works out a finding's position. One that has none is about the whole file.
func place(path string, f check.Finding) check.Finding {
	at := f.At.Position()
	f.File, f.Line, f.Column = at.File, at.Line, at.Column
	if f.At.IsZero() {
		f.File = path
	}
	return f
}

// Checked returns what the rules found out about the file's one group.
func (r Result) Checked() check.Evaluation { return r.checked[0] }

// Hourly returns the price of the file's one request, or 0 if that is not known.
func (r Result) Hourly() (usd float64) {
	if len(r.checked) == 1 {
		usd, _ = r.checked[0].Hourly()
	}
	return usd
}

// forbidden is the verdict on a file that a server will not run.
func forbidden(r Result, refused []check.Finding) Result {
	r.Verdict, r.Jobs, r.Unchecked, r.groups = NoGo, []check.Understood{}, []check.Unchecked{}, nil
	for _, f := range refused {
		r.Findings = append(r.Findings, place(r.File, f))
	}
	return r
}

// Report is the result of checking some files.
type Report struct {
	Results []Result `json:"results"`
	// Skipped are the launches that no verdict covers, also in files that have no result.
	Skipped []Skipped `json:"skipped"`
	// OfFolder means that a folder was searched.
	OfFolder bool `json:"-"`
	// Strict means that a skipped launch, or no job at all, fails the check.
	Strict bool `json:"-"`
	// OnlyJobs means that the named files need hold no job, as those of a commit often do not.
	OnlyJobs bool `json:"-"`
}

// Skipped is a launch that was seen and not read.
type Skipped struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	What   string `json:"what"`
	Reason string `json:"reason"`
}

// ReportOf gathers results. One without a verdict adds only what was skipped in its file.
func ReportOf(results ...Result) Report {
	report := Report{Results: []Result{}, Skipped: []Skipped{}}
	for _, r := range results {
		report.Add(r)
	}
	return report
}

// Add puts a result after the others.
func (r *Report) Add(result Result) {
	if result.Verdict != "" {
		r.Results = append(r.Results, result)
	}
	r.Skipped = append(r.Skipped, result.Skipped...)
}

// Launches returns how many were read.
func (r Report) Launches() (n int) {
	for _, result := range r.Results {
		n += len(result.Jobs)
	}
	return n
}

// StrictFault says why a strict check fails whatever its verdicts are, or is "".
func (r Report) StrictFault() string {
	switch {
	case !r.Strict:
		return ""
	case len(r.Skipped) > 0:
		return "not every launch was read"
	case r.Launches() == 0 && (r.OfFolder || !r.OnlyJobs):
		return "no job was read"
	}
	return ""
}

// WhollySkipped reports whether a file has no verdict only because none of its launches is read.
func (r Result) WhollySkipped() bool { return r.Verdict == Unreadable && len(r.Skipped) > 0 }

func placeSkipped(path string, launches job.SkipList) []Skipped {
	placed := make([]Skipped, len(launches))
	for i, launch := range launches {
		placed[i] = Skipped{File: path, Line: launch.At.Position().Line, What: launch.What, Reason: launch.Reason}
	}
	slices.SortStableFunc(placed, func(a, b Skipped) int { return cmp.Compare(a.Line, b.Line) })
	return placed
}
