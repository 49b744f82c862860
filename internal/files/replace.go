package files

import (
	"errors"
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
