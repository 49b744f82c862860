package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace drafts every file before it moves any into place, so that a full disk changes nothing and no reader sees half of one.
func Replace(files map[string][]byte, mode fs.FileMode) error {
	drafts := map[string]string{}
	for path, data := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		draft, err := os.CreateTemp(filepath.Dir(path), ".gonogo-*")
		if err != nil {
			return err
		}
		defer os.Remove(draft.Name())
		_, err = draft.Write(data)
		if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
			return err
		}
		drafts[path] = draft.Name()
	}
	for path, draft := range drafts {
		if err := os.Rename(draft, path); err != nil {
			return err
		}
	}
	return nil
}

// Rewrite changes a file in place, as gofmt does, so that it keeps its owner, mode, attributes and links.
// A copy of the old text stands beside it meanwhile, and is left there if the file can be neither written nor restored.
func Rewrite(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	} else if info.Mode().Perm()&0o200 == 0 || !info.Mode().IsRegular() {
		return errors.New("it is read-only, or no regular file")
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	backup := path + ".gonogo-backup"
	if err := Replace(map[string][]byte{backup: old}, 0o600); err != nil {
		return err
	}
	if err = overwrite(file, data); err != nil && overwrite(file, old) != nil {
		return fmt.Errorf("%w; its old text is in %s", err, backup)
	}
	return errors.Join(err, os.Remove(backup))
}

// overwrite truncates last, so that the old text still has its room on a full disk.
func overwrite(file *os.File, data []byte) error {
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(data))), file.Sync())
}
