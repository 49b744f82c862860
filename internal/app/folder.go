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
	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// target is a file to check, which was named or else found in a folder.
type target struct {
	path  string
	named bool
}

func targets(paths []string) (all []target) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			all = append(all, target{path, true})
			continue
		}
		for _, found := range candidates(path) {
			all = append(all, target{found, false})
		}
	}
	return all
}

// CheckAll checks files, and the job files under folders, side by side. The results keep the order of the paths.
func (c *Checker) CheckAll(paths []string) Report {
	targets := targets(paths)
	results := make([]Result, len(targets))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(targets)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; int(i) < len(targets); i = next.Add(1) - 1 {
				if r := c.Check(targets[i].path); targets[i].named && !c.options.OnlyJobs || c.legible(r).isJob() {
					results[i] = r.light()
				}
			}
		})
	}
	workers.Wait()
	return Report{Results: slices.DeleteFunc(results, func(r Result) bool { return r.Verdict == "" })}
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
	return !has("{{", "{%") && has("gonogo:", "taskGroups", "workerPoolSpecs", "trainingInput", "kind: Job", "accelerators:", "dsub ", "sky launch", "DataflowRunner")
}

// candidates lists the files under a folder that may be jobs. A folder that cannot be read is listed, so that it is reported.
func candidates(root string) []string {
	var paths []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Base(path)
		switch {
		case err != nil:
			paths = append(paths, path)
		case entry.IsDir() && path != root && slices.Contains([]string{".git", ".hg", ".venv", "venv", ".tox", "node_modules", "vendor", "site-packages"}, name):
			return fs.SkipDir
		case !entry.Type().IsRegular():
		case slices.Contains([]string{".yaml", ".yml", ".json", ".sh", ".bash", ".sbatch", ".slurm"}, strings.ToLower(filepath.Ext(name))), filepath.Ext(name) == "" && hasShebang(path):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func hasShebang(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [64]byte
	n, _ := file.Read(start[:])
	return shell.IsScript(&source.File{Text: string(start[:n])})
}
