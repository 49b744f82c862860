package task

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

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Publish puts in place all that a task wrote to its drafts, and keeps what that replaces; Keep says where.
// It may be repeated until it has worked.
// The outputs that the task named, and marks such as _SUCCESS, go last, so that one never stands without its companions.
func Publish(ctx context.Context, storage *blob.Client, drafts []*Draft) error {
	return publication{storage: storage, all: drafts}.publish(ctx, drafts)
}

// publish is Publish for an attempt of this machine. The tasks of a run take turns with local folders, so that none misses another's file.
func (e *Executor) publish(ctx context.Context, handle engine.Handle, drafts []*Draft) error {
	var inBuckets, onDisk []*Draft
	for _, d := range drafts {
		if job.IsURL(d.Destination) {
			inBuckets = append(inBuckets, d)
		} else {
			onDisk = append(onDisk, d)
		}
	}
	p := publication{storage: e.storage, all: drafts, inputs: e.path(handle, scratchExtension)}
	if err := p.publish(ctx, inBuckets); err != nil {
		return err
	}
	turn, err := e.openPublishLock(handle)
	if err != nil {
		return err
	}
	defer turn.Close()
	if err := lock(turn); err != nil {
		return err
	}
	return p.publish(ctx, onDisk)
}

// openPublishLock opens a file that is never written, and so also tells when the run first made a draft.
func (e *Executor) openPublishLock(handle engine.Handle) (*os.File, error) {
	run, _, _ := strings.Cut(string(handle), "/")
	return os.OpenFile(filepath.Join(string(e.Root), run, "publish.lock"), os.O_RDWR|os.O_CREATE, 0o600)
}

type publication struct {
	storage *blob.Client
	all     []*Draft
	inputs  string // the folder of downloaded inputs, which goes when the attempt ends
}

func (p publication) publish(ctx context.Context, drafts []*Draft) error {
	for _, pass := range []func(*Draft) error{
		(*Draft).putAsideRemoved,
		func(d *Draft) error { return p.putFiles(ctx, d, false) },
		func(d *Draft) error { return p.putFiles(ctx, d, true) },
	} {
		for _, d := range drafts {
			if err := pass(d); err != nil {
				return fmt.Errorf("the outputs cannot be put in %s, and the rest is kept in %s: %w", d.Destination, d.Dir, err)
			}
		}
	}
	return nil
}

func (p publication) putFiles(ctx context.Context, d *Draft, last bool) error {
	if !files.Exists(d.Dir) {
		return nil // the task has removed it
	}
	return filepath.WalkDir(d.Dir, func(from string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(d.Dir, from)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && job.IsURL(d.Destination):
			return nil
		case entry.IsDir():
			return makeLike(filepath.Join(d.Destination, name), entry)
		case last != (slices.Contains(d.Named, name) || strings.HasPrefix(name, "_")) || entry.Type()&^fs.ModeSymlink != 0:
			return nil
		case job.IsURL(d.Destination):
			return p.upload(ctx, d, name)
		case entry.Type() == fs.ModeSymlink:
			return p.putLink(d, name)
		}
		return d.putFile(name)
	})
}

// makeLike makes a folder, unless it exists, that is as private as the task made its own.
func makeLike(dir string, own fs.DirEntry) error {
	info, err := own.Info()
	if err != nil {
		return err
	}
	return os.MkdirAll(dir, info.Mode().Perm()|0o700)
}

// putFile writes through a link or into a device, as the task itself would have.
func (d *Draft) putFile(name string) error {
	from, to := filepath.Join(d.Dir, name), filepath.Join(d.Destination, name)
	if target := linkTarget(to); files.Exists(filepath.Dir(target)) {
		to = target
	}
	info, err := os.Stat(to)
	start, isAppended := d.Appended[name]
	switch {
	case err == nil && info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe) != 0:
		return writeInto(from, to)
	case err == nil && isAppended && start.begins(from):
		return appendFrom(from, start.Size, to)
	case err == nil && isReadOnly(to) && !isWritable(to) && !isReadOnly(from):
		return fmt.Errorf("%s is write-protected", to)
	}
	return files.Supersede(from, to, filepath.Join(d.replacedDir(), name))
}

