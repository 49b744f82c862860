package shell

import (
	"path/filepath"
	"regexp"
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

// Removal is an rm that a script runs whenever it runs to its end.
type Removal struct {
	Pattern   string
	Recursive bool
	ByTask    bool // the pattern is made from a variable of the task's own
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

var findsEverything = regexp.MustCompile(`^(-mindepth 1 )?(-type f )?-delete$`)

// noteRemovals reads the arguments of rm or find.
func (r *taskReader) noteRemovals(program string, args []*syntax.Word) {
	options, targets := splitOptions(args)
	recursive := hasOption(options, "rR", "--recursive")
	if program == "find" {
		if len(args) < 2 || !findsEverything.MatchString(literals(args[1:])) {
			return
		}
		targets, recursive = args[:1], true
	}
	for _, word := range targets {
		if pattern, ok := r.path(word, expand.Pattern); ok {
			r.Removals = append(r.Removals, Removal{Pattern: pattern, Recursive: recursive, ByTask: r.isOwn(word)})
		}
	}
}

func literals(words []*syntax.Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Lit()
	}
	return strings.Join(texts, " ")
}
