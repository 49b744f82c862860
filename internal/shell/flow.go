package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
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
		s.redirected(n)
	case *syntax.CmdSubst:
		s.writingTo("", n.Stmts...)
	case *syntax.ProcSubst:
		s.writingTo("", n.Stmts...)
	case *syntax.CallExpr:
		s.call(n)
		return true
	case *syntax.DeclClause:
		s.declare(n)
		return true
	case *syntax.IfClause:
		s.statements(n.Cond)
		s.depending(n.Cond, func() {
			if s.perhaps(func() { s.statements(n.Then) }); n.Else != nil {
				s.perhaps(func() { s.visit(n.Else) })
			}
		})
	case *syntax.CaseClause:
		s.depending([]*syntax.Stmt{{Cmd: &syntax.CallExpr{Args: []*syntax.Word{n.Word}}}}, func() {
			for _, item := range n.Items {
				s.perhaps(func() { s.statements(item.Stmts) })
			}
		})
	case *syntax.BinaryCmd:
		s.binary(n)
	case *syntax.WhileClause:
		s.perhaps(func() { s.statements(slices.Concat(n.Cond, n.Do)) })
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

func (s *script) writingTo(path string, all ...*syntax.Stmt) {
	outer := s.stdout
	s.stdout = path
	s.statements(all)
	s.stdout = outer
}

// binary takes what follows && to run unless that follows a test, as a script expects its other commands to succeed.
func (s *script) binary(n *syntax.BinaryCmd) {
	stdin, then := s.current.stdin, s.maybe
	if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
		pipe := s.newPipe()
		s.writingTo(pipe, n.X)
		s.current.stdin = pipe
	} else {
		if syntax.Walk(n.X, s.visit); n.Op == syntax.OrStmt || hasTest(n.X) {
			then = s.perhaps
		}
	}
	s.depending([]*syntax.Stmt{n.X}, func() { then(func() { syntax.Walk(n.Y, s.visit) }) })
	s.current.stdin = stdin
}

func hasTest(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return hasTest(command.X) || hasTest(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && slices.Contains([]string{"", "[", "test", "grep", "command", "which"}, command.Args[0].Lit())
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	}
	return false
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
	body := s.span(n).Text()
	isExact := !strings.Contains(body, "continue") && !strings.Contains(body, "break")
	iterator, isList := n.Loop.(*syntax.WordIter)
	if isList {
		for _, item := range iterator.Items {
			items = append(items, s.fields(item)...)
		}
		if s.repeats += len(items); len(items) == 0 || len(items) > maxLoopItems || s.repeats > maxRepeats ||
			slices.ContainsFunc(items, func(w Word) bool { return strings.ContainsAny(w.Text, "*?") }) {
			items, isExact = unknown(iterator.Name.Value), false
		}
	}
	through := s.perhaps
	if isList && isExact && !slices.ContainsFunc(items, func(w Word) bool { return strings.Contains(w.Text, "$") }) {
		through = s.maybe
	}
	through(func() {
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
