package app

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

	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/scan"
	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// target is a file to check, which was named or else found in a folder.
type target struct {
	path  string
	named bool
}

func targets(paths []string) (all []target, ofFolder bool) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			all = append(all, target{path, true})
			continue
		}
		ofFolder = true
		for _, found := range candidates(path) {
			all = append(all, target{found, false})
		}
	}
	return all, ofFolder
}

// CheckAll checks files, and the job files under folders, side by side. The results keep the order of the paths.
func (c *Checker) CheckAll(paths []string) Report {
	targets, ofFolder := targets(paths)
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
	report := ReportOf(results...)
	report.OfFolder = ofFolder
	return report
}

// checkTarget gives no verdict on a file that need not be a job and is none, but keeps what was skipped in it.
func (c *Checker) checkTarget(t target) Result {
	if t.named && !c.options.OnlyJobs {
		return c.Check(t.path)
	}
	if scan.IsTemplateName(t.path) {
		return c.app.inTemplate(t.path)
	}
	r := c.Check(t.path)
	if seen := c.legible(r); !seen.isJob() {
		return Result{Skipped: seen.unparsed}
	}
	return r
}

// inTemplate only lists the launches of a template, whose text may have faults that what is made of it has not.
func (a *App) inTemplate(path string) Result {
	file, err := a.readLegible(path)
	if err != nil {
		return Result{}
	}
	return Result{Skipped: placeSkipped(path, scan.Unparsed(file))}
}

// readLegible takes a file that is not UTF-8 for what can be read of it, which is enough to tell whether it is a job.
func (a *App) readLegible(path string) (*source.File, error) {
	file, err := a.read(path)
	if placed, ok := errors.AsType[*source.Error](err); ok && errors.Is(placed, source.ErrNotUTF8) {
		return placed.At.File, nil
	}
	return file, err
}

// light drops the search behind a result that has nothing to fix, which many results could not afford to keep.
func (r Result) light() Result {
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Fixable }) {
		r.groups, r.checked, r.pipelines = nil, nil, nil
	}
	return r
}

// legible returns the verdict on what can be read of a file that is not UTF-8, which shows whether it is a job, and any other as it is.
func (c *Checker) legible(r Result) Result {
	if placed, ok := errors.AsType[*source.Error](r.fault); ok && r.draft.main == nil && errors.Is(placed, source.ErrNotUTF8) {
		return c.judge(r.File, draft{main: placed.At.File})
	}
	return r
}

// isJob tells a job with a fault from a file that is something else. Broken text counts if it has a job's words and is no template.
func (r Result) isJob() bool {
	if r.Verdict != Unreadable {
		return true
	}
	if r.draft.main == nil || errors.Is(r.fault, format.ErrNoJob) {
		return errors.Is(r.fault, fs.ErrPermission)
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(r.draft.main.Text, word) })
	}
	// A program in another language may have those words too.
	isOtherLanguage := strings.HasPrefix(r.draft.main.Text, "#!") && !shell.IsScript(r.draft.main)
	return !isOtherLanguage && !has("{{", "{%") &&
		has("gonogo:", "taskGroups", "workerPoolSpecs", "trainingInput", "kind: Job", "accelerators:",
			"dsub ", "sky launch", "DataflowRunner")
}

var (
	// foreignFolders hold dependencies, or what tools keep for themselves.
	foreignFolders = strings.Fields(`.git .hg .venv venv .tox node_modules vendor site-packages
		.ipynb_checkpoints .terraform .snakemake .nextflow`)
	jobExtensions = strings.Fields(".yaml .yml .json .sbatch .slurm")
	// scriptExtensions are used for scripts and for other things, so the first line decides.
	scriptExtensions = append(strings.Fields(".sb .sbat .slrm .srun .job .batch .sub .submit .script"), "")
)

// candidates lists the files under a folder that may launch jobs. A folder that cannot be read is listed, so that it is reported.
func candidates(root string) []string {
	var paths []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			paths = append(paths, path)
		case entry.IsDir() && path != root && slices.Contains(foreignFolders, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && mayLaunch(path):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func mayLaunch(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return slices.Contains(jobExtensions, extension) || shell.IsScript(&source.File{Name: strings.ToLower(path)}) ||
		scan.Named(path) != nil || scan.IsTemplateName(path) || slices.Contains(scriptExtensions, extension) && hasShebang(path)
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
