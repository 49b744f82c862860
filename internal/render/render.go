// Package render writes results as text for people and as JSON for programs.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"

	"github.com/gonogo-run/gonogo/internal/prose"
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

func (p *Printer) blankLineIf(wanted bool) {
	if wanted {
		p.Printf("\n")
	}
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

const (
	gutter = 2
	// leastProse is the narrowest that a last column is wrapped to.
	leastProse = 16
)

type column struct {
	heading         string
	index, width    int
	right, optional bool
}

// table writes rows under a head, without the columns that are empty. A heading that starts with ">" aligns its column to the right.
// In a terminal that is too narrow, the last column wraps, and those whose heading ends in "?" are left out.
// If that will not do, the rows are folded.
func (p *Printer) table(head []string, rows [][]string) {
	all := measure(head, rows)
	shown, room := all, p.width()
	var leftOut []string
	for i := len(all) - 1; i >= 0 && room > 0 && leastWidth(shown, rows) > room; i-- {
		if all[i].optional {
			shown, leftOut = slices.Delete(slices.Clone(shown), i, i+1), slices.Insert(leftOut, 0, all[i].heading)
		}
	}
	if room > 0 && leastWidth(shown, rows) > room {
		p.fold(all, rows)
		return
	}
	headings := make([]string, len(head))
	for _, c := range all {
		headings[c.index] = c.heading
	}
	p.Printf("%s\n", p.paint(bold, align(shown, headings)))
	for _, row := range rows {
		p.hang(align(shown, row), lastStart(shown))
	}
	if len(leftOut) > 0 {
		p.Sayf("%s", p.paint(faint, "A wider window, or a pipe, also shows "+prose.And(leftOut)+"."))
	}
}

// section is a table after an empty line, if it has rows.
func (p *Printer) section(head []string, rows [][]string) {
	if len(rows) > 0 {
		p.Printf("\n")
		p.table(head, rows)
	}
}

func measure(head []string, rows [][]string) (columns []column) {
	for i, heading := range head {
		c := column{heading: strings.Trim(heading, ">?"), index: i}
		c.right, c.optional = strings.HasPrefix(heading, ">"), strings.HasSuffix(heading, "?")
		for _, row := range rows {
			c.width = max(c.width, cells(Safe(row[i])))
		}
		if c.width > 0 {
			c.width = max(c.width, len(c.heading))
			columns = append(columns, c)
		}
	}
	return columns
}

// lastStart is where the last column begins.
func lastStart(columns []column) (n int) {
	for _, c := range columns[:max(len(columns)-1, 0)] {
		n += c.width + gutter
	}
	return n
}

// leastWidth is that of the table with its last column wrapped.
func leastWidth(columns []column, rows [][]string) int {
	if len(columns) == 0 {
		return 0
	}
	last, least := columns[len(columns)-1], leastProse
	for _, row := range rows {
		for word := range strings.FieldsSeq(row[last.index]) {
			least = max(least, cells(word))
		}
	}
	return lastStart(columns) + min(last.width, least)
}

func align(columns []column, row []string) string {
	var out strings.Builder
	for _, c := range columns {
		cell := Safe(row[c.index])
		if pad := strings.Repeat(" ", c.width-cells(cell)); c.right {
			out.WriteString(pad + cell)
		} else {
			out.WriteString(cell + pad)
		}
		out.WriteString(strings.Repeat(" ", gutter))
	}
	return strings.TrimRight(out.String(), " ")
}

// fold writes each row as its first cell, and then the others with their headings.
func (p *Printer) fold(columns []column, rows [][]string) {
	for _, row := range rows {
		line := p.paint(bold, Safe(row[columns[0].index]))
		for _, c := range columns[1:] {
			if row[c.index] == "" {
				continue
			}
			pair := strings.Repeat(" ", gutter) + p.paint(faint, strings.ToLower(c.heading)+":") + " " + Safe(row[c.index])
			if line != "" && cells(line+pair) > p.width() {
				p.Sayf("%s", line)
				line = ""
			}
			line += pair
		}
		p.Sayf("%s", line)
	}
}
