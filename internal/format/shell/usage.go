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
	Removals   []Removal
	// Programs are the paths of the source files in other languages that its commands name.
	Programs []string
}

// taskReader follows one script's variables and its working directory, as far as they are certain.
type taskReader struct {
	*Usage
	Task
	depth    int  // of scripts that call each other
	followed *int // counts those
}

// UsageOf reads a script for bash or sh. It fails for a broken one, or one in another language.
func UsageOf(script string, t Task) (u Usage, ok bool) {
	if strings.HasPrefix(script, "#!") && !IsScript(&source.File{Text: script}) {
		return u, false
	}
	u.Reads, u.Uses, u.Sets = map[string]bool{}, map[string]int{}, map[string]bool{}
	top := taskReader{Usage: &u, Task: t, followed: new(int)}
	ok = top.child(nil).read(script, true, true)
	return u, ok
}

// child returns the reader of a script that this one calls with those words, from $0 on.
func (r *taskReader) child(words []*syntax.Word) *taskReader {
	c := *r
	c.Variables, c.Own, c.depth = map[string]string{}, slices.Clone(r.Own), r.depth+1
	maps.Copy(c.Variables, r.Variables)
	maps.DeleteFunc(c.Variables, func(name, _ string) bool { return !syntax.ValidName(name) })
	for i, word := range words {
		if value, ok := r.value(word, expand.Literal); ok {
			c.set(strconv.Itoa(i), value, r.isOwn(word))
		}
	}
	return &c
}

// read takes how sure it is that the script is called: see markCertain and unconditional.
func (r *taskReader) read(script string, isCertain, isAlways bool) bool {
	if tooDeep(script) >= 0 {
		return false
	}
	tree, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	certain, always := map[*syntax.Stmt]bool{}, map[*syntax.Stmt]bool{}
	for _, stmt := range tree.Stmts {
		markCertain(stmt, certain)
	}
	for _, stmt := range unconditional(tree.Stmts) {
		always[stmt] = true
	}
	for node := range syntax.Preorder(tree) {
		r.noteVariables(node)
		if stmt, ok := node.(*syntax.Stmt); ok {
			r.statement(stmt, isCertain && certain[stmt], isAlways && always[stmt])
		}
	}
	return true
}

// markCertain marks the commands of a statement that run if the script gets that far and none fails. It reports whether all do.
func markCertain(stmt *syntax.Stmt, certain map[*syntax.Stmt]bool) bool {
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		isChain := command.Op == syntax.AndStmt || command.Op == syntax.OrStmt
		return isChain && markCertain(command.X, certain) && command.Op == syntax.AndStmt && markCertain(command.Y, certain)
	case *syntax.CallExpr:
		certain[stmt] = !stmt.Background
		// Any other command before && may be a condition.
		return !stmt.Negated && (len(command.Args) == 0 || slices.Contains([]string{"cd", "mkdir", "rm"}, command.Args[0].Lit()))
	case *syntax.DeclClause:
		certain[stmt] = true
		return true
	}
	return false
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

func (r *taskReader) statement(stmt *syntax.Stmt, isCertain, isAlways bool) {
	r.noteRedirects(stmt.Redirs, isAlways)
	switch command := stmt.Cmd.(type) {
	case *syntax.DeclClause:
		r.assign(command.Args, isCertain)
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			r.assign(command.Assigns, isCertain)
			return
		}
		for _, a := range command.Assigns {
			r.Sets[a.Name.Value] = true
		}
		r.call(command.Args, isCertain, isAlways)
	}
}

func (r *taskReader) call(words []*syntax.Word, isCertain, isAlways bool) {
	r.notePrograms(words)
	options, operands := splitOptions(words[1:])
	switch _, name := filepath.Split(words[0].Lit()); name {
	case "exec", "nohup":
		if len(options) == 0 && len(operands) > 0 {
			r.call(operands, isCertain, isAlways)
		}
	case "cd", "pushd", "popd":
		r.changeDir(operands, isCertain)
	case "tee":
		for _, word := range operands {
			r.noteWrite(word, hasOption(options, "a", "--append"), isAlways)
		}
	case "rm", "find":
		if isCertain {
			r.noteRemovals(name, words[1:])
		}
	case "read", "mapfile", "readarray", "getopts", "printf":
		r.noteTargets(name, words[1:])
	case "eval", "module", "ml", "conda", "mamba", "micromamba":
		r.SetsOthers = true
	case "source", ".":
		r.source(operands, isCertain, isAlways)
	case "bash", "sh":
		r.callShell(words[1:], isCertain, isAlways)
	default:
		if program, _ := r.value(words[0], expand.Literal); strings.Contains(program, "/") {
			r.follow(words, false, isCertain, isAlways)
		}
	}
}

// callShell reads the file or the -c text that a shell is given.
func (r *taskReader) callShell(args []*syntax.Word, isCertain, isAlways bool) {
	isInline := false
	for len(args) > 1 && isOption(args[0].Lit()) {
		option := []string{args[0].Lit()}
		isInline = isInline || hasOption(option, "c", "")
		if args = args[1:]; hasOption(option, "o", "") && len(args) > 1 {
			args = args[1:] // as in -o pipefail
		}
	}
	if !isInline {
		r.follow(args, true, isCertain, isAlways)
	} else if script, ok := r.value(args[0], expand.Literal); ok && r.mayFollow() {
		r.child(args[1:]).read(script, isCertain, isAlways)
	}
}

func (r *taskReader) mayFollow() bool {
	const deepest, most = 4, 1000
	*r.followed++
	return r.depth < deepest && *r.followed <= most
}

// follow reads a file that is called with arguments, and returns its reader or nil.
// Unless the file is given to a shell, it must show that it is a script.
func (r *taskReader) follow(words []*syntax.Word, isForShell, isCertain, isAlways bool) *taskReader {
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
	if called := r.child(words); ok && called.read(script, isCertain, isAlways) {
		return called
	}
	return nil
}

// source follows a file whose variables and working directory stay in this shell.
func (r *taskReader) source(words []*syntax.Word, isCertain, isAlways bool) {
	sourced := r.follow(words, true, isCertain, isAlways)
	if sourced == nil {
		r.SetsOthers = true
		return
	}
	maps.DeleteFunc(r.Variables, func(name, value string) bool { return syntax.ValidName(name) && sourced.Variables[name] != value })
	r.Dir = sourced.Dir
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
