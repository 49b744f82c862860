package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Splice replaces a text, wherever it stands in a script, by a variable's expansion, quoted as that place needs.
// Outside quotes the expansion is split into words if the text has several. It returns false where nothing is expanded, as under <<'END'.
func Splice(text, old, variable string) (spliced string, expands bool) {
	s := script{file: &source.File{Text: text}}
	tree, err := parse(s.file)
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
		at := s.file.Span(done+len(before), done+len(before)+len(old))
		done = at.End
		switch quoting := s.quotingAt(tree, at); {
		case quoting == verbatim:
			return text, false
		case quoting == singleQuoted:
			// The quotes are closed and opened again, unless they start or end here anyway.
			before, starts := strings.CutSuffix(before, "'")
			if out.WriteString(before); !starts {
				out.WriteString("'")
			}
			if out.WriteString(`"` + expansion + `"`); text[done] == '\'' {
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

// IsPlainScript reports whether a shell runs a task's script: its first line names one, or no program.
func IsPlainScript(text string) bool {
	return !strings.HasPrefix(text, "#!") || IsScript(&source.File{Text: text})
}

type quoting int

const (
	unquoted quoting = iota
	singleQuoted
	doubleQuoted // or in a here-document that is expanded
	verbatim
)

// quotingAt returns that of the innermost part of the script around a place.
func (s *script) quotingAt(tree *syntax.File, at source.Span) (q quoting) {
	for node := range syntax.Preorder(tree) {
		if r, ok := node.(*syntax.Redirect); ok && r.Hdoc != nil && s.span(r.Hdoc).Contains(at) {
			if q = doubleQuoted; strings.ContainsAny(s.span(r.Word).Text(), `'"\`) {
				return verbatim
			}
		}
		if !s.span(node).Contains(at) {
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
