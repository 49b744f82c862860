package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Rewrite gives a user's file a new text, behind any link, and keeps its owner and its mode.
// The file is replaced whole or not at all, unless a new one could not be the same in all else. Then it is written in place.
func Rewrite(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	} else if old.Mode().Perm()&0o200 == 0 || !old.Mode().IsRegular() {
		return errors.New("it is read-only, or no regular file")
	}
	draft, err := Draft(filepath.Dir(path), old.Mode(), func(file *os.File) error {
		chownAs(file.Name(), old)
		return writeSynced(data)(file)
	})
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if !canStandFor(draft, path) {
		return writeInPlace(path, data)
	}
	return os.Rename(draft, path)
}

// writeInPlace keeps a copy of the old text beside the file meanwhile, and leaves it there if the file cannot be restored.
func writeInPlace(path string, data []byte) error {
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
