package preflight

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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
	targets, report := c.targets(all.Paths)
	results := make([]Result, len(targets))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range targets {
		workers.Go(func() error {
			results[i] = c.checkTarget(t)
			return nil
		})
	}
	_ = workers.Wait() // a fault is in its file's result
	for _, r := range results {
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

// checkTarget drops the search behind a result that has nothing to fix, which many results could not afford to keep.
func (c Checker) checkTarget(t target) (r Result) {
	if t.mustBeJob {
		r = c.Check(t.path)
	} else {
		r, _ = c.sift(t, c.CheckFile)
	}
	if !slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Fixable }) {
		r.groups, r.checked = nil, nil
	}
	return r
}

// sift examines a file that need not be a job. One that is none gets no verdict, but what was skipped in it is kept.
func (c Checker) sift(t target, examine func(path string, file *source.File) Result) (r Result, isJob bool) {
	if t.isLink {
		return c.behindLink(t.path), false
	}
	file, err := c.read(t.path)
	if placed, ok := errors.AsType[*source.Error](err); ok && errors.Is(placed, source.ErrNotUTF8) {
		file = placed.At.File // what can be read of it is enough to tell
	}
	switch isTemplate := scan.IsTemplateName(t.path); {
	case file == nil && (isTemplate || !errors.Is(err, fs.ErrPermission)):
		return Result{}, false
	case isTemplate: // its text may have faults that what is made of it has not
		return Result{Skipped: placeSkipped(t.path, scan.Unparsed(file, c.Adapters.Marks()))}, false
	case file != nil:
		r = examine(t.path, file)
		if !c.isJob(r) {
			return Result{Skipped: r.unparsed}, false
		}
	}
	if err != nil {
		return UnreadableResult(t.path, err), true
	}
	return r, true
}

// survey is enough for sift to tell whether a file is a job, without checking it.
func (c Checker) survey(path string, file *source.File) Result {
	return c.parse(path, Sources{Main: file})
}

// behindLink lists a link in place of following it, which could have a fix change a file outside the folder.
func (c Checker) behindLink(path string) Result {
	what := "linked folder"
	if !isFolder(path) {
		if r, isJob := c.sift(target{path: path}, c.survey); !isJob {
			return r
		}
		what = "linked job file"
	}
	return Result{Skipped: []Skipped{{File: path, Line: 1, What: what, Reason: "a link is followed only if you name it"}}}
}

// isJob tells a job with a fault from a file that is something else. Broken text counts if it has a job's words and is no template.
func (c Checker) isJob(r Result) bool {
	if r.fault == nil || errors.Is(r.fault, adapter.ErrNoJob) {
		return r.fault == nil
	}
	text := r.sources.Main.Text
	// A program in another language may have those words too.
	isOtherLanguage := strings.HasPrefix(text, "#!") && !shell.IsScript(r.sources.Main)
	isTemplate := strings.Contains(text, "{{") || strings.Contains(text, "{%")
	return !isOtherLanguage && !isTemplate && c.Adapters.HasJobWords(text)
}

// target is a file to check, which was named or else found in a folder.
type target struct {
	path      string
	mustBeJob bool
	// isLink means that it was found, and leads to what the check does not otherwise reach. It may be a folder.
	isLink bool
}

// targets returns the files to check, and the report for their results.
func (c Checker) targets(paths []string) (all []target, report Report) {
	report = ReportOf()
	report.Strict, report.OnlyJobs = c.Options.Strict, c.Options.OnlyJobs
	for _, path := range paths {
		if isFolder(path) {
			all = append(all, c.candidates(path, paths)...)
			report.OfFolder = true
		} else {
			all = append(all, target{path: path, mustBeJob: !c.Options.OnlyJobs})
		}
	}
	return all, report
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

// FixMode is what a check does with the fixes that it proves.
type FixMode int

// The modes.
const (
	NoFixes FixMode = iota
	ShowFixes
	MakeFixes
)
