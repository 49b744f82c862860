package blob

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

	"github.com/gonogo-run/gonogo/internal/files"
)

// Walk visits the objects under a folder by their names in it, or with a pattern those directly in it that match.
func (c *Client) Walk(ctx context.Context, folder, pattern string, visit func(name string, o Object) error) error {
	folder = strings.TrimSuffix(folder, "/") + "/"
	literal, _, _ := strings.Cut(pattern, "*")
	return c.List(ctx, folder+literal, func(o Object) error {
		name := strings.TrimPrefix(o.URL, folder)
		matches, _ := path.Match(pattern, name) // a malformed pattern is only a name
		if strings.HasSuffix(o.URL, "/") || pattern != "" && name != pattern && !matches {
			return nil
		}
		return visit(name, o)
	})
}

// Download copies an object to a file.
func (c *Client) Download(ctx context.Context, url, to string) error {
	content, err := c.Open(ctx, url, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	return files.Install(to, content, 0o644)
}

// DownloadFolder copies the objects that Walk visits, and returns their number.
func (c *Client) DownloadFolder(ctx context.Context, folder, pattern, to string) (count int, err error) {
	err = c.Walk(ctx, folder, pattern, func(name string, o Object) error {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%s has a name that no file in a folder can have", o.URL)
		}
		count++
		return c.Download(ctx, o.URL, filepath.Join(to, filepath.FromSlash(name)))
	})
	return count, err
}

// Upload copies a file to an object.
func (c *Client) Upload(ctx context.Context, from, url string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return c.Put(ctx, url, file)
}

// HasBytesOf compares the object with a file by its size and checksum. What cannot be read differs.
func (o Object) HasBytesOf(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() != o.Size {
		return false
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.Copy(sum, file)
	return err == nil && base64.StdEncoding.EncodeToString(sum.Sum(nil)) == o.CRC32C
}
