package shell

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// standInMark is in no real path.
const standInMark = "\uFFFC"

// StandIn returns a value for a variable that holds some path. Write.Below finds it again.
func StandIn(variable string) string { return standInMark + variable + standInMark }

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
			r.noteWrites(Write{Appends: appends, Always: isAlways}, redirect.Word)
		}
	}
}

func (r *taskReader) noteWrites(w Write, files ...*syntax.Word) {
	for _, w.Path = range r.paths(files) {
		r.Writes = append(r.Writes, w)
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
	case name == "find" && len(call.Args) > 2 && findsEverything().MatchString(strings.Join(literals(call.Args[2:]), " ")):
		r.noteRemoval(call.Args[1], Removal{Recursive: true, SparesLinks: slices.Contains(options, "-type"), Certain: at.inTask})
		return
	case name == "rmdir" || name == "find" && slices.Contains(options, "-empty"):
		// These remove a folder only if it is empty.
		for _, word := range operands {
			if r.isFolder(word) {
				r.Consulted[r.path(word)] = true
			}
		}
	case name == "mv" && len(operands) == 2:
		r.noteRemoval(operands[1], Removal{}) // it takes the place of a link
	}
	r.noteUse(call, isOneOf(name, inspectors))
}

func (r *taskReader) noteRemoval(word *syntax.Word, how Removal) {
	folder, name := r.folderOf(r.locate(r.expand(word, expand.Pattern)))
	if folder == "" || strings.Contains(name, "[:") {
		return
	}
	isPrivate := mentions(word, func(name string) bool { return r.variables[name].private })
	_, isUsed := r.Consulted[folder]
	how.Folder = folder
	how.Pattern = strings.ReplaceAll(filepath.ToSlash(name), "[!", "[^")
	how.FoldersOnly = strings.HasSuffix(r.value(word), "/")
	how.First = !r.hasWorked
	how.ByTask = r.isOwn(word)
	how.Certain = how.Certain && !r.inDoubt && !isUsed && !r.Sets["GLOBIGNORE"] && !isPrivate
	if isUsed && name == "." {
		r.Consulted[folder] = true
	}
	r.Removals = append(r.Removals, how)
}

// folderOf returns the one of Folders that holds a path, or "", and the path from it.
func (r *taskReader) folderOf(path string) (folder, name string) {
	for _, folder := range r.task.Folders {
		if name, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(name) {
			return folder, name
		}
	}
	return "", ""
}

// noteUse marks the folders that a command is run in, or that its variables lead into.
func (r *taskReader) noteUse(command syntax.Node, looks bool) {
	if len(r.task.Folders) == 0 || r.isTestForFolder(command) {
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
	use(r.dir)
	for _, name := range variablesIn(command) {
		use(r.variables[name].value)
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
	return slices.Contains(r.task.Folders, r.path(word))
}

const (
	pythonLookup     = `(?:os\.)?(?:environ\[|environ\.get\(|getenv\()\\?["'](\w+)\\?["'][\])]`
	pythonOpen       = `(?:open|to_csv|to_json|FileHandler)\(\s*`
	pythonAppendMode = `(?:\s*|[^()]*\bmode *= *)\\?["']a[bt+]*\\?["']`
)

var (
	// anyLookup matches how Python, R, Perl, Ruby, Julia, JavaScript, awk and printenv ask for a variable by its name.
	anyLookup = lazyregexp.New(`(?:(?:environ|environ\.get|getenv|ENVIRON|ENV)[\[({]\s*["']|\$ENV\{|process\.env\.|printenv )(\w+)`)
	// pythonAlias finds `out = os.environ["OUT"]`.
	pythonAlias = lazyregexp.New(`(?m)(\w+) *= *` + pythonLookup + ` *(?:[;#\r]|$)`)
	// pythonAppend finds a call that is given a look-up or a name, and then the mode for appending.
	pythonAppend = lazyregexp.New(pythonOpen + `(?:` + pythonLookup + `|(\w+))\s*,` + pythonAppendMode)
)

// LookedUp returns the variables that a program's text is seen to take from its environment, in order of name.
func LookedUp(text string) (names []string) {
	for _, match := range anyLookup().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// notePythonAppends notes the files that Python opens for appending by a task's variable: in the script's own text, and in its programs.
func (r *taskReader) notePythonAppends(script string) {
	texts := []string{script}
	for _, path := range r.Programs {
		if r.task.ReadFile != nil && strings.HasSuffix(path, ".py") {
			text, _ := r.task.ReadFile(path) // one that cannot be read shows no appends
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		for _, variable := range appendedVariables(text) {
			if path := r.task.Variables[variable]; path != "" && !r.Sets[variable] {
				r.Writes = append(r.Writes, Write{Path: path, Appends: true})
			}
		}
	}
}

func appendedVariables(python string) (variables []string) {
	if !strings.Contains(python, "environ") && !strings.Contains(python, "getenv") {
		return nil
	}
	aliases := map[string]string{}
	for _, found := range pythonAlias().FindAllStringSubmatch(python, -1) {
		aliases[found[1]] = found[2]
	}
	for _, found := range pythonAppend().FindAllStringSubmatch(python, -1) {
		variables = append(variables, cmp.Or(found[1], aliases[found[2]]))
	}
	return variables
}

func (r *taskReader) notePrograms(words []*syntax.Word) {
	for _, path := range r.paths(words) {
		if isOneOf(strings.ToLower(filepath.Ext(path)), ".py .r .pl .rb .jl .js .awk .m .ipynb") {
			r.Programs = append(r.Programs, path)
		}
	}
}
