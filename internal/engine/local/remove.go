package local

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/job"
)

// findRemoved lists the files of each folder output that the task would have removed, had it worked there and not in a draft.
// It spares whatever this run has published, the task's inputs, and a folder that holds the workdir.
func (r *runner) findRemoved() {
	for _, f := range slices.Concat(r.Job.Files, r.Attempt.Files) {
		d, _ := draftOf(r.drafts, r.Variables[f.Variable])
		if !f.Output || !f.Folder || d == nil || job.IsURL(d.Destination) {
			continue
		}
		_, holdsWorkdir := within(resolved(d.Destination), resolved(r.Job.Workdir))
		_, holdsState := within(resolved(d.Destination), resolved(r.Root))
		// A task that has written nothing may have left before its rm.
		if holdsWorkdir || holdsState || !hasFiles(d.Dir) {
			continue
		}
		isShared := r.Job.Tasks > 1 && slices.Contains(r.Job.Files, f)
		for _, removal := range r.removalsIn(d) {
			if !isShared || removal.ByTask {
				d.Removed = append(d.Removed, matches(removal, d.Destination)...)
			}
		}
		slices.Sort(d.Removed)
		d.Removed = slices.DeleteFunc(slices.Compact(d.Removed), func(name string) bool { return r.spares(d, name) })
	}
}

// removalsIn returns the removals that concern a draft, with patterns that start from it.
func (r *runner) removalsIn(d *Draft) (all []shell.Removal) {
	for _, removal := range r.effects.removals {
		if name, ok := within(d.Dir, removal.Pattern); ok {
			removal.Pattern = filepath.ToSlash(name)
			all = append(all, removal)
		}
	}
	before, _ := d.opened.Stat()
	if now, err := os.Stat(d.Dir); err == nil && !os.SameFile(before, now) {
		all = append(all, shell.Removal{Pattern: ".", Recursive: true})
	}
	return all
}

// matches returns the files and links under a folder that a removal reaches.
func matches(r shell.Removal, dir string) (names []string) {
	found, _ := fs.Glob(os.DirFS(dir), r.Pattern) // a malformed pattern matches nothing
	for _, match := range found {
		isHidden := strings.HasPrefix(path.Base(match), ".")
		if isHidden && !strings.HasPrefix(path.Base(r.Pattern), ".") {
			continue
		}
		if info, err := os.Lstat(filepath.Join(dir, match)); err == nil && !info.IsDir() && match != "." {
			names = append(names, match)
		} else if r.Recursive {
			// What cannot be listed stays.
			_ = files.Each(resolved(filepath.Join(dir, match)), func(name string) error {
				names = append(names, filepath.Join(match, name))
				return nil
			})
		}
	}
	return names
}

func (r *runner) spares(d *Draft, name string) bool {
	path := filepath.Join(d.Destination, name)
	isInput := slices.ContainsFunc(slices.Concat(r.Job.Files, r.Attempt.Files), func(f engine.File) bool {
		_, isBelow := within(f.Path, path)
		isMatched, _ := filepath.Match(f.Path, path)
		return !f.Output && (isBelow || isMatched)
	})
	written, err := os.Lstat(filepath.Join(d.Dir, name))
	isReplaced := err == nil && !written.IsDir()
	isOurs := strings.Contains(string(filepath.Separator)+name, string(filepath.Separator)+hiddenPrefix)
	return isInput || isReplaced || isOurs || !changedAt(path).Before(r.runBegan)
}

// firstDraftTime returns when the run made its first draft, by the clock that files have.
func (e *Engine) firstDraftTime(handle engine.Handle) (time.Time, error) {
	file, err := e.openPublishLock(handle)
	if err != nil {
		return time.Time{}, err
	}
	return changedAt(file.Name()), file.Close()
}

// putAsideRemoved moves the removed files to those that were replaced.
func (d *Draft) putAsideRemoved() error {
	for _, name := range d.Removed {
		path, earlier := filepath.Join(d.Destination, name), filepath.Join(d.replacedDir(), name)
		if exists(earlier) || !exists(path) {
			continue
		}
		if err := files.Move(path, earlier); err != nil {
			return err
		}
		if err := os.RemoveAll(path); err != nil { // Move may have copied it
			return err
		}
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			_ = syscall.Rmdir(filepath.Join(d.Destination, dir)) // if that has emptied it
		}
	}
	return nil
}
