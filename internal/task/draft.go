package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

const (
	outputsExtension  = ".outputs"
	replacedExtension = ".replaced"
	// hiddenPrefix starts the name of a run's folder of drafts on a disk other than the state folder's.
	hiddenPrefix = ".gonogo-"
)

// Draft is a folder that a task writes to in place of the one that its outputs go to.
// Its parent holds only the drafts of one attempt. What is not published stays in it.
type Draft struct {
	Dir, Destination string
	Named            []string // the outputs among its files
	// Appended are the files that the task appends to, with what each held at its start.
	Appended map[string]digest `json:",omitempty"`
	// Removed are the files of the destination that the task would have removed, had it worked there.
	Removed []string `json:",omitempty"`
	// BucketFolder is where large objects that the attempt replaces are kept, if Destination is in a bucket. It may be "".
	BucketFolder string `json:",omitempty"`

	opened *os.File // tells Dir from a folder that the task has made in its place
}

// DraftsIn returns the drafts of an attempt whose files are in a folder. Outputs that go to one folder share a draft.
func DraftsIn(dir string, j *engine.TaskSpec, a engine.Attempt) (drafts []*Draft) {
	for _, f := range launcher.OutputFolders(j, a) {
		drafts = append(drafts, &Draft{
			Dir: filepath.Join(dir, f.Variable), Destination: f.Destination, Named: f.Named, BucketFolder: bucketFolder(f.Destination, a.Key),
		})
	}
	return drafts
}

// replacedDir returns where the files that the draft replaces are kept.
func (d *Draft) replacedDir() string {
	parent := strings.TrimSuffix(filepath.Dir(d.Dir), outputsExtension)
	return filepath.Join(parent+replacedExtension, filepath.Base(d.Dir))
}

// within returns a path from a folder, and whether it lies in that. The folder itself is ".".
func within(folder, path string) (string, bool) {
	name, err := filepath.Rel(folder, path)
	return name, err == nil && filepath.IsLocal(name)
}

// draftOf returns the draft that holds a path, or nil, and the path's name in it.
func draftOf(drafts []*Draft, path string) (*Draft, string) {
	for _, d := range drafts {
		if name, ok := within(d.Dir, path); ok {
			return d, name
		}
	}
	return nil, ""
}

// draftsParent returns a folder in the run's own or, for a destination on another disk, in a hidden one there.
func (r *runner) draftsParent(destination string) (string, error) {
	parent := r.Root.path(r.Handle, outputsExtension)
	if job.IsURL(destination) {
		return parent, nil
	}
	near, nearInfo := existingAbove(destination)
	if !nearInfo.IsDir() {
		return "", fmt.Errorf("%s is not a folder", near)
	}
	if _, home := existingAbove(parent); sameDevice(nearInfo, home) {
		return parent, nil
	}
	// Whoever reads all of the destination should not find the kept files in it.
	if above, aboveInfo := existingAbove(filepath.Dir(near)); near == destination && near != r.Job.Workdir {
		if sameDevice(nearInfo, aboveInfo) && isWritable(above) {
			near = above
		}
	}
	key := r.Attempt.Key
	return filepath.Join(near, hiddenPrefix+key.Run, fmt.Sprintf("%d.%s", key.Job, filepath.Base(parent))), nil
}

// create makes a draft, on the same disk as its destination so that its files can be renamed into place.
func (r *runner) create(d *Draft) error {
	parent, err := r.draftsParent(d.Destination)
	if err != nil {
		return err
	}
	d.Dir = filepath.Join(parent, d.Dir)
	r.drafts = append(r.drafts, d)
	r.writable = append(r.writable, parent, d.Dir)
	r.noteDrafts("drafts")
	// Another task of the run may remove the folder that they share, while that is empty.
	for range 5 {
		if err = os.MkdirAll(parent, 0o700); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil {
		err = os.MkdirAll(d.Dir, 0o777)
	}
	if err == nil {
		d.opened, err = os.Open(d.Dir)
	}
	return err
}

func (r *runner) noteDrafts(word string) {
	text, _ := json.Marshal(r.drafts) // they hold only strings and numbers
	r.note(word, string(text))
}

func existingAbove(path string) (string, os.FileInfo) {
	for {
		info, err := os.Stat(path)
		if err == nil || filepath.Dir(path) == path {
			return path, info
		}
		path = filepath.Dir(path)
	}
}

// Keep removes what is of no worth from the drafts of an attempt that has ended, and returns where the rest is. It may be repeated.
func Keep(drafts []*Draft, published bool) []engine.Kept {
	for _, d := range drafts {
		if published {
			_ = os.RemoveAll(d.Dir) // what is left has been copied
		}
		d.dropUnchangedCopies()
	}
	hasFilesBeside := len(besideDrafts(drafts)) > 0
	var all []engine.Kept
	add := func(kind engine.KeptKind, location string, isKept bool) {
		if kept := (engine.Kept{Kind: kind, Location: location}); isKept && !slices.Contains(all, kept) {
			all = append(all, kept)
		}
	}
	for _, d := range drafts {
		parent, replaced := filepath.Dir(d.Dir), filepath.Dir(d.replacedDir())
		add(engine.Replaced, d.BucketFolder, files.Exists(d.bucketMark()))
		add(engine.Unpublished, parent, prune(parent) && (!published || hasFilesBeside))
		add(engine.Replaced, replaced, prune(replaced))
		if top := filepath.Dir(parent); strings.HasPrefix(filepath.Base(top), hiddenPrefix) {
			_ = os.Remove(top) // if it is empty
		}
	}
	return all
}

// besideDrafts returns what a task has written next to its folders, such as "$DIR.tar".
func besideDrafts(drafts []*Draft) (paths []string) {
	for _, d := range drafts {
		parent := filepath.Dir(d.Dir)
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			path := filepath.Join(parent, entry.Name())
			if inDraft, _ := draftOf(drafts, path); inDraft == nil && hasFiles(path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// prune removes a folder that has no files at any depth, and reports whether it stays.
func prune(dir string) bool {
	if hasFiles(dir) {
		return true
	}
	removeEmpty(dir)
	return false
}

// hasFiles takes a folder that cannot be read to have some.
func hasFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() || hasFiles(filepath.Join(dir, e.Name())) })
}

// removeEmpty removes folders only, so it is safe even where a listing is out of date.
func removeEmpty(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			removeEmpty(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
}
