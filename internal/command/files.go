package command

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Locate finds a file that the command names: beside the script, or else where the check was started.
// If there is none it says so under the given kind, and returns "".
func (l *Launch) Locate(n *source.Node, what string, kind job.RemarkKind) string {
	if n == nil {
		return ""
	}
	if field.IsPlaceholder(n) || job.IsURL(n.Text) || n.Text == "-" || strings.HasPrefix(n.Text, "~") {
		l.Doubt(job.Placeholder, n.At, what+" is not a path that can be followed, so it was not checked", "check that file by itself")
		return ""
	}
	name := n.Text
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.Command.Dir, name)
	}
	if path := l.find(name); path != "" {
		return path
	}
	message, remedy := what+" "+n.Text+" does not exist", "correct the path, which is looked for beside the script and in the current folder"
	if l.Command.DirUnknown || l.mayCreate(n) {
		l.Doubt(job.Placeholder, n.At, message+" yet, so it was not checked", remedy)
	} else {
		l.Fail(kind, n.At, message+", so the launch fails", remedy)
	}
	return ""
}

// find returns where a path of the script leads, or "".
func (l *Launch) find(name string) string {
	for _, path := range []string{job.PathFrom(l.In.File, name), name} {
		if _, err := fs.Stat(l.In.Files, path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

// mayCreate reports whether the script, before the launch, redirects output or runs anything that could write the file.
func (l *Launch) mayCreate(n *source.Node) bool {
	for line := range strings.Lines(l.In.File.Text[:l.At.Start]) {
		line = strings.TrimSpace(line)
		first, _, _ := strings.Cut(line, " ")
		inert := line == "" || strings.Contains(first, "=") || among("set export readonly local cd echo", first) || line[0] == '-'
		if !strings.HasPrefix(line, "#") && (!inert || strings.Contains(line, ">") || strings.Contains(line, "$(")) {
			return true
		}
	}
	return filepath.IsAbs(n.Text) // of another machine, perhaps
}

// Follow reads a file that the command names, as the script has left it by then, or returns nil.
func (l *Launch) Follow(n *source.Node, what string, kind job.RemarkKind, limit int64) *source.File {
	if file, isWhole := l.FollowInPart(n, what, kind, limit); isWhole {
		return file
	}
	return nil
}

// FollowInPart also returns the parts that are known of a file that the script writes.
func (l *Launch) FollowInPart(n *source.Node, what string, kind job.RemarkKind, limit int64) (file *source.File, isWhole bool) {
	if n == nil {
		return nil, false
	}
	if contents := l.Command.Contents(n.Text); contents.Changed {
		if file, isWhole = l.Written(contents, limit); !isWhole {
			l.Doubt(job.Placeholder, n.At, what+" is changed before the launch, and not all that it then holds can be told",
				"write the file beforehand to have it checked whole")
		}
		return file, isWhole
	}
	path := l.Locate(n, what, kind)
	if path == "" {
		return nil, false
	}
	file, err := l.In.Open(path, limit)
	l.Unreadable(n, err)
	return file, true
}

// Written puts a file together from what the script wrote and what it copied. It is nil if nothing is known.
func (l *Launch) Written(contents shell.Contents, limit int64) (file *source.File, isWhole bool) {
	var parts []*source.File
	isWhole = !contents.Partial
	for _, piece := range contents.Pieces {
		if piece.Text != nil {
			parts = append(parts, piece.Text)
		} else if part, err := l.In.Open(cmp.Or(l.find(piece.Path), piece.Path), limit); err == nil {
			parts = append(parts, part)
		} else if !piece.MayLack || !errors.Is(err, fs.ErrNotExist) {
			isWhole = false
		}
	}
	switch len(parts) {
	case 0:
		return nil, false
	case 1:
		return parts[0], isWhole
	}
	return source.Concat(l.In.File.Name, parts...), isWhole
}

// StandardInput returns what the command is fed, or nil if that is not known.
func (l *Launch) StandardInput() *source.File {
	if file, isWhole := l.Written(l.Command.Contents("-"), source.MaxOtherBytes); isWhole {
		return file
	}
	return nil
}

// Documents reads a file of JSON or YAML that the command names.
func (l *Launch) Documents(n *source.Node, what string) []*source.Node {
	file := l.Follow(n, what, job.MissingInput, source.MaxJSONBytes)
	if file == nil {
		return nil
	}
	docs, err := source.Parse(file)
	l.Unreadable(n, err)
	return docs
}

// Unreadable remarks on the error, if any, of reading or parsing a file that the command names.
func (l *Launch) Unreadable(n *source.Node, err error) {
	if placed, ok := errors.AsType[*source.Error](err); ok {
		l.Fail(job.BadValue, placed.At, placed.Message, placed.Remedy)
	} else if err != nil {
		l.Doubt(job.Placeholder, n.At, n.Text+" cannot be read, so it was not checked: "+err.Error(), "")
	}
}

// Unseen stands for a launch whose request is in a file that could not be read.
func (l *Launch) Unseen(engine job.Engine) *job.Group {
	elsewhere := &job.Resources{At: l.At, Elsewhere: job.Imply("a file that could not be read", l.At, "")}
	j := &job.Job{Name: l.In.JobName(), At: l.At, Engine: engine, Pools: []*job.Pool{{Options: []*job.Resources{elsewhere}}}}
	return &job.Group{Name: j.Name, Jobs: []*job.Job{j}}
}
