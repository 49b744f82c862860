package shell

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Bounds on how often loops and functions are gone through, as they multiply.
const (
	maxLoopItems = 8
	maxRepeats   = 200
)

// visit goes through the script in order, and returns false where it has dealt with a node's insides.
func (s *script) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Stmt:
		s.hereDocument(n)
		return true
	case *syntax.CallExpr:
		s.call(n)
		return true
	case *syntax.DeclClause:
		s.declare(n)
		return true
	case *syntax.IfClause:
		s.statements(n.Cond)
		s.depending(n.Cond, func() {
			if s.maybe(func() { s.statements(n.Then) }); n.Else != nil {
				s.maybe(func() { s.visit(n.Else) })
			}
		})
	case *syntax.CaseClause:
		s.depending([]*syntax.Stmt{{Cmd: &syntax.CallExpr{Args: []*syntax.Word{n.Word}}}}, func() {
			for _, item := range n.Items {
				s.maybe(func() { s.statements(item.Stmts) })
			}
		})
	case *syntax.BinaryCmd:
		syntax.Walk(n.X, s.visit)
		s.depending([]*syntax.Stmt{n.X}, func() { s.maybe(func() { syntax.Walk(n.Y, s.visit) }) })
	case *syntax.WhileClause:
		s.maybe(func() { s.statements(slices.Concat(n.Cond, n.Do)) })
	case *syntax.ForClause:
		s.loop(n)
	case *syntax.Subshell:
		s.maybe(func() { s.statements(n.Stmts) })
	case *syntax.FuncDecl:
		if n.Name != nil {
			s.functions[n.Name.Value] = n.Body
		}
	default:
		return true
	}
	return false
}

func (s *script) statements(all []*syntax.Stmt) {
	for _, statement := range all {
		syntax.Walk(statement, s.visit)
	}
}

// maybe visits a part that may not run, after which whatever it set is unknown.
func (s *script) maybe(visit func()) {
	before, dir := maps.Clone(s.assignments), s.current.Dir
	visit()
	for name, count := range s.assignments {
		if count != before[name] {
			s.forget(name)
		}
	}
	s.current.DirUnknown = s.current.DirUnknown || s.current.Dir != dir
}

// depending hides the variables that a test compares, as a branch is meant for other values than the present one.
func (s *script) depending(condition []*syntax.Stmt, visit func()) {
	hidden, before := map[string][]Word{}, maps.Clone(s.assignments)
	for _, statement := range condition {
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && statement.Position.IsValid() && len(call.Args) > 0 && call.Args[0].Lit() != "[" && call.Args[0].Lit() != "test" {
			continue
		}
		syntax.Walk(statement, func(n syntax.Node) bool {
			if p, ok := n.(*syntax.ParamExp); ok && p.Param != nil && hidden[p.Param.Value] == nil {
				if values, known := s.lookUp(&syntax.ParamExp{Param: p.Param}); known && len(values) == 1 {
					hidden[p.Param.Value] = values
					s.variables[p.Param.Value] = unknown(p.Param.Value)
				}
			}
			return true
		})
	}
	visit()
	for name, values := range hidden {
		if s.assignments[name] == before[name] {
			s.variables[name] = values
		}
	}
}

// loop goes through a short list item by item, and through any other once.
func (s *script) loop(n *syntax.ForClause) {
	var items []Word
	iterator, isList := n.Loop.(*syntax.WordIter)
	if isList {
		for _, item := range iterator.Items {
			items = append(items, s.fields(item)...)
		}
		if s.repeats += len(items); len(items) == 0 || len(items) > maxLoopItems || s.repeats > maxRepeats ||
			slices.ContainsFunc(items, func(w Word) bool { return strings.ContainsAny(w.Text, "*?") }) {
			items = unknown(iterator.Name.Value)
		}
	}
	s.maybe(func() {
		for _, item := range items {
			s.set(iterator.Name.Value, []Word{item})
			s.statements(n.Do)
		}
		if !isList {
			s.statements(n.Do)
		}
	})
}

// invoke goes through a function with its arguments, or with unknown ones for nil.
func (s *script) invoke(name string, args []Word) {
	body := s.functions[name]
	if s.repeats++; s.called[name] && s.repeats > maxRepeats {
		return
	}
	s.called[name] = true
	outer := s.arguments
	s.arguments = args
	delete(s.functions, name)
	s.maybe(func() { syntax.Walk(body, s.visit) })
	s.functions[name], s.arguments = body, outer
}

// hereDocument keeps a document's expanded text, on the lines where it stands in the script.
func (s *script) hereDocument(statement *syntax.Stmt) {
	documents := maps.Clone(s.current.Documents)
	delete(documents, "-")
	var document *source.File
	target := "-"
	for _, r := range statement.Redirs {
		switch {
		case r.Hdoc != nil:
			text := s.span(r.Hdoc).Text()
			if r.Word.Lit() != "" {
				text = s.document(r.Hdoc)
			}
			text = strings.TrimSuffix(strings.TrimRight(text, "\r\n"), s.join(r.Word).Text)
			document = &source.File{Name: s.file.Name, Text: strings.Repeat("\n", int(r.Hdoc.Pos().Line())-1) + text, Derived: true}
		case r.Op == syntax.RdrOut && strings.HasPrefix(s.span(statement).Text(), "cat"):
			target = filepath.Join(s.current.Dir, s.join(r.Word).Text)
		}
	}
	if document != nil {
		if documents == nil {
			documents = map[string]*source.File{}
		}
		documents[target] = document
	}
	s.current.Documents = documents
}
