// Package tasktable reads a table of tasks, with dsub's grammar for its header.
package tasktable

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Read parses a table as dsub, a spreadsheet, pandas or R saves it: with tabs, commas or semicolons, blank rows, titles and row names.
func Read(file *source.File) (*job.Table, error) {
	file.Text = WithLineFeeds(file.Text)
	return ReadStored(file, true)
}

// ReadStored reads a table as it was read when its run was launched. Its tasks are known by their places,
// so a table that was ever taken must keep its rows, and what is wrong with one of those is for Review to say.
// trims drops the spaces around a comma or a semicolon, which the tables of the first release keep.
func ReadStored(file *source.File, trims bool) (*job.Table, error) {
	head, err := findHeader(file, trims)
	if err != nil {
		return nil, err
	}
	most := min(strings.Count(file.Text, "\n"), job.MaxTasks)
	table := head.table(file)
	table.Cells = make([]string, 0, min(most*len(head.columns), len(file.Text)))
	table.Lines = make([]int, 0, most)
	rows := head.rows(file)
	for rows.next() {
		cells, fits := head.fit(rows.cells)
		switch {
		case !fits && isProseComment(rows.raw), fits && !slices.ContainsFunc(cells, filled) && head.rowNames:
			continue
		case !fits:
			return nil, head.misfit(rows)
		}
		if err := AddRow(table, rows.line, cells); err != nil {
			return nil, err
		}
	}
	if rows.err == nil && table.Len() == 0 {
		return nil, source.Errorf(table.Header, "the table has a header but no tasks").WithRemedy("if this is a task, put a header above it")
	}
	return table, rows.err
}

// AddRow adds a task with a cell for each column, and drops the spaces around its paths and labels.
func AddRow(t *job.Table, line int, cells []string) error {
	if t.Len() == job.MaxTasks {
		return source.Errorf(t.File.At(line, 1), "the table has more than the limit of %d tasks", job.MaxTasks)
	}
	for i, cell := range cells {
		if t.Columns[i].Kind != job.EnvColumn {
			cell = strings.TrimSpace(cell)
		}
		t.Cells = append(t.Cells, cell)
	}
	t.Lines = append(t.Lines, line)
	return nil
}

// misfit says why a row does not have the header's columns.
func (h header) misfit(r *rows) error {
	width := h.first + len(h.columns)
	err := source.Errorf(r.at(), "this row has %s, and the header has %d", prose.Count(len(r.cells), "cell"), width).
		WithRemedy("give every column a cell, even an empty one, and quote a cell that holds the separator")
	switch {
	case countDittos(r.raw, h.separator) > 0:
		err.Message, err.Remedy = "a stray quote in this row joins the cells after it into one", strayQuoteRemedy
	case len(r.cells) == width+1 && r.cells[0] == "1":
		err.Remedy += "; if R wrote the table, write it with row.names = FALSE"
	case len(r.cells) == width && h.rowNames:
		err.Message, err.Remedy = "this row starts with an empty cell, where the first row has its number", "line it up with the other rows"
	case len(r.cells) == width:
		err.Message, err.Remedy = "this row has a value in a column that the header does not name", "name the column, or move the value"
	}
	return err
}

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
	trims := h.trims && (h.separator == ',' || h.separator == ';')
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
