// Package shell lists the commands of a script, with its variables expanded. It never runs anything.
package shell

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Command is one simple command, wherever in the script it stands.
type Command struct {
	Words []Word
	// Dir is where the script has changed to, or "" for where it started. DirUnknown means that it cannot be told.
	Dir        string
	DirUnknown bool
}

type script struct {
	file      *source.File
	env       func(string) (string, bool)
	variables map[string][]Word
	current   Command
	commands  []Command
	expanded  int
}

// Commands parses a script. A variable that is not set, or is set only on some paths, stays a placeholder.
func Commands(file *source.File, env func(string) (string, bool)) ([]Command, error) {
	if len(file.Text) > source.MaxOtherBytes {
		return nil, source.Errorf(file.Span(0, 0), "the script is over the limit of %d MiB", source.MaxOtherBytes>>20)
	}
	if at := tooDeep(file.Text); at >= 0 {
		return nil, source.Errorf(file.Span(at, at+1), "the script is nested deeper than the limit of %d levels", source.MaxDepth)
	}
	tree, err := syntax.NewParser().Parse(strings.NewReader(file.Text), "")
	if broken, ok := errors.AsType[syntax.ParseError](err); ok {
		at := int(broken.Pos.Offset())
		return nil, source.Errorf(file.Span(at, at+1), "this is not a valid shell script: %s", broken.Text)
	} else if err != nil {
		return nil, source.Errorf(file.Span(0, 0), "this is not a valid bash script: %v", err)
	}
	s := &script{file: file, env: env, variables: map[string][]Word{}}
	syntax.Walk(tree, s.visit)
	if s.expanded > source.MaxOtherBytes {
		return nil, source.Errorf(file.Span(0, 0), "the script's variables expand to more than the limit of %d MiB", source.MaxOtherBytes>>20)
	}
	return s.commands, nil
}

// tooDeep returns where brackets first pass the limit, or -1. The parser has no limit of its own.
func tooDeep(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(', '{':
			if depth++; depth > source.MaxDepth {
				return i
			}
		case ')', '}':
			depth = max(depth-1, 0)
		}
	}
	return -1
}

func (s *script) span(n syntax.Node) source.Span {
	return s.file.Span(int(n.Pos().Offset()), int(n.End().Offset()))
}

// visit goes through the script in order, and returns false where it has dealt with a node's insides.
func (s *script) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.CallExpr:
		s.call(n)
	case *syntax.DeclClause:
		s.assign(n.Args)
	case *syntax.IfClause:
		s.statements(n.Cond)
		s.maybe(func() { s.statements(n.Then) })
		if n.Else != nil {
			s.maybe(func() { s.visit(n.Else) })
		}
		return false
	case *syntax.CaseItem:
		s.maybe(func() { s.statements(n.Stmts) })
		return false
	case *syntax.WhileClause:
		s.maybe(func() { s.statements(slices.Concat(n.Cond, n.Do)) })
		return false
	case *syntax.ForClause:
		if loop, ok := n.Loop.(*syntax.WordIter); ok {
			s.forget(loop.Name.Value)
		}
		s.maybe(func() { s.statements(n.Do) })
		return false
	case *syntax.FuncDecl:
		s.maybe(func() { syntax.Walk(n.Body, s.visit) })
		return false
	case *syntax.Subshell:
		s.maybe(func() { s.statements(n.Stmts) })
		return false
	case *syntax.BinaryCmd:
		syntax.Walk(n.X, s.visit)
		s.maybe(func() { syntax.Walk(n.Y, s.visit) })
		return false
	}
	return true
}

func (s *script) statements(all []*syntax.Stmt) {
	for _, statement := range all {
		syntax.Walk(statement, s.visit)
	}
}

// maybe visits a part that may not run, after which whatever it set is unknown.
func (s *script) maybe(visit func()) {
	before, dir := maps.Clone(s.variables), s.current.Dir
	visit()
	for name, value := range s.variables {
		if !slices.EqualFunc(value, before[name], func(a, b Word) bool { return a.Text == b.Text }) {
			s.forget(name)
		}
	}
	s.current.DirUnknown = s.current.DirUnknown || s.current.Dir != dir
}

func (s *script) forget(name string) { s.variables[name] = []Word{{Text: "${" + name + "}"}} }

func (s *script) assign(all []*syntax.Assign) {
	for _, a := range all {
		if a.Name == nil || a.Naked {
			continue
		}
		name, old := a.Name.Value, slices.Clone(s.variables[a.Name.Value])
		switch {
		case a.Index != nil:
			s.forget(name)
		case a.Array != nil:
			if !a.Append {
				old = nil
			}
			for _, element := range a.Array.Elems {
				old = append(old, s.fields(element.Value)...)
			}
			s.variables[name] = old
		default:
			var value Word
			if a.Append && len(old) > 0 {
				value.add(old[0])
			}
			value.add(s.join(a.Value))
			s.variables[name] = []Word{value}
		}
	}
}

func (s *script) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		s.assign(c.Assigns)
		return
	}
	command := s.current
	for _, arg := range c.Args {
		command.Words = append(command.Words, s.fields(arg)...)
	}
	if len(command.Words) == 0 {
		return
	}
	switch args := command.Words[1:]; command.Words[0].Text {
	case "cd", "pushd", "popd":
		s.changeDir(args)
	case "read", "unset", "getopts":
		for _, arg := range args {
			s.forget(arg.Text)
		}
	case "source", ".", "eval":
		for name := range s.variables {
			s.forget(name)
		}
	}
	s.commands = append(s.commands, command)
}

func (s *script) changeDir(args []Word) {
	switch {
	case len(args) != 1 || strings.ContainsAny(args[0].Text, "$`~") || args[0].Text == "-":
		s.current.DirUnknown = true
	case filepath.IsAbs(args[0].Text):
		s.current.Dir = args[0].Text
	default:
		s.current.Dir = filepath.Join(s.current.Dir, args[0].Text)
	}
}
