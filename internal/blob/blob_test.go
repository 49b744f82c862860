package blob_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/blob"
)

// listing is a store whose objects each hold the name of its payer.
type listing struct {
	blob.Store
	payer string
	urls  []string
}

func (l listing) ListFrom(_ context.Context, prefix, _ string, visit func(blob.Object) error) error {
	for _, url := range l.urls {
		if strings.HasPrefix(url, prefix) {
			if err := visit(blob.Object{URL: url}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l listing) Open(context.Context, string, int64) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(l.payer)), nil
}

func clientOf(urls ...string) *blob.Client {
	open := func(payer string) blob.Store { return listing{payer: payer, urls: urls} }
	return blob.NewClient(blob.Scheme{}, blob.Scheme{Name: "toy", Open: open})
}

func TestAnUnknownSchemeIsRefused(t *testing.T) {
	for _, url := range []string{"s3://bucket/a", "/a/path", "://a", "toys://bucket/a"} {
		_, err := clientOf().Stat(t.Context(), url)
		if reason, refused := blob.Refused(err); !refused || !strings.Contains(reason, url) || clientOf().Serves(url) {
			t.Errorf("%s: got %v, want a refusal that names it", url, err)
		}
	}
}

func TestWalkPicksFilesByPattern(t *testing.T) {
	client := clientOf("toy://b/in/", "toy://b/in/a.csv", "toy://b/in/a[.txt", "toy://b/in/sub/", "toy://b/in/sub/c.csv", "toy://b/inner")
	for pattern, want := range map[string][]string{
		"": {"a.csv", "a[.txt", "sub/c.csv"}, "*.csv": {"a.csv"}, "a[.txt": {"a[.txt"}, "a": nil,
	} {
		var got []string
		err := client.Walk(t.Context(), "toy://b/in", pattern, func(name string, _ blob.Object) error {
			got = append(got, name)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q and %v, want %q", pattern, got, err, want)
		}
	}
}

func TestADownloadStaysInItsFolderAndIsBilledToItsPayer(t *testing.T) {
	dir := t.TempDir()
	_, err := clientOf("toy://b/in/a", "toy://b/in/../out").BilledTo("lab").DownloadFolder(t.Context(), "toy://b/in", "", dir)
	if text, _ := os.ReadFile(filepath.Join(dir, "a")); err == nil || string(text) != "lab" {
		t.Errorf("got %q and %v, want the first file from lab's store, and an error for the second", text, err)
	}
}

func TestBucketURL(t *testing.T) {
	for _, url := range []string{"toy://b", "toy://b/", "toy://b/b", "toy://b/in/a"} {
		if got := blob.BucketURL(url); got != "toy://b" {
			t.Errorf("%s: got %q, want toy://b", url, got)
		}
	}
}
