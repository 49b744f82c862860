package source

import (
	"regexp"
	"slices"
	"strings"
)

// hideSecrets stars the values on the line of a syntax error, if that is under the key secrets.
// It goes by indentation, as the document could not be parsed.
func (e *Error) hideSecrets() {
	before, within, after := e.At.Line()
	line, lineStart := before+within+after, e.At.Start-len(before)
	text := e.At.File.Text
	key := regexp.MustCompile(`\bsecrets["']?\s*:`)
	var visible int
	if found := key.FindStringIndex(line); found != nil {
		visible = found[1]
	} else if isUnder(key, text[:lineStart], indentOf(line)) {
		visible = len(regexp.MustCompile(`^\s*(?:["']?\w+["']?\s*:)?`).FindString(line))
	} else {
		return
	}
	values := line[visible:]
	stars := regexp.MustCompile(`\S+`).ReplaceAllStringFunc(values, func(word string) string { return strings.Repeat("*", len(word)) })
	starred := &File{Name: e.At.File.Name, Text: text[:lineStart+visible] + stars, Origins: e.At.File.Origins}
	e.At = starred.Span(e.At.Start, e.At.End)
	e.Message = regexp.MustCompile(`'[^']{4,}'|"[^"]{4,}"`).ReplaceAllStringFunc(e.Message, func(quoted string) string {
		if strings.Contains(values, quoted[1:len(quoted)-1]) {
			return "***"
		}
		return quoted
	})
}

// isUnder reports whether a line that follows a text, at some indentation, is within the block of a key.
func isUnder(key *regexp.Regexp, text string, indent int) bool {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' || indentOf(line) >= indent {
			continue
		}
		if indent = indentOf(line); key.MatchString(line) {
			return true
		}
	}
	return false
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }
