package tasktable

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/source"
)

// rows steps through the rows that are not blank.
type rows struct {
	file    *source.File
	text    string // from the first row on
	reader  *csv.Reader
	skipped int // lines above the first row

	cells []string
	raw   string // the row as it is written, without its line end
	line  int
	err   error
}

// newRows starts at the header's own line.
func newRows(file *source.File, h header) *rows {
	text := file.Text[file.At(h.line, 1).Start:]
	trims := h.spacing == TrimSpaces && (h.separator == ',' || h.separator == ';')
	return &rows{file: file, text: text, reader: newReader(text, h.separator, trims), skipped: h.line - 1}
}

func newReader(text string, separator rune, trims bool) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.TrimLeadingSpace, reader.FieldsPerRecord, reader.ReuseRecord = separator, trims, -1, true
	return reader
}

func (r *rows) at() source.Span { return r.file.At(r.line, 1) }

func (r *rows) next() bool {
	for {
		start := r.reader.InputOffset()
		cells, err := r.reader.Read()
		r.raw = strings.Trim(r.text[start:r.reader.InputOffset()], "\r\n")
		syntax, broken := errors.AsType[*csv.ParseError](err)
		switch {
		case errors.Is(err, io.EOF):
			return false
		case broken:
			r.line = r.skipped + syntax.StartLine
			if !errors.Is(err, csv.ErrBareQuote) || !r.readWithBareQuotes() {
				r.err = Unclosed(r.at())
			}
			return r.err == nil
		case slices.ContainsFunc(cells, filled):
			line, _ := r.reader.FieldPos(0)
			r.cells, r.line = cells, r.skipped+line
			r.trimUnquoted()
			return true
		}
	}
}

// readWithBareQuotes takes a quote inside a cell for text, as dsub does. It fails if another quote opens a cell that does not end.
func (r *rows) readWithBareQuotes() bool {
	reader := newReader(r.raw+"\n", r.reader.Comma, r.reader.TrimLeadingSpace)
	reader.LazyQuotes = true
	r.cells, _ = reader.Read() // with lazy quotes and one row, it cannot fail
	return !strings.HasSuffix(r.cells[len(r.cells)-1], "\n")
}

// trimUnquoted drops the spaces before a comma or a semicolon, as the reader has dropped those after one.
func (r *rows) trimUnquoted() {
	for i, cell := range r.cells {
		if !r.reader.TrimLeadingSpace || !strings.HasSuffix(cell, " ") {
			continue
		}
		line, column := r.reader.FieldPos(i)
		if start := r.file.At(r.skipped+line, column).Start; !strings.HasPrefix(r.file.Text[start:], `"`) {
			r.cells[i] = strings.TrimRight(cell, " ")
		}
	}
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

func isComment(text string) bool { return strings.HasPrefix(strings.TrimLeft(text, " "), "#") }

// isProseComment tells "# a remark" and "## a remark" from a value such as #ff0000.
func isProseComment(text string) bool {
	text = strings.TrimSpace(text)
	return text == "#" || strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "##")
}

// Unclosed is the error for a row in which a quote is not closed.
func Unclosed(row source.Span) error {
	return source.Errorf(row, "a quoted cell in this row is not closed where the cell ends").
		WithRemedy(`close the quote, and write a quote inside it as ""`)
}

// WithLineFeeds returns a table's text as it is read and stored.
// Excel for Mac may end lines in carriage returns alone, and DOS a file in ^Z.
func WithLineFeeds(text string) string {
	text = strings.TrimSuffix(text, "\x1a")
	if strings.Contains(text, "\n") {
		return text
	}
	return strings.ReplaceAll(text, "\r", "\n")
}
