package gcpapi

import (
	"cmp"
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

	"github.com/gonogo-run/gonogo/internal/blob"
)

// emulatorVariable is the one that all of Google's storage clients know. An emulator gets no credentials.
const emulatorVariable = "STORAGE_EMULATOR_HOST"

// StorageClient is Cloud Storage, as a blob.Store.
type StorageClient struct{ service *storage.Service }

// Scheme returns gs://.
func (c *Client) Scheme() blob.Scheme {
	return blob.Scheme{Name: "gs", Open: func(payer string) blob.Store { return c.BilledTo(payer).Storage() }}
}

// Blobs returns a client of Cloud Storage alone, which shares this one's credentials.
func (c *Client) Blobs() *blob.Client { return blob.NewClient(c.Scheme()) }

// Storage touches nothing yet.
func (c *Client) Storage() StorageClient {
	host := c.getenv(emulatorVariable)
	if host == "" {
		return StorageClient{Open(c, storage.NewService, "storage", "storage.googleapis.com/storage/v1")}
	}
	if !strings.Contains(host, "://") {
		host = "http://" + host
	}
	unsigned := option.WithHTTPClient(&http.Client{Transport: retrier{c, false}})
	endpoint := option.WithEndpoint(strings.TrimSuffix(host, "/") + "/storage/v1/")
	service, _ := storage.NewService(context.Background(), unsigned, endpoint) // as in Open
	return StorageClient{service}
}

func storageError(url string, err error) error {
	switch {
	case err == nil:
		return nil
	case Status(err) == http.StatusNotFound:
		return notFound(url)
	}
	reason, refused := Refused(err)
	err = fmt.Errorf("%s: %w", url, err)
	if refused {
		return &blob.RefusedError{Reason: reason, Err: err}
	}
	return err
}

type notFound string

func (n notFound) Error() string      { return "no such object or bucket: " + string(n) }
func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

// ListFrom implements blob.Store.
func (s StorageClient) ListFrom(ctx context.Context, prefix, start string, visit func(blob.Object) error) error {
	bucket, object := blob.Split(prefix)
	call := s.service.Objects.List(bucket).Prefix(object).StartOffset(object+start).Fields("nextPageToken", "items(name,size)")
	var visitErr error
	err := call.Pages(ctx, func(page *storage.Objects) error {
		for i := 0; i < len(page.Items) && visitErr == nil; i++ {
			visitErr = visit(blob.Object{URL: "gs://" + bucket + "/" + page.Items[i].Name, Size: int64(page.Items[i].Size)})
		}
		return visitErr
	})
	return cmp.Or(visitErr, storageError(prefix, err))
}

// Stat implements blob.Store.
func (s StorageClient) Stat(ctx context.Context, url string) (blob.Object, error) {
	found, err := s.service.Objects.Get(blob.Split(url)).Context(ctx).Do()
	if err != nil {
		return blob.Object{}, storageError(url, err)
	}
	return blob.Object{URL: url, Size: int64(found.Size), CRC32C: found.Crc32c}, nil
}

// Open implements blob.Store.
func (s StorageClient) Open(ctx context.Context, url string, offset int64) (io.ReadCloser, error) {
	call := s.service.Objects.Get(blob.Split(url)).Context(ctx)
	if offset > 0 {
		call.Header().Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := call.Download() //nolint:bodyclose // the caller does
	if err != nil {
		return nil, storageError(url, err)
	}
	return response.Body, nil
}

// Put implements blob.Store.
func (s StorageClient) Put(ctx context.Context, url string, content io.Reader) error {
	bucket, object := blob.Split(url)
	call := s.service.Objects.Insert(bucket, &storage.Object{Name: object}).Media(content, googleapi.ChunkSize(8<<20))
	_, err := call.Context(Repeatable(ctx)).Do()
	return storageError(url, err)
}

// Copy implements blob.Store.
func (s StorageClient) Copy(ctx context.Context, from, to string) error {
	fromBucket, fromObject := blob.Split(from)
	toBucket, toObject := blob.Split(to)
	call := s.service.Objects.Rewrite(fromBucket, fromObject, toBucket, toObject, &storage.Object{}).Context(Repeatable(ctx))
	for {
		progress, err := call.Do()
		if err != nil || progress.Done {
			return storageError(from, err)
		}
		call.RewriteToken(progress.RewriteToken)
	}
}

// EnsureBucket creates a bucket in a project unless that project has it. One of the same name elsewhere is never used.
func (s StorageClient) EnsureBucket(ctx context.Context, project, name, region string) error {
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
			PublicAccessPrevention:   "enforced",
			UniformBucketLevelAccess: &storage.BucketIamConfigurationUniformBucketLevelAccess{Enabled: true},
		},
	}).Context(ctx).Do()
	if Status(err) != http.StatusConflict {
		return err
	}
	if has, err := owned(); has || err != nil {
		return err
	}
	message := "the bucket " + name + " belongs to another project; name one of your own under staging"
	return &googleapi.Error{Code: http.StatusForbidden, Message: message}
}
