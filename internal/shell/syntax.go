package shell

import (
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// SyntaxError is where a script stops being one.
type SyntaxError struct {
	Line    int
	Message string
	// Certain means that a shell fails there too. It does not on all that the parser refuses.
	Certain bool
	// AfterAll means that it is a lone character on the last line, so that every command has run by then.
	AfterAll bool
}

var (
	// A shell parses a here-document, backquotes and arithmetic only as it runs them, and never what follows exit.
	// Filling in a template may repair anything.
	parsedLate = lazyregexp.New("<<|`|\\(\\(|\\{[{%]|(?m)^(?:exit|exec|alias)\\b")
	unbalanced = lazyregexp.New(`without closing quote|without matching|must end with|must be followed by|can only be used`)
)

// CheckSyntax returns the first fault of a script, or nil. One in another language has none.
func CheckSyntax(text string) *SyntaxError {
	first, _, _ := strings.Cut(text, "\n")
	isOtherLanguage := strings.HasPrefix(first, "#!") && !strings.Contains(first, "bash") && !strings.HasSuffix(first, "/sh")
	if isOtherLanguage || tooDeep(text) >= 0 {
		return nil
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(maskPlaceholders(text)), "")
	broken, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return nil
	}
	offset := min(int(broken.Pos.Offset()), len(text))
	before := text[:min(offset+len("$(("), len(text))]
	lineStart := strings.LastIndexByte(text[:offset], '\n') + 1
	isContinuation := strings.HasSuffix(strings.TrimSpace(text[:lineStart]), `\`)
	return &SyntaxError{
		Line:     int(broken.Pos.Line()),
		Message:  broken.Text,
		Certain:  unbalanced().MatchString(broken.Text) && !strings.Contains(broken.Text, "${") && !parsedLate().MatchString(before),
		AfterAll: len(strings.TrimSpace(text[lineStart:])) == 1 && !isContinuation,
	}
}

func spanOf(file *source.File, n syntax.Node) source.Span {
	return file.Span(int(n.Pos().Offset()), int(n.End().Offset()))
}

// nodes yields the nodes of one type in a tree.
func nodes[N syntax.Node](root syntax.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for node := range syntax.Preorder(root) {
			if n, ok := node.(N); ok && !yield(n) {
				return
			}
		}
	}
}

// programOf returns the first word of a simple command, or "" if that is not literal or the node is something else.
func programOf(node syntax.Node) string {
	if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// programsIn returns programOf for each simple command in a tree.
func programsIn(root syntax.Node) (names []string) {
	for call := range nodes[*syntax.CallExpr](root) {
		if len(call.Args) > 0 {
			names = append(names, programOf(call))
		}
	}
	return names
}

// variablesIn returns the names of the variables that a tree expands.
func variablesIn(root syntax.Node) (names []string) {
	for p := range nodes[*syntax.ParamExp](root) {
		if p.Param != nil {
			names = append(names, p.Param.Value)
		}
	}
	return names
}

func isPipe(command syntax.Command) bool {
	binary, ok := command.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

// hasOperator reports whether an expansion has one of some operators, such as the :- of ${X:-default}.
func hasOperator(p *syntax.ParamExp, operators ...string) bool {
	return p.Exp != nil && slices.Contains(operators, p.Exp.Op.String())
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// isOneOf reports whether a name is in a list with spaces between.
func isOneOf(name, list string) bool { return slices.Contains(strings.Fields(list), name) }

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

// hasDefault holds for an expansion that allows for a variable that is not set.
func hasDefault(p *syntax.ParamExp) bool { return hasOperator(p, "+", ":+", "-", ":-", "=", ":=") }

// literals returns the text of each word, or "" for one that is not literal.
func literals(words []*syntax.Word) []string { return prose.Names(words, (*syntax.Word).Lit) }

func walkAll[N syntax.Node](all []N, visit func(syntax.Node) bool) {
	for _, node := range all {
		syntax.Walk(node, visit)
	}
}

// targetsOf returns the variables that a builtin such as read may set.
func targetsOf(words []string) []string {
	switch {
	case words[0] == "printf" && len(words) > 2 && words[1] == "-v":
		return words[2:3]
	case isOneOf(words[0], "read mapfile readarray getopts"):
		return words[1:]
	}
	return nil
}

// firstOperand returns the variable that an arithmetic operation starts with, or "", and whether it sets that, as N+=1 and N++ do.
func firstOperand(operation syntax.Node) (name string, isSet bool) {
	var operand syntax.ArithmExpr
	switch n := operation.(type) {
	case *syntax.UnaryArithm:
		operand, isSet = n.X, n.Op == syntax.Inc || n.Op == syntax.Dec
	case *syntax.BinaryArithm:
		operand, isSet = n.X, strings.HasSuffix(n.Op.String(), "=") && !isOneOf(n.Op.String(), "== != <= >=")
	}
	if word, ok := operand.(*syntax.Word); ok {
		name = word.Lit()
	}
	return name, isSet
}

// Comments returns the offsets at which a script's comments start.
func Comments(file *source.File) (map[int]bool, error) {
	tree, err := parse(file, syntax.KeepComments(true))
	if err != nil {
		return nil, err
	}
	starts := map[int]bool{}
	for comment := range nodes[*syntax.Comment](tree) {
		starts[int(comment.Hash.Offset())] = true
	}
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

var placeholder = lazyregexp.New(`<[A-Za-z][\w.-]*( [\w-]+){0,3}>`)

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
			depth++
			if depth > source.MaxDepth {
				return i
			}
		case ')', '}':
			depth = max(depth-1, 0)
		}
	}
	return -1
}

// IsScript reports whether a file says that it is a shell script.
func IsScript(file *source.File) bool {
	first, _, _ := strings.Cut(file.Text, "\n")
	extensions := []string{".sh", ".bash", ".zsh", ".ksh", ".pbs", ".qsub", ".lsf", ".bsub", ".sge"} // with those of schedulers' scripts
	return strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") || slices.Contains(extensions, filepath.Ext(file.Name))
}

// parseTask fails for a script that is broken, or nested too deeply to parse.
func parseTask(script string) (tree *syntax.File, ok bool) {
	if tooDeep(script) >= 0 {
		return nil, false
	}
	tree, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	return tree, err == nil
}

// IsPlainScript reports whether a shell runs a task's script: its first line names one, or no program.
func IsPlainScript(text string) bool {
	return !strings.HasPrefix(text, "#!") || IsScript(&source.File{Text: text})
}
