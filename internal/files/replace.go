package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Supersede moves a file or a link into place. What was there is first kept at the path earlier, unless it is the same.
// A file takes the mode and, where that is allowed, the owner of the one that it replaces. The call may be repeated.
func Supersede(from, to, earlier string) error {
	old, err := os.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return Move(from, to)
	} else if err != nil {
		return err
	}
	if old.IsDir() {
		return &fs.PathError{Op: "replace", Path: to, Err: errors.New("it is a folder")}
	}
	if !Same(from, to) {
		if err := keep(to, earlier); err != nil {
			return err
		}
	}
	if err := inherit(from, old); err != nil {
		// The file belongs to a container's user, and a copy of it will be ours.
		return copyAs(from, to, old)
	}
	return Move(from, to)
}

// keep gives a file a second name, so that it never leaves its place before its successor is there.
func keep(path, earlier string) error {
	if Exists(earlier) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(earlier), 0o700); err != nil {
		return err
	}
	if IsRegular(path) && os.Link(path, earlier) == nil {
		return nil
	}
	return Copy(path, earlier)
}

// IsRegular reports whether a path is a file, and not a link to one.
func IsRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// inherit gives a file the mode and the owner of an old one. A program stays one for those who may read it.
// A file that is more private than its folder was made so on purpose, and stays so.
func inherit(path string, old fs.FileInfo) error {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !old.Mode().IsRegular() {
		return err
	}
	readers := old.Mode().Perm() & 0o444
	mode := old.Mode().Perm() | info.Mode()&(readers>>2)
	if dir, err := os.Stat(filepath.Dir(path)); err == nil && info.Mode()&0o077 == 0 && dir.Mode()&0o077 != 0 {
		mode &^= 0o077
	}
	if err := os.Chmod(path, mode); err != nil {
		return err
	}
	chownAs(path, old)
	return nil
}

// Same reports whether two paths are files with the same bytes, or links with the same target. What cannot be read differs.
func Same(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || infoA.Mode().Type() != infoB.Mode().Type() || infoA.Size() != infoB.Size() {
		return false
	}
	if infoA.Mode().IsRegular() {
		return sameBytes(a, b)
	}
	targetA, errA := os.Readlink(a)
	targetB, errB := os.Readlink(b)
	return errA == nil && errB == nil && targetA == targetB
}

// sameBytes compares two files of one size.
func sameBytes(a, b string) bool {
	const chunk = 64 << 10
	fileA, err := os.Open(a)
	if err != nil {
		return false
	}
	defer fileA.Close()
	fileB, err := os.Open(b)
	if err != nil {
		return false
	}
	defer fileB.Close()
	for bytesA, bytesB := make([]byte, chunk), make([]byte, chunk); ; {
		n, err := fileA.Read(bytesA)
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if _, err := io.ReadFull(fileB, bytesB[:n]); err != nil || !bytes.Equal(bytesA[:n], bytesB[:n]) {
			return false
		}
	}
}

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
