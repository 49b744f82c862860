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
	followed  int  // how many scripts were called
}

// taskReader follows one script's variables and its working directory, as far as they are certain.
type taskReader struct {
	*Usage
	task         *Invocation
	variables    map[string]variable
	dir          string // "" if it is not known
	stopsOnError bool
	depth        int  // of scripts that call each other
	inDoubt      bool // the shell may have left with a success by now, or may not run rm as it is written
}

type variable struct {
	value    string // "" if it is not known
	own      bool   // it differs from task to task
	exported bool
	private  bool // a calling script has set it, and not exported it
}

// UsageOf reads a script for bash or sh. It fails for a broken one, or one in another language.
func UsageOf(script string, t Invocation) (u Usage, ok bool) {
	if !IsPlainScript(script) {
		return u, false
	}
	u = Usage{Reads: map[string]bool{}, Uses: map[string]int{}, Sets: map[string]bool{}, Consulted: map[string]bool{}}
	r := taskReader{Usage: &u, task: &t, variables: map[string]variable{}, dir: t.Dir, stopsOnError: t.StopsOnError}
	for name, value := range t.Variables {
		r.variables[name] = variable{value: value, own: slices.Contains(t.Own, name), exported: true}
	}
	r.forgetArguments()
	ok = r.read(script, certainty{inTask: true, succeeds: true, always: true})
	r.notePythonAppends(script)
	return u, ok
}

// clone returns a reader whose variables are its own.
func (r *taskReader) clone() *taskReader {
	c := *r
	c.variables = maps.Clone(r.variables)
	return &c
}

// child returns the reader of a script that this one calls with those words, from $0 on.
func (r *taskReader) child(words []*syntax.Word) *taskReader {
	c := r.clone()
	c.depth++
	c.stopsOnError = false
	c.forgetArguments()
	for name, v := range c.variables {
		v.private = !v.exported
		c.variables[name] = v
	}
	for i, word := range words {
		c.set(strconv.Itoa(i), r.value(word), r.isOwn(word))
		if _, isQuoted := word.Parts[0].(*syntax.DblQuoted); !isQuoted && r.value(word) == "" {
			break // it may stand for any number of arguments
		}
	}
	return c
}

// command reads a simple one, with the assignments in front of it.
func (r *taskReader) command(c *syntax.CallExpr, at certainty) {
	switch {
	case len(c.Args) == 0:
		r.assign(c.Assigns, at.inBlock)
	case len(c.Assigns) == 0:
		r.call(c.Args, at)
	default:
		// These hold for that command alone.
		own := r.clone()
		own.assign(c.Assigns, true)
		own.export(c.Assigns)
		// Its arguments are expanded before they do.
		if mentions(c, func(name string) bool { return own.variables[name].value != r.variables[name].value }) {
			own.keepCommon(r)
		}
		own.call(c.Args, at)
		r.forget(targetsOf(literals(c.Args))...)
		r.dir, r.inDoubt = own.dir, own.inDoubt
	}
}

func (r *taskReader) call(words []*syntax.Word, at certainty) {
	at.succeeds = at.succeeds && r.stopsOnError
	r.notePrograms(words)
	r.forget(targetsOf(literals(words))...)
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
		if len(operands) == 1 && at.inBlock {
			r.dir = r.path(operands[0])
		} else {
			r.dir = ""
		}
		return
	case "exit", "trap", "shift", "set":
		r.noteFlow(name, words[1:], at)
		return
	case "tee":
		r.noteWrites(Write{Appends: hasOption(options, "a", "--append"), Always: at.always}, operands...)
	case "touch":
		r.Touched = append(r.Touched, r.paths(operands)...)
	case "unset":
		for _, name := range literals(operands) {
			r.set(name, "", false)
		}
	case "eval", "module", "ml", "conda", "mamba", "micromamba":
		r.SetsOthers = true
	case "source", ".":
		isRead = r.source(operands, at)
	case "bash", "sh":
		isRead = r.callShell(words[1:], at)
	default:
		isRead = strings.Contains(r.value(words[0]), "/") && r.follow(words, false, at) != nil
	}
	if !isRead {
		r.noteProgram(name, &syntax.CallExpr{Args: words}, at)
	}
}

// callShell reads the file or the -c text that a shell is given, and reports whether it could.
func (r *taskReader) callShell(args []*syntax.Word, at certainty) bool {
	var options []string
	for len(args) > 1 && isOption(args[0].Lit()) {
		options, args = append(options, args[0].Lit()), args[1:]
		if hasOption(options[len(options)-1:], "o", "") && len(args) > 1 {
			args = args[1:] // as in -o pipefail
		}
	}
	at.inTask = at.inTask && !hasOption(options, "nf", "")
	if !hasOption(options, "c", "") {
		return r.follow(args, true, at) != nil
	}
	script := r.value(args[0])
	return script != "" && r.mayFollow() && r.child(args[1:]).read(script, at)
}

