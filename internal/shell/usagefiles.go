package shell

import (
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Write is a redirection or a tee to a path that is known.
type Write struct {
	Path    string
	Appends bool
	// Always means that no condition, loop or function stands around it.
	Always bool
}

// Below returns what follows a variable's StandIn in the path, such as /all.csv.
func (w Write) Below(variable string) (suffix string, ok bool) {
	suffix, ok = strings.CutPrefix(w.Path, StandIn(variable))
	return filepath.ToSlash(suffix), ok && !strings.Contains(suffix, standInMark)
}

func (r *taskReader) noteRedirects(redirects []*syntax.Redirect, isAlways bool) {
	for _, redirect := range redirects {
		appends := redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll
		if appends || redirect.Op == syntax.RdrOut || redirect.Op == syntax.RdrAll {
			r.noteWrite(redirect.Word, appends, isAlways)
		}
	}
}

func (r *taskReader) noteWrite(word *syntax.Word, appends, isAlways bool) {
	if path, ok := r.path(word, expand.Literal); ok {
		r.Writes = append(r.Writes, Write{Path: path, Appends: appends, Always: isAlways})
	}
}

func (r *taskReader) noteTouched(words []*syntax.Word) {
	for _, word := range words {
		if path, ok := r.path(word, expand.Literal); ok {
			r.Touched = append(r.Touched, path)
		}
	}
}
