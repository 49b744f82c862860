package shell

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/source"
)

func (s *script) record(w write) {
	if w.path != "" {
		w.previous, s.current.writes = s.current.writes, &w
	}
}

// newPipe returns a path that no file has, for an empty stream.
func (s *script) newPipe() string {
	s.pipes++
	name := "|" + strconv.Itoa(s.pipes)
	s.record(write{path: name})
	return name
}

// redirected visits a statement with its standard streams in place.
func (s *script) redirected(statement *syntax.Stmt) {
	stdin, stdout := s.current.stdin, s.stdout
	for _, r := range statement.Redirs {
		s.redirect(r)
	}
	if statement.Cmd != nil {
		syntax.Walk(statement.Cmd, s.visit)
	}
	s.current.stdin, s.stdout = stdin, stdout
	walkAll(statement.Redirs, s.visit)
}

func (s *script) redirect(r *syntax.Redirect) {
	target := s.current.path(s.join(r.Word).Text)
	isStdout := r.N == nil || r.N.Value == "1"
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		s.current.stdin = s.newPipe()
		s.record(write{path: s.current.stdin, text: s.hereDocument(r)})
	case syntax.RdrIn:
		s.current.stdin = target
	case syntax.RdrOut, syntax.RdrClob, syntax.RdrAll, syntax.AppOut, syntax.AppAll:
		if appends := r.Op == syntax.AppOut || r.Op == syntax.AppAll; !appends || !isStdout {
			s.record(write{path: target, appends: appends, unknown: !isStdout})
		}
		if isStdout {
			s.stdout = target
		}
	case syntax.DplOut:
		if isStdout {
			s.stdout = ""
		}
	default:
	}
}

// hereDocument returns the expanded text, or nil where there is none.
func (s *script) hereDocument(r *syntax.Redirect) *source.File {
	if r.Op == syntax.WordHdoc {
		return s.derive(s.join(r.Word).Text+"\n", r.Word)
	}
	if r.Hdoc == nil {
		return nil
	}
	text := s.span(r.Hdoc).Text()
	if r.Word.Lit() != "" {
		text = s.document(r.Hdoc)
	}
	text = strings.TrimSuffix(strings.TrimRight(text, "\r\n"), s.join(r.Word).Text)
	if r.Op == syntax.DashHdoc {
		var flush strings.Builder
		for line := range strings.Lines(text) {
			flush.WriteString(strings.TrimLeft(line, "\t"))
		}
		text = flush.String()
	}
	return s.derive(text, r.Hdoc)
}

// derive returns a text whose lines are placed at the part of the script that makes them.
func (s *script) derive(text string, from syntax.Node) *source.File {
	file := &source.File{Name: s.file.Name, Text: text, Derived: true}
	for i := range strings.Count(text, "\n") + 1 {
		file.Origins = append(file.Origins, s.file.At(min(int(from.Pos().Line())+i, int(from.End().Line())), 1))
	}
	return file
}

// silent commands print nothing.
const silent = ": true false [ test cd set shift unset read rm cp mv mkdir touch chmod sleep exit return continue break"

// print records what a command writes to its standard output, where that is kept.
func (s *script) print(program string, args []string, at syntax.Node) {
	if s.stdout == "" || isOneOf(program, silent) {
		return
	}
	out := write{path: s.stdout, appends: true}
	switch text, known := printed(program, args); {
	case known:
		s.expanded += len(text)
		out.text = s.derive(text, at)
		s.record(out)
	case program == "tee" || program == "cat" && len(args) == 0:
		s.record(out.copying(s.current.stdin))
	case program == "cat" && !slices.ContainsFunc(args, isOption):
		for _, name := range args {
			s.record(out.copying(s.current.input(name)))
		}
	default:
		s.record(out.copying(""))
	}
}

