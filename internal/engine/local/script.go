package local

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/job"
)

// effects are the things that a script does to files which exist, and which an empty draft would hide from it.
type effects struct {
	appended []string // paths that it may append to
	removals []removal
}

// removal is an rm that a script runs whenever it runs to its end.
type removal struct {
	pattern   string
	recursive bool
	byTask    bool // the pattern is made from a variable of the task's own
}

// scriptReader follows a script's variables and its working directory, as far as they are certain.
type scriptReader struct {
	*effects
	variables map[string]string
	byTask    map[string]bool
	dir       string // "" if it is not known
	depth     int    // of scripts that call each other
}

// readEffects reads the task's scripts once its variables are set.
func (r *runner) readEffects() {
	for _, step := range r.Job.AllSteps() {
		s := scriptReader{effects: &r.effects, variables: r.variables(step), dir: r.Job.Workdir}
		s.byTask = map[string]bool{job.TaskIndexVariable: true}
		for name := range r.Attempt.Env {
			s.byTask[name] = true
		}
		s.read([]byte(step.Script), true)
	}
}

// read takes a script that cannot be parsed to have no effects.
func (s *scriptReader) read(script []byte, isCertain bool) {
	file, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
	if err != nil {
		return
	}
	certain := map[syntax.Node]bool{}
	for _, statement := range file.Stmts {
		if isCertain {
			markCertain(statement, certain)
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Op == syntax.AppOut || node.Op == syntax.AppAll {
				s.noteAppend(node.Word)
			}
		case *syntax.WordIter:
			delete(s.variables, node.Name.Value)
		case *syntax.DeclClause:
			s.assign(node.Args, certain[node])
		case *syntax.CallExpr:
			s.call(node, certain[node])
		}
		return true
	})
}

// markCertain marks the commands of a statement that run if the script gets that far and none fails. It reports whether all do.
func markCertain(statement *syntax.Stmt, certain map[syntax.Node]bool) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		isChain := command.Op == syntax.AndStmt || command.Op == syntax.OrStmt
		return isChain && markCertain(command.X, certain) && command.Op == syntax.AndStmt && markCertain(command.Y, certain)
	case *syntax.CallExpr:
		certain[command] = !statement.Background
		// Any other command before && may be a condition.
		return !statement.Negated && (len(command.Args) == 0 || slices.Contains([]string{"cd", "mkdir", "rm"}, command.Args[0].Lit()))
	case *syntax.DeclClause:
		certain[command] = true
		return true
	}
	return false
}

// value expands a word, and fails for one that depends on a command or on a variable that is not known.
func (s *scriptReader) value(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) (string, bool) {
	isKnown := word != nil
	if isKnown {
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
				isKnown = false
			case *syntax.ParamExp:
				isKnown = isKnown && node.Param != nil && s.variables[node.Param.Value] != ""
			}
			return isKnown
		})
	}
	if !isKnown {
		return "", false
	}
	text, err := how(&expand.Config{Env: expand.FuncEnviron(func(name string) string { return s.variables[name] })}, word)
	return text, err == nil && text != ""
}

// path is value for a word that names a file.
func (s *scriptReader) path(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) (string, bool) {
	text, ok := s.value(word, how)
	if filepath.IsAbs(text) {
		return filepath.Clean(text), ok
	}
	return filepath.Join(s.dir, text), ok && s.dir != ""
}

func (s *scriptReader) isByTask(word *syntax.Word) (found bool) {
	syntax.Walk(word, func(node syntax.Node) bool {
		if parameter, ok := node.(*syntax.ParamExp); ok && s.byTask[parameter.Param.Value] {
			found = true
		}
		return true
	})
	return found
}

func (s *scriptReader) assign(assignments []*syntax.Assign, isCertain bool) {
	for _, a := range assignments {
		if a.Name == nil || a.Naked {
			continue
		}
		if value, ok := s.value(a.Value, expand.Literal); ok && isCertain && !a.Append {
			s.variables[a.Name.Value], s.byTask[a.Name.Value] = value, s.isByTask(a.Value)
		} else {
			delete(s.variables, a.Name.Value)
		}
	}
}

func (s *scriptReader) noteAppend(word *syntax.Word) {
	if path, ok := s.path(word, expand.Literal); ok && !slices.Contains(s.appended, path) {
		s.appended = append(s.appended, path)
	}
}

func (s *scriptReader) noteRemoval(word *syntax.Word, recursive bool) {
	if pattern, ok := s.path(word, expand.Pattern); ok {
		s.removals = append(s.removals, removal{pattern, recursive, s.isByTask(word)})
	}
}

var findsEverything = regexp.MustCompile(`^(-mindepth 1 )?(-type f )?-delete$`)

func (s *scriptReader) call(call *syntax.CallExpr, isCertain bool) {
	if len(call.Args) == 0 {
		s.assign(call.Assigns, isCertain)
		return
	}
	options, operands := splitOptions(call.Args[1:])
	switch name := filepath.Base(call.Args[0].Lit()); {
	case name == "cd" || name == "pushd" || name == "popd":
		s.changeDir(operands, isCertain)
	case name == "tee" && hasOption(options, "a", "--append"):
		for _, word := range operands {
			s.noteAppend(word)
		}
	case name == "rm" && isCertain:
		for _, word := range operands {
			s.noteRemoval(word, hasOption(options, "rR", "--recursive"))
		}
	case name == "find" && isCertain && len(call.Args) > 2 && findsEverything.MatchString(literals(call.Args[2:])):
		s.noteRemoval(call.Args[1], true)
	case slices.Contains([]string{"bash", "sh", "source", "."}, call.Args[0].Lit()) && len(operands) > 0:
		s.follow(operands, isCertain)
	case strings.Contains(call.Args[0].Lit(), "/") && strings.HasSuffix(name, ".sh"):
		s.follow(call.Args, isCertain)
	}
}

func (s *scriptReader) changeDir(operands []*syntax.Word, isCertain bool) {
	dir, ok := "", false
	if len(operands) == 1 && isCertain {
		dir, ok = s.path(operands[0], expand.Literal)
	}
	if s.dir = ""; ok {
		s.dir = dir
	}
}

// follow reads a script file that is called with arguments.
func (s *scriptReader) follow(words []*syntax.Word, isCertain bool) {
	const deepest, largest = 3, 1 << 20
	path, ok := s.path(words[0], expand.Literal)
	info, err := os.Stat(path)
	if !ok || err != nil || !info.Mode().IsRegular() || info.Size() > largest || s.depth == deepest {
		return
	}
	script, _ := os.ReadFile(path) // one that cannot be read fails the task
	called := scriptReader{s.effects, maps.Clone(s.variables), maps.Clone(s.byTask), s.dir, s.depth + 1}
	maps.DeleteFunc(called.variables, func(name, _ string) bool { return !syntax.ValidName(name) })
	for i, word := range words {
		if value, ok := s.value(word, expand.Literal); ok {
			called.variables[strconv.Itoa(i)], called.byTask[strconv.Itoa(i)] = value, s.isByTask(word)
		}
	}
	called.read(script, isCertain)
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

func literals(words []*syntax.Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Lit()
	}
	return strings.Join(texts, " ")
}
