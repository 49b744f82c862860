package shell

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Invocation is what is known of a task as its script starts.
type Invocation struct {
	Variables map[string]string
	// Own names the variables whose values differ from task to task.
	Own []string
	Dir string // "" if it is not known
	// Folders are empty ones that stand in for folders with files. Removals are looked for only in those.
	Folders []string
	// StopsOnError means that its shell runs with -e.
	StopsOnError bool
	// ReadFile returns the text of a script that the task calls. If it is nil, none is followed.
	ReadFile func(path string) (text string, ok bool)
}

// Usage is what a task's script, and the scripts that it calls, do with variables and files, as far as their text shows.
type Usage struct {
	// Reads has each variable that is expanded: true if that is ever without a default or a test for it.
	Reads map[string]bool
	// Uses counts the expansions of each.
	Uses map[string]int
	Sets map[string]bool
	// SetsOthers means that it runs unseen text which may set any variable, as source and eval do.
	SetsOthers bool
	Writes     []Write
	// Touched are the paths that touch is given.
	Touched  []string
	Removals []Removal
	// Consulted has the Folders that other commands are given: true if the script may make one anew because of what it holds.
	Consulted map[string]bool
	// Programs are the paths of the source files in other languages that its commands name.
	Programs []string

	hasWorked bool // a command has come that may take long
}

// taskReader follows one script's variables and its working directory, as far as they are certain.
type taskReader struct {
	*Usage
	Invocation
	depth    int  // of scripts that call each other
	followed *int // counts those
	// exported has the variables that a called script gets, and private those of its callers that it does not get.
	exported, private map[string]bool
	inDoubt           bool // the shell may have left with a success by now, or may not run rm as it is written
}

// UsageOf reads a script for bash or sh. It fails for a broken one, or one in another language.
func UsageOf(script string, t Invocation) (u Usage, ok bool) {
	if !IsPlainScript(script) {
		return u, false
	}
	u = Usage{Reads: map[string]bool{}, Uses: map[string]int{}, Sets: map[string]bool{}, Consulted: map[string]bool{}}
	top := taskReader{Usage: &u, Invocation: t, followed: new(int), exported: map[string]bool{}}
	for name := range t.Variables {
		top.exported[name] = true
	}
	r := top.child(nil)
	r.StopsOnError = t.StopsOnError
	ok = r.read(script, certainty{inBlock: true, inTask: true, succeeds: true, always: true})
	u.notePythonAppends(script, t)
	return u, ok
}

// clone returns a reader whose variables are its own.
func (r *taskReader) clone() *taskReader {
	c := *r
	c.Variables = map[string]string{}
	maps.Copy(c.Variables, r.Variables)
	c.Own = slices.Clone(r.Own)
	c.exported, c.private = maps.Clone(r.exported), maps.Clone(r.private)
	return &c
}

// child returns the reader of a script that this one calls with those words, from $0 on.
func (r *taskReader) child(words []*syntax.Word) *taskReader {
	c := r.clone()
	c.depth++
	c.StopsOnError = false
	c.forgetArguments()
	c.private = map[string]bool{}
	for name := range c.Variables {
		c.private[name] = !c.exported[name]
	}
	for i, word := range words {
		if value, ok := r.value(word, expand.Literal); ok {
			c.set(strconv.Itoa(i), value, r.isOwn(word))
		} else if _, isQuoted := word.Parts[0].(*syntax.DblQuoted); !isQuoted {
			break // it may stand for any number of arguments
		}
	}
	return c
}

func (r *taskReader) statement(stmt *syntax.Stmt, at certainty) {
	r.noteRedirects(stmt.Redirs, at.always)
	switch command := stmt.Cmd.(type) {
	case *syntax.DeclClause:
		r.assign(command.Args, at.inBlock)
		if command.Variant.Value == "export" && at.inTask {
			r.export(command.Args)
		}
	case *syntax.CallExpr:
		switch {
		case len(command.Args) == 0:
			r.assign(command.Assigns, at.inBlock)
		case len(command.Assigns) == 0:
			r.call(command.Args, at)
		default:
			// These hold for that command alone.
			own := r.clone()
			own.assign(command.Assigns, true)
			own.export(command.Assigns)
			// Its arguments are expanded before they do.
			if mentions(command, func(name string) bool { return own.Variables[name] != r.Variables[name] }) {
				maps.DeleteFunc(own.Variables, func(name, value string) bool { return r.Variables[name] != value })
			}
			own.call(command.Args, at)
			r.forgetTargets(command.Args)
			r.Dir, r.inDoubt = own.Dir, own.inDoubt
		}
	}
}

