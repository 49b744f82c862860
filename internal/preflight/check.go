// Package preflight checks, fixes, plans and converts files, and explains texts. Its results are the JSON of the interface.
package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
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

	sources  Sources
	unsaved  bool
	searched *int      // the alternatives of this check, and of all that proved its fixes
	fault    error     // that made it unreadable
	unparsed []Skipped // the launches that its text seems to hold, then
	liveErr  error     // that kept a live check from reading the project
	secrets  FileSecrets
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
	c.markFixable(r)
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

// reading is what was read of some sources.
type reading struct {
	alternatives int // of machines, where the work is bounded
	groups       []*job.Group
	skipped      job.SkipList
	unseen       []check.Unchecked // what it names beyond the files that it may see
}

// readSources reads sources, with the files and the environment that they may see.
func (c Checker) readSources(d Sources) (r reading, err error) {
	files := c.files()
	in := field.Input{File: d.Main, Files: files, Edited: d.Edited, Catalog: c.Facts.Catalog, Env: c.env, Skipped: &r.skipped}
	if none, ok := files.(*noFiles); ok {
		r.groups, r.unseen, err = none.read(c.Adapters, in)
	} else {
		r.groups, err = c.Adapters.Read(in)
	}
	return r, err
}

// failure is the result for sources whose reading failed. A file with a fault is reported for that, and not also as skipped.
func (r reading) failure(path string, d Sources, err error) Result {
	result := UnreadableResult(path, err)
	result.sources = d
	result.unparsed = placeSkipped(path, r.skipped)
	if errors.Is(err, adapter.ErrSkipped) {
		result.Skipped = result.unparsed
	}
	return result
}

// readJobs reads sources, and fills in what the options and the user's defaults give their groups.
func (c Checker) readJobs(d Sources) (reading, error) {
	own, ownErr := c.userDefaults()
	read, err := c.readSources(d)
	if err = cmp.Or(err, ownErr); err != nil {
		return read, err
	}
	if c.Bounded {
		if read.alternatives, err = countAlternatives(read.groups); err != nil {
			return read, err
		}
	}
	for _, g := range read.groups {
		err = cmp.Or(err, c.fillIn(g, own))
	}
	return read, err
}

// fillIn gives a group what the options say, and then the user's defaults.
func (c Checker) fillIn(g *job.Group, own config.Defaults) error {
	c.Options.apply(g)
	if c.Options.Engine == "" {
		own.ChooseEngine(g)
	}
	err := c.Adapters.Bind(g)
	own.Apply(g)
	return err
}

// Evaluate checks every request in some sources, and gives one verdict on them all.
func (c Checker) Evaluate(path string, d Sources) Result {
	read, err := c.readJobs(d)
	if err != nil {
		return read.failure(path, d, err)
	}
	return c.evaluateRead(path, d, read)
}

func (c Checker) evaluateRead(path string, d Sources, read reading) Result {
	groups := read.groups
	r := Result{
		File: path, Format: groups[0].WrittenAs(), Traits: groups[0].Traits,
		Verdict: Go, Findings: []check.Finding{},
		Unchecked: append([]check.Unchecked{}, read.unseen...), Skipped: placeSkipped(path, read.skipped),
		sources: d, unsaved: path != d.Main.Name, groups: groups, searched: &read.alternatives,
	}
	secrets := c.secretsOf(d.Main, groups)
	for _, g := range groups {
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
		r.liveErr = cmp.Or(r.liveErr, known.LiveErr)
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
	for _, u := range checked.Unchecked {
		if !slices.Contains(r.Unchecked, u) {
			r.Unchecked = append(r.Unchecked, u)
		}
	}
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

// LiveErr returns what kept a live check from reading the project.
func (r Result) LiveErr() error { return r.liveErr }

// Tokens returns the secrets of the environment that the file names, each by the variable that stands for it.
func (r Result) Tokens() map[string]string { return r.secrets.Tokens }

// WithSecrets returns the result of a file that has other secrets than it shows.
func (r Result) WithSecrets(s FileSecrets) Result {
	r.secrets = s
	return r
}

// Hourly returns the price of the file's one request, or 0 if that is not known.
func (r Result) Hourly() (usd float64) {
	if len(r.checked) == 1 {
		usd, _ = r.checked[0].Hourly()
	}
	return usd
}

// forbidden is the verdict on a file that a server will not run.
func forbidden(r Result, refused []check.Finding) Result {
	r.Verdict, r.Jobs, r.Unchecked, r.groups, r.fault = NoGo, []check.Understood{}, []check.Unchecked{}, nil, nil
	for _, f := range refused {
		r.Findings = append(r.Findings, place(r.File, f))
	}
	return r
}
