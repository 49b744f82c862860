// Package files writes files so that each appears whole or not at all.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Install drafts a file beside its place, and renames it.
func Install(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".gonogo-")
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, content)
	if err = errors.Join(err, draft.Chmod(mode), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// Copy keeps a file's permissions, and copies a link as a link.
func Copy(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		_ = os.Remove(to)
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return Install(to, file, info.Mode().Perm())
}

// Move copies where it cannot rename: across disks, or out of a folder that a container's root made.
func Move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil || os.Rename(from, to) == nil {
		return err
	}
	return Copy(from, to)
}

// Each visits the files and links under a folder, by their paths from it. A folder that does not exist has none.
func Each(root string, visit func(name string) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if path == root && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || entry.Type()&^fs.ModeSymlink != 0 {
			return err
		}
		return visit(path[len(root)+1:])
	})
}

// Match visits a file, those under a folder, or those that a pattern matches. It follows links, and passes over what is missing.
func Match(pattern string, visit func(path string)) (err error) {
	paths := []string{pattern}
	if _, missing := os.Stat(pattern); missing != nil {
		paths, _ = filepath.Glob(pattern)
	}
	for _, root := range paths {
		if info, statErr := os.Stat(root); statErr == nil && info.IsDir() {
			root += string(filepath.Separator) // follows a link
		}
		err = errors.Join(err, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && IsState(path) {
				return fs.SkipDir
			}
			if info, statErr := os.Stat(path); statErr == nil && info.Mode().IsRegular() {
				visit(path)
			}
			return err
		}))
	}
	return err
}

// IsState reports whether a folder is gonogo's own state, which is never copied. Besides what that would give away,
// closing the ledger's file would drop the locks that this process has on it.
func IsState(dir string) bool {
	_, noLedger := os.Lstat(filepath.Join(dir, "ledger.db"))
	_, noRuns := os.Lstat(filepath.Join(dir, "runs"))
	return noLedger == nil && noRuns == nil
}
