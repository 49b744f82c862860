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

// Task is what is known of a task as its script starts.
type Task struct {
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
	Task
	depth    int  // of scripts that call each other
	followed *int // counts those
	// exported has the variables that a called script gets, and private those of its callers that it does not get.
	exported, private map[string]bool
	inDoubt           bool // the shell may have left with a success by now, or may not run rm as it is written
}

// UsageOf reads a script for bash or sh. It fails for a broken one, or one in another language.
func UsageOf(script string, t Task) (u Usage, ok bool) {
	if strings.HasPrefix(script, "#!") && !IsScript(&source.File{Text: script}) {
		return u, false
	}
	u.Reads, u.Uses, u.Sets = map[string]bool{}, map[string]int{}, map[string]bool{}
	u.Consulted = map[string]bool{}
	top := taskReader{Usage: &u, Task: t, followed: new(int), exported: map[string]bool{}}
	for name := range t.Variables {
		top.exported[name] = true
	}
	r := top.child(nil)
	r.StopsOnError = t.StopsOnError
	ok = r.read(script, reach{true, true, true, true})
	u.notePythonAppends(script, t)
	return u, ok
}

// child returns the reader of a script that this one calls with those words, from $0 on.
func (r *taskReader) child(words []*syntax.Word) *taskReader {
	c := *r
	c.Variables, c.Own, c.depth = map[string]string{}, slices.Clone(r.Own), r.depth+1
	maps.Copy(c.Variables, r.Variables)
	c.forgetArguments()
	c.exported, c.private, c.StopsOnError = maps.Clone(r.exported), map[string]bool{}, false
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
	return &c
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

func (r *taskReader) statement(stmt *syntax.Stmt, at reach) {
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
			own := *r
			own.Variables, own.exported, own.private = maps.Clone(r.Variables), maps.Clone(r.exported), maps.Clone(r.private)
			own.Own = slices.Clone(r.Own)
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

// forgetTargets takes on a builtin such as read, which sets variables.
func (r *taskReader) forgetTargets(words []*syntax.Word) {
	if name := words[0].Lit(); slices.Contains([]string{"read", "mapfile", "readarray", "getopts", "printf"}, name) {
		r.noteTargets(name, words[1:])
	}
}

func (r *taskReader) call(words []*syntax.Word, at reach) {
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
func (r *taskReader) callShell(args []*syntax.Word, at reach) bool {
	isInline := false
	for len(args) > 1 && isOption(args[0].Lit()) {
		option := []string{args[0].Lit()}
		isInline, at.inTask = isInline || hasOption(option, "c", ""), at.inTask && !hasOption(option, "nf", "")
		if args = args[1:]; hasOption(option, "o", "") && len(args) > 1 {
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
func (r *taskReader) follow(words []*syntax.Word, isForShell bool, at reach) *taskReader {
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
func (r *taskReader) source(words []*syntax.Word, at reach) bool {
	sourced := r.follow(words, true, at)
	if sourced == nil {
		r.SetsOthers = true
		return false
	}
	maps.DeleteFunc(r.Variables, func(name, value string) bool { return syntax.ValidName(name) && sourced.Variables[name] != value })
	r.Dir, r.inDoubt = sourced.Dir, sourced.inDoubt
	return true
}

var programExtensions = strings.Fields(".py .r .pl .rb .jl .js .awk .m .ipynb")

func (r *taskReader) notePrograms(words []*syntax.Word) {
	for _, word := range words {
		path, ok := r.path(word, expand.Literal)
		if ok && slices.Contains(programExtensions, strings.ToLower(filepath.Ext(path))) {
			r.Programs = append(r.Programs, path)
		}
	}
}

func (r *taskReader) changeDir(operands []*syntax.Word, isCertain bool) {
	dir, ok := "", false
	if len(operands) == 1 && isCertain {
		dir, ok = r.path(operands[0], expand.Literal)
	}
	if r.Dir = ""; ok {
		r.Dir = dir
	}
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
