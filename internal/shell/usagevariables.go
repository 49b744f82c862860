package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// standInMark is in no real path.
const standInMark = "\uFFFC"

// StandIn returns a value for a variable that holds some path. Write.Below finds it again.
func StandIn(variable string) string { return standInMark + variable + standInMark }

// hasDefault holds for an expansion that allows for a variable that is not set.
func hasDefault(p *syntax.ParamExp) bool { return hasOperator(p, "+", ":+", "-", ":-", "=", ":=") }

func (r *taskReader) noteVariables(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.ParamExp:
		if n.Param != nil {
			name := n.Param.Value
			r.Uses[name]++
			r.Reads[name] = r.Reads[name] || !hasDefault(n)
			r.Sets[name] = r.Sets[name] || hasOperator(n, "=", ":=")
		}
	case *syntax.WordIter:
		r.forget(n.Name.Value)
	case *syntax.BinaryArithm:
		if word, ok := n.X.(*syntax.Word); ok {
			r.Sets[word.Lit()] = true
		}
	case *syntax.UnaryArithm:
		if word, ok := n.X.(*syntax.Word); ok {
			r.Sets[word.Lit()] = true
		}
	}
}

func (r *taskReader) set(name, value string, isOwn bool) {
	r.Variables[name] = value
	delete(r.private, name)
	r.Own = slices.DeleteFunc(r.Own, func(own string) bool { return own == name })
	if isOwn {
		r.Own = append(r.Own, name)
	}
}

// forget notes that the script gives a variable a value that is not known.
func (r *taskReader) forget(name string) {
	r.Sets[name] = true
	delete(r.Variables, name)
}

// forgetTargets forgets the variables that a builtin such as read sets.
func (r *taskReader) forgetTargets(words []*syntax.Word) {
	switch builtin := words[0].Lit(); {
	case builtin == "printf" && len(words) > 2 && words[1].Lit() == "-v":
		r.forget(words[2].Lit())
	case isOneOf(builtin, "read mapfile readarray getopts"):
		for _, arg := range words[1:] {
			r.forget(arg.Lit())
		}
	}
}

func (r *taskReader) assign(assignments []*syntax.Assign, isCertain bool) {
	for _, a := range assignments {
		value, isKnown := r.value(a.Value, expand.Literal)
		switch {
		case a.Name == nil:
			r.SetsOthers = r.SetsOthers || a.Value != nil && a.Value.Lit() == "" // as in export $(cat .env)
		case a.Naked:
			r.Sets[a.Name.Value] = true
		case isKnown && isCertain && !a.Append:
			r.Sets[a.Name.Value] = true
			r.set(a.Name.Value, value, r.isOwn(a.Value))
		default:
			r.forget(a.Name.Value)
		}
	}
}

func (r *taskReader) export(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name != nil {
			r.exported[a.Name.Value] = true
		}
	}
}

type expander func(*expand.Config, *syntax.Word) (string, error)

// value expands a word, and fails for one that depends on a command or on a variable that is not known.
func (r *taskReader) value(word *syntax.Word, how expander) (string, bool) {
	const longest = 1 << 16 // a script can double a value on each line
	if word == nil {
		return "", false
	}
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ExtGlob:
			return "", false
		case *syntax.ParamExp:
			if !r.canExpand(node) {
				return "", false
			}
		}
	}
	text, err := how(&expand.Config{Env: expand.FuncEnviron(func(name string) string { return r.Variables[name] })}, word)
	return text, err == nil && text != "" && len(text) <= longest
}

// canExpand fails for a part of a stand-in, such as ${OUT%.gz}.
func (r *taskReader) canExpand(p *syntax.ParamExp) bool {
	if p.Param == nil || r.Variables[p.Param.Value] == "" {
		return false
	}
	keepsValue := p.Exp == nil || hasDefault(p) || hasOperator(p, "?", ":?")
	isWhole := keepsValue && p.Repl == nil && p.Slice == nil
	return isWhole || !strings.Contains(r.Variables[p.Param.Value], standInMark)
}

// path is value for a word that names a file.
func (r *taskReader) path(word *syntax.Word, how expander) (string, bool) {
	text, ok := r.value(word, how)
	if filepath.IsAbs(text) || strings.HasPrefix(text, standInMark) {
		return filepath.Clean(text), ok
	}
	return filepath.Join(r.Dir, text), ok && r.Dir != ""
}

// isOwn reports whether a word is made from a variable of the task's own.
func (r *taskReader) isOwn(word *syntax.Word) bool {
	return mentions(word, func(name string) bool { return slices.Contains(r.Own, name) })
}

// mentions reports whether a node expands a variable of some kind.
func mentions(root syntax.Node, isOfKind func(name string) bool) bool {
	return slices.ContainsFunc(variablesIn(root), isOfKind)
}
