package scan

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Each function here blanks what does not run, and keeps every offset and line.

// comment matches what a language does not run.
type comment func() *regexp.Regexp

var (
	hashComment  = comment(lazyregexp.New(`(?m)^[ \t]*#.*`))
	slashComment = comment(lazyregexp.New(`(?m)^[ \t]*//.*|(?s)^[ \t]*/\*.*?\*/`))
	echo         = comment(lazyregexp.New(`(?m)(?:^[ \t]*|[ \t])##? .*|^[ \t]*#.*|` +
		`\b(?:echo|printf|Write-Host)[ \t]+(?:"[^"\n]*"|'[^'\n]*'|[^;&|\n])*`))
)

func (c comment) blank(text string) string {
	code := []byte(text)
	for _, match := range c().FindAllStringIndex(text, -1) {
		blank(code[match[0]:match[1]])
	}
	return string(code)
}

func blank(part []byte) {
	for i, b := range part {
		if b != '\n' {
			part[i] = ' '
		}
	}
}

// pythonCode blanks comments, and the strings that are statements of their own, as docstrings are.
func pythonCode(text string) string {
	code, depth := []byte(text), 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		case '#':
			rest, _, _ := strings.Cut(text[i:], "\n")
			blank(code[i : i+len(rest)])
			i += len(rest)
		case '"', '\'':
			end := i + stringLength(text[i:])
			startsLine := depth == 0 && strings.Trim(lineBefore(text, i), " \tr") == ""
			if startsLine && !strings.HasSuffix(strings.TrimRight(text[:i], " \t\r\n"), `\`) {
				blank(code[i:end])
			}
			i = end - 1
		}
	}
	return string(code)
}

// stringLength measures the Python string that a text starts with. One that is not closed ends with its line.
func stringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		case text[i] == '\n' && len(quote) == 1:
			return i
		}
	}
	return len(text)
}

// codeCells keeps only the code of a notebook, with each of its lines where it stands in the JSON.
func codeCells(text string) string {
	docs, err := source.Parse(&source.File{Text: text})
	if err != nil || len(docs) == 0 {
		return ""
	}
	code := bytes.Repeat([]byte{' '}, len(text))
	for _, cell := range docs[0].Get("cells").List() {
		lines := cell.Get("source").List()
		if cell.Get("cell_type").String() != "code" {
			continue
		}
		var whole strings.Builder
		for _, line := range lines {
			whole.WriteString(line.Text)
		}
		rest := pythonCode(whole.String())
		for _, line := range lines {
			// A string's JSON is longer than its text by the quotes at least, so there is room for a line's end.
			copy(code[line.At.Start:line.At.End], rest[:len(line.Text)]+"\n")
			code[line.At.Start-1], rest = '\n', rest[len(line.Text):]
		}
	}
	return string(code)
}
