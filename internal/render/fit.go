package render

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// cells returns how many columns of a terminal the text takes. Colours take none.
func cells(text string) int {
	n, inColour := 0, false
	for _, r := range text {
		switch {
		case inColour || r == '\x1b':
			inColour = r != 'm'
		case r < 0x300:
			n++
		case width.LookupRune(r).Kind() == width.EastAsianWide, width.LookupRune(r).Kind() == width.EastAsianFullwidth:
			n += 2
		case !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}

// clip returns the start of a text without colours, in at most that many cells.
func clip(text string, most int) string {
	used := 0
	for i, r := range text {
		if used += cells(string(r)); used > most {
			return text[:i]
		}
	}
	return text
}

// tail is clip for the end of a text.
func tail(text string, most int) string {
	left := cells(text)
	for i, r := range text {
		if left <= most {
			return text[i:]
		}
		left -= cells(string(r))
	}
	return ""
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
