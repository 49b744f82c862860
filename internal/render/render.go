// Package render writes results as text for people and as JSON for programs.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"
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
	w      io.Writer
	colour bool
	err    error
}

// NewPrinter returns a printer that uses colour only if told to.
func NewPrinter(w io.Writer, colour bool) *Printer { return &Printer{w: w, colour: colour} }

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

// Printf writes formatted text.
func (p *Printer) Printf(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.w, format, args...)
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

// safe keeps a file's text from steering the terminal.
func safe(text string) string {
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

// cells returns how many columns of a terminal the text takes.
func cells(text string) int {
	n := 0
	for _, r := range text {
		if n++; r < 0x300 {
			continue
		}
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n++
		} else if unicode.Is(unicode.Mn, r) {
			n--
		}
	}
	return n
}

// table writes rows under a head. A heading that starts with ">" aligns its column to the right. Empty columns are left out.
func (p *Printer) table(head []string, rows [][]string) {
	widths := make([]int, len(head))
	for _, row := range rows {
		for i, cell := range row {
			if cell != "" {
				widths[i] = max(widths[i], cells(cell), len(strings.TrimPrefix(head[i], ">")))
			}
		}
	}
	line := func(row []string, isHead bool) string {
		var out strings.Builder
		for i, cell := range row {
			if isHead {
				cell = strings.TrimPrefix(cell, ">")
			}
			if widths[i] == 0 {
				continue
			}
			if pad := strings.Repeat(" ", widths[i]-cells(cell)); strings.HasPrefix(head[i], ">") {
				out.WriteString(pad + safe(cell) + "  ")
			} else {
				out.WriteString(safe(cell) + pad + "  ")
			}
		}
		return strings.TrimRight(out.String(), " ")
	}
	p.Printf("%s\n", p.paint(bold, line(head, true)))
	for _, row := range rows {
		p.Printf("%s\n", line(row, false))
	}
}
