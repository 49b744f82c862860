package shell

import (
	"errors"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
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
	// A shell parses a here-document, backquotes and arithmetic only as it runs them, and never what follows exit.
	// A template may mend anything.
	deferred := regexp.MustCompile("<<|`|\\(\\(|\\{[{%]|(?m)^(?:exit|exec|alias)\\b")
	unbalanced := regexp.MustCompile(`without closing quote|without matching|must end with|must be followed by|can only be used`)
	before := text[:min(int(broken.Pos.Offset())+len("$(("), len(text))]
	certain := unbalanced.MatchString(broken.Text) && !strings.Contains(broken.Text, "${") && !deferred.MatchString(before)
	fromItsLine := text[strings.LastIndexByte(text[:min(int(broken.Pos.Offset()), len(text))], '\n')+1:]
	isLone := len(strings.TrimSpace(fromItsLine)) == 1 && !strings.HasSuffix(strings.TrimSpace(strings.TrimSuffix(text, fromItsLine)), `\`)
	return &SyntaxError{Line: int(broken.Pos.Line()), Message: broken.Text, Certain: certain, AfterAll: isLone}
}
