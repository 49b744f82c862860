package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// certainty is how sure it is that a statement runs.
type certainty struct {
	inBlock  bool // it does if its own block gets that far, so what it sets holds for the rest of that
	inTask   bool // it does if the task gets that far
	succeeds bool // the task fails if it does
	always   bool // no condition, loop or function stands around it, and no exit comes before it
}

// read takes how sure it is that the script is called.
func (r *taskReader) read(script string, called certainty) bool {
	tree, ok := parseTask(script)
	if ok {
		// Only a script whose failure fails the task is sure not to have stopped half-way.
		r.readBlock(tree.Stmts, called.inTask && called.succeeds, called.always)
	}
	return ok
}

func (r *taskReader) readBlock(block []*syntax.Stmt, runs, isAlways bool) {
	for _, stmt := range block {
		isAlways = isAlways && !slices.Contains(programsIn(stmt), "exit")
		r.statement(stmt, certainty{inBlock: true, inTask: runs, succeeds: true, always: isAlways})
		runs = runs && !mayReturn(stmt)
	}
}

// readInner reads a block, after which whatever it has changed is not known.
func (r *taskReader) readInner(block []*syntax.Stmt, runs bool) {
	before := r.clone()
	r.readBlock(block, runs, false)
	r.keepCommon(before)
	if r.dir != before.dir {
		r.dir = ""
	}
}

// statement reads one, and reports whether it runs and is no condition for what follows its &&.
func (r *taskReader) statement(stmt *syntax.Stmt, at certainty) (goesOn bool) {
	if stmt.Background {
		at = certainty{always: at.always}
	}
	at.succeeds = at.succeeds && !stmt.Negated
	goesOn = at.inBlock && r.cannotFail(stmt)
	r.noteRedirects(stmt.Redirs, at.always)
	switch command := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		goesOn = r.readChain(command, at)
	case *syntax.IfClause:
		runs := at.inTask && len(command.Cond) == 1 && r.cannotFail(command.Cond[0])
		for clause := command; clause != nil; clause = clause.Else {
			walkAll(clause.Cond, r.visit)
			r.readInner(clause.Then, runs && clause == command)
		}
	case *syntax.CallExpr:
		r.command(command, at)
		syntax.Walk(command, r.visit)
	case *syntax.DeclClause:
		r.assign(command.Args, at.inBlock)
		if command.Variant.Value == "export" && at.inTask {
			r.export(command.Args)
		}
		syntax.Walk(command, r.visit)
	default:
		syntax.Walk(command, r.visit)
	}
	walkAll(stmt.Redirs, r.visit)
	return goesOn
}

func (r *taskReader) readChain(chain *syntax.BinaryCmd, at certainty) (goesOn bool) {
	if isPipe(chain) {
		r.statement(chain.X, certainty{always: at.always})
		return r.statement(chain.Y, certainty{always: at.always})
	}
	at.always = false
	if !r.statement(chain.X, certainty{inBlock: at.inBlock, inTask: at.inTask}) || chain.Op == syntax.OrStmt {
		at = certainty{}
	}
	return r.statement(chain.Y, at)
}

// visit goes through words, and through the statements that are not sure to run.
// It returns false where it has dealt with a node's insides.
func (r *taskReader) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		r.statement(n, certainty{})
	case *syntax.Subshell:
		r.readInner(n.Stmts, false)
	case *syntax.Block:
		r.readInner(n.Stmts, false)
	case *syntax.ForClause:
		syntax.Walk(n.Loop, r.visit)
		r.readInner(n.Do, false)
	case *syntax.WhileClause:
		walkAll(n.Cond, r.visit)
		r.readInner(n.Do, false)
	default:
		r.notePart(node)
		return true
	}
	return false
}

func (r *taskReader) notePart(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.ParamExp:
		if n.Param != nil {
			name := n.Param.Value
			r.Uses[name]++
			r.Reads[name] = r.Reads[name] || !hasDefault(n)
			r.Sets[name] = r.Sets[name] || hasOperator(n, "=", ":=")
		}
	case *syntax.BinaryArithm, *syntax.UnaryArithm:
		name, isSet := firstOperand(n)
		r.Sets[name] = true // arithmetic takes one that is not set for 0
		if isSet {
			r.forget(name)
		}
	case *syntax.WordIter:
		r.forget(n.Name.Value)
		r.noteUse(n, true)
	case *syntax.TestClause:
		r.noteUse(n, true)
	case *syntax.FuncDecl:
		r.inDoubt = r.inDoubt || n.Name != nil && isOneOf(n.Name.Value, "rm find cd")
	}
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
		return !slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool { return r.value(a.Value) == "" })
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
		status, _ := strconv.Atoi(strings.Join(literals(args), " "))
		r.inDoubt = r.inDoubt || status == 0
	case "trap":
		r.inDoubt = r.inDoubt || len(args) > 0 && strings.Contains(r.value(args[0]), "exit 0")
	case "shift":
		r.forgetArguments()
	case "set":
		names := literals(operands)
		turnsOff := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "+") && strings.ContainsAny(name, "eo") })
		r.stopsOnError = !turnsOff && (r.stopsOnError || at.inTask && hasOption(options, "e", ""))
		r.inDoubt = r.inDoubt || hasOption(options, "fn", "") || slices.Contains(names, "noglob")
		if slices.Contains(options, "--") || len(options) == 0 && (len(names) == 0 || !strings.HasPrefix(names[0], "+")) {
			r.forgetArguments()
		}
	}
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
	return slices.ContainsFunc(programsIn(stmt), func(name string) bool { return !isOneOf(name, "[ test true false : read command grep") })
}
