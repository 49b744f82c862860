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
	reader  *csv.Reader
	skipped int // lines above the reader's first
	cells   []string
	line    int
	err     error
}

func newRows(file *source.File, separator rune, line int) *rows {
	reader := csv.NewReader(strings.NewReader(file.Text[file.At(line, 1).Start:]))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	return &rows{file: file, reader: reader, skipped: line - 1}
}

func (r *rows) at() source.Span { return r.file.At(r.line, 1) }

func (r *rows) next() bool {
	for {
		start := r.reader.InputOffset()
		cells, err := r.reader.Read()
		var syntax *csv.ParseError
		switch {
		case errors.Is(err, io.EOF):
			return false
		case errors.As(err, &syntax) && errors.Is(err, csv.ErrBareQuote):
			// A quote inside a cell is text, as it is to dsub.
			r.cells, r.line = r.lenient(start), r.skipped+syntax.StartLine
			return true
		case errors.As(err, &syntax):
			r.err = unclosed(r.file.At(r.skipped+syntax.StartLine, 1))
			return false
		case slices.ContainsFunc(cells, filled):
			line, _ := r.reader.FieldPos(0)
			r.cells, r.line = cells, r.skipped+line
			return true
		}
	}
}

func (r *rows) lenient(start int64) []string {
	text := r.file.Text[r.file.At(r.skipped+1, 1).Start:][start:r.reader.InputOffset()]
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.LazyQuotes = r.reader.Comma, true
	cells, _ := reader.Read() // with lazy quotes and one row, it cannot fail
	return cells
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

func unclosed(row source.Span) error {
	return source.Errorf(row, "a quoted cell in this row is not closed where the cell ends").WithRemedy(`close the quote, and write a quote inside it as ""`)
}

// mendLineEnds gives newlines to a table from an old Mac.
func mendLineEnds(file *source.File) {
	if !strings.Contains(file.Text, "\n") {
		file.Text = strings.ReplaceAll(file.Text, "\r", "\n")
	}
}
