package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
)

// largeObject is the size from which a replaced object is kept in its bucket. Smaller ones are not worth a folder there.
const largeObject = 8 << 20

// BucketFolder returns the value for that field of an attempt's Draft.
func BucketFolder(destination string, key engine.Key) string {
	if !job.IsURL(destination) {
		return ""
	}
	bucket, _ := gcpapi.Split(destination)
	return "gs://" + bucket + "/" + hiddenPrefix + key.String() + replacedExtension
}

func (p publication) upload(ctx context.Context, d *Draft, name string) error {
	url := d.Destination + "/" + filepath.ToSlash(name)
	// An account that may only create objects can neither read nor replace one.
	err := p.keepObject(ctx, d, name, url)
	if _, refused := gcpapi.Refused(err); err != nil && !refused && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.google.Storage().Upload(ctx, filepath.Join(d.Dir, name), url)
}

// keepObject keeps the object that a file will replace, unless it has the same bytes.
func (p publication) keepObject(ctx context.Context, d *Draft, name, url string) error {
	storage, from, earlier := p.google.Storage(), filepath.Join(d.Dir, name), filepath.Join(d.replacedDir(), name)
	if exists(earlier) {
		return nil
	}
	old, err := storage.Stat(ctx, url)
	if err != nil || storage.HasBytesOf(ctx, url, from) {
		return err
	}
	if old.Size >= largeObject && d.BucketFolder != "" {
		kept := d.BucketFolder + "/" + filepath.Base(d.Dir) + "/" + filepath.ToSlash(name)
		// The account may be allowed to write only under the output's own prefix.
		if storage.Copy(ctx, url, kept) == nil {
			return replaceFile(d.bucketMark(), "")
		}
	}
	err = storage.Download(ctx, url, earlier)
	if files.Same(earlier, from) {
		_ = os.Remove(earlier)
	}
	return err
}

// bucketMark names a file that exists once an object is kept in BucketFolder.
func (d *Draft) bucketMark() string {
	return filepath.Dir(d.replacedDir()) + "." + filepath.Base(d.Dir)
}
