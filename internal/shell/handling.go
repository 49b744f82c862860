package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// HandlesFailures reports whether a script goes on after a program of its own has failed, as with `try || true`.
// The last error in its output then need not be the one that ended it.
func HandlesFailures(script string) bool {
	file, ok := parseTask(script)
	if !ok {
		return false
	}
	for node := range syntax.Preorder(file) {
		if handlesFailure(node) {
			return true
		}
	}
	return false
}

func handlesFailure(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.BinaryCmd:
		return n.Op == syntax.OrStmt && runsProgram(n.X) && !slices.Contains(commandsOf(n.Y), "exit")
	case *syntax.IfClause:
		return slices.ContainsFunc(n.Cond, runsProgram)
	case *syntax.WhileClause:
		return slices.ContainsFunc(n.Cond, runsProgram)
	case *syntax.CallExpr:
		return len(n.Args) > 1 && n.Args[0].Lit() == "set" && strings.HasPrefix(n.Args[1].Lit(), "+") && strings.Contains(n.Args[1].Lit(), "e")
	}
	return false
}

// runsProgram is false for a statement that only tests something, and so prints no error.
func runsProgram(stmt *syntax.Stmt) bool {
	tests := []string{"[", "test", "true", "false", ":", "read", "command", "grep"}
	return slices.ContainsFunc(commandsOf(stmt), func(name string) bool { return !slices.Contains(tests, name) })
}

func commandsOf(stmt *syntax.Stmt) (names []string) {
	for node := range syntax.Preorder(stmt) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			names = append(names, call.Args[0].Lit())
		}
	}
	return names
}
