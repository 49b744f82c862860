// Package shell reads shell scripts, and never runs anything. It has three readings, which err on different sides:
//
//   - [Commands] lists every command that may run, with its words expanded and placed, to find launches.
//   - [References] lists every place that may see a variable, to tell what an edit would change.
//   - [UsageOf] says what a task's script certainly does with its variables and files.
package shell

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Command is one simple command, wherever in the script it stands.
type Command struct {
	Words []Word
	// Dir is where the script has changed to, or "" for where it started. DirUnknown means that it cannot be told.
	Dir        string
	DirUnknown bool

	writes *write // the last so far
	stdin  string // the path that it reads, or "" for the script's own input
}

// script is the state of Commands' walk.
type script struct {
	file        *source.File
	env         func(string) (string, bool)
	variables   map[string][]Word
	current     Command
	commands    []Command
	expanded    int                     // bytes so far
	assignments map[string]int          // how often each variable was set
	functions   map[string]*syntax.Stmt // a function is taken out while it runs
	called      map[string]bool
	repeats     int    // of loops and functions
	stdout      string // the path that the command at hand writes to, or "" for the script's own output
	pipes       int
	arguments   []Word // of the function at hand; nil where they are not known
}

// Commands parses a script. A variable that is not set, or is set only on some paths, stays a placeholder.
func Commands(file *source.File, env func(string) (string, bool)) ([]Command, error) {
	tree, err := parse(file)
	if err != nil {
		return nil, err
	}
	s := &script{
		file: file, env: env, variables: map[string][]Word{}, assignments: map[string]int{},
		functions: map[string]*syntax.Stmt{}, called: map[string]bool{},
	}
	syntax.Walk(tree, s.visit)
	// The script's own arguments may choose among the functions that it never calls by name.
	for _, name := range slices.Sorted(maps.Keys(s.functions)) {
		if writes := s.current.writes; !s.called[name] {
			s.invoke(name, nil)
			s.current.writes = writes
		}
	}
	if s.expanded > source.MaxOtherBytes {
		return nil, source.Errorf(file.Span(0, 0), "the script's variables expand to more than the limit of %d MiB", source.MaxOtherBytes>>20)
	}
	return s.commands, nil
}

func (s *script) span(n syntax.Node) source.Span { return spanOf(s.file, n) }

func unknown(name string) []Word { return []Word{{Text: "${" + name + "}"}} }

func (s *script) set(name string, values []Word) {
	s.variables[name] = values
	s.assignments[name]++
}

func (s *script) forget(names ...string) {
	for _, name := range names {
		s.set(name, unknown(name))
	}
}

// declare follows export, local and the like, but not the options that change a value.
func (s *script) declare(d *syntax.DeclClause) {
	s.assign(d.Args)
	changes := slices.ContainsFunc(d.Args, func(a *syntax.Assign) bool {
		return a.Name == nil && a.Value != nil && strings.ContainsAny(a.Value.Lit(), "luin")
	})
	for _, a := range d.Args {
		if changes && a.Name != nil {
			s.forget(a.Name.Value)
		}
	}
}

func (s *script) assign(all []*syntax.Assign) {
	for _, a := range all {
		if a.Name == nil || a.Naked {
			continue
		}
		name, old := a.Name.Value, slices.Clone(s.variables[a.Name.Value])
		switch {
		case a.Index != nil:
			s.forget(name)
		case a.Array != nil:
			if !a.Append {
				old = nil
			}
			for _, element := range a.Array.Elems {
				old = append(old, s.fields(element.Value)...)
			}
			s.set(name, old)
		default:
			var value Word
			if a.Append && len(old) > 0 {
				value.add(old[0])
			}
			value.add(s.join(a.Value))
			// Named after its variable, one temporary file is not taken for another.
			if value.Text == substitution {
				value.Text = unknown(name)[0].Text
			}
			s.set(name, []Word{value})
		}
	}
}

func (s *script) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		s.assign(c.Assigns)
		return
	}
	command := s.current
	for _, arg := range c.Args {
		command.Words = append(command.Words, s.fields(arg)...)
	}
	if len(command.Words) == 0 {
		return
	}
	if name := command.Words[0].Text; s.functions[name] != nil {
		s.invoke(name, command.Words[1:])
		return
	}
	words := Texts(command.Words)
	s.forget(targetsOf(words)...)
	switch words[0] {
	case "shift":
		s.arguments = nil
	case "cd", "pushd", "popd":
		s.changeDir(words[1:])
	case "unset":
		s.forget(words[1:]...)
	case "source", ".", "eval":
		s.forget(slices.Collect(maps.Keys(s.variables))...)
	}
	s.commands = append(s.commands, command)
	if words[0] == "sudo" && len(words) > 1 {
		words = words[1:]
	}
	program := filepath.Base(words[0])
	s.print(program, words[1:], c)
	s.change(program, words[1:])
}

func (s *script) changeDir(args []string) {
	switch {
	case len(args) != 1 || strings.ContainsAny(args[0], "$`~") || args[0] == "-":
		s.current.DirUnknown = true
	case filepath.IsAbs(args[0]):
		s.current.Dir = args[0]
	default:
		s.current.Dir = filepath.Join(s.current.Dir, args[0])
	}
}

// Bounds on how often loops and functions are gone through, as they multiply.
const (
	maxLoopItems = 8
	maxRepeats   = 200
)

