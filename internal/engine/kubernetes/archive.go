package kubernetes

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// archive is a compressed tar that remembers its first error.
type archive struct {
	*tar.Writer
	has map[string]bool
	err error
}

// writeArchive ends with the file "whole", by which a pod knows that nothing was cut off.
func writeArchive(to io.Writer, fill func(*archive)) error {
	zipped, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	a := &archive{Writer: tar.NewWriter(zipped), has: map[string]bool{}}
	fill(a)
	a.text("whole", "")
	if a.err != nil {
		return a.err
	}
	return errors.Join(a.Close(), zipped.Close())
}

func (a *archive) fail(err error) { a.err = cmp.Or(a.err, err) }

func (a *archive) add(header tar.Header, open func() (io.ReadCloser, error)) {
	if a.err != nil || a.has[header.Name] {
		return
	}
	a.has[header.Name] = true
	header.Mode |= 0o644 // the pod's user may be anyone
	header.ModTime = header.ModTime.Truncate(time.Second)
	if time.Since(header.ModTime) < time.Minute {
		header.ModTime = header.ModTime.Add(-time.Minute) // tar warns of a time in its node's future
	}
	if a.err = a.WriteHeader(&header); a.err != nil || open == nil {
		return
	}
	var content io.ReadCloser
	if content, a.err = open(); a.err == nil {
		defer content.Close()
		_, a.err = io.CopyN(a, content, header.Size)
	}
}

func (a *archive) text(name, text string) {
	header := tar.Header{Name: name, Size: int64(len(text)), ModTime: time.Now()}
	a.add(header, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil })
}

// file follows a link, and passes over what is missing, which is for its task to fail on.
func (a *archive) file(name, from string) {
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err != nil {
		a.fail(err)
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		header := tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
		a.add(header, func() (io.ReadCloser, error) { return io.NopCloser(file), nil })
	}
}

// folder adds what has changed since a time. A link stays one: a pod made it, and it must not reach this machine's files.
func (a *archive) folder(name, from string, since time.Time) {
	a.fail(files.Each(from, func(file string) error {
		to, source := path.Join(name, filepath.ToSlash(file)), filepath.Join(from, file)
		if info, err := os.Lstat(source); err != nil || info.ModTime().Before(since) {
			return nil //nolint:nilerr // it has just been replaced or removed
		}
		if target, err := os.Readlink(source); err == nil {
			a.add(tar.Header{Name: to, Typeflag: tar.TypeSymlink, Linkname: target, ModTime: time.Now()}, nil)
		} else {
			a.file(to, source)
		}
		return nil
	}))
}

func (a *archive) localInput(pattern string) {
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		name := "inputs/" + launcher.PodInput(pattern) + "/"
		a.add(tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: 0o755, ModTime: info.ModTime()}, nil)
	}
	a.fail(files.Match(pattern, func(file string) { a.file("inputs/"+launcher.PodInput(file), file) }))
}

func (a *archive) bucketInput(ctx context.Context, storage *blob.Client, f engine.TaskFile) {
	folder, pattern := f.Place()
	err := storage.Walk(ctx, folder, pattern, func(_ string, o blob.Object) error {
		header := tar.Header{Name: "inputs/" + launcher.PodInput(o.URL), Size: o.Size, ModTime: time.Now()}
		a.add(header, func() (io.ReadCloser, error) { return storage.Open(ctx, o.URL, 0) })
		return a.err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		a.fail(err)
	}
}

// maxNoteBytes bounds what a pod can make this process hold.
const maxNoteBytes = 64 << 20

// receiveArchive extracts what send writes into a scratch folder under parent, and uses that only once all has arrived.
func receiveArchive(parent string, send func(io.Writer) error, use func(dir string, notes map[string]string) error) error {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(parent, "arriving")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var notes map[string]string
	err = pipe(send, func(r io.Reader) (err error) {
		notes, err = extract(r, scratch)
		return err
	})
	if err != nil {
		return err
	}
	return use(scratch, notes)
}

func sendArchive(fill func(*archive), take func(io.Reader) error) error {
	return pipe(func(w io.Writer) error { return writeArchive(w, fill) }, take)
}

// pipe joins a writer to a reader, and returns the error of the one that failed first.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		written <- errors.Join(err, w.CloseWithError(err))
	}()
	err := read(r)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	_ = r.CloseWithError(err) // it never fails
	if writeErr := <-written; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) && (err == nil || !errors.Is(writeErr, err)) {
		return writeErr
	}
	return err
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
			if err != nil {
				return nil, err
			}
			notes[path.Base(header.Name)] = string(text)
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
		err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), files.Move(filepath.Join(from, name), filepath.Join(to, arrived)))
		if err != nil {
			return errors.Join(err, root.Remove(arrived))
		}
		if info, err := root.Lstat(name); err == nil && info.IsDir() {
			_ = root.RemoveAll(name) // the rename says if that has not worked
		}
		return root.Rename(arrived, name)
	})
	return count, err
}
