package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Word is an expanded argument that knows where each part of it was written, through variables too.
// What could not be expanded stays in it as it was written, and so reads as a placeholder.
type Word struct {
	Text string
	At   source.Span

	literals []literal
}

// literal is a run of Text that stands in the script letter for letter.
type literal struct {
	offset int
	at     source.Span
}

func (w *Word) add(other Word) {
	for _, l := range other.literals {
		w.literals = append(w.literals, literal{len(w.Text) + l.offset, l.at})
	}
	w.Text += other.Text
}

// Written returns the word that stands in a span letter for letter.
func Written(at source.Span) Word { return Word{at.Text(), at, []literal{{0, at}}} }

// Slice returns a part of the word, placed at its own letters if they are written in one piece.
func (w Word) Slice(start, end int) Word {
	part := Word{Text: w.Text[start:end], At: w.At}
	for _, l := range w.literals {
		from, to := max(start, l.offset), min(end, l.offset+l.at.End-l.at.Start)
		if from >= to {
			continue
		}
		at := l.at.File.Span(l.at.Start+from-l.offset, l.at.Start+to-l.offset)
		part.literals = append(part.literals, literal{from - start, at})
		if to-from == end-start {
			part.At = at
		}
	}
	if len(part.literals) > 0 && part.At == w.At && w.At.Start <= part.literals[0].at.Start && part.literals[0].at.End <= w.At.End {
		part.At.Start = part.literals[0].at.Start
	}
	return part
}

// Cut is strings.Cut for a word.
func (w Word) Cut(separator string) (before, after Word, found bool) {
	i := strings.Index(w.Text, separator)
	if i < 0 {
		return w, Word{At: w.At}, false
	}
	return w.Slice(0, i), w.Slice(i+len(separator), len(w.Text)), true
}

// Split is strings.Split for a word.
func (w Word) Split(separator string) []Word {
	return w.locate(strings.Split(w.Text, separator), len(separator))
}

// Fields is strings.Fields for a word.
func (w Word) Fields() []Word { return w.locate(strings.Fields(w.Text), 0) }

// locate returns the parts of the word that have some texts, which stand in it in order and at least gap bytes apart.
func (w Word) locate(texts []string, gap int) (parts []Word) {
	from := 0
	for _, text := range texts {
		start := from + strings.Index(w.Text[from:], text)
		parts = append(parts, w.Slice(start, start+len(text)))
		from = start + len(text) + gap
	}
	return parts
}

// Unquoted drops the quotes of a word that a program takes apart again.
func (w Word) Unquoted() Word {
	bare := Word{At: w.At}
	for _, outer := range w.Split(`"`) {
		for _, part := range outer.Split("'") {
			bare.add(part)
		}
	}
	return bare
}

// Node returns the word as a value of a document.
func (w Word) Node() *source.Node { return source.Text(w.Text, w.Slice(0, len(w.Text)).At) }

// Prefixed returns the word with text before it that is written nowhere.
func (w Word) Prefixed(text string) Word {
	prefixed := Word{Text: text, At: w.At}
	prefixed.add(w)
	return prefixed
}

// Texts returns the text of each word.
func Texts(words []Word) []string { return prose.Names(words, func(w Word) string { return w.Text }) }

// Quote puts a text in single quotes, which every POSIX shell reads back as it was.
// syntax.Quote will not do: it refuses a line break for sh, and writes $'...' for bash.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Join writes words as one command line, quoting those that need it.
func Join(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !isPlain(word) {
			quoted[i] = Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// isPlain reports whether a word means the same without quotes.
func isPlain(word string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+.,:/@%"
	return word != "" && strings.TrimLeft(word, plain) == ""
}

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
