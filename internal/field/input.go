package field

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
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

var placeholder = lazyregexp.New(strings.Join([]string{
	`\$[{(A-Za-z_]`,  // shell
	`\{[{%]|\{\w*\}`, // Jinja, Go templates, Python's format
	`<[^<>]+>|\[[A-Z_ -]+\]|%\w+%|__[A-Z_]+__|@[A-Z_]+@`,
	// Google's guides print the name of what is to be filled in.
	`(^|/)([A-Z]+[_-])*(YOUR|REGION|ZONE|LOCATION|COUNT|SIZE|PROJECT|BUCKET|NAME)([_-][A-Z]+)*($|/)`,
	`^([A-Z]+_)*(MACHINE|INSTANCE|GPU|ACCELERATOR|DISK)_TYPE$`,
}, "|"))

// IsPlaceholder reports whether a node stands for a value that something else fills in: ${VAR}, <ZONE>, {{ x }}.
func IsPlaceholder(n *source.Node) bool {
	if fields := n.Entries(); len(fields) == 1 && fields[0].Value.Kind == source.Null {
		// YAML reads an unquoted {name} as a map.
		return strings.HasPrefix(n.At.File.Text[n.At.Start:], "{"+fields[0].Key.Text+"}")
	}
	return placeholder().MatchString(n.String())
}