// visit goes through the script in order, and returns false where it has dealt with a node's insides.
func (s *script) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Stmt:
		s.redirected(n)
	case *syntax.CmdSubst:
		s.writingTo("", n.Stmts...)
	case *syntax.ProcSubst:
		s.writingTo("", n.Stmts...)
	case *syntax.CallExpr:
		s.call(n)
		return true
	case *syntax.DeclClause:
		s.declare(n)
		return true
	case *syntax.IfClause:
		walkAll(n.Cond, s.visit)
		s.hiding(testedIn(n.Cond...), func() {
			s.conditional(func() { walkAll(n.Then, s.visit) })
			if n.Else != nil {
				s.conditional(func() { s.visit(n.Else) })
			}
		})
	case *syntax.CaseClause:
		s.hiding(variablesIn(n.Word), func() {
			for _, item := range n.Items {
				s.conditional(func() { walkAll(item.Stmts, s.visit) })
			}
		})
	case *syntax.BinaryCmd:
		s.binary(n)
	case *syntax.WhileClause:
		s.conditional(func() { walkAll(slices.Concat(n.Cond, n.Do), s.visit) })
	case *syntax.ForClause:
		s.loop(n)
	case *syntax.Subshell:
		s.scoped(func() { walkAll(n.Stmts, s.visit) })
	case *syntax.BinaryArithm, *syntax.UnaryArithm:
		if name, isSet := firstOperand(n); isSet {
			s.forget(name)
		}
		return true
	case *syntax.FuncDecl:
		if n.Name != nil {
			s.functions[n.Name.Value] = n.Body
		}
	default:
		return true
	}
	return false
}

func (s *script) writingTo(path string, all ...*syntax.Stmt) {
	outer := s.stdout
	s.stdout = path
	walkAll(all, s.visit)
	s.stdout = outer
}

// binary takes what follows && to run unless that follows a test, as a script expects its other commands to succeed.
func (s *script) binary(n *syntax.BinaryCmd) {
	stdin := s.current.stdin
	then := s.scoped
	if isPipe(n) {
		pipe := s.newPipe()
		s.writingTo(pipe, n.X)
		s.current.stdin = pipe
	} else {
		syntax.Walk(n.X, s.visit)
		if n.Op == syntax.OrStmt || hasTest(n.X) {
			then = s.conditional
		}
	}
	s.hiding(testedIn(n.X), func() { then(func() { syntax.Walk(n.Y, s.visit) }) })
	s.current.stdin = stdin
}

func hasTest(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return hasTest(command.X) || hasTest(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && (programOf(command) == "" || isOneOf(programOf(command), "[ test grep command which"))
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	}
	return false
}

// scoped visits a part after which the variables that it set are unknown. What it wrote to files holds.
func (s *script) scoped(visit func()) {
	before, dir := maps.Clone(s.assignments), s.current.Dir
	visit()
	for name, count := range s.assignments {
		if count != before[name] {
			s.forget(name)
		}
	}
	s.current.DirUnknown = s.current.DirUnknown || s.current.Dir != dir
}

// testedIn returns the variables that a condition compares. Those given to a program are not among them.
func testedIn(condition ...*syntax.Stmt) (names []string) {
	for _, statement := range condition {
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 || programOf(call) == "[" || programOf(call) == "test" {
			names = append(names, variablesIn(statement)...)
		}
	}
	return names
}

// hiding visits a branch with the variables of its test unknown, as it is meant for other values than the present ones.
func (s *script) hiding(names []string, visit func()) {
	hidden := map[string][]Word{}
	for _, name := range names {
		if values, known := s.valuesOf(name); known && len(values) > 0 && hidden[name] == nil {
			hidden[name] = values
			s.variables[name] = unknown(name)
		}
	}
	before := maps.Clone(s.assignments)
	visit()
	for name, values := range hidden {
		if s.assignments[name] == before[name] {
			s.variables[name] = values
		}
	}
}

// loop goes through a short list item by item, and through any other once.
func (s *script) loop(n *syntax.ForClause) {
	iterator, isList := n.Loop.(*syntax.WordIter)
	if !isList {
		syntax.Walk(n.Loop, s.visit)
		s.conditional(func() { walkAll(n.Do, s.visit) })
		return
	}
	var items []Word
	for _, item := range iterator.Items {
		items = append(items, s.fields(item)...)
	}
	s.repeats += len(items)
	anyItemHas := func(chars string) bool { return strings.ContainsAny(strings.Join(Texts(items), ""), chars) }
	if len(items) == 0 || len(items) > maxLoopItems || s.repeats > maxRepeats || anyItemHas("*?") {
		items = unknown(iterator.Name.Value)
	}
	through := s.scoped
	if body := s.span(n).Text(); anyItemHas("$") || strings.Contains(body, "continue") || strings.Contains(body, "break") {
		through = s.conditional
	}
	through(func() {
		for _, item := range items {
			s.set(iterator.Name.Value, []Word{item})
			walkAll(n.Do, s.visit)
		}
	})
}

// invoke goes through a function with its arguments, or with unknown ones for nil.
func (s *script) invoke(name string, args []Word) {
	body := s.functions[name]
	s.repeats++
	if s.called[name] && s.repeats > maxRepeats {
		return
	}
	s.called[name] = true
	outer := s.arguments
	s.arguments = args
	delete(s.functions, name)
	s.scoped(func() { syntax.Walk(body, s.visit) })
	s.functions[name], s.arguments = body, outer
}

// conditional visits a part that may not run, after which what it set and what it wrote are unknown.
// Only a removal holds, as it is nearly always guarded by a test that the file is there.
func (s *script) conditional(visit func()) {
	before := s.current.writes
	s.scoped(visit)
	var changes []write
	for w := s.current.writes; w != before; w = w.previous {
		changes = append(changes, *w)
	}
	s.current.writes = before
	for _, w := range slices.Backward(changes) {
		s.record(write{path: w.path, appends: w.appends, unknown: !w.removes, removes: w.removes})
	}
}
