package kubernetes

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// What comes with a Job is in Secrets, each of which holds at most 1 MiB.
const (
	partBytes = 1_000_000
	maxParts  = 4
)

var errTooLarge = errors.New("the tasks' variables and paths exceed the limit of 4 MB, once compressed, for one Kubernetes Job; put the data in files")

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
	if a.text("whole", ""); a.err != nil {
		return a.err
	}
	return errors.Join(a.Close(), zipped.Close())
}

func (a *archive) add(header tar.Header, open func() (io.ReadCloser, error)) {
	if a.err != nil || a.has[header.Name] {
		return
	}
	a.has[header.Name], header.Mode = true, header.Mode|0o644 // the pod's user may be anyone
	if header.ModTime = header.ModTime.Truncate(time.Second); time.Since(header.ModTime) < time.Minute {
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
	a.add(tar.Header{Name: name, Size: int64(len(text)), ModTime: time.Now()}, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil })
}

// file follows a link, and passes over what is missing, which is for its task to fail on.
func (a *archive) file(name, from string) {
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if err != nil {
		a.err = errors.Join(a.err, err)
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		a.add(tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}, func() (io.ReadCloser, error) { return io.NopCloser(file), nil })
	}
}

// folder adds what has changed since a time. A link stays one: a pod made it, and it must not reach this machine's files.
func (a *archive) folder(name, from string, since time.Time) {
	a.err = errors.Join(a.err, files.Each(from, func(file string) error {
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
		a.add(tar.Header{Name: "inputs/" + launcher.PodInput(pattern) + "/", Typeflag: tar.TypeDir, Mode: 0o755, ModTime: info.ModTime()}, nil)
	}
	a.err = errors.Join(a.err, files.Match(pattern, func(file string) { a.file("inputs/"+launcher.PodInput(file), file) }))
}

func (a *archive) bucketInput(ctx context.Context, storage *blob.Client, f engine.File) {
	folder, pattern := f.Place()
	err := storage.Walk(ctx, folder, pattern, func(_ string, o blob.Object) error {
		header := tar.Header{Name: "inputs/" + launcher.PodInput(o.URL), Size: o.Size, ModTime: time.Now()}
		a.add(header, func() (io.ReadCloser, error) { return storage.Open(ctx, o.URL, 0) })
		return a.err
	})
	if a.err == nil && !errors.Is(err, fs.ErrNotExist) {
		a.err = err
	}
}

// load adds what some attempts need besides their rows: the workdir and the inputs.
func (u unit) load(ctx context.Context, a *archive, attempts []engine.Attempt) {
	if name := u.Job.Cluster.Snapshot; name != "" {
		a.file("code.tar.gz", filepath.Join(u.store.JobDir(&u.Job), name))
	}
	seen := map[string]bool{}
	for _, attempt := range attempts {
		for _, f := range slices.Concat(u.Job.Files, attempt.Files) {
			switch {
			case f.Output || f.Path == "" || seen[f.Path] || a.err != nil:
			case job.IsURL(f.Path):
				a.bucketInput(ctx, u.storage, f)
			default:
				a.localInput(f.Path)
			}
			seen[f.Path] = seen[f.Path] || !f.Output
		}
	}
}

// saved adds the folders that earlier pods have sent back.
func (u unit) saved(a *archive, attempts []engine.Attempt) {
	if u.hasClaim() {
		return
	}
	a.folder("shared", u.root.SharedDir(&u.Job), time.Time{})
	for _, attempt := range attempts {
		a.folder(fmt.Sprint("checkpoints/", attempt.Key.Task), u.checkpointDir(attempt), time.Time{})
	}
}

func (u unit) checkpointDir(a engine.Attempt) string {
	return filepath.Join(u.root.CheckpointsDir(&u.Job), strconv.Itoa(a.Key.Task))
}

// bounded takes only what fits in a Job's Secrets.
type bounded struct{ text bytes.Buffer }

func (b *bounded) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxParts*partBytes {
		return 0, errTooLarge
	}
	return b.text.Write(data)
}

// parcel returns what comes with the Job: everything if that fits, and else only the rows and the key.
func (u unit) parcel(ctx context.Context, key launcher.LogKey) (data []byte, apart bool, err error) {
	rows := u.launcher(false, false).Rows(u.Attempts)
	for _, apart = range []bool{false, true} {
		var b bounded
		err = writeArchive(&b, func(a *archive) {
			a.text("key", key.Words())
			if a.text("rows.sh", rows); !apart {
				u.load(ctx, a, u.Attempts)
				u.saved(a, u.Attempts)
			}
		})
		if !errors.Is(err, errTooLarge) {
			return b.text.Bytes(), apart, err
		}
	}
	return nil, true, &engine.Refusal{Reason: errTooLarge.Error()}
}
