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
	switch args := command.Words[1:]; command.Words[0].Text {
	case "shift":
		s.arguments = nil
	case "cd", "pushd", "popd":
		s.changeDir(args)
	case "read", "unset", "getopts", "mapfile", "readarray":
		s.forget(Texts(args)...)
	case "printf":
		if len(args) > 1 && args[0].Text == "-v" {
			s.forget(args[1].Text)
		}
	case "source", ".", "eval":
		s.forget(slices.Collect(maps.Keys(s.variables))...)
	}
	s.commands = append(s.commands, command)
	words := Texts(command.Words)
	if words[0] == "sudo" && len(words) > 1 {
		words = words[1:]
	}
	program := filepath.Base(words[0])
	s.print(program, words[1:], c)
	s.change(program, words[1:])
}

func (s *script) changeDir(args []Word) {
	switch {
	case len(args) != 1 || strings.ContainsAny(args[0].Text, "$`~") || args[0].Text == "-":
		s.current.DirUnknown = true
	case filepath.IsAbs(args[0].Text):
		s.current.Dir = args[0].Text
	default:
		s.current.Dir = filepath.Join(s.current.Dir, args[0].Text)
	}
}
