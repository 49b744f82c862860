package task

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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

// effects are the things that a script does to files which exist, and which an empty draft would hide from it.
type effects struct {
	appended  []string // paths whose contents it may keep or add to
	removals  []shell.Removal
	consulted map[string]bool // see shell.Usage
}

// readEffects reads the task's scripts once its variables are set.
func (r *runner) readEffects() {
	task := shell.Invocation{Dir: r.Job.Workdir, ReadFile: files.ReadScript}
	task.Own = append(slices.Collect(maps.Keys(r.Attempt.Env)), job.TaskIndexVariable)
	for _, d := range r.drafts {
		task.Folders = append(task.Folders, d.Dir)
	}
	r.effects.consulted = map[string]bool{}
	for _, step := range r.Job.AllSteps() {
		task.Variables = r.variables(step)
		task.StopsOnError = step.Shell == nil
		usage, _ := shell.UsageOf(step.Script, task) // one that cannot be read has no effects
		maps.Copy(r.effects.consulted, usage.Consulted)
		if !step.MayFail && !step.Background {
			r.effects.removals = append(r.effects.removals, usage.Removals...)
		}
		r.effects.appended = append(r.effects.appended, usage.Touched...)
		for _, write := range usage.Writes {
			if write.Appends {
				r.effects.appended = append(r.effects.appended, write.Path)
			}
		}
	}
	slices.Sort(r.effects.appended)
	r.effects.appended = slices.Compact(r.effects.appended)
}

// digest stands for the first bytes of a file.
type digest struct {
	Size int64
	Sum  string
}

func digestOf(path string, most int64) (digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(file, most))
	return digest{size, hex.EncodeToString(hash.Sum(nil))}, err
}

// begins reports whether a file starts with those bytes.
func (d digest) begins(path string) bool {
	found, err := digestOf(path, d.Size)
	return err == nil && (d.Size == 0 || found == d)
}

// copyAppended starts each file that the script appends to as a copy of the one at its destination.
func (r *runner) copyAppended(ctx context.Context) error {
	for _, path := range r.effects.appended {
		d, name := draftOf(r.drafts, path)
		if d == nil || files.Exists(path) {
			continue
		}
		start, err := r.copyIn(ctx, d, name)
		if err != nil {
			return err
		}
		if d.Appended == nil {
			d.Appended = map[string]digest{}
		}
		d.Appended[name] = start
		r.noteDrafts("drafts")
	}
	return nil
}

// copyIn returns the zero digest where there is no file yet.
func (r *runner) copyIn(ctx context.Context, d *Draft, name string) (start digest, err error) {
	path := filepath.Join(d.Dir, name)
	if job.IsURL(d.Destination) {
		err = r.executor.storage.Download(ctx, d.Destination+"/"+filepath.ToSlash(name), path)
	} else if original := files.FollowLinks(filepath.Join(d.Destination, name)); files.IsRegular(original) {
		err = files.Copy(original, path)
		_ = os.Chtimes(path, time.Time{}, modifiedAt(original)) // for make, and to tell whether the task touches it
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return start, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return start, nil //nolint:nilerr // there was nothing to copy
	}
	if len(r.Job.Digests) > 0 {
		_ = os.Chmod(path, 0o666) // the image's user may be anyone
	}
	return digestOf(path, info.Size())
}

// dropUnchangedCopies leaves in a draft only what the task has written.
func (d *Draft) dropUnchangedCopies() {
	for name, start := range d.Appended {
		path := filepath.Join(d.Dir, name)
		if info, err := os.Lstat(path); err == nil && start.Sum != "" && info.Size() == start.Size && start.begins(path) {
			_ = os.Remove(path)
		}
	}
}

// appendFrom adds the end of one file to another, to which others may have added since the first was copied from it.
// It writes in place, as the task would have, so that nothing is lost to a program that has the file open.
func appendFrom(from string, offset int64, to string) error {
	added, err := os.Open(from)
	if err != nil {
		return err
	}
	defer added.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = lock(file) // against other runs, where the disk has locks
	size, sizeErr := file.Seek(0, io.SeekEnd)
	if _, err := added.Seek(offset, io.SeekStart); err != nil || sizeErr != nil {
		return errors.Join(err, sizeErr)
	}
	if _, err := io.Copy(file, added); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	// A task that has only touched the file has added nothing.
	if touched := modifiedAt(from); touched.After(modifiedAt(to)) {
		_ = os.Chtimes(to, time.Time{}, touched)
	}
	_ = os.Remove(from) // so that a repeat does not add it again
	return file.Close()
}

func modifiedAt(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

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
	isOutput := func(f engine.TaskFile) bool { return f.Output && f.Folder && r.Variables[f.Variable] == d.Dir }
	isOwn := slices.ContainsFunc(r.Attempt.Files, isOutput) ||
		slices.ContainsFunc(r.Job.Files, isOutput) && (r.Job.Tasks == 1 || removal.ByTask)
	_, holdsWorkdir := within(files.FollowLinks(d.Destination), files.FollowLinks(r.Job.Workdir))
	_, holdsState := within(files.FollowLinks(d.Destination), files.FollowLinks(string(r.Root)))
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
	isInput := slices.ContainsFunc(r.files(), func(f engine.TaskFile) bool {
		_, isBelow := within(files.FollowLinks(f.Path), filepath.Join(files.FollowLinks(filepath.Dir(path)), filepath.Base(path)))
		isMatched, _ := filepath.Match(f.Path, path)
		return !f.Output && (isBelow || isMatched)
	})
	isOurs := strings.Contains(string(filepath.Separator)+name, string(filepath.Separator)+hiddenPrefix)
	return isInput || isOurs || !changedAt(path).Before(r.runBegan)
}

// putAsideRemoved moves the removed files to those that were replaced.
func (d *Draft) putAsideRemoved() error {
	for _, name := range d.Removed {
		path, earlier := filepath.Join(d.Destination, name), filepath.Join(d.replacedDir(), name)
		if files.Exists(earlier) || !isFile(path) {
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
