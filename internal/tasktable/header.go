package tasktable

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// maxPreamble is how many rows of titles a spreadsheet may have put above the header.
const maxPreamble = 10

// How R's write.table starts a row, and writes a header by default.
var (
	rowName     = lazyregexp.New(`^"[^"]+"[ \t,;]`)
	spacedNames = lazyregexp.New(`^"[^"]+"( "[^"]+")+\r?\n?$`)
)

// header is a row, read as if it were the header.
type header struct {
	columns   []job.Column
	separator rune
	trims     bool // the spaces around a comma or a semicolon
	line      int
	first     int  // columns without a name to the left of the table
	rowNames  bool // those hold the index of pandas or the row names of R, and are not empty
	width     int
	flagged   bool // it has a flag such as --env
	// underIndex means that the title above it could be a header over one column and its row names.
	underIndex bool
	err        error
}

func (h header) table(file *source.File) *job.Table {
	return &job.Table{File: file, Header: file.At(h.line, 1), Flagged: h.flagged, Columns: h.columns}
}

// rows returns those under the header.
func (h header) rows(file *source.File) *rows {
	r := newRows(file, h)
	r.next()
	return r
}

// fit drops a row's name, and the empty cells that a spreadsheet leaves around it.
func (h header) fit(cells []string) ([]string, bool) {
	end := h.first + len(h.columns)
	if len(cells) < end || slices.ContainsFunc(cells[:h.first], filled) != h.rowNames || slices.ContainsFunc(cells[end:], filled) {
		return nil, false
	}
	return cells[h.first:end], true
}

// New returns a table without rows, for a reader that takes the first line for the header.
func New(file *source.File, cells []string, unnamed Unnamed) (*job.Table, error) {
	named, err := columns(cells, unnamed)
	if err != nil {
		return nil, source.Errorf(file.At(1, 1), "%v", err).WithRemedy(
			"the first line is the header, with tabs between its columns; each is headed NAME, or one of " + strings.Join(flags, ", ") + " and a name")
	}
	return header{line: 1, flagged: hasFlag(cells), columns: named}.table(file), nil
}

func findHeader(file *source.File, trims bool) (header, error) {
	h, err := skipTitles(file)
	if err != nil || !strings.Contains(strings.TrimSpace(file.Text), "\n") {
		return h, err
	}
	h.trims = trims
	return h.withRowNames(file), nil
}

// withRowNames looks at the first row for a column that pandas or R has added.
// to_csv and write.csv head it with an empty cell. write.table, which quotes its header and the names, gives it no head at all.
func (h header) withRowNames(file *source.File) header {
	isQuoted := strings.HasPrefix(file.Text[file.At(h.line, 1).Start:], `"`)
	r := h.rows(file)
	if isQuoted && h.first == 0 && h.width == 1 {
		r.next() // a header of one cell does not show the separator
		if name := rowName().FindString(r.raw); name != "" {
			h.separator = rune(name[len(name)-1])
		}
		r = h.rows(file)
	}
	switch {
	case !r.next() || isProseComment(r.raw):
	case h.first > 0:
		h.rowNames = slices.ContainsFunc(r.cells[:min(h.first, len(r.cells))], filled)
	case isQuoted && len(r.cells) == h.width+1 && rowName().MatchString(r.raw) && !strings.HasSuffix(r.raw, string(h.separator)):
		h.first, h.rowNames = 1, true
	}
	return h
}

// skipTitles returns the first row, unless that is a title or a comment above a row that can only be the header.
func skipTitles(file *source.File) (header, error) {
	var rows []header
	line := 0
	for text := range strings.Lines(file.Text) {
		line++
		if strings.Trim(text, " \t\r\n,;\"") != "" && !strings.HasPrefix(text, "sep=") {
			rows = append(rows, readHeader(file, line, text))
		}
		if len(rows) > maxPreamble {
			break
		}
	}
	if len(rows) == 0 {
		return header{}, source.Errorf(file.Span(0, 0), "the table needs a header and a row for each task")
	}
	first := rows[0]
	if first.flagged || first.err == nil && first.width > 1 {
		return first, first.err
	}
	for i, row := range rows[1:] {
		// Under a one-word row, commas may be part of that column's values.
		wider := row.width > 1 && first.width == 1 && (first.err != nil || row.separator == first.separator)
		switch {
		case row.err != nil:
		case wider || row.flagged && (first.err != nil || row.width > 1):
			row.underIndex = first.err == nil && first.first > row.first && !row.flagged
			return row, row.err
		case row.flagged && i == 0:
			return row, source.Errorf(file.At(row.line, 1), "this row or the one above could be the header").
				WithRemedy("delete the title, or head the column --env " + first.columns[0].Name)
		}
	}
	return belowComments(file, rows[0])
}

