// Package files writes files so that each appears whole or not at all, and finds out what a path leads to.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// DraftPrefix starts the name of a file that is still being written.
const DraftPrefix = ".gonogo-"

// Draft has write fill a new file in a folder, and returns its temporary path. The caller renames or removes it.
// renameio does the same, but does not build for Windows.
func Draft(dir string, mode fs.FileMode, write func(*os.File) error) (path string, err error) {
	file, err := os.CreateTemp(dir, DraftPrefix)
	if err != nil {
		return "", err
	}
	if err := errors.Join(write(file), file.Chmod(mode), file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

// writeSynced returns a Draft's writer for data that must outlast a power cut.
func writeSynced(data []byte) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.Write(data)
		return errors.Join(err, file.Sync())
	}
}

// Install drafts a file beside its place, and renames it.
func Install(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := Draft(filepath.Dir(path), mode, func(file *os.File) error {
		_, err := io.Copy(file, content)
		return err
	})
	if err != nil {
		return err
	}
	if err = os.Rename(draft, path); err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// Replace drafts every file before it moves any into place, so that a full disk changes nothing and no reader sees half of one.
func Replace(files map[string][]byte, mode fs.FileMode) error {
	drafts := map[string]string{}
	for path, data := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		draft, err := Draft(filepath.Dir(path), mode, writeSynced(data))
		if err != nil {
			return err
		}
		defer os.Remove(draft)
		drafts[path] = draft
	}
	for path, draft := range drafts {
		if err := os.Rename(draft, path); err != nil {
			return err
		}
	}
	return nil
}

// Copy keeps a file's permissions, and copies a link as a link.
func Copy(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		_ = os.Remove(to)
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return copyAs(from, to, info)
}

// copyAs gives the copy the permissions of some file.
func copyAs(from, to string, like fs.FileInfo) error {
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	return Install(to, content, like.Mode().Perm())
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
	return Exists(filepath.Join(dir, "ledger.db")) && Exists(filepath.Join(dir, "runs"))
}

// Exists reports whether anything has that path, be it a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadScript returns the text of a script or a program's source. It fails for all but a regular file of up to 1 MiB.
func ReadScript(path string) (text string, ok bool) {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return "", false
	}
	data, err := os.ReadFile(path)
	return string(data), err == nil
}
