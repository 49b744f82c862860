package preflight

import (
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Targets are files, folders and perhaps a command, with what to do about their fixes.
type Targets struct {
	Paths, Command []string
	Fixes          FixMode
}

// CheckAll checks files, the job files under folders, and a command if there is one. The results keep that order.
func (c Checker) CheckAll(all Targets) (Report, error) {
	targets, ofFolder := c.targets(all.Paths)
	report := c.newReport(ofFolder)
	for _, r := range c.checkSideBySide(targets) {
		report.Add(r)
	}
	if len(all.Command) > 0 {
		report.Add(c.CheckCommand(all.Command))
	}
	if all.Fixes == NoFixes {
		return report, nil
	}
	for i := range report.Results {
		r := &report.Results[i]
		fixed := c.Fix(c.again(*r)) // an earlier fix may have changed a file that this one names too
		if all.Fixes == ShowFixes {
			r.Diff, r.Fixes = fixed.Diff, fixed.Fixes
			continue
		}
		*r = fixed
		if err := r.Save(); err != nil {
			return report, err
		}
	}
	return report, nil
}

func (c Checker) newReport(ofFolder bool) Report {
	report := ReportOf()
	report.OfFolder, report.Strict, report.OnlyJobs = ofFolder, c.Options.Strict, c.Options.OnlyJobs
	return report
}

func (c Checker) checkSideBySide(targets []target) []Result {
	results := make([]Result, len(targets))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(targets)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; int(i) < len(targets); i = next.Add(1) - 1 {
				results[i] = c.checkTarget(targets[i]).light()
			}
		})
	}
	workers.Wait()
	return results
}

// checkTarget gives no verdict on a file that need not be a job and is none, but keeps what was skipped in it.
func (c Checker) checkTarget(t target) Result {
	if t.named && !c.Options.OnlyJobs {
		return c.Check(t.path)
	}
	if t.isLink {
		return c.behindLink(t.path)
	}
	if scan.IsTemplateName(t.path) {
		return c.inTemplate(t.path)
	}
	r := c.Check(t.path)
	if seen := c.legible(r); !c.isJob(seen) {
		return Result{Skipped: seen.unparsed}
	}
	return r
}

// behindLink lists a link in place of following it, which could have a fix change a file outside the folder.
func (c Checker) behindLink(path string) Result {
	what := "linked folder"
	if !isFolder(path) {
		r, isJob := c.survey(path)
		if !isJob {
			return r
		}
		what = "linked job file"
	}
	return Result{Skipped: []Skipped{{File: path, Line: 1, What: what, Reason: "a link is followed only if you name it"}}}
}

// survey tells whether a file is a job without checking it, and lists what is skipped in one that is not.
func (c Checker) survey(path string) (skipped Result, isJob bool) {
	if scan.IsTemplateName(path) {
		return c.inTemplate(path), false
	}
	var read reading
	file, err := c.readLegible(path)
	if err == nil {
		read, err = c.readDraft(Draft{Main: file})
	}
	if err == nil {
		return Result{}, true
	}
	r := read.failure(path, Draft{Main: file}, err)
	return Result{Skipped: r.unparsed}, c.isJob(r)
}

// inTemplate only lists the launches of a template, whose text may have faults that what is made of it has not.
func (c Checker) inTemplate(path string) Result {
	file, err := c.readLegible(path)
	if err != nil {
		return Result{}
	}
	return Result{Skipped: placeSkipped(path, scan.Unparsed(file))}
}

// readLegible takes a file that is not UTF-8 for what can be read of it, which is enough to tell whether it is a job.
func (c Checker) readLegible(path string) (*source.File, error) {
	file, err := c.read(path)
	if placed, ok := errors.AsType[*source.Error](err); ok && errors.Is(placed, source.ErrNotUTF8) {
		return placed.At.File, nil
	}
	return file, err
}

// light drops the search behind a result that has nothing to fix, which many results could not afford to keep.
func (r Result) light() Result {
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Fixable }) {
		r.groups, r.checked = nil, nil
	}
	return r
}

// legible returns the verdict on what can be read of a file that is not UTF-8, which shows whether it is a job, and any other as it is.
func (c Checker) legible(r Result) Result {
	if placed, ok := errors.AsType[*source.Error](r.fault); ok && r.draft.Main == nil && errors.Is(placed, source.ErrNotUTF8) {
		return c.Evaluate(r.File, Draft{Main: placed.At.File})
	}
	return r
}

// isJob tells a job with a fault from a file that is something else. Broken text counts if it has a job's words and is no template.
func (c Checker) isJob(r Result) bool {
	if r.Verdict != Unreadable {
		return true
	}
	if r.draft.Main == nil || errors.Is(r.fault, adapter.ErrNoJob) {
		return errors.Is(r.fault, fs.ErrPermission)
	}
	text := r.draft.Main.Text
	// A program in another language may have those words too.
	isOtherLanguage := strings.HasPrefix(text, "#!") && !shell.IsScript(r.draft.Main)
	isTemplate := strings.Contains(text, "{{") || strings.Contains(text, "{%")
	return !isOtherLanguage && !isTemplate && c.Adapters.HasJobWords(text)
}
