package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Usage is what a task's script does with variables, as far as its text shows.
type Usage struct {
	// Reads has each variable that is expanded: true if that is ever without a default or a test for it.
	Reads map[string]bool
	// Uses counts the expansions of each.
	Uses map[string]int
	Sets map[string]bool
	// SetsOthers means that it runs text which may set any variable, as source and eval do.
	SetsOthers bool
	Writes     []Write
}

// Write is a redirection or a tee to "$Variable" and a fixed Suffix, such as /all.csv.
type Write struct {
	Variable, Suffix string
	Appends          bool
	// Always means that no condition, loop or function stands around it.
	Always bool
}

// UsageOf reads a script for bash or sh. It fails for a broken one, or one in another language.
func UsageOf(script string) (u Usage, ok bool) {
	file := &source.File{Text: script}
	if strings.HasPrefix(script, "#!") && !IsScript(file) {
		return u, false
	}
	tree, err := parse(file)
	if err != nil {
		return u, false
	}
	u.Reads, u.Uses, u.Sets = map[string]bool{}, map[string]int{}, map[string]bool{}
	always := unconditional(tree.Stmts)
	for node := range syntax.Preorder(tree) {
		if stmt, ok := node.(*syntax.Stmt); ok {
			u.noteWrites(stmt, slices.Contains(always, stmt))
		}
		u.noteVariables(node)
	}
	return u, true
}

// unconditional returns the statements, and the parts of their pipelines, up to the first that may end the script.
func unconditional(stmts []*syntax.Stmt) (all []*syntax.Stmt) {
	for _, stmt := range stmts {
		for node := range syntax.Preorder(stmt) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "exit" {
				return all
			}
		}
		all = append(all, stmt)
		if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
			all = append(all, unconditional([]*syntax.Stmt{pipe.X, pipe.Y})...)
		}
	}
	return all
}

func (u *Usage) noteVariables(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.ParamExp:
		if n.Param != nil {
			u.Uses[n.Param.Value]++
			guarded := n.Exp != nil && slices.Contains(guards, n.Exp.Op)
			u.Reads[n.Param.Value] = u.Reads[n.Param.Value] || !guarded
			u.Sets[n.Param.Value] = u.Sets[n.Param.Value] || guarded && strings.HasSuffix(n.Exp.Op.String(), "=")
		}
	case *syntax.DeclClause:
		u.noteAssignments(n.Args)
	case *syntax.WordIter:
		u.Sets[n.Name.Value] = true
	case *syntax.BinaryArithm:
		if word, ok := n.X.(*syntax.Word); ok {
			u.Sets[word.Lit()] = true
		}
	case *syntax.UnaryArithm:
		if word, ok := n.X.(*syntax.Word); ok {
			u.Sets[word.Lit()] = true
		}
	case *syntax.CallExpr:
		u.noteCall(n)
	}
}

// guards are the expansions that allow for a variable that is not set.
var guards = []syntax.ParExpOperator{
	syntax.AlternateUnset, syntax.AlternateUnsetOrNull, syntax.DefaultUnset, syntax.DefaultUnsetOrNull,
	syntax.AssignUnset, syntax.AssignUnsetOrNull,
}

func (u *Usage) noteAssignments(assigns []*syntax.Assign) {
	for _, assign := range assigns {
		if assign.Name != nil {
			u.Sets[assign.Name.Value] = true
		} else if assign.Value != nil && assign.Value.Lit() == "" {
			u.SetsOthers = true // as in export $(cat .env)
		}
	}
}

func (u *Usage) noteCall(call *syntax.CallExpr) {
	u.noteAssignments(call.Assigns)
	if len(call.Args) == 0 {
		return
	}
	switch call.Args[0].Lit() {
	case "source", ".", "eval", "module", "ml", "conda", "mamba", "micromamba":
		u.SetsOthers = true
	case "read", "mapfile", "readarray", "getopts", "printf":
		for _, arg := range call.Args[1:] {
			u.Sets[arg.Lit()] = true
		}
	}
}

func (u *Usage) noteWrites(stmt *syntax.Stmt, always bool) {
	note := func(target *syntax.Word, appends bool) {
		if variable, suffix, ok := variableAndSuffix(target); ok {
			u.Writes = append(u.Writes, Write{Variable: variable, Suffix: suffix, Appends: appends, Always: always})
		}
	}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && path.Base(call.Args[0].Lit()) == "tee" {
		appends := slices.ContainsFunc(call.Args, func(arg *syntax.Word) bool {
			flag := arg.Lit()
			return flag == "--append" || strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.Contains(flag, "a")
		})
		for _, arg := range call.Args[1:] {
			note(arg, appends)
		}
	}
	for _, redirect := range stmt.Redirs {
		appends := redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll
		if appends || redirect.Op == syntax.RdrOut || redirect.Op == syntax.RdrAll {
			note(redirect.Word, appends)
		}
	}
}

// variableAndSuffix splits a word that is one plain variable and then fixed text, with or without quotes.
func variableAndSuffix(word *syntax.Word) (variable, suffix string, ok bool) {
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		if quoted, ok := part.(*syntax.DblQuoted); ok {
			parts = append(parts, quoted.Parts...)
		} else {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return "", "", false
	}
	first, ok := parts[0].(*syntax.ParamExp)
	if !ok || first.Param == nil || first.Exp != nil || first.Repl != nil || first.Slice != nil || first.Index != nil || first.Excl {
		return "", "", false
	}
	for _, part := range parts[1:] {
		switch text := part.(type) {
		case *syntax.Lit:
			suffix += text.Value
		case *syntax.SglQuoted:
			suffix += text.Value
		default:
			return "", "", false
		}
	}
	return first.Param.Value, suffix, true
}
