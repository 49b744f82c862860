package gcp

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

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
