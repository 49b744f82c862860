package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// The ids of rules that adapters add their own tests to.
const (
	ImageRule     = "image/reference"
	GPUDriverRule = "deps/gpu-driver"
)

func imageRules() []Rule {
	return []Rule{{
		ID: ImageRule, Summary: "the container image's name is malformed",
		Detail: "A repository is lower-case and has no scheme, and one in Artifact Registry has a project, a repository and an image.",
		Job:    imageReference,
	}, {
		ID: GPUDriverRule, Summary: "the machine has a GPU and no driver",
		Detail: "Batch and Dataflow install one only if asked. It is an error where the job's commands plainly use the GPU.",
	}}
}

// Images returns every container image of a job.
func (p *Pass) Images(j *job.Job) []job.Value[string] {
	var all []job.Value[string]
	for _, n := range Find(j, p.Group.Traits.Paths.Images) {
		all = append(all, job.Write(n.Text, n.At))
	}
	if len(all) == 0 && j.Image.Known() && !field.IsPlaceholder(source.Text(j.Image.V, j.Image.At)) {
		all = append(all, j.Image)
	}
	return slices.DeleteFunc(all, func(image job.Value[string]) bool { return image.V == "" })
}

// The grammar of the OCI distribution specification.
var imageName = lazyregexp.New(
	`^([A-Za-z0-9.-]+(:\d+)?/)?` + imagePart + `(/` + imagePart + `)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$`,
)

const imagePart = `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`

// IsImageName reports whether a name is well formed.
func IsImageName(name string) bool { return imageName().MatchString(name) }

// Registry returns the host that an image is pulled from.
func Registry(image string) string {
	if host, _, ok := strings.Cut(image, "/"); ok && strings.ContainsAny(host, ".:") {
		return host
	}
	return "docker.io"
}

var imageFile = lazyregexp.New(`^[./]|\.(sif|simg|img|sqsh)$`)

func imageReference(p *Pass, j *job.Job) {
	for _, image := range p.Images(j) {
		_, bare, hasScheme := strings.Cut(image.V, "://")
		switch name := image.V; {
		case j.Supports.ImageFiles && (hasScheme || imageFile().MatchString(name)):
		case hasScheme:
			f := p.Fail(image.At, "an image's name has no scheme, so this cannot be pulled")
			f.WithRemedy("write %s", bare)
			f.Change(image, bare)
		case !IsImageName(name):
			p.Fail(image.At, "%q is no valid image name, so it cannot be pulled", name).
				WithRemedy("write it as HOST/PATH:TAG, with the path in lower case")
		}
	}
}
