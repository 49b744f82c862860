package gcpapi

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/offering"
)

var readingRoles = []string{"objectViewer", "objectUser", "objectAdmin", "admin"}

var errFound = errors.New("found")

// LookUp asks after inputs, buckets and images side by side.
func (c *Client) LookUp(ctx context.Context, named account.Named) *account.Live {
	buckets := slices.Concat(slices.Collect(maps.Values(named.Buckets))...)
	var all errgroup.Group
	all.SetLimit(16)
	s := c.Storage()
	live := &account.Live{
		Inputs:  lookUpEach(ctx, &all, named.Inputs, s.hasAny),
		Buckets: lookUpEach(ctx, &all, buckets, s.bucket),
		Images:  lookUpEach(ctx, &all, named.Images, c.Image),
	}
	_ = all.Wait() // each answer has its own error
	return live
}

// lookUpEach asks about each name once.
func lookUpEach[T any](ctx context.Context, all *errgroup.Group, names []string,
	ask func(context.Context, string) (T, error)) map[string]account.Lookup[T] {
	var mu sync.Mutex
	answers := map[string]account.Lookup[T]{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		all.Go(func() error {
			value, err := ask(ctx, name)
			mu.Lock()
			defer mu.Unlock()
			answers[name] = account.Lookup[T]{Value: value, Err: plain(err)}
			return nil
		})
	}
	return answers
}

// hasAny reports whether a URL names an object, a folder with something in it, or a pattern with a match.
func (s StorageClient) hasAny(ctx context.Context, url string) (bool, error) {
	prefix, _, isPattern := strings.Cut(url, "*")
	if _, object := blob.Split(url); !isPattern && object != "" && !strings.HasSuffix(url, "/") {
		if _, err := s.Stat(ctx, url); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
		prefix += "/"
	}
	err := s.ListFrom(ctx, prefix, "", func(o blob.Object) error {
		if matches, _ := path.Match(url, o.URL); matches || !isPattern {
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) || errors.Is(err, fs.ErrNotExist) {
		return errors.Is(err, errFound), nil
	}
	return false, err
}

func (s StorageClient) bucket(ctx context.Context, name string) (b account.BucketInfo, err error) {
	found, err := s.service.Buckets.Get(name).Context(ctx).Do()
	if Status(err) == http.StatusNotFound {
		return b, nil
	} else if err != nil {
		return b, err
	}
	b = account.BucketInfo{Exists: true, Location: strings.ToLower(found.Location)}
	b.Holds = func(r *offering.Region) bool { return holds(b.Location, r) }
	// Few callers may read the policy, and without it the readers are only not known.
	if policy, err := s.service.Buckets.GetIamPolicy(name).Context(ctx).Do(); err == nil {
		for _, binding := range policy.Bindings {
			if role := strings.TrimPrefix(binding.Role, "roles/storage."); binding.Condition == nil && slices.Contains(readingRoles, role) {
				b.Readers = append(b.Readers, binding.Members...)
			}
		}
	}
	return b, nil
}

// holds reports whether a region is within a bucket's location.
func holds(location string, r *offering.Region) bool {
	regions := map[string]string{
		"nam4": "us-central1 us-east1", "eur4": "europe-north1 europe-west4", "eur5": "europe-west1 europe-west2",
		"eur7": "europe-west2 europe-west3", "eur8": "europe-west3 europe-west6", "asia1": "asia-northeast1 asia-northeast2",
	}[location]
	area := strings.Replace(location, "eu", "europe", 1)
	return location == r.Name || slices.Contains(strings.Fields(regions), r.Name) ||
		len(location) <= len("asia") && strings.HasPrefix(r.Name, area+"-")
}

// mirrorVariable names a registry that is asked in place of every image's own.
const mirrorVariable = "GONOGO_REGISTRY_MIRROR"

// Image asks an image's registry. Only Google's own get the caller's token. An error means that it is not known, as for a private image.
func (c *Client) Image(ctx context.Context, image string) (found account.Image, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	reference, err := name.ParseReference(image)
	if err != nil {
		return found, err
	}
	asked, who := reference, authn.Anonymous
	switch host, mirror := reference.Context().RegistryStr(), c.getenv(mirrorVariable); {
	case mirror != "":
		asked, err = name.ParseReference(mirror + strings.TrimPrefix(reference.Name(), host))
	case host == "gcr.io" || strings.HasSuffix(host, ".gcr.io") || strings.HasSuffix(host, ".pkg.dev"):
		var token string
		token, err = c.Token(ctx)
		who = &authn.Basic{Username: "oauth2accesstoken", Password: token}
	}
	if err != nil {
		return found, err
	}
	described, err := remote.Get(asked, remote.WithContext(ctx), remote.WithAuth(who))
	if refused, ok := errors.AsType[*transport.Error](err); ok && refused.StatusCode == http.StatusNotFound {
		return found, nil
	} else if err != nil {
		return found, err
	}
	found = account.Image{Exists: true, Pinned: reference.Context().Digest(described.Digest.String()).Name()}
	found.Pinned = strings.Replace(found.Pinned, name.DefaultRegistry+"/", "docker.io/", 1)
	found.Architectures, err = architectures(described)
	return found, err
}

func architectures(d *remote.Descriptor) (all []string, err error) {
	if !d.MediaType.IsIndex() {
		image, err := d.Image()
		if err != nil {
			return nil, err
		}
		config, err := image.ConfigFile()
		if err != nil || config.Architecture == "" {
			return nil, err
		}
		return []string{config.Architecture}, nil
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(d.Manifest))
	if err != nil {
		return nil, err
	}
	for _, m := range index.Manifests {
		if m.Platform != nil && m.Platform.OS == "linux" {
			all = append(all, m.Platform.Architecture)
		}
	}
	return all, nil
}