// printed returns the output of echo or printf. It is not known if a placeholder may stand for whole lines.
func printed(program string, args []string) (text string, known bool) {
	switch {
	case program == "echo":
		text, known = echoed(args)
	case program == "printf" && len(args) > 0:
		text, known = formatted(args)
	}
	return text, known && !strings.Contains("\n"+text, "\n$")
}

func echoed(args []string) (text string, known bool) {
	options := map[rune]bool{}
	for len(args) > 0 && isOption(args[0]) && strings.Trim(args[0][1:], "neE") == "" {
		for _, letter := range args[0] {
			options[letter] = true
		}
		args = args[1:]
	}
	text = strings.Join(args, " ")
	if !options['n'] {
		text += "\n"
	}
	if options['e'] {
		return formatted([]string{"%b", text})
	}
	return text, !strings.Contains(text, `\`) // sh and bash differ on a backslash
}

// formatted uses the format again until the arguments are used up, as printf does.
func formatted(args []string) (text string, known bool) {
	if args[0] == "--" && len(args) > 1 {
		args = args[1:]
	}
	var out strings.Builder
	for format, rest := args[0], args[1:]; !isOption(format) && out.Len() <= source.MaxOtherBytes; {
		part, used, err := expand.Format(&expand.Config{}, format, rest)
		out.WriteString(part)
		if err != nil || used == 0 || used == len(rest) {
			return out.String(), err == nil
		}
		rest = rest[used:]
	}
	return "", false
}

// change records what a command does to the files that it names.
func (s *script) change(program string, args []string) {
	names := slices.DeleteFunc(slices.Clone(args), isOption)
	options := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isOption(arg) })
	has := func(letters, longPrefix string) bool {
		return hasOption(options, letters, "") || slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, longPrefix) })
	}
	each := func(names []string, w write) {
		for _, name := range names {
			w.path = s.current.path(name)
			s.record(w)
		}
	}
	switch {
	case program == "rm" || program == "unlink":
		each(names, write{removes: true})
	case program == "tee":
		each(names, write{appends: has("a", "--append")}.copying(s.current.stdin))
	case (program == "cp" || program == "mv") && !has("rRatnu", "--"):
		s.copyTo(names, true)
	case isOneOf(program, "cp mv ln install rsync scp"):
		s.copyTo(names, false)
	case isOneOf(program, "gsutil gcloud aws") && slices.Contains(names, "cp"):
		s.copyTo(names[slices.Index(names, "cp")+1:], false)
	case isOneOf(program, "sed gsed perl yq gawk") && has("i", "--in") || program == "truncate" || program == "patch":
		each(names, write{unknown: true})
	case program == "pip-compile" || program == "pipreqs":
		each(append(outputs(args), "requirements.txt"), write{unknown: true})
	default:
		each(outputs(args), write{unknown: true})
		if isOwnProgram(program) {
			each(operands(args), write{unknown: true})
		}
	}
}

// copyTo follows a copy to the last of some names, which may be a file or a folder. Unless it is plain, what arrives is unknown.
func (s *script) copyTo(names []string, isPlain bool) {
	if len(names) < 2 {
		return
	}
	target := names[len(names)-1]
	isFolder := len(names) > 2 || strings.HasSuffix(target, "/") || strings.HasSuffix(target, ".")
	for _, name := range names[:len(names)-1] {
		w := write{unknown: true}
		if isPlain && !strings.ContainsAny(name, "*?$~") {
			w = write{copied: s.current.path(name)}
		}
		if !isFolder {
			w.path = s.current.path(target)
			s.record(w)
		}
		w.path = filepath.Join(s.current.path(target), path.Base(name))
		s.record(w)
	}
}

// outputs returns the values of the flags that usually name where a program writes.
func outputs(args []string) (names []string) {
	for i, arg := range args {
		flag, value, _ := strings.Cut(arg, "=")
		if value == "" && i+1 < len(args) {
			value = args[i+1]
		}
		if value != "" && isOneOf(flag, "-o -O --out --outfile --output --output-file --output_file") {
			names = append(names, value)
		}
	}
	return names
}

// isOwnProgram knows the user's own programs, which may write any file that they are given.
func isOwnProgram(program string) bool {
	return strings.HasPrefix(program, "python") || isOneOf(program, "bash sh Rscript") || isOneOf(path.Ext(program), ".py .sh")
}

// operands returns the arguments that are no flag, no flag's value, and no script.
func operands(args []string) (names []string) {
	for i, arg := range args {
		isValue := i > 0 && isOption(args[i-1]) && !strings.Contains(args[i-1], "=")
		if path.Ext(arg) != "" && !isOption(arg) && !isValue && !isOwnProgram(path.Base(arg)) {
			names = append(names, arg)
		}
	}
	return names
}

// write is one change to a file or a pipe. Each links to the one before, so a command keeps the state that it ran in.
type write struct {
	previous *write
	path     string // or a pattern, for what is removed or unknown
	appends  bool

	// At most one of these is set. With none, the file is emptied.
	removes bool
	text    *source.File
	copied  string // the path whose contents it gets
	unknown bool
}

// copying returns the write with the contents of a path, which are unknown for "".
func (w write) copying(path string) write {
	w.copied, w.unknown = path, path == ""
	return w
}

// Contents is what a file holds when a command runs.
type Contents struct {
	// Changed is false for a file that the script has left alone.
	Changed bool
	Pieces  []Piece
	// Partial means that the file holds more than its pieces, which cannot be told.
	Partial bool
}

// Piece is a text that the script wrote, or else what a path held before the script started.
type Piece struct {
	Text *source.File
	Path string
	// MayLack means that the script appends to the path, which so need not exist.
	MayLack bool
}

// Contents follows the script's writes to a file that the command names. "-" is its standard input.
func (c Command) Contents(name string) Contents {
	path := c.input(name)
	if path == "" {
		return Contents{}
	}
	const maxSteps = 1_000_000 // copies of copies multiply
	t := tracer{steps: maxSteps}
	t.trace(c.writes, path)
	slices.Reverse(t.Pieces)
	t.Changed = t.Changed || name == "-"
	return t.Contents
}

// input is path for a name that may be "-".
func (c Command) input(name string) string {
	if name == "-" {
		return c.stdin
	}
	return c.path(name)
}

// path is relative to where the script started, unless it is absolute.
func (c Command) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(c.Dir, name)
}

type tracer struct {
	Contents
	steps, bytes int
}

// trace gathers a file's pieces from the last to the first.
func (t *tracer) trace(last *write, path string) {
	isAppendedTo := false
	for w := last; w != nil; w = w.previous {
		t.steps--
		if t.steps < 0 || t.bytes > source.MaxOtherBytes {
			t.Changed, t.Partial = true, true
			return
		}
		isSame := w.path == path || (w.removes || w.unknown) && covers(w.path, path)
		if !isSame && !mayBeSame(w.path, path) {
			continue
		}
		t.Changed = true
		switch {
		case w.unknown || !isSame:
			t.Partial = true
		case w.text != nil:
			t.Pieces = append(t.Pieces, Piece{Text: w.text})
			t.bytes += len(w.text.Text)
		case w.copied != "":
			t.trace(w.previous, w.copied)
		}
		if !w.appends {
			return
		}
		isAppendedTo = true
	}
	t.Pieces = append(t.Pieces, Piece{Path: path, MayLack: isAppendedTo})
}

// covers reports whether a path is under a folder, or matches a pattern.
func covers(pattern, path string) bool {
	matches, _ := filepath.Match(pattern, path)
	return matches || strings.HasPrefix(path, pattern+string(filepath.Separator))
}

// mayBeSame reports whether two paths have one name, in folders that cannot be compared.
func mayBeSame(a, b string) bool {
	return filepath.Base(a) == filepath.Base(b) && (filepath.IsAbs(a) != filepath.IsAbs(b) || strings.Contains(a+b, "$"))
}
