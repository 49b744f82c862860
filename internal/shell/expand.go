package shell

import (
	"cmp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// substitution stands for the output of a command, or for arithmetic on what is not known.
const substitution = "$(...)"

// expansion builds the fields of one word.
type expansion struct {
	*script
	at     source.Span
	fields []Word
	open   bool // the last field may still grow
}

// fields expands a word as an argument, in which unquoted variables are split.
func (s *script) fields(w *syntax.Word) []Word { return s.expand(w, false) }

// join expands a word as the value of an assignment.
func (s *script) join(w *syntax.Word) Word {
	var joined Word
	for i, field := range s.expand(w, true) {
		if i > 0 {
			joined.Text += " "
		}
		joined.add(field)
	}
	return joined
}

func (s *script) expand(w *syntax.Word, whole bool) []Word {
	if w == nil {
		return nil
	}
	e := expansion{script: s, at: s.span(w)}
	for _, part := range w.Parts {
		e.part(part, false, whole)
	}
	return e.fields
}

func (e *expansion) add(w Word) {
	if !e.open {
		e.fields = append(e.fields, Word{At: e.at})
		e.open = true
	}
	e.expanded += len(w.Text)
	if e.expanded <= source.MaxOtherBytes {
		e.fields[len(e.fields)-1].add(w)
	}
}

// document expands a here-document, in which quotes are text.
func (s *script) document(w *syntax.Word) string {
	e := expansion{script: s}
	for _, part := range w.Parts {
		e.part(part, true, true)
	}
	return strings.Join(Texts(e.fields), "")
}

var braces = lazyregexp.New(`\{[^{}]*(\.\.|,)[^{}]*\}`)

func (e *expansion) part(part syntax.WordPart, quoted, whole bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		if at := e.span(part); !whole && braces().MatchString(at.Text()) {
			e.add(Word{Text: "$(" + at.Text() + ")"}) // several words, none of which is as written
		} else {
			e.unescape(at, quoted)
		}
	case *syntax.SglQuoted:
		at := e.span(part)
		e.add(Written(e.file.Span(at.Start+strings.Index(at.Text(), "'")+1, at.End-1)))
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			e.add(Word{})
		}
		for _, inner := range part.Parts {
			e.part(inner, true, true)
		}
	case *syntax.ParamExp:
		e.variable(part, whole)
	case *syntax.ArithmExp:
		text, _ := e.compute(part)
		e.add(Word{Text: cmp.Or(text, substitution)})
	default:
		e.add(Word{Text: substitution})
	}
}

// unescape adds literal text without its backslashes and line continuations.
func (e *expansion) unescape(at source.Span, quoted bool) {
	start := at.Start
	for i := at.Start; i < at.End-1; i++ {
		rest := e.file.Text[i+1 : at.End]
		if e.file.Text[i] != '\\' || quoted && !strings.ContainsAny(rest[:1], "$`\"\\\r\n") {
			continue
		}
		e.add(Written(e.file.Span(start, i)))
		i++ // to the escaped character, which stays unless it ends the line
		start = i
		if strings.HasPrefix(rest, "\r\n") {
			start += 2
		} else if rest[0] == '\n' {
			start++
		}
	}
	// A carriage return before the end of a line is the editor's, and no part of the word.
	e.add(Written(e.file.Span(start, start+len(strings.TrimSuffix(e.file.Text[start:at.End], "\r")))))
}

func (e *expansion) variable(p *syntax.ParamExp, whole bool) {
	values, known := e.lookUp(p)
	if !known {
		e.add(Word{Text: "${" + strings.Trim(strings.Fields(e.span(p).Text() + " _")[0], "${}") + "}"})
		return
	}
	for i, value := range values {
		e.open = e.open && i == 0
		if whole {
			e.add(value)
			continue
		}
		for n, field := range value.Fields() {
			e.open = e.open && n == 0 && strings.HasPrefix(value.Text, field.Text)
			e.add(field)
		}
		e.open = e.open && strings.TrimRight(value.Text, " \t\n") == value.Text
	}
}

// lookUp follows $X, "${X[@]}", the forms with a default, and those that cut or replace. Any other form is not known.
func (s *script) lookUp(p *syntax.ParamExp) (values []Word, known bool) {
	switch {
	case p.Param == nil || p.Excl:
		return nil, false
	case p.Length || p.Slice != nil || p.Repl != nil || hasOperator(p, "%", "%%", "#", "##", "^", "^^", ",", ",,"):
		text, known := s.compute(p)
		return []Word{{Text: text}}, known
	}
	name := p.Param.Value
	values, known = s.valuesOf(name)
	switch {
	case known && name == "@":
		return values, true
	case p.Index != nil:
		return values, known && s.span(p.Index).Text() == "@"
	}
	values = values[:min(len(values), 1)]
	if !hasOperator(p, "-", ":-", "=", ":=") {
		return values, known && (p.Exp == nil || hasOperator(p, "?", ":?"))
	}
	if isEmpty := len(values) == 0 || values[0].Text == ""; !known || isEmpty && hasOperator(p, ":-", ":=") {
		values = []Word{s.join(p.Exp.Word)}
	}
	if hasOperator(p, "=", ":=") {
		s.set(name, values)
	}
	return values, true
}

// valuesOf returns a function's arguments, a variable of the script's, or one of the environment.
func (s *script) valuesOf(name string) (values []Word, known bool) {
	if name == "@" {
		return s.arguments, s.arguments != nil
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(s.arguments) {
		return s.arguments[n-1 : n], true
	}
	if values, known = s.variables[name]; known {
		return values, true
	}
	if text, ok := s.env(name); ok && syntax.ValidName(name) {
		return []Word{{Text: text}}, true
	}
	return nil, false
}

// compute has the library expand ${ZONE%-*} or $((2*N)), if all that goes into it is known. The result is written nowhere.
// The library cannot do the rest of this file's work, as it keeps no positions and has no value that is unknown.
func (s *script) compute(part syntax.WordPart) (text string, known bool) {
	const longest = 256 // of the expression and of each value, as a replacement multiplies them
	written := s.span(part).Text()
	if len(written) > longest || placeholder().MatchString(written) {
		return "", false
	}
	for p := range nodes[*syntax.ParamExp](part) {
		if p.Index != nil || p != part && (p.Repl != nil || p.Exp != nil) {
			return "", false
		}
	}
	known = true
	env := expand.FuncEnviron(func(name string) string {
		values, _ := s.valuesOf(name)
		if len(values) == 1 && name != "@" && len(values[0].Text) <= longest && !field.IsPlaceholder(values[0].Node()) {
			return values[0].Text
		}
		known = known && name == "IFS"
		return ""
	})
	text, err := expand.Literal(&expand.Config{Env: env}, &syntax.Word{Parts: []syntax.WordPart{part}})
	if !known || err != nil {
		return "", false
	}
	return text, true
}
