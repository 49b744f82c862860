package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Splice replaces a text, wherever it stands in a script, by a variable's expansion, quoted as that place needs.
// Outside quotes the expansion is split into words if the text has several.
// It returns false where nothing is expanded, as under <<'END'.
func Splice(text, old, variable string) (spliced string, expands bool) {
	file := &source.File{Text: text}
	tree, err := parse(file)
	if err != nil {
		return text, false
	}
	expansion := "${" + variable + "}"
	var out strings.Builder
	for done := 0; ; {
		before, _, found := strings.Cut(text[done:], old)
		if !found {
			return out.String() + before, true
		}
		at := file.Span(done+len(before), done+len(before)+len(old))
		done = at.End
		switch quoting := quotingAt(tree, at); {
		case quoting == verbatim:
			return text, false
		case quoting == singleQuoted:
			// The quotes are closed and opened again, unless they start or end here anyway.
			before, starts := strings.CutSuffix(before, "'")
			out.WriteString(before)
			if !starts {
				out.WriteString("'")
			}
			out.WriteString(`"` + expansion + `"`)
			if text[done] == '\'' {
				done++
			} else {
				out.WriteString("'")
			}
		case quoting == doubleQuoted || strings.Contains(old, " "):
			out.WriteString(before + expansion)
		default:
			out.WriteString(before + `"` + expansion + `"`)
		}
	}
}

type quoting int

const (
	unquoted quoting = iota
	singleQuoted
	doubleQuoted // or in a here-document that is expanded
	verbatim
)

// quotingAt returns that of the innermost part of the script around a place.
func quotingAt(tree *syntax.File, at source.Span) (q quoting) {
	for node := range syntax.Preorder(tree) {
		if r, ok := node.(*syntax.Redirect); ok && r.Hdoc != nil && spanOf(at.File, r.Hdoc).Contains(at) {
			if strings.ContainsAny(spanOf(at.File, r.Word).Text(), `'"\`) {
				return verbatim
			}
			q = doubleQuoted
		}
		if !spanOf(at.File, node).Contains(at) {
			continue
		}
		switch node.(type) {
		case *syntax.SglQuoted:
			q = singleQuoted
		case *syntax.DblQuoted:
			q = doubleQuoted
		case *syntax.CmdSubst:
			q = unquoted
		}
	}
	return q
}
