package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// findRemoved lists the old files that the task would have removed, had it worked at its destinations and not in drafts.
// A companion that was ended has run only the start of its script.
func (r *runner) findRemoved(ranToEnd bool) {
	for _, d := range r.drafts {
		if job.IsURL(d.Destination) {
			continue
		}
		var doubted []string
		for _, removal := range r.removalsIn(d) {
			isCertain := removal.Certain && (ranToEnd || removal.First) && r.mayClear(d, removal)
			for _, name := range matches(removal, d.Destination) {
				switch isWritten := isFile(filepath.Join(d.Dir, name)); {
				case isWritten && isLink(filepath.Join(d.Destination, name)):
					d.Removed = append(d.Removed, name) // the new file goes in the link's place, and not to its target
				case isWritten || r.spares(d, name):
				case isCertain:
					d.Removed = append(d.Removed, name)
				default:
					doubted = append(doubted, name)
				}
			}
		}
		slices.Sort(d.Removed)
		d.Removed = slices.Compact(d.Removed)
		r.tellOfDoubted(d, doubted)
	}
}

func (r *runner) tellOfDoubted(d *Draft, names []string) {
	for _, name := range names {
		if _, isRemoved := slices.BinarySearch(d.Removed, name); !isRemoved {
			fmt.Fprintf(r.log, "gonogo: older files such as %s stay in %s, as it is not certain that the task would have removed them\n",
				name, d.Destination)
			return
		}
	}
}

// mayClear holds for a folder output that the task has written to, that is its own, and that holds neither the workdir nor the state.
func (r *runner) mayClear(d *Draft, removal shell.Removal) bool {
	isOutput := func(f engine.File) bool { return f.Output && f.Folder && r.Variables[f.Variable] == d.Dir }
	isOwn := slices.ContainsFunc(r.Attempt.Files, isOutput) ||
		slices.ContainsFunc(r.Job.Files, isOutput) && (r.Job.Tasks == 1 || removal.ByTask)
	_, holdsWorkdir := within(resolved(d.Destination), resolved(r.Job.Workdir))
	_, holdsState := within(resolved(d.Destination), resolved(r.Root))
	return isOwn && !holdsWorkdir && !holdsState && hasFiles(d.Dir)
}

func (r *runner) removalsIn(d *Draft) []shell.Removal {
	all := slices.DeleteFunc(slices.Clone(r.effects.removals), func(removal shell.Removal) bool { return removal.Folder != d.Dir })
	before, _ := d.opened.Stat()
	if now, err := os.Lstat(d.Dir); err == nil && now.IsDir() && !os.SameFile(before, now) {
		// A script that has looked into the draft may have made it anew only because it was empty.
		all = append(all, shell.Removal{Pattern: ".", Recursive: true, Certain: !r.effects.consulted[d.Dir], First: true})
	}
	return all
}

// matches returns the files and links under a folder that a removal reaches.
func matches(r shell.Removal, dir string) (names []string) {
	found, _ := fs.Glob(os.DirFS(dir), r.Pattern) // a malformed pattern matches nothing
	for _, match := range found {
		path := filepath.Join(dir, match)
		switch {
		case isHiddenFrom(r.Pattern, match):
		case !isFile(path) && r.Recursive:
			_ = files.Each(path, func(name string) error { // what cannot be listed stays
				names = append(names, filepath.Join(match, name))
				return nil
			})
		case isFile(path) && !r.FoldersOnly && match != ".":
			names = append(names, match)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return r.SparesLinks && isLink(filepath.Join(dir, name)) })
}

// isHiddenFrom holds where a shell's * would not have matched the dot at the start of a name.
func isHiddenFrom(pattern, match string) bool {
	patterns := strings.Split(pattern, "/")
	for i, name := range strings.Split(match, "/") {
		if strings.HasPrefix(name, ".") && !strings.HasPrefix(patterns[i], ".") {
			return true
		}
	}
	return false
}

// isFile holds for whatever exists and is no folder, links included.
func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// spares holds for the task's inputs, what gonogo keeps, and whatever has changed since the run began.
func (r *runner) spares(d *Draft, name string) bool {
	path := filepath.Join(d.Destination, name)
	isInput := slices.ContainsFunc(slices.Concat(r.Job.Files, r.Attempt.Files), func(f engine.File) bool {
		_, isBelow := within(resolved(f.Path), filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path)))
		isMatched, _ := filepath.Match(f.Path, path)
		return !f.Output && (isBelow || isMatched)
	})
	isOurs := strings.Contains(string(filepath.Separator)+name, string(filepath.Separator)+hiddenPrefix)
	return isInput || isOurs || !changedAt(path).Before(r.runBegan)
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
		if exists(earlier) || !isFile(path) {
			continue
		}
		if err := files.Move(path, earlier); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) { // Move may have copied it
			return err
		}
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			_ = syscall.Rmdir(filepath.Join(d.Destination, dir)) // if that has emptied it
		}
	}
	return nil
}
