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
	return ok && slices.ContainsFunc(slices.Collect(syntax.Preorder(file)), handlesFailure)
}

func handlesFailure(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.BinaryCmd:
		return n.Op == syntax.OrStmt && runsProgram(n.X) && !slices.Contains(programsIn(n.Y), "exit")
	case *syntax.IfClause:
		return slices.ContainsFunc(n.Cond, runsProgram)
	case *syntax.WhileClause:
		return slices.ContainsFunc(n.Cond, runsProgram)
	case *syntax.CallExpr:
		return programOf(n) == "set" && len(n.Args) > 1 && strings.HasPrefix(n.Args[1].Lit(), "+") && strings.Contains(n.Args[1].Lit(), "e")
	}
	return false
}

// runsProgram is false for a statement that only tests something, and so prints no error.
func runsProgram(stmt *syntax.Stmt) bool {
	tests := []string{"[", "test", "true", "false", ":", "read", "command", "grep"}
	return slices.ContainsFunc(programsIn(stmt), func(name string) bool { return !slices.Contains(tests, name) })
}