// linkTarget returns the file that writing to a path would change or create.
func linkTarget(path string) string {
	if _, err := os.Stat(path); err == nil {
		return files.FollowLinks(path)
	}
	const longestChain = 40
	for range longestChain {
		text, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(text) {
			text = filepath.Join(files.FollowLinks(filepath.Dir(path)), text)
		}
		path = text
	}
	return path
}

func isReadOnly(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o222 == 0
}

func writeInto(from, to string) error {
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

// putLink publishes a link so that it leads to what it led to in the draft.
func (p publication) putLink(d *Draft, name string) error {
	from, to := filepath.Join(d.Dir, name), filepath.Join(d.Destination, name)
	text, err := os.Readlink(from)
	if err != nil {
		return err
	}
	target := text
	if !filepath.IsAbs(text) {
		target = filepath.Join(files.FollowLinks(filepath.Dir(from)), text)
	}
	// The link's successor is made where we may write: the draft's folders may belong to a container's user.
	successor := filepath.Join(filepath.Dir(d.Dir), ".link")
	_ = os.Remove(successor)
	if _, isInput := within(files.FollowLinks(p.inputs), files.FollowLinks(target)); isInput && p.inputs != "" && files.IsRegular(target) {
		err = files.Copy(target, successor)
	} else {
		err = os.Symlink(p.retarget(d, text, target, to), successor)
	}
	if err != nil {
		return err
	}
	defer os.Remove(successor)
	return files.Supersede(successor, to, filepath.Join(d.replacedDir(), name))
}

// retarget returns the text for a link at its final place. A relative one that leads nowhere was written for that place.
func (p publication) retarget(d *Draft, text, target, to string) string {
	_, amongDrafts := within(files.FollowLinks(filepath.Dir(d.Dir)), target)
	found := files.Exists(target) && !amongDrafts
	for _, other := range p.all {
		for _, dir := range []string{other.Dir, files.FollowLinks(other.Dir)} {
			if name, ok := within(dir, target); ok && !job.IsURL(other.Destination) {
				target, found = filepath.Join(files.FollowLinks(other.Destination), name), true
			}
		}
	}
	if filepath.IsAbs(text) {
		return target
	}
	if relative, err := filepath.Rel(files.FollowLinks(filepath.Dir(to)), target); err == nil && found {
		return relative
	}
	return text
}

// largeObject is the size from which a replaced object is kept in its bucket. Smaller ones are not worth a folder there.
const largeObject = 8 << 20

// bucketFolder returns the value for that field of an attempt's Draft.
func bucketFolder(destination string, key engine.Key) string {
	if !job.IsURL(destination) {
		return ""
	}
	return blob.BucketURL(destination) + "/" + hiddenPrefix + key.String() + replacedExtension
}

func (p publication) upload(ctx context.Context, d *Draft, name string) error {
	url := d.Destination + "/" + filepath.ToSlash(name)
	// An account that may only create objects can neither read nor replace one.
	err := p.keepObject(ctx, d, name, url)
	if _, refused := blob.Refused(err); err != nil && !refused && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.storage.Upload(ctx, filepath.Join(d.Dir, name), url)
}

// keepObject keeps the object that a file will replace, unless it has the same bytes.
func (p publication) keepObject(ctx context.Context, d *Draft, name, url string) error {
	from, earlier := filepath.Join(d.Dir, name), filepath.Join(d.replacedDir(), name)
	if files.Exists(earlier) {
		return nil
	}
	old, err := p.storage.Stat(ctx, url)
	if err != nil || old.HasBytesOf(from) {
		return err
	}
	if old.Size >= largeObject && d.BucketFolder != "" {
		kept := d.BucketFolder + "/" + filepath.Base(d.Dir) + "/" + filepath.ToSlash(name)
		// The account may be allowed to write only under the output's own prefix.
		if p.storage.Copy(ctx, url, kept) == nil {
			return replaceFile(d.bucketMark(), "")
		}
	}
	err = p.storage.Download(ctx, url, earlier)
	if files.Same(earlier, from) {
		_ = os.Remove(earlier)
	}
	return err
}

// bucketMark names a file that exists once an object is kept in BucketFolder.
func (d *Draft) bucketMark() string {
	return filepath.Dir(d.replacedDir()) + "." + filepath.Base(d.Dir)
}
