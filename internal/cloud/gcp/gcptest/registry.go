package gcptest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func (g *Google) serveRegistry() {
	g.registry = registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	g.own.Handle("/v2/", g.registry)
}

// direct reaches a handler without a socket, so that setting up a test is not among its calls.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Body == nil {
		r.Body = http.NoBody
	}
	reply := httptest.NewRecorder()
	d.ServeHTTP(reply, r)
	response := reply.Result()
	response.Request = r
	return response, nil
}

// AddImage puts an image in the mirror, which tells registries apart only by the image's path. The default architecture is amd64.
func (g *Google) AddImage(image string, architectures ...string) {
	g.t.Helper()
	own, err := name.ParseReference(image)
	g.must(err)
	mirrored, err := name.ParseReference(g.host() + strings.TrimPrefix(own.Name(), own.Context().RegistryStr()))
	g.must(err)
	if len(architectures) == 0 {
		architectures = []string{"amd64"}
	}
	var pushed remote.Taggable
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		config := &v1.ConfigFile{OS: "linux", Architecture: architecture, Author: image, RootFS: v1.RootFS{Type: "layers"}}
		one, err := mutate.ConfigFile(empty.Image, config)
		g.must(err)
		pushed, index = one, mutate.AppendManifests(index, mutate.IndexAddendum{Add: one, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	if len(architectures) > 1 {
		pushed = index
	}
	g.must(remote.Push(mirrored, pushed, remote.WithTransport(direct{g.registry})))
}
