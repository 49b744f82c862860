package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// certainty is how sure it is that a statement runs.
type certainty struct {
	inBlock  bool // it does if its own block gets that far, so what it sets holds for the rest of that
	inTask   bool // it does if the task gets that far
	succeeds bool // the task fails if it does
	always   bool // see unconditional
}

// read takes how sure it is that the script is called.
func (r *taskReader) read(script string, called certainty) bool {
	tree, ok := parseTask(script)
	if !ok {
		return false
	}
	// Only a script whose failure fails the task is sure not to have stopped half-way.
	r.readBlock(tree.Stmts, called.inTask && called.succeeds, called.always)
	return true
}

func (r *taskReader) readBlock(stmts []*syntax.Stmt, runs, isAlways bool) {
	always := map[*syntax.Stmt]bool{}
	for _, stmt := range unconditional(stmts) {
		always[stmt] = isAlways
	}
	for _, top := range stmts {
		certain, inner := map[*syntax.Stmt]bool{}, map[*syntax.Stmt]func(){}
		r.markCertain(top, certain)
		syntax.Walk(top, func(node syntax.Node) bool {
			stmt, isStmt := node.(*syntax.Stmt)
			if readInner := inner[stmt]; readInner != nil {
				readInner()
				return false
			}
			r.noteVariables(node)
			r.noteCompound(node)
			if isStmt {
				at := certainty{
					inBlock: certain[stmt], inTask: runs && certain[stmt], succeeds: r.StopsOnError && isLast(top, stmt), always: always[stmt],
				}
				r.statement(stmt, at)
				r.planInner(stmt.Cmd, at.inTask, inner)
			}
			return true
		})
		runs = runs && !mayReturn(top)
	}
}

// planInner has each block of a compound command read as a whole, when the walk comes to its first statement.
func (r *taskReader) planInner(command syntax.Command, runs bool, inner map[*syntax.Stmt]func()) {
	plan := func(block []*syntax.Stmt, runs bool) {
		for _, stmt := range block {
			inner[stmt] = func() {}
		}
		if len(block) > 0 {
			inner[block[0]] = func() { r.readInner(block, runs) }
		}
	}
	switch command := command.(type) {
	case *syntax.IfClause:
		plan(command.Then, runs && len(command.Cond) == 1 && r.cannotFail(command.Cond[0]))
		for branch := command.Else; branch != nil; branch = branch.Else {
			plan(branch.Then, false)
		}
	case *syntax.Subshell:
		plan(command.Stmts, false)
	case *syntax.Block:
		plan(command.Stmts, false)
	case *syntax.ForClause:
		plan(command.Do, false)
	case *syntax.WhileClause:
		plan(command.Do, false)
	}
}

// readInner reads a block, after which whatever it has changed is not known.
func (r *taskReader) readInner(block []*syntax.Stmt, runs bool) {
	variables, dir := maps.Clone(r.Variables), r.Dir
	r.readBlock(block, runs, false)
	maps.DeleteFunc(r.Variables, func(name, value string) bool { return variables[name] != value })
	if r.Dir != dir {
		r.Dir = ""
	}
}

// markCertain marks the commands of a statement that run if its block gets that far. It reports whether the statement is no condition.
func (r *taskReader) markCertain(stmt *syntax.Stmt, certain map[*syntax.Stmt]bool) bool {
	if stmt.Background {
		return false
	}
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
		isChain := chain.Op == syntax.AndStmt || chain.Op == syntax.OrStmt
		return isChain && r.markCertain(chain.X, certain) && chain.Op == syntax.AndStmt && r.markCertain(chain.Y, certain)
	}
	certain[stmt] = true
	return r.cannotFail(stmt)
}

// isLast holds for the command whose status is the statement's, and so stops a shell under -e.
func isLast(top, stmt *syntax.Stmt) bool {
	chain, isChain := top.Cmd.(*syntax.BinaryCmd)
	return !stmt.Negated && (top == stmt || isChain && chain.Y == stmt)
}

// cannotFail holds for the commands that scripts put before && and do not mean as conditions.
func (r *taskReader) cannotFail(stmt *syntax.Stmt) bool {
	if stmt.Negated {
		return false
	}
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall {
		_, declares := stmt.Cmd.(*syntax.DeclClause)
		return declares || r.isTestForFolder(stmt.Cmd)
	}
	if len(call.Args) == 0 {
		return !slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool {
			_, isKnown := r.value(a.Value, expand.Literal)
			return !isKnown
		})
	}
	options, operands := splitOptions(call.Args[1:])
	switch call.Args[0].Lit() {
	case "cd":
		return len(operands) == 1 && r.isFolder(operands[0])
	case "mkdir":
		return hasOption(options, "p", "--parents")
	case "rm":
		return hasOption(options, "f", "--force")
	}
	return r.isTestForFolder(call)
}

// mayReturn holds for a statement that can end a sourced script.
func mayReturn(stmt *syntax.Stmt) (found bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		found = found || programOf(node) == "return"
		_, isFunction := node.(*syntax.FuncDecl)
		return !isFunction
	})
	return found
}

// noteFlow takes on a builtin that changes how the rest of the script runs.
func (r *taskReader) noteFlow(builtin string, args []*syntax.Word, at certainty) {
	options, operands := splitOptions(args)
	switch builtin {
	case "exit":
		status, _ := strconv.Atoi(literals(args))
		r.inDoubt = r.inDoubt || status == 0
	case "trap":
		if len(args) > 0 {
			action, _ := r.value(args[0], expand.Literal)
			r.inDoubt = r.inDoubt || strings.Contains(action, "exit 0")
		}
	case "shift":
		r.forgetArguments()
	case "set":
		names := strings.Fields(literals(operands))
		turnsOff := slices.ContainsFunc(names, func(name string) bool { return name[0] == '+' && strings.ContainsAny(name, "eo") })
		r.StopsOnError = !turnsOff && (r.StopsOnError || at.inTask && hasOption(options, "e", ""))
		r.inDoubt = r.inDoubt || hasOption(options, "fn", "") || slices.Contains(names, "noglob")
		if slices.Contains(options, "--") || len(options) == 0 && !strings.HasPrefix(literals(operands), "+") {
			r.forgetArguments()
		}
	}
}

func (r *taskReader) forgetArguments() {
	maps.DeleteFunc(r.Variables, func(name, _ string) bool { return !syntax.ValidName(name) })
}

// unconditional returns the statements, and the parts of their pipelines, up to the first that may end the script.
func unconditional(stmts []*syntax.Stmt) (all []*syntax.Stmt) {
	for _, stmt := range stmts {
		if slices.Contains(programsIn(stmt), "exit") {
			break
		}
		all = append(all, stmt)
		if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
			all = append(all, unconditional([]*syntax.Stmt{pipe.X, pipe.Y})...)
		}
	}
	return all
}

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
