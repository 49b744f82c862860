package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/gcp"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Draft is a folder that a task writes to in place of the one that its outputs go to.
type Draft struct {
	Dir, Destination string
	Named            []string // the outputs among its files
}

// Publish puts in place all that a task wrote to its drafts. It may be repeated until it has worked.
// The outputs that the task named, and marks such as _SUCCESS, go last, so that one never stands without its companions.
func Publish(ctx context.Context, google *gcp.Client, drafts []*Draft) error {
	for _, last := range []bool{false, true} {
		for _, d := range drafts {
			if err := d.publish(ctx, google, last); err != nil {
				return fmt.Errorf("the outputs cannot be put in %s, and the rest is kept in %s: %w", d.Destination, d.Dir, err)
			}
		}
	}
	return nil
}

func (d *Draft) publish(ctx context.Context, google *gcp.Client, last bool) error {
	return filepath.WalkDir(d.Dir, func(from string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(d.Dir, from)
		to := filepath.Join(d.Destination, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && job.IsURL(d.Destination):
			return nil
		case entry.IsDir():
			return os.MkdirAll(to, 0o777)
		case last != (slices.Contains(d.Named, name) || strings.HasPrefix(name, "_")) || entry.Type()&^fs.ModeSymlink != 0:
			return nil
		case job.IsURL(d.Destination):
			return google.Storage().Upload(ctx, from, d.Destination+"/"+filepath.ToSlash(name))
		}
		if target, err := os.Readlink(from); err == nil && strings.HasPrefix(target, d.Dir+"/") {
			_ = os.Remove(to)
			return os.Symlink(d.Destination+strings.TrimPrefix(target, d.Dir), to)
		}
		return putInPlace(from, to)
	})
}

// putInPlace writes through a link or into a device, as the task itself would have.
func putInPlace(from, to string) error {
	if target, err := filepath.EvalSymlinks(to); err == nil {
		if info, err := os.Lstat(from); err == nil && info.Mode().IsRegular() {
			to = target
		}
	}
	if info, err := os.Lstat(to); err != nil || info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe) == 0 {
		return files.Move(from, to)
	}
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	device, err := os.OpenFile(to, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(device, content)
	return errors.Join(err, device.Close())
}