func (r *taskReader) call(words []*syntax.Word, at certainty) {
	r.notePrograms(words)
	r.forgetTargets(words)
	options, operands := splitOptions(words[1:])
	isRead := false
	_, name := filepath.Split(words[0].Lit())
	switch name {
	case "exec", "nohup":
		if len(options) == 0 && len(operands) > 0 {
			r.call(operands, at)
		}
		r.inDoubt = r.inDoubt || name == "exec" && len(operands) > 0
		return
	case "cd", "pushd", "popd":
		r.changeDir(operands, at.inBlock)
		return
	case "exit", "trap", "shift", "set":
		r.noteFlow(name, words[1:], at)
		return
	case "tee":
		for _, word := range operands {
			r.noteWrite(word, hasOption(options, "a", "--append"), at.always)
		}
	case "touch":
		r.noteTouched(operands)
	case "unset":
		for _, word := range operands {
			delete(r.Variables, word.Lit())
		}
	case "eval", "module", "ml", "conda", "mamba", "micromamba":
		r.SetsOthers = true
	case "source", ".":
		isRead = r.source(operands, at)
	case "bash", "sh":
		isRead = r.callShell(words[1:], at)
	default:
		program, _ := r.value(words[0], expand.Literal)
		isRead = strings.Contains(program, "/") && r.follow(words, false, at) != nil
	}
	if !isRead {
		r.noteProgram(name, &syntax.CallExpr{Args: words}, at)
	}
}

// callShell reads the file or the -c text that a shell is given, and reports whether it could.
func (r *taskReader) callShell(args []*syntax.Word, at certainty) bool {
	isInline := false
	for len(args) > 1 && isOption(args[0].Lit()) {
		option := []string{args[0].Lit()}
		isInline = isInline || hasOption(option, "c", "")
		at.inTask = at.inTask && !hasOption(option, "nf", "")
		args = args[1:]
		if hasOption(option, "o", "") && len(args) > 1 {
			args = args[1:] // as in -o pipefail
		}
	}
	if !isInline {
		return r.follow(args, true, at) != nil
	}
	script, ok := r.value(args[0], expand.Literal)
	return ok && r.mayFollow() && r.child(args[1:]).read(script, at)
}

func (r *taskReader) mayFollow() bool {
	const deepest, most = 4, 1000
	*r.followed++
	return r.depth < deepest && *r.followed <= most
}

// follow reads a file that is called with arguments, and returns its reader or nil.
// Unless the file is given to a shell, it must show that it is a script.
func (r *taskReader) follow(words []*syntax.Word, isForShell bool, at certainty) *taskReader {
	if len(words) == 0 || r.ReadFile == nil {
		return nil
	}
	path, ok := r.path(words[0], expand.Literal)
	if !ok || !r.mayFollow() {
		return nil
	}
	script, ok := r.ReadFile(path)
	if ok && !isForShell && !IsScript(&source.File{Name: path, Text: script}) {
		r.Programs = append(r.Programs, path)
		return nil
	}
	if called := r.child(words); ok && called.read(script, at) {
		return called
	}
	return nil
}

// source follows a file whose variables and working directory stay in this shell, and reports whether it could.
func (r *taskReader) source(words []*syntax.Word, at certainty) bool {
	sourced := r.follow(words, true, at)
	if sourced == nil {
		r.SetsOthers = true
		return false
	}
	maps.DeleteFunc(r.Variables, func(name, value string) bool { return syntax.ValidName(name) && sourced.Variables[name] != value })
	r.Dir, r.inDoubt = sourced.Dir, sourced.inDoubt
	return true
}

func (r *taskReader) changeDir(operands []*syntax.Word, isCertain bool) {
	if len(operands) == 1 && isCertain {
		if dir, ok := r.path(operands[0], expand.Literal); ok {
			r.Dir = dir
			return
		}
	}
	r.Dir = ""
}

func splitOptions(words []*syntax.Word) (options []string, operands []*syntax.Word) {
	for _, word := range words {
		if text := word.Lit(); strings.HasPrefix(text, "-") {
			options = append(options, text)
		} else {
			operands = append(operands, word)
		}
	}
	return options, operands
}

func hasOption(options []string, letters, long string) bool {
	return slices.ContainsFunc(options, func(option string) bool {
		return option == long || !strings.HasPrefix(option, "--") && strings.ContainsAny(option, letters)
	})
}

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
