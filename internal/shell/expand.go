package shell

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// substitution stands for the output of a command, or for arithmetic.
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
		e.fields, e.open = append(e.fields, Word{At: e.at}), true
	}
	if e.expanded += len(w.Text); e.expanded <= source.MaxOtherBytes {
		e.fields[len(e.fields)-1].add(w)
	}
}

// document expands a here-document, in which quotes are text.
func (s *script) document(w *syntax.Word) string {
	e := expansion{script: s}
	for _, part := range w.Parts {
		e.part(part, true, true)
	}
	var text strings.Builder
	for _, field := range e.fields {
		text.WriteString(field.Text)
	}
	return text.String()
}

var braces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}]*(\.\.|,)[^{}]*\}`) })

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
		if i, start = i+1, i+1; strings.HasPrefix(rest, "\r\n") {
			i, start = i+1, start+2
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

// lookUp follows $X, "${X[@]}" and the forms with a default. Any other form is not known.
func (s *script) lookUp(p *syntax.ParamExp) (values []Word, known bool) {
	if p.Param == nil || p.Length || p.Excl || p.Slice != nil || p.Repl != nil {
		return nil, false
	}
	name := p.Param.Value
	if n, err := strconv.Atoi(name); s.arguments != nil && name == "@" {
		return s.arguments, true
	} else if err == nil && n >= 1 && n <= len(s.arguments) {
		return s.arguments[n-1 : n], p.Exp == nil || s.arguments[n-1].Text != ""
	}
	values, known = s.variables[name]
	if text, ok := s.env(name); ok && !known && syntax.ValidName(name) {
		values, known = []Word{{Text: text}}, true
	}
	if p.Index != nil {
		return values, known && s.span(p.Index).Text() == "@"
	}
	values = values[:min(len(values), 1)]
	if p.Exp == nil {
		return values, known
	}
	switch op := p.Exp.Op; op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		orNull := op == syntax.DefaultUnsetOrNull || op == syntax.AssignUnsetOrNull
		if !known || orNull && (len(values) == 0 || values[0].Text == "") {
			values = []Word{s.join(p.Exp.Word)}
		}
		if op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			s.set(name, values)
		}
		return values, true
	default:
		return values, known && (op == syntax.ErrorUnset || op == syntax.ErrorUnsetOrNull)
	}
}
