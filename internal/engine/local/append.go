package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
)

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
		if d == nil || exists(path) {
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
		err = r.storage().Download(ctx, d.Destination+"/"+filepath.ToSlash(name), path)
	} else if original := resolved(filepath.Join(d.Destination, name)); files.IsRegular(original) {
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
