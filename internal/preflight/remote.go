package preflight

import (
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/source"
)

// RemoteChecker reads files here and has a server check them. Its results are as a Checker's, with their lines to quote.
type RemoteChecker struct {
	// Local reads them, and tells the jobs from a folder's other files.
	Local Checker
	// Send returns the verdict on a text, or with fix on the fixed text.
	Send func(name, text string, fix bool) (Result, error)
}

// CheckAll checks files, the job files under folders, and a command if there is one.
func (c RemoteChecker) CheckAll(all Targets) (Report, error) {
	targets, report := c.Local.targets(all.Paths)
	for _, t := range targets {
		// A folder's other files may be private, and are not sent.
		if !t.mustBeJob {
			if r, isJob := c.Local.sift(t, c.Local.survey); !isJob {
				report.Add(r)
				continue
			}
		}
		r, err := c.Check(t.path, all.Fixes)
		if err != nil {
			return report, err
		}
		report.Add(r)
	}
	if len(all.Command) == 0 {
		return report, nil
	}
	r, err := c.check(commandLine, commandFile(all.Command), all.Fixes)
	report.Add(r)
	return report, err
}

// Check checks a file, or standard input.
func (c RemoteChecker) Check(path string, mode FixMode) (Result, error) {
	file, err := c.Local.read(path)
	if err != nil {
		return UnreadableResult(path, err), nil
	}
	return c.check(path, file, mode)
}

func (c RemoteChecker) check(path string, file *source.File, mode FixMode) (Result, error) {
	r, err := c.Send(file.Name, file.Text, mode == MakeFixes)
	if err == nil && mode == ShowFixes {
		var fixed Result
		fixed, err = c.Send(file.Name, file.Text, true)
		r.Diff, r.Fixes = fixed.Diff, fixed.Fixes
	}
	if err != nil {
		return r, err
	}
	if len(r.Fixes) > 0 && mode == MakeFixes {
		// An edit keeps the file's encoding.
		file, _ = file.Apply([]source.Edit{{At: file.Span(0, len(file.Text)), New: r.Fixed}})
		r.sources.Edited = map[string]*source.File{file.Name: file}
	}
	r.PlaceIn(file)
	r.File, r.unsaved = path, path != file.Name
	r.Fixed = "" // Save sets it for input that has no file
	if mode == MakeFixes {
		err = r.Save()
	}
	return r, err
}

// PlaceIn ties a server's findings to the file that it was sent, so that their lines can be quoted.
func (r *Result) PlaceIn(file *source.File) {
	r.sources.Main = file
	secrets := secretsWrittenIn(file)
	for i := range r.Skipped {
		r.Skipped[i].File = file.Name
	}
	for i, f := range r.Findings {
		if f.Line == 0 || filepath.Base(f.File) != filepath.Base(file.Name) {
			continue
		}
		start := file.At(f.Line, 1)
		_, _, line := start.Line()
		characters := []rune(line)
		before := len(string(characters[:min(max(f.Column-1, 0), len(characters))]))
		word, _, _ := strings.Cut(line[before:], " ")
		r.Findings[i].At, r.Findings[i].File = secrets.blank(file.Span(start.Start+before, start.Start+before+len(word))), file.Name
	}
}

// Text returns what was checked.
func (r Result) Text() string { return r.sources.Main.Text }

// Bind adds to a server's result what JSON leaves out: its format's traits, and what each job's engine supports.
func (r *Result) Bind(adapters *adapter.Set) {
	format, _ := adapters.Format(r.Format) // one that only the server knows has none
	r.Traits = format.Traits
	for i, j := range r.Jobs {
		r.Jobs[i].Supports = adapters.Supports(string(j.Engine))
	}
}

// UnreadablePlan is the plan of a file that could not be read.
func UnreadablePlan(r Result) Plan { return Checker{}.PlanOf(r, 0) }
