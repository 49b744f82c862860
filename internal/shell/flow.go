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
		s.hiding(testedIn(n.Cond...), func() {
			s.conditional(func() { s.statements(n.Then) })
			if n.Else != nil {
				s.conditional(func() { s.visit(n.Else) })
			}
		})
	case *syntax.CaseClause:
		s.hiding(variablesIn(n.Word), func() {
			for _, item := range n.Items {
				s.conditional(func() { s.statements(item.Stmts) })
			}
		})
	case *syntax.BinaryCmd:
		s.binary(n)
	case *syntax.WhileClause:
		s.conditional(func() { s.statements(slices.Concat(n.Cond, n.Do)) })
	case *syntax.ForClause:
		s.loop(n)
	case *syntax.Subshell:
		s.scoped(func() { s.statements(n.Stmts) })
	case *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.LetClause:
		s.forget(arithmeticTargets(n)...)
		return true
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
	stdin := s.current.stdin
	then := s.scoped
	if isPipe(n) {
		pipe := s.newPipe()
		s.writingTo(pipe, n.X)
		s.current.stdin = pipe
	} else {
		syntax.Walk(n.X, s.visit)
		if n.Op == syntax.OrStmt || hasTest(n.X) {
			then = s.conditional
		}
	}
	s.hiding(testedIn(n.X), func() { then(func() { syntax.Walk(n.Y, s.visit) }) })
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

// scoped visits a part after which the variables that it set are unknown. What it wrote to files holds.
func (s *script) scoped(visit func()) {
	before, dir := maps.Clone(s.assignments), s.current.Dir
	visit()
	for name, count := range s.assignments {
		if count != before[name] {
			s.forget(name)
		}
	}
	s.current.DirUnknown = s.current.DirUnknown || s.current.Dir != dir
}

// testedIn returns the variables that a condition compares. Those given to a program are not among them.
func testedIn(condition ...*syntax.Stmt) (names []string) {
	for _, statement := range condition {
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 || programOf(call) == "[" || programOf(call) == "test" {
			names = append(names, variablesIn(statement)...)
		}
	}
	return names
}

// hiding visits a branch with the variables of its test unknown, as it is meant for other values than the present ones.
func (s *script) hiding(names []string, visit func()) {
	hidden := map[string][]Word{}
	for _, name := range names {
		if values, known := s.valuesOf(name); known && len(values) > 0 && hidden[name] == nil {
			hidden[name] = values
			s.variables[name] = unknown(name)
		}
	}
	before := maps.Clone(s.assignments)
	visit()
	for name, values := range hidden {
		if s.assignments[name] == before[name] {
			s.variables[name] = values
		}
	}
}

// loop goes through a short list item by item, and through any other once.
func (s *script) loop(n *syntax.ForClause) {
	iterator, isList := n.Loop.(*syntax.WordIter)
	if !isList {
		s.forget(arithmeticTargets(n.Loop)...)
		s.conditional(func() { s.statements(n.Do) })
		return
	}
	var items []Word
	for _, item := range iterator.Items {
		items = append(items, s.fields(item)...)
	}
	s.repeats += len(items)
	anyItemHas := func(chars string) bool { return strings.ContainsAny(strings.Join(Texts(items), ""), chars) }
	if len(items) == 0 || len(items) > maxLoopItems || s.repeats > maxRepeats || anyItemHas("*?") {
		items = unknown(iterator.Name.Value)
	}
	through := s.scoped
	if body := s.span(n).Text(); anyItemHas("$") || strings.Contains(body, "continue") || strings.Contains(body, "break") {
		through = s.conditional
	}
	through(func() {
		for _, item := range items {
			s.set(iterator.Name.Value, []Word{item})
			s.statements(n.Do)
		}
	})
}

// invoke goes through a function with its arguments, or with unknown ones for nil.
func (s *script) invoke(name string, args []Word) {
	body := s.functions[name]
	s.repeats++
	if s.called[name] && s.repeats > maxRepeats {
		return
	}
	s.called[name] = true
	outer := s.arguments
	s.arguments = args
	delete(s.functions, name)
	s.scoped(func() { syntax.Walk(body, s.visit) })
	s.functions[name], s.arguments = body, outer
}

// arithmeticTargets returns the variables that arithmetic sets, as N+=1 and N++ do.
func arithmeticTargets(root syntax.Node) (names []string) {
	for node := range nodes[syntax.ArithmExpr](root) {
		var target syntax.ArithmExpr
		switch n := node.(type) {
		case *syntax.UnaryArithm:
			if n.Op == syntax.Inc || n.Op == syntax.Dec {
				target = n.X
			}
		case *syntax.BinaryArithm:
			isComparison := slices.Contains([]string{"==", "!=", "<=", ">="}, n.Op.String())
			if strings.HasSuffix(n.Op.String(), "=") && !isComparison {
				target = n.X
			}
		}
		if word, ok := target.(*syntax.Word); ok {
			names = append(names, word.Lit())
		}
	}
	return names
}

// conditional visits a part that may not run, after which what it set and what it wrote are unknown.
// Only a removal holds, as it is nearly always guarded by a test that the file is there.
func (s *script) conditional(visit func()) {
	before := s.current.writes
	s.scoped(visit)
	var changes []write
	for w := s.current.writes; w != before; w = w.previous {
		changes = append(changes, *w)
	}
	s.current.writes = before
	for _, w := range slices.Backward(changes) {
		s.record(write{path: w.path, appends: w.appends, unknown: !w.removes, removes: w.removes})
	}
}