// belowComments returns the header under the comments that a table starts with, if it has any.
func belowComments(file *source.File, first header) (header, error) {
	line := first.line
	for text := range strings.Lines(file.Text[file.At(line, 1).Start:]) {
		switch {
		case isComment(text) && namesColumns(strings.TrimLeft(text, "# ")):
			return first, source.Errorf(file.At(line, 1), "this line could be a comment or the header").
				WithRemedy("delete the line, or its #")
		case !isComment(text) && filled(text):
			h := readHeader(file, line, text)
			return h, h.err
		}
		line++
	}
	return first, first.err
}

func namesColumns(text string) bool {
	return filled(text) && readHeader(&source.File{Text: text}, 1, text).err == nil
}

func readHeader(file *source.File, line int, text string) header {
	h := header{separator: '\t', trims: true, line: line}
	if spacedNames().MatchString(text) {
		h.separator = ' '
	} else if i := strings.IndexAny(text, ",;"); i >= 0 && !strings.Contains(text, "\t") {
		h.separator = rune(text[i])
	}
	r := newRows(file, h)
	if !r.next() {
		h.err = cmp.Or[error](r.err, source.Errorf(file.At(line, 1), "the table needs a header"))
		return h
	}
	h.first = max(slices.IndexFunc(r.cells, filled), 0)
	cells := r.cells[h.first:]
	for len(cells) > 1 && !filled(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	h.width = len(cells)
	h.flagged = hasFlag(cells)
	var err error
	if h.columns, err = columns(cells, Unnamed{}); err != nil {
		h.err = source.Errorf(r.at(), "%v", err).
			WithRemedy("start the table with a header, in which a column is NAME, or one of " + strings.Join(flags, ", ") + " and a name")
	}
	return h
}

var flags = []string{"--env", "--label", "--input", "--input-recursive", "--output", "--output-recursive"}

func hasFlag(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(strings.TrimSpace(cell), "--") })
}

// Unnamed counts the inputs and the outputs that were given no name.
type Unnamed map[string]int

// Next returns the name of one more "input" or "output", such as INPUT_0.
func (u Unnamed) Next(kind string) string {
	u[kind]++
	return fmt.Sprint(strings.ToUpper(kind), "_", u[kind]-1)
}

func columns(cells []string, unnamed Unnamed) ([]job.Column, error) {
	var all []job.Column
	for _, cell := range cells {
		column, err := parseColumn(cell)
		if err != nil {
			return nil, err
		}
		if column.Name == "" {
			column.Name = unnamed.Next(strings.TrimSuffix(column.Flag(), "-recursive"))
		}
		if slices.ContainsFunc(all, func(c job.Column) bool {
			return c.Name == column.Name && (c.Kind == job.LabelColumn) == (column.Kind == job.LabelColumn)
		}) {
			return nil, fmt.Errorf("two columns are named %s", column.Name)
		}
		all = append(all, column)
	}
	return all, nil
}

func parseColumn(cell string) (job.Column, error) {
	words := strings.Fields(cell)
	flag := "--env"
	if len(words) > 0 && strings.HasPrefix(words[0], "-") {
		flag, words = strings.ToLower(words[0]), words[1:]
	}
	if !slices.Contains(flags, flag) {
		message := fmt.Sprintf("%q is no kind of column; %s", flag, suggest.Hint(flag, flags))
		return job.Column{}, errors.New(strings.TrimSuffix(message, "; "))
	}
	kinds := map[string]job.ColumnKind{"--label": job.LabelColumn, "--input": job.InputColumn, "--output": job.OutputColumn}
	kind, isRecursive := strings.CutSuffix(flag, "-recursive")
	column := job.Column{Kind: kinds[kind], Name: strings.Join(words, " "), Recursive: isRecursive}
	isPath := column.Kind == job.InputColumn || column.Kind == job.OutputColumn
	if job.IsVariableName(column.Name) || isPath && column.Name == "" || column.Kind == job.LabelColumn && len(words) == 1 {
		return column, nil
	}
	return column, fmt.Errorf("the column %q does not name a variable", strings.TrimSpace(cell))
}
