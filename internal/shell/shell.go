// Package shell lists the commands of a script, with its variables expanded. It never runs anything.
package shell

import (
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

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

type script struct {
	file        *source.File
	env         func(string) (string, bool)
	variables   map[string][]Word
	current     Command
	commands    []Command
	expanded    int
	assignments map[string]int          // how often each variable was set
	functions   map[string]*syntax.Stmt // a function is taken out while it runs
	called      map[string]bool
	repeats     int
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
	s := &script{file: file, env: env, variables: map[string][]Word{}, assignments: map[string]int{}, functions: map[string]*syntax.Stmt{}, called: map[string]bool{}}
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

// Comments returns the offsets at which a script's comments start.
func Comments(file *source.File) (map[int]bool, error) {
	tree, err := parse(file, syntax.KeepComments(true))
	if err != nil {
		return nil, err
	}
	starts := map[int]bool{}
	syntax.Walk(tree, func(n syntax.Node) bool {
		if comment, ok := n.(*syntax.Comment); ok {
			starts[int(comment.Hash.Offset())] = true
		}
		return true
	})
	return starts, nil
}

func parse(file *source.File, options ...syntax.ParserOption) (*syntax.File, error) {
	if len(file.Text) > source.MaxOtherBytes {
		return nil, source.Errorf(file.Span(0, 0), "the script is over the limit of %d MiB", source.MaxOtherBytes>>20)
	}
	if at := strings.IndexByte(strings.TrimSuffix(file.Text, "\r"), '\r'); at >= 0 && !strings.Contains(file.Text, "\n") {
		return nil, source.Errorf(file.Span(at, at+1), "the lines end in carriage returns alone, so a shell reads them as one line").
			WithRemedy("save the script with Unix line ends")
	}
	if at := tooDeep(file.Text); at >= 0 {
		return nil, source.Errorf(file.Span(at, at+1), "the script is nested deeper than the limit of %d levels", source.MaxDepth)
	}
	tree, err := syntax.NewParser(options...).Parse(strings.NewReader(maskPlaceholders(file.Text)), "")
	if broken, ok := errors.AsType[syntax.ParseError](err); ok {
		at := int(broken.Pos.Offset())
		return nil, source.Errorf(file.Span(at, at+1), "this is not a valid shell script: %s", broken.Text)
	} else if err != nil {
		return nil, source.Errorf(file.Span(0, 0), "this is not a valid bash script: %v", err)
	}
	return tree, nil
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[A-Za-z][\w.-]*( [\w-]+){0,3}>`) })

// maskPlaceholders keeps <ZONE> from being parsed as two redirections. Words are read from the file, and so still have it.
func maskPlaceholders(text string) string {
	return placeholder().ReplaceAllStringFunc(text, func(match string) string { return strings.Repeat("_", len(match)) })
}

// tooDeep returns where brackets first pass the limit, or -1. The parser has no limit of its own.
func tooDeep(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(', '{':
			if depth++; depth > source.MaxDepth {
				return i
			}
		case ')', '}':
			depth = max(depth-1, 0)
		}
	}
	return -1
}

func (s *script) span(n syntax.Node) source.Span {
	return s.file.Span(int(n.Pos().Offset()), int(n.End().Offset()))
}

func unknown(name string) []Word { return []Word{{Text: "${" + name + "}"}} }

func (s *script) set(name string, values []Word) {
	s.variables[name] = values
	s.assignments[name]++
}

func (s *script) forget(name string) { s.set(name, unknown(name)) }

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
	case "read", "unset", "getopts":
		for _, arg := range args {
			s.forget(arg.Text)
		}
	case "source", ".", "eval":
		for name := range s.variables {
			s.forget(name)
		}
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

// IsScript reports whether a file says that it is a shell script.
func IsScript(file *source.File) bool {
	first, _, _ := strings.Cut(file.Text, "\n")
	return strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") || slices.Contains(extensions, filepath.Ext(file.Name))
}

// extensions are those of shell scripts, with the ones that schedulers' scripts have.
var extensions = strings.Fields(".sh .bash .zsh .ksh .pbs .qsub .lsf .bsub .sge")
