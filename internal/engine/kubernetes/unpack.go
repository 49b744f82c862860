package kubernetes

import (
	"archive/tar"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
)

// maxNoteBytes bounds what a pod can make this process hold.
const maxNoteBytes = 64 << 20

// unpack takes what ferry.sh has packed, and returns the pod's phase. Nothing moves into place before all has arrived.
func (u unit) unpack(from io.Reader, a engine.Attempt, pod string) (phase string, err error) {
	scratch, err := os.MkdirTemp(u.Dir, "arriving")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	notes, err := extract(from, scratch)
	if err != nil {
		return "", err
	}
	own := fmt.Sprint("checkpoints/", a.Key.Task)
	// Each node of several has only its own part, and a pod that has saved nothing may not have been brought anything.
	if kept := strings.Split(notes["kept"], "\n"); !u.isGang() && len(kept) > 1 && notes["phase"] != "new\n" {
		slices.Sort(kept)
		err = files.Each(u.checkpointDir(a), func(name string) error {
			if _, found := slices.BinarySearch(kept, own+"/"+filepath.ToSlash(name)); found {
				return nil
			}
			return os.Remove(filepath.Join(u.checkpointDir(a), name))
		})
	}
	_, sharedErr := merge(scratch, "shared", u.root.SharedDir(&u.Job))
	_, ownErr := merge(scratch, own, u.checkpointDir(a))
	outErr := takeDrafts(filepath.Join(scratch, "out"), u.arrivedDir(a))
	unpublishedErr := takeDrafts(filepath.Join(scratch, "unpublished"), filepath.Join(u.unpublishedDir(a), pod))
	return strings.TrimSpace(notes["phase"]), errors.Join(err, sharedErr, ownErr, outErr, unpublishedErr)
}

// takeDrafts puts a folder, if it has arrived, in the place of an earlier copy.
func takeDrafts(from, to string) error {
	if info, missing := os.Lstat(from); missing != nil || !info.IsDir() {
		return nil //nolint:nilerr // it has not
	}
	return errors.Join(os.RemoveAll(to), dropLinks(from), os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to))
}

// extract writes only within a folder, whatever the archive holds. It returns the files under notes, by name.
func extract(from io.Reader, dir string) (notes map[string]string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	zipped, err := gzip.NewReader(from)
	if err != nil {
		return nil, err
	}
	notes = map[string]string{}
	for entries := tar.NewReader(zipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // the checksum comes last
			return notes, err
		} else if err != nil {
			return nil, err
		}
		if strings.HasPrefix(header.Name, "notes.") {
			text, err := io.ReadAll(io.LimitReader(entries, maxNoteBytes))
			if notes[path.Base(header.Name)] = string(text); err != nil {
				return nil, err
			}
		} else if err := extractEntry(root, header, entries); err != nil {
			return nil, err
		}
	}
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.FromSlash(path.Clean(header.Name))
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o777)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(filepath.FromSlash(header.Linkname), name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, header.FileInfo().Mode().Perm()|0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	default:
		return nil
	}
}

// dropLinks keeps a pod from naming this machine's files as its outputs. The launcher has followed the task's own links.
func dropLinks(dir string) error {
	return files.Each(dir, func(name string) error {
		if _, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			return os.Remove(filepath.Join(dir, name))
		}
		return nil
	})
}

// merge moves a folder of what has arrived into another, and through no link that a pod has made in either.
func merge(scratch, folder, to string) (count int, err error) {
	from := filepath.Join(scratch, filepath.FromSlash(folder))
	resolved, err := filepath.EvalSymlinks(from)
	if top, _ := filepath.EvalSymlinks(scratch); err != nil || resolved != filepath.Join(top, filepath.FromSlash(folder)) {
		return 0, nil //nolint:nilerr // nothing has arrived for it
	}
	if err := os.MkdirAll(to, 0o777); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	err = files.Each(from, func(name string) error {
		count++
		arrived := ".gonogo-" + rand.Text()
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), files.Move(filepath.Join(from, name), filepath.Join(to, arrived))); err != nil {
			return errors.Join(err, root.Remove(arrived))
		}
		if info, err := root.Lstat(name); err == nil && info.IsDir() {
			_ = root.RemoveAll(name) // the rename says if that has not worked
		}
		return root.Rename(arrived, name)
	})
	return count, err
}
