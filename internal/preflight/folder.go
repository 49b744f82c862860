package preflight

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/check"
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
		read, err = c.readSources(Sources{Main: file})
	}
	if err == nil {
		return Result{}, true
	}
	r := read.failure(path, Sources{Main: file}, err)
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
	if !slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Fixable }) {
		r.groups, r.checked = nil, nil
	}
	return r
}

// legible returns the verdict on what can be read of a file that is not UTF-8, which shows whether it is a job, and any other as it is.
func (c Checker) legible(r Result) Result {
	if placed, ok := errors.AsType[*source.Error](r.fault); ok && r.sources.Main == nil && errors.Is(placed, source.ErrNotUTF8) {
		return c.Evaluate(r.File, Sources{Main: placed.At.File})
	}
	return r
}

// isJob tells a job with a fault from a file that is something else. Broken text counts if it has a job's words and is no template.
func (c Checker) isJob(r Result) bool {
	if r.Verdict != Unreadable {
		return true
	}
	if r.sources.Main == nil || errors.Is(r.fault, adapter.ErrNoJob) {
		return errors.Is(r.fault, fs.ErrPermission)
	}
	text := r.sources.Main.Text
	// A program in another language may have those words too.
	isOtherLanguage := strings.HasPrefix(text, "#!") && !shell.IsScript(r.sources.Main)
	isTemplate := strings.Contains(text, "{{") || strings.Contains(text, "{%")
	return !isOtherLanguage && !isTemplate && c.Adapters.HasJobWords(text)
}

// target is a file to check, which was named or else found in a folder.
type target struct {
	path  string
	named bool
	// isLink means that it was found, and leads to what the check does not otherwise reach. It may be a folder.
	isLink bool
}

func (c Checker) targets(paths []string) (all []target, ofFolder bool) {
	for _, path := range paths {
		if !isFolder(path) {
			all = append(all, target{path: path, named: true})
			continue
		}
		all, ofFolder = append(all, c.candidates(path, paths)...), true
	}
	return all, ofFolder
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

var (
	// foreignFolders hold dependencies, or what tools keep for themselves.
	foreignFolders = strings.Fields(`.git .hg .venv venv .tox node_modules vendor site-packages
		.ipynb_checkpoints .terraform .snakemake .nextflow`)
	// scriptExtensions are used for scripts and for other things, so the first line decides.
	scriptExtensions = append(strings.Fields(".sb .sbat .slrm .srun .job .batch .sub .submit .script"), "")
)

// candidates lists the files under one of the named paths that may launch jobs.
// A folder that cannot be read is listed, so that it is reported.
func (c Checker) candidates(root string, named []string) (found []target) {
	root += string(filepath.Separator) // so that a named link is followed
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		isForeign := err == nil && path != root && slices.Contains(foreignFolders, entry.Name())
		switch {
		case isForeign && entry.IsDir():
			return fs.SkipDir
		case isForeign:
		case err != nil || entry.Type().IsRegular() && c.mayLaunch(path):
			found = append(found, target{path: filepath.Clean(path)})
		case entry.Type() == fs.ModeSymlink && c.leadsElsewhere(path, named):
			found = append(found, target{path: path, isLink: true})
		}
		return nil
	})
	return found
}

// leadsElsewhere reports whether a link leads to a folder or a possible launch that is not checked under another name.
func (c Checker) leadsElsewhere(link string, named []string) bool {
	info, err := os.Stat(link)
	if err != nil || !info.IsDir() && (!info.Mode().IsRegular() || !c.mayLaunch(link)) {
		return false
	}
	end := absoluteTarget(link)
	return !slices.ContainsFunc(named, func(path string) bool {
		within, err := filepath.Rel(absoluteTarget(path), end)
		return err == nil && filepath.IsLocal(within) && (within == "." || info.IsDir() || c.mayLaunch(end))
	})
}

// absoluteTarget returns a path without links, or "" if it leads nowhere.
func absoluteTarget(path string) string {
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func (c Checker) mayLaunch(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return c.Adapters.MayRead(path) || scan.Named(path) != nil || scan.IsTemplateName(path) ||
		slices.Contains(scriptExtensions, extension) && hasShebang(path)
}

func hasShebang(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	n, _ := file.Read(start[:])
	return string(start[:n]) == "#!"
}
