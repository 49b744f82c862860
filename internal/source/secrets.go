package source

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

var (
	secretsKey = lazyregexp.New(`\bsecrets["']?\s*:`)
	leadingKey = lazyregexp.New(`^\s*(?:["']?\w+["']?\s*:)?`)
	anyWord    = lazyregexp.New(`\S+`)
	quotation  = lazyregexp.New(`'[^']{4,}'|"[^"]{4,}"`)
)

// hideSecrets stars the values on the line of a syntax error, if that is under the key secrets.
// It goes by indentation, as the document could not be parsed.
func (e *Error) hideSecrets() {
	before, within, after := e.At.Line()
	line, lineStart := before+within+after, e.At.Start-len(before)
	text := e.At.File.Text
	var visible int
	if found := secretsKey().FindStringIndex(line); found != nil {
		visible = found[1]
	} else if isUnderSecrets(text[:lineStart], indentOf(line)) {
		visible = len(leadingKey().FindString(line))
	} else {
		return
	}
	values := line[visible:]
	stars := anyWord().ReplaceAllStringFunc(values, func(word string) string { return strings.Repeat("*", len(word)) })
	starred := &File{Name: e.At.File.Name, Text: text[:lineStart+visible] + stars, Origins: e.At.File.Origins}
	e.At = starred.Span(e.At.Start, e.At.End)
	e.Message = quotation().ReplaceAllStringFunc(e.Message, func(quoted string) string {
		if strings.Contains(values, quoted[1:len(quoted)-1]) {
			return "***"
		}
		return quoted
	})
}

// isUnderSecrets reports whether a line that follows a text, at some indentation, is within the block of that key.
func isUnderSecrets(text string, indent int) bool {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' || indentOf(line) >= indent {
			continue
		}
		if secretsKey().MatchString(line) {
			return true
		}
		indent = indentOf(line)
	}
	return false
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }
