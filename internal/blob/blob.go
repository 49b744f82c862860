// Package blob reads and writes objects in buckets, whoever keeps them. A URL's scheme chooses the store.
package blob

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/files"
)

// Store is one cloud's object storage, by whole URLs. It is safe for concurrent use.
// What does not exist is an fs.ErrNotExist, and what waiting will not change is a *RefusedError.
type Store interface {
	// ListFrom visits in order the objects whose URLs start with a prefix, from the first that is prefix+start or later.
	// It returns an error of visit as it is.
	ListFrom(ctx context.Context, prefix, start string, visit func(Object) error) error
	Stat(ctx context.Context, url string) (Object, error)
	// Open reads an object from an offset, which must lie within it or be 0.
	Open(ctx context.Context, url string, offset int64) (io.ReadCloser, error)
	// Put writes an object, which appears whole or not at all.
	Put(ctx context.Context, url string, content io.Reader) error
	// Copy copies within the store, so that the bytes do not pass through this machine.
	Copy(ctx context.Context, from, to string) error
}

// Object is a file in a bucket.
type Object struct {
	URL  string
	Size int64
	// CRC32C is the checksum in base64, where Stat knows it.
	CRC32C string
}

// Scheme is a kind of URL, with its store.
type Scheme struct {
	// Name is what comes before "://".
	Name string
	// Open touches nothing yet. The payer, unless it is "", pays for requests to requester-pays buckets.
	Open func(payer string) Store
}

// RefusedError proves that a call did nothing, and that a repeat would be refused too.
type RefusedError struct {
	// Reason is the store's own words.
	Reason string
	Err    error
}

func (r *RefusedError) Error() string { return r.Err.Error() }
func (r *RefusedError) Unwrap() error { return r.Err }

// Refused returns the reason of a *RefusedError.
func Refused(err error) (reason string, ok bool) {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Reason, true
	}
	return "", false
}

// Split returns a URL's bucket and object.
func Split(url string) (bucket, object string) {
	if _, rest, hasScheme := strings.Cut(url, "://"); hasScheme {
		url = rest
	}
	bucket, object, _ = strings.Cut(url, "/")
	return bucket, object
}

// BucketURL returns the URL of the bucket that another lies in.
func BucketURL(url string) string {
	_, object := Split(url)
	return strings.TrimSuffix(strings.TrimSuffix(url, object), "/")
}

// Client is a Store for the URLs of several schemes, which refuses any other. It opens each store when that is first needed.
type Client struct {
	schemes []Scheme
	payer   string
	opened  sync.Map // Store by scheme
}

// NewClient touches nothing yet.
func NewClient(schemes ...Scheme) *Client { return &Client{schemes: schemes} }

// BilledTo returns a client for requester-pays buckets. With "", the credentials' own account pays.
func (c *Client) BilledTo(payer string) *Client { return &Client{schemes: c.schemes, payer: payer} }

// Serves reports whether there is a store for a URL.
func (c *Client) Serves(url string) bool { return c.schemeOf(url) >= 0 }

func (c *Client) schemeOf(url string) int {
	return slices.IndexFunc(c.schemes, func(s Scheme) bool { return s.Name != "" && strings.HasPrefix(url, s.Name+"://") })
}

func (c *Client) store(url string) Store {
	i := c.schemeOf(url)
	if i < 0 {
		err := fmt.Errorf("gonogo has no storage for a URL such as %s", url)
		return refusing{&RefusedError{Reason: err.Error(), Err: err}}
	}
	store, isOpen := c.opened.Load(i)
	if !isOpen {
		store, _ = c.opened.LoadOrStore(i, c.schemes[i].Open(c.payer))
	}
	return store.(Store)
}

// List visits in order all the objects whose URLs start with a prefix.
func (c *Client) List(ctx context.Context, prefix string, visit func(Object) error) error {
	return c.ListFrom(ctx, prefix, "", visit)
}

// ListFrom implements Store.
func (c *Client) ListFrom(ctx context.Context, prefix, start string, visit func(Object) error) error {
	return c.store(prefix).ListFrom(ctx, prefix, start, visit)
}

// Stat implements Store.
func (c *Client) Stat(ctx context.Context, url string) (Object, error) {
	return c.store(url).Stat(ctx, url)
}

// Open implements Store.
func (c *Client) Open(ctx context.Context, url string, offset int64) (io.ReadCloser, error) {
	return c.store(url).Open(ctx, url, offset)
}

// Put implements Store.
func (c *Client) Put(ctx context.Context, url string, content io.Reader) error {
	return c.store(url).Put(ctx, url, content)
}

// Copy implements Store, for two URLs of one scheme.
func (c *Client) Copy(ctx context.Context, from, to string) error {
	return c.store(from).Copy(ctx, from, to)
}

// refusing is the store of an unknown scheme.
type refusing struct{ err error }

func (r refusing) ListFrom(context.Context, string, string, func(Object) error) error { return r.err }
func (r refusing) Stat(context.Context, string) (Object, error)                       { return Object{}, r.err }
func (r refusing) Open(context.Context, string, int64) (io.ReadCloser, error)         { return nil, r.err }
func (r refusing) Put(context.Context, string, io.Reader) error                       { return r.err }
func (r refusing) Copy(context.Context, string, string) error                         { return r.err }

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
