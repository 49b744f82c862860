package gcpapi

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/gonogo-run/gonogo/internal/account"
)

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
