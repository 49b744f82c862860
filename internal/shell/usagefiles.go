package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// Write is a redirection or a tee to a path that is known.
type Write struct {
	Path    string
	Appends bool
	// Always means that no condition, loop or function stands around it.
	Always bool
}

// Below returns what follows a variable's StandIn in the path, such as /all.csv.
func (w Write) Below(variable string) (suffix string, ok bool) {
	suffix, ok = strings.CutPrefix(w.Path, StandIn(variable))
	return filepath.ToSlash(suffix), ok && !strings.Contains(suffix, standInMark)
}

func (r *taskReader) noteRedirects(redirects []*syntax.Redirect, isAlways bool) {
	for _, redirect := range redirects {
		appends := redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll
		if appends || redirect.Op == syntax.RdrOut || redirect.Op == syntax.RdrAll {
			r.noteWrite(redirect.Word, appends, isAlways)
		}
	}
}

func (r *taskReader) noteWrite(word *syntax.Word, appends, isAlways bool) {
	if path, ok := r.path(word, expand.Literal); ok {
		r.Writes = append(r.Writes, Write{Path: path, Appends: appends, Always: isAlways})
	}
}

func (r *taskReader) noteTouched(words []*syntax.Word) {
	for _, word := range words {
		if path, ok := r.path(word, expand.Literal); ok {
			r.Touched = append(r.Touched, path)
		}
	}
}

// Removal is an rm or the like, in one of a task's Folders.
type Removal struct {
	Folder string
	// Pattern is for fs.Glob, and starts from the folder.
	Pattern                             string
	Recursive, FoldersOnly, SparesLinks bool
	// Certain means that a task which succeeds has run it, and would have done so whatever the folder held.
	Certain bool
	First   bool // it comes before the script's work
	ByTask  bool // the pattern is made from a variable of the task's own
}

var (
	findsEverything = lazyregexp.New(`^(-mindepth 1 )?(-type f )?-delete$`)
	// Any other option of rm's may keep it from removing.
	plainRemoval = lazyregexp.New(`^( ?(-[rRfv]+|--|--recursive|--force|--verbose))*$`)
)

// inspectors act on what a folder holds, and so may go another way in an empty one.
const inspectors = "[ test ls find rmdir mv cp rsync cat grep stat compgen"

// noteProgram takes on a command that is neither the shell's own nor a script that could be read.
func (r *taskReader) noteProgram(name string, call *syntax.CallExpr, at certainty) {
	options, operands := splitOptions(call.Args[1:])
	switch {
	case name == "echo" || name == "mkdir":
		return
	case name == "rm":
		isPlain := plainRemoval().MatchString(strings.Join(options, " "))
		for _, word := range operands {
			r.noteRemoval(word, Removal{Recursive: hasOption(options, "rR", "--recursive"), Certain: at.inTask && isPlain})
		}
		return
	case name == "find" && len(call.Args) > 2 && findsEverything().MatchString(literals(call.Args[2:])):
		r.noteRemoval(call.Args[1], Removal{Recursive: true, SparesLinks: slices.Contains(options, "-type"), Certain: at.inTask})
		return
	case name == "rmdir" || name == "find" && slices.Contains(options, "-empty"):
		// These remove a folder only if it is empty.
		for _, word := range operands {
			if path, _ := r.path(word, expand.Literal); r.isFolder(word) {
				r.Consulted[path] = true
			}
		}
	case name == "mv" && len(operands) == 2:
		r.noteRemoval(operands[1], Removal{}) // it takes the place of a link
	}
	r.noteUse(call, isOneOf(name, inspectors))
}

func (r *taskReader) noteCompound(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.WordIter, *syntax.TestClause:
		r.noteUse(node, true)
	case *syntax.FuncDecl:
		r.inDoubt = r.inDoubt || node.Name != nil && isOneOf(node.Name.Value, "rm find cd")
	}
}

func (r *taskReader) noteRemoval(word *syntax.Word, how Removal) {
	pattern, _ := r.path(word, expand.Pattern)
	folder, name := r.folderOf(pattern)
	if folder == "" || strings.Contains(name, "[:") {
		return
	}
	text, _ := r.value(word, expand.Literal)
	_, isUsed := r.Consulted[folder]
	how.Folder = folder
	how.Pattern = strings.ReplaceAll(filepath.ToSlash(name), "[!", "[^")
	how.FoldersOnly = strings.HasSuffix(text, "/")
	how.First = !r.hasWorked
	how.ByTask = r.isOwn(word)
	how.Certain = how.Certain && !r.inDoubt && !isUsed && !r.Sets["GLOBIGNORE"] && !r.dependsOnPrivate(word)
	if isUsed && name == "." {
		r.Consulted[folder] = true
	}
	r.Removals = append(r.Removals, how)
}

// dependsOnPrivate holds for a word with a variable that a calling script has set and not exported.
func (r *taskReader) dependsOnPrivate(word *syntax.Word) bool {
	return mentions(word, func(name string) bool { return r.private[name] })
}

// folderOf returns the one of Folders that holds a path, or "", and the path from it.
func (r *taskReader) folderOf(path string) (folder, name string) {
	for _, folder := range r.Folders {
		if name, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(name) {
			return folder, name
		}
	}
	return "", ""
}

// noteUse marks the folders that a command is run in, or that its variables lead into.
func (r *taskReader) noteUse(command syntax.Node, looks bool) {
	if len(r.Folders) == 0 || r.isTestForFolder(command) {
		return
	}
	isFirstLook := looks && !r.hasWorked
	r.hasWorked = r.hasWorked || !looks
	use := func(path string) {
		folder, _ := r.folderOf(path)
		if _, isUsed := r.Consulted[folder]; folder != "" && !isUsed {
			r.Consulted[folder] = isFirstLook
		}
	}
	use(r.Dir)
	for _, name := range variablesIn(command) {
		use(r.Variables[name])
	}
}

// isTestForFolder holds for [ -d "$DIR" ], which is as true of an empty folder as of a full one.
func (r *taskReader) isTestForFolder(command syntax.Node) bool {
	var operator string
	var operand *syntax.Word
	switch command := command.(type) {
	case *syntax.TestClause:
		if test, ok := command.X.(*syntax.UnaryTest); ok {
			operator = test.Op.String()
			operand, _ = test.X.(*syntax.Word)
		}
	case *syntax.CallExpr:
		words := command.Args
		if len(words) == 3 && words[0].Lit() == "test" || len(words) == 4 && words[0].Lit() == "[" {
			operator, operand = words[1].Lit(), words[2]
		}
	}
	return (operator == "-d" || operator == "-e") && r.isFolder(operand)
}

func (r *taskReader) isFolder(word *syntax.Word) bool {
	path, ok := r.path(word, expand.Literal)
	return ok && slices.Contains(r.Folders, path)
}

func literals(words []*syntax.Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Lit()
	}
	return strings.Join(texts, " ")
}
