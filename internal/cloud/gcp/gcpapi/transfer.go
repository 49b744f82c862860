package gcpapi

import (
	"context"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"google.golang.org/api/storage/v1"

	"github.com/gonogo-run/gonogo/internal/files"
)

// Download copies an object to a file.
func (s Storage) Download(ctx context.Context, url, to string) error {
	content, err := s.Open(ctx, url, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	return files.Install(to, content, 0o644)
}

// DownloadFolder copies the objects under a folder, or with a pattern those directly in it that match. It returns their number.
func (s Storage) DownloadFolder(ctx context.Context, folder, pattern, to string) (count int, err error) {
	folder = strings.TrimSuffix(folder, "/") + "/"
	literal, _, _ := strings.Cut(pattern, "*")
	err = s.List(ctx, folder+literal, func(o Object) error {
		name := strings.TrimPrefix(o.URL, folder)
		if matches, _ := path.Match(pattern, name); name == "" || strings.HasSuffix(name, "/") || pattern != "" && !matches {
			return nil
		}
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%s has a name that no file in a folder can have", o.URL)
		}
		count++
		return s.Download(ctx, o.URL, filepath.Join(to, filepath.FromSlash(name)))
	})
	return count, err
}

// Upload copies a file to an object.
func (s Storage) Upload(ctx context.Context, from, url string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Put(ctx, url, file)
}

// Copy has Cloud Storage copy an object, so that its bytes do not pass through this machine.
func (s Storage) Copy(ctx context.Context, from, to string) error {
	fromBucket, fromObject := Split(from)
	toBucket, toObject := Split(to)
	call := s.service.Objects.Rewrite(fromBucket, fromObject, toBucket, toObject, &storage.Object{}).Context(Repeatable(ctx))
	for {
		progress, err := call.Do()
		if err != nil || progress.Done {
			return storageError(from, err)
		}
		call.RewriteToken(progress.RewriteToken)
	}
}

// HasBytesOf compares an object with a file by its size and checksum. What cannot be read differs.
func (s Storage) HasBytesOf(ctx context.Context, url, path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, statErr := file.Stat()
	object, err := s.service.Objects.Get(Split(url)).Context(ctx).Do()
	if err != nil || statErr != nil || int64(object.Size) != info.Size() {
		return false
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.Copy(sum, file)
	return err == nil && base64.StdEncoding.EncodeToString(sum.Sum(nil)) == object.Crc32c
}
