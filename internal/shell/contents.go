package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/source"
)

// write is one change to a file or a pipe. Each links to the one before, so a command keeps the state that it ran in.
type write struct {
	previous *write
	path     string // or a pattern, for what is removed or unknown
	appends  bool

	// At most one of these is set. With none, the file is emptied.
	removes bool
	text    *source.File
	copied  string // the path whose contents it gets
	unknown bool
}

// Contents is what a file holds when a command runs.
type Contents struct {
	// Changed is false for a file that the script has left alone.
	Changed bool
	Pieces  []Piece
	// Partial means that the file holds more than its pieces, which cannot be told.
	Partial bool
}

// Piece is a text that the script wrote, or else what a path held before the script started.
type Piece struct {
	Text *source.File
	Path string
	// MayLack means that the script appends to the path, which so need not exist.
	MayLack bool
}

// Contents follows the script's writes to a file that the command names. "-" is its standard input.
func (c Command) Contents(name string) Contents {
	path := c.path(name)
	if name == "-" {
		path = c.stdin
	}
	if path == "" {
		return Contents{}
	}
	const maxSteps = 1_000_000 // copies of copies multiply
	t := tracer{steps: maxSteps}
	t.trace(c.writes, path)
	slices.Reverse(t.Pieces)
	t.Changed = t.Changed || name == "-"
	return t.Contents
}

// path is relative to where the script started, unless it is absolute.
func (c Command) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(c.Dir, name)
}

type tracer struct {
	Contents
	steps, bytes int
}

// trace gathers a file's pieces from the last to the first.
func (t *tracer) trace(last *write, path string) {
	isAppendedTo := false
	for w := last; w != nil; w = w.previous {
		t.steps--
		if t.steps < 0 || t.bytes > source.MaxOtherBytes {
			t.Changed, t.Partial = true, true
			return
		}
		isSame := w.path == path || (w.removes || w.unknown) && covers(w.path, path)
		if !isSame && !mayBeSame(w.path, path) {
			continue
		}
		t.Changed = true
		switch {
		case w.unknown || !isSame:
			t.Partial = true
		case w.text != nil:
			t.Pieces = append(t.Pieces, Piece{Text: w.text})
			t.bytes += len(w.text.Text)
		case w.copied != "":
			t.trace(w.previous, w.copied)
		}
		if !w.appends {
			return
		}
		isAppendedTo = true
	}
	t.Pieces = append(t.Pieces, Piece{Path: path, MayLack: isAppendedTo})
}

// covers reports whether a path is under a folder, or matches a pattern.
func covers(pattern, path string) bool {
	matches, _ := filepath.Match(pattern, path)
	return matches || strings.HasPrefix(path, pattern+string(filepath.Separator))
}

// mayBeSame reports whether two paths have one name, in folders that cannot be compared.
func mayBeSame(a, b string) bool {
	return filepath.Base(a) == filepath.Base(b) && (filepath.IsAbs(a) != filepath.IsAbs(b) || strings.Contains(a+b, "$"))
}
