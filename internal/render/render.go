// Package render writes results as text for people and as JSON for programs.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"
)

// JSON writes one document.
func JSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// Printer writes text, and keeps the first error so that its callers need check only once.
type Printer struct {
	w       io.Writer
	colour  bool
	columns func() int
	err     error
}

// NewPrinter returns a printer that uses colour only if told to. columns gives a terminal's width, and is nil where there is none.
func NewPrinter(w io.Writer, colour bool, columns func() int) *Printer {
	return &Printer{w: w, colour: colour, columns: columns}
}

// width is 0 where there is no limit.
func (p *Printer) width() int {
	if p.columns == nil {
		return 0
	}
	return p.columns()
}

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

// Printf writes formatted text.
func (p *Printer) Printf(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.w, format, args...)
	}
}

// Sayf writes one line of prose, which on a terminal is broken between words.
func (p *Printer) Sayf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if n := indent(line); n > 0 {
		p.hang(line, n+2)
	} else {
		p.hang(line, 0)
	}
}

func (p *Printer) hang(line string, by int) {
	if columns := p.width(); columns > 0 && cells(line) > columns {
		line = strings.Join(Wrap(line, columns, by), "\n")
	}
	p.Printf("%s\n", line)
}

// Heading writes a line that stands out.
func (p *Printer) Heading(text string) { p.Printf("%s\n", p.paint(bold, text)) }

// list writes items under a title, if there are any.
func (p *Printer) list(title string, items []string) {
	if len(items) > 0 {
		p.Sayf("%s", p.paint(bold, title+":"))
	}
	for _, item := range items {
		p.Sayf("  %s", Safe(item))
	}
}

func (p *Printer) notes(notes []string) {
	for _, note := range notes {
		p.Sayf("%s %s", p.paint(cyan, "note:"), Safe(note))
	}
}

// labelled writes an indented line of a finding or a diagnosis, if there is a text for it.
func (p *Printer) labelled(label, text string) {
	if text != "" {
		p.Sayf("  %s %s", p.paint(green, label+":"), Safe(text))
	}
}

// Error writes why a command could not do its work.
func (p *Printer) Error(err error) {
	for line := range strings.Lines("gonogo: " + err.Error()) {
		p.Sayf("%s", strings.TrimSuffix(line, "\n"))
	}
}

type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "36"
)

func (p *Printer) paint(s style, text string) string {
	if !p.colour || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Safe keeps a file's text from steering the terminal.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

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

// unlessZero leaves a cell empty where there is nothing to say.
func unlessZero[N int | float64](n N, format func(N) string) string {
	if n == 0 {
		return ""
	}
	return format(n)
}
