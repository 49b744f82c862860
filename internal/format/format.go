// Package format is the seam for what gonogo reads. Each folder under it owns all that is known of one format.
package format

import (
	"io/fs"
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Format is one kind of file, request or command. It needs Detect and Read, or Commands.
type Format struct {
	Name job.Format
	// Traits are given to every group that is read in this format.
	Traits job.FormatTraits
	// Rules run only on those groups, and on those that a program of this name sends (see job.Group.Via).
	Rules []check.Rule

	// Text means that the format is no JSON or YAML. It is asked first, and gets only the input's File.
	// The others also get Docs, of which there is at least one, and the first as Root.
	Text bool
	// Detect says how well a file matches. The best match reads it, and of equals the first in the list.
	Detect func(*field.Input) Match
	// Read returns a group for each launch, and adds those that it does not read to the input's Skipped.
	// A group may name another format, and each job has its own engine. An error is a *source.Error, or several.
	Read func(*field.Input) ([]*job.Group, error)
	// Commands are the programs that send this format's requests from a shell script.
	Commands []command.Program

	// Convert has what `gonogo convert` cannot take from the model.
	Convert convert.FormatPart
	// Work completes the spec of a job that is about to run, with what the model does not hold of its tasks.
	Work func(*engine.JobSpec, *job.Group, *job.Job, LaunchHost) error
	// Restore is given each spec that is read from the ledger, to add to those of its own what is not stored.
	Restore func(*engine.JobSpec)

	// Files are the patterns, in lower case, of the names that a folder's check looks at besides JSON, YAML and shell scripts.
	Files []string
	// Words show that a file which cannot be read was meant as a job, so that a folder's check reports it.
	Words []string
	// Mark finds a job in a template, or in another text that does not parse, so that it is listed as skipped.
	Mark scan.Mark
}

// LaunchHost is what a format may see of the machine that launches its job.
type LaunchHost struct {
	Files fs.FS
	Env   func(name string) (string, bool)
}

// Match is how sure a format is that a file is its own.
type Match uint8

// The matches, from worst to best.
const (
	No       Match = iota
	Possible       // if nothing else explains the file, as for a misspelt key or a program without its name
	Likely         // most of it fits
	Certain        // it has the format's mark
	// Partial means that some of its documents are. Every format that says so reads its own, and leaves the rest.
	Partial
)

// ReadFunc reads the request at an input's Root. What is wrong with it goes to the reader as remarks.
type ReadFunc func(*field.Reader, *field.Input) *job.Group

// Group returns the request, with its remarks.
func (read ReadFunc) Group(in *field.Input) *job.Group {
	r := &field.Reader{}
	g := read(r, in)
	g.Remarks = r.Remarks()
	return g
}

// KeyedDocument is the usual format: a file of one document, which any of some keys identifies.
type KeyedDocument struct {
	Name job.Format
	Keys []string
	// Is identifies a request that its keys do not. It may be nil.
	Is func(*source.Node) bool
	// Wrappers are the keys under which an API's call holds the request.
	Wrappers []string
	Reader   ReadFunc
}

// Detect is for Format.
func (r KeyedDocument) Detect(in *field.Input) Match {
	_, match := r.find(in.Root)
	return match
}

// Read is for Format.
func (r KeyedDocument) Read(in *field.Input) ([]*job.Group, error) {
	if len(in.Docs) > 1 {
		return nil, source.Errorf(in.Docs[1].At, "a second document starts here, and a %s file holds one", r.Name).
			WithRemedy("give each request a file of its own")
	}
	in.Root, _ = r.find(in.Root)
	return []*job.Group{r.Reader.Group(in)}, nil
}

func (r KeyedDocument) find(top *source.Node) (*source.Node, Match) {
	roots := []*source.Node{top}
	for _, key := range r.Wrappers {
		roots = append(roots, top.Get(key))
	}
	for _, root := range roots {
		if root.Has(r.Keys...) || r.Is != nil && r.Is(root) {
			return root, Certain
		}
	}
	isMisspelt := func(f source.Field) bool { return suggest.Closest(f.Key.Text, r.Keys) != "" }
	for _, root := range roots {
		if slices.ContainsFunc(root.Entries(), isMisspelt) {
			return root, Possible
		}
	}
	return top, No
}
