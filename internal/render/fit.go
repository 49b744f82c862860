package render

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// cells returns how many columns of a terminal the text takes. Colours take none.
func cells(text string) int { return displaywidth.Options{ControlSequences: true}.String(text) }

// clip returns the start of a text without colours, in at most that many cells.
func clip(text string, most int) string { return displaywidth.TruncateString(text, most, "") }

// tail is clip for the end of a text.
func tail(text string, most int) string {
	excess := cells(text) - most
	for letters := displaywidth.StringGraphemes(text); excess > 0 && letters.Next(); {
		excess -= letters.Width()
		text = text[len(letters.Value()):]
	}
	return text
}

// Wrap breaks a line at spaces to fit so many columns, and indents the later parts by hang.
// A long word stays whole, and so does a command in backquotes, so that either can be copied.
func Wrap(line string, columns, hang int) []string {
	var lines []string
	var current string
	for line != "" {
		word := firstWord(line)
		line = line[len(word):]
		if current != "" && cells(current+word) > columns {
			lines = append(lines, current)
			current, word = strings.Repeat(" ", hang), strings.TrimLeft(word, " ")
		}
		current += word
	}
	return append(lines, current)
}

// firstWord includes the spaces before it.
func firstWord(line string) string {
	for i := indent(line); i < len(line); i++ {
		switch line[i] {
		case ' ':
			return line[:i]
		case '`':
			i += strings.IndexByte(line[i+1:], '`') + 1
		}
	}
	return line
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
