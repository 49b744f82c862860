package field

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Input is what the reader of a format is given.
type Input struct {
	File  *source.File
	Docs  []*source.Node
	Root  *source.Node // the request, in a format that has one document
	Files fs.FS
	// Edited stands in for those of the files that a fix has changed, by their paths.
	Edited  map[string]*source.File
	Catalog offering.Catalog
	// Engines are those that a file can ask for. The first is the default.
	Engines []string
	// Env is the environment in which a script would run.
	Env func(name string) (string, bool)
	// Skipped is where a reader lists the launches that it sees and does not read.
	Skipped *job.SkipList
	// ReadScript reads the launch commands of an input's file, taken as a shell script. It returns what it skips.
	ReadScript func(Input) ([]*job.Group, job.SkipList, error)
}

// JobName returns the first name that is not empty, and else the file's name without its extension.
func (in *Input) JobName(names ...string) string {
	for _, name := range names {
		if name = strings.TrimSpace(name); name != "" {
			return name
		}
	}
	base := filepath.Base(in.File.Name)
	return strings.TrimSuffix(base, filepath.Ext(base))
}

// ResourcePath reads the project and region from the name, or the parent, of a Google Cloud resource.
func (in *Input) ResourcePath() (project, region job.Value[string]) {
	for _, n := range []*source.Node{in.Root.Get("name"), in.Docs[0].Get("parent")} {
		parts := strings.Split(n.String(), "/")
		if len(parts) >= 4 && parts[0] == "projects" && parts[2] == "locations" && !IsPlaceholder(n) {
			return job.Write(parts[1], n.At), job.Write(parts[3], n.At)
		}
	}
	return project, region
}

// Open reads a file that the input names.
func (in *Input) Open(path string, limit int64) (*source.File, error) {
	if file := in.Edited[path]; file != nil {
		return file, nil
	}
	opened, err := in.Files.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return source.Read(path, opened, limit)
}
