package gcpapi

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"
)

// emulatorVariable is the one that all of Google's storage clients know. An emulator gets no credentials.
const emulatorVariable = "STORAGE_EMULATOR_HOST"

// Storage is Cloud Storage, by gs:// URL. What does not exist is an fs.ErrNotExist.
type Storage struct{ service *storage.Service }

// Storage touches nothing yet.
func (c *Client) Storage() Storage {
	host := c.getenv(emulatorVariable)
	if host == "" {
		return Storage{Open(c, storage.NewService, "storage", "storage.googleapis.com/storage/v1")}
	}
	if !strings.Contains(host, "://") {
		host = "http://" + host
	}
	service, _ := storage.NewService(context.Background(), // as in Open
		option.WithHTTPClient(&http.Client{Transport: retrier{c, false}}), option.WithEndpoint(strings.TrimSuffix(host, "/")+"/storage/v1/"))
	return Storage{service}
}

// Split returns a URL's bucket and object.
func Split(url string) (bucket, object string) {
	bucket, object, _ = strings.Cut(strings.TrimPrefix(url, "gs://"), "/")
	return bucket, object
}

func storageError(url string, err error) error {
	switch {
	case err == nil:
		return nil
	case Status(err) == http.StatusNotFound:
		return notFound(url)
	}
	return fmt.Errorf("%s: %w", url, err)
}

type notFound string

func (n notFound) Error() string      { return "no such object or bucket: " + string(n) }
func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

// Object is a file in a bucket.
type Object struct {
	URL  string
	Size int64
}

// List visits the objects whose URLs start with a prefix, in order.
func (s Storage) List(ctx context.Context, prefix string, visit func(Object) error) error {
	return s.ListFrom(ctx, prefix, "", visit)
}

// ListFrom is List, from the first object whose name goes on after the prefix with start or something later.
func (s Storage) ListFrom(ctx context.Context, prefix, start string, visit func(Object) error) error {
	bucket, object := Split(prefix)
	var visitErr error
	err := s.service.Objects.List(bucket).Prefix(object).StartOffset(object+start).Fields("nextPageToken", "items(name,size)").Pages(ctx, func(page *storage.Objects) error {
		for _, item := range page.Items {
			if visitErr = visit(Object{"gs://" + bucket + "/" + item.Name, int64(item.Size)}); visitErr != nil {
				return visitErr
			}
		}
		return nil
	})
	if visitErr != nil {
		return visitErr
	}
	return storageError(prefix, err)
}

// Stat returns one object.
func (s Storage) Stat(ctx context.Context, url string) (Object, error) {
	found, err := s.service.Objects.Get(Split(url)).Context(ctx).Do()
	if err != nil {
		return Object{}, storageError(url, err)
	}
	return Object{url, int64(found.Size)}, nil
}

// Open reads an object from an offset, which must lie within it or be 0.
func (s Storage) Open(ctx context.Context, url string, offset int64) (io.ReadCloser, error) {
	call := s.service.Objects.Get(Split(url)).Context(ctx)
	if offset > 0 {
		call.Header().Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := call.Download() //nolint:bodyclose // the caller does
	if err != nil {
		return nil, storageError(url, err)
	}
	return response.Body, nil
}

// Put writes an object, which appears whole or not at all.
func (s Storage) Put(ctx context.Context, url string, content io.Reader) error {
	bucket, object := Split(url)
	_, err := s.service.Objects.Insert(bucket, &storage.Object{Name: object}).Media(content, googleapi.ChunkSize(8<<20)).Context(Repeatable(ctx)).Do()
	return storageError(url, err)
}

// EnsureBucket creates a bucket in a project unless that project has it. One of the same name elsewhere is never used.
func (s Storage) EnsureBucket(ctx context.Context, project, name, region string) error {
	owned := func() (bool, error) {
		list, err := s.service.Buckets.List(project).Prefix(name).Context(ctx).Do()
		return err == nil && slices.ContainsFunc(list.Items, func(b *storage.Bucket) bool { return b.Name == name }), err
	}
	if has, err := owned(); has || err != nil {
		return err
	}
	_, err := s.service.Buckets.Insert(project, &storage.Bucket{
		Name: name, Location: region,
		IamConfiguration: &storage.BucketIamConfiguration{
			PublicAccessPrevention: "enforced", UniformBucketLevelAccess: &storage.BucketIamConfigurationUniformBucketLevelAccess{Enabled: true},
		},
	}).Context(ctx).Do()
	if Status(err) != http.StatusConflict {
		return err
	}
	if has, err := owned(); has || err != nil {
		return err
	}
	return &googleapi.Error{Code: http.StatusForbidden, Message: "the bucket " + name + " belongs to another project; name one of your own under staging"}
}
