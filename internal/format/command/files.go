package command

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// locate finds a file that the command names: beside the script, or else where the check was started.
// If there is none it says so under the given kind, and returns "".
func (l *launch) locate(n *source.Node, what string, kind job.RemarkKind) string {
	if n == nil {
		return ""
	}
	if field.IsPlaceholder(n) || job.IsURL(n.Text) || n.Text == "-" || strings.HasPrefix(n.Text, "~") {
		l.Doubt(job.Placeholder, n.At, what+" is not a path that can be followed, so it was not checked", "check that file by itself")
		return ""
	}
	name := n.Text
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.command.Dir, name)
	}
	if path := l.find(name); path != "" {
		return path
	}
	message, remedy := what+" "+n.Text+" does not exist", "correct the path, which is looked for beside the script and in the current folder"
	if l.command.DirUnknown || l.mayCreate(n) {
		l.Doubt(job.Placeholder, n.At, message+" yet, so it was not checked", remedy)
	} else {
		l.Fail(kind, n.At, message+", so the launch fails", remedy)
	}
	return ""
}

// find returns where a path of the script leads, or "".
func (l *launch) find(name string) string {
	for _, path := range []string{job.PathFrom(l.in.File, name), name} {
		if _, err := fs.Stat(l.in.Files, path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

// mayCreate reports whether the script, before the launch, redirects output or runs anything that could write the file.
func (l *launch) mayCreate(n *source.Node) bool {
	for line := range strings.Lines(l.in.File.Text[:l.at.Start]) {
		line = strings.TrimSpace(line)
		first, _, _ := strings.Cut(line, " ")
		inert := line == "" || strings.Contains(first, "=") || slices.Contains(strings.Fields("set export readonly local cd echo"), first) || line[0] == '-'
		if !strings.HasPrefix(line, "#") && (!inert || strings.Contains(line, ">") || strings.Contains(line, "$(")) {
			return true
		}
	}
	return filepath.IsAbs(n.Text) // of another machine, perhaps
}

// follow reads a file that the command names, as the script has left it by then, or returns nil.
func (l *launch) follow(n *source.Node, what string, kind job.RemarkKind, limit int64) *source.File {
	if file, isWhole := l.followInPart(n, what, kind, limit); isWhole {
		return file
	}
	return nil
}

// followInPart also returns the parts that are known of a file that the script writes.
func (l *launch) followInPart(n *source.Node, what string, kind job.RemarkKind, limit int64) (file *source.File, isWhole bool) {
	if n == nil {
		return nil, false
	}
	if contents := l.command.Contents(n.Text); contents.Changed {
		if file, isWhole = l.written(contents, limit); !isWhole {
			l.Doubt(job.Placeholder, n.At, what+" is changed before the launch, and not all that it then holds can be told",
				"write the file beforehand to have it checked whole")
		}
		return file, isWhole
	}
	path := l.locate(n, what, kind)
	if path == "" {
		return nil, false
	}
	file, err := l.in.Open(path, limit)
	l.unreadable(n, err)
	return file, true
}

// written puts a file together from what the script wrote and what it copied. It is nil if nothing is known.
func (l *launch) written(contents shell.Contents, limit int64) (file *source.File, isWhole bool) {
	var parts []*source.File
	isWhole = !contents.Partial
	for _, piece := range contents.Pieces {
		if piece.Text != nil {
			parts = append(parts, piece.Text)
		} else if part, err := l.in.Open(cmp.Or(l.find(piece.Path), piece.Path), limit); err == nil {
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
	return source.Concat(l.in.File.Name, parts...), isWhole
}

// standardInput returns what the command is fed, or nil if that is not known.
func (l *launch) standardInput() *source.File {
	if file, isWhole := l.written(l.command.Contents("-"), source.MaxOtherBytes); isWhole {
		return file
	}
	return nil
}

// documents reads a file of JSON or YAML that the command names.
func (l *launch) documents(n *source.Node, what string) []*source.Node {
	file := l.follow(n, what, job.MissingInput, source.MaxJSONBytes)
	if file == nil {
		return nil
	}
	docs, err := source.Parse(file)
	l.unreadable(n, err)
	return docs
}

func (l *launch) unreadable(n *source.Node, err error) {
	if placed, ok := errors.AsType[*source.Error](err); ok {
		l.Fail(job.BadValue, placed.At, placed.Message, placed.Remedy)
	} else if err != nil {
		l.Doubt(job.Placeholder, n.At, n.Text+" cannot be read, so it was not checked: "+err.Error(), "")
	}
}

// unseen stands for a launch whose request is in a file that could not be read.
func (l *launch) unseen(format job.Format, engine job.Engine) *job.Group {
	elsewhere := &job.Resources{At: l.at, Elsewhere: job.Imply("a file that could not be read", l.at, "")}
	j := &job.Job{Name: l.in.JobName(), At: l.at, Pools: []*job.Pool{{Options: []*job.Resources{elsewhere}}}}
	j.SetEngine(engine)
	return &job.Group{Name: j.Name, Format: format, Jobs: []*job.Job{j}}
}