func (r *taskReader) mayFollow() bool {
	const deepest, most = 3, 1000
	r.followed++
	return r.depth < deepest && r.followed <= most
}

// follow reads a file that is called with arguments, and returns its reader or nil.
// Unless the file is given to a shell, it must show that it is a script.
func (r *taskReader) follow(words []*syntax.Word, isForShell bool, at certainty) *taskReader {
	if len(words) == 0 || r.task.ReadFile == nil {
		return nil
	}
	path := r.path(words[0])
	if path == "" || !r.mayFollow() {
		return nil
	}
	script, ok := r.task.ReadFile(path)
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
	for name, v := range r.variables {
		if !syntax.ValidName(name) {
			sourced.variables[name] = v // this script keeps its arguments
		}
	}
	r.keepCommon(sourced)
	r.dir, r.inDoubt = sourced.dir, sourced.inDoubt
	return true
}

func (r *taskReader) set(name, value string, isOwn bool) {
	r.variables[name] = variable{value: value, own: isOwn, exported: r.variables[name].exported}
}

// forget notes that the script gives variables values that are not known.
func (r *taskReader) forget(names ...string) {
	for _, name := range names {
		r.Sets[name] = true
		r.set(name, "", false)
	}
}

// keepCommon leaves known only the values that another reader has too.
func (r *taskReader) keepCommon(other *taskReader) {
	for name, v := range r.variables {
		if other.variables[name].value != v.value {
			r.set(name, "", false)
		}
	}
}

func (r *taskReader) forgetArguments() {
	maps.DeleteFunc(r.variables, func(name string, _ variable) bool { return !syntax.ValidName(name) })
}

func (r *taskReader) assign(assignments []*syntax.Assign, isCertain bool) {
	for _, a := range assignments {
		switch {
		case a.Name == nil:
			r.SetsOthers = r.SetsOthers || a.Value != nil && a.Value.Lit() == "" // as in export $(cat .env)
		case a.Naked:
			r.Sets[a.Name.Value] = true
		case a.Value != nil && isCertain && !a.Append:
			r.Sets[a.Name.Value] = true
			r.set(a.Name.Value, r.value(a.Value), r.isOwn(a.Value))
		default:
			r.forget(a.Name.Value)
		}
	}
}

func (r *taskReader) export(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name != nil {
			v := r.variables[a.Name.Value]
			v.exported = true
			r.variables[a.Name.Value] = v
		}
	}
}

func (r *taskReader) value(word *syntax.Word) string { return r.expand(word, expand.Literal) }

// expand returns "" for a word that depends on a command, or on a variable that is not known.
func (r *taskReader) expand(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) string {
	const longest = 1 << 16 // a script can double a value on each line
	if word == nil || slices.ContainsFunc(slices.Collect(syntax.Preorder(word)), r.isUnknown) {
		return ""
	}
	text, err := how(&expand.Config{Env: expand.FuncEnviron(func(name string) string { return r.variables[name].value })}, word)
	if err != nil || len(text) > longest {
		return ""
	}
	return text
}

// isUnknown also holds for a part of a stand-in, such as ${OUT%.gz}.
func (r *taskReader) isUnknown(part syntax.Node) bool {
	switch p := part.(type) {
	case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ExtGlob:
		return true
	case *syntax.ParamExp:
		if p.Param == nil {
			return true
		}
		value := r.variables[p.Param.Value].value
		isWhole := (p.Exp == nil || hasDefault(p) || hasOperator(p, "?", ":?")) && p.Repl == nil && p.Slice == nil
		return value == "" || !isWhole && strings.Contains(value, standInMark)
	}
	return false
}

// path returns the file that a word names, or "" if that is not known.
func (r *taskReader) path(word *syntax.Word) string { return r.locate(r.value(word)) }

// paths returns those that are known.
func (r *taskReader) paths(words []*syntax.Word) (known []string) {
	for _, word := range words {
		if path := r.path(word); path != "" {
			known = append(known, path)
		}
	}
	return known
}

func (r *taskReader) locate(name string) string {
	switch {
	case filepath.IsAbs(name) || strings.HasPrefix(name, standInMark):
		return filepath.Clean(name)
	case name == "" || r.dir == "":
		return ""
	}
	return filepath.Join(r.dir, name)
}

// isOwn reports whether a word is made from a variable of the task's own.
func (r *taskReader) isOwn(word *syntax.Word) bool {
	return mentions(word, func(name string) bool { return r.variables[name].own })
}

// mentions reports whether a node expands a variable of some kind.
func mentions(root syntax.Node, isOfKind func(name string) bool) bool {
	return slices.ContainsFunc(variablesIn(root), isOfKind)
}
