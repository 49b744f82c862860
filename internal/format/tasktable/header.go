package tasktable

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// maxPreamble is how many rows of titles a spreadsheet may have put above the header.
const maxPreamble = 10

var flags = []string{"--env", "--label", "--input", "--input-recursive", "--output", "--output-recursive"}

// header is a row, read as if it were the header.
type header struct {
	columns   []job.Column
	separator rune
	line      int
	first     int // empty columns to the left of the table
	width     int
	flagged   bool // it has one of dsub's flags
	err       error
}

// fit drops the empty cells that a spreadsheet leaves around a row, and the spaces around its paths.
func (h header) fit(cells []string) ([]string, bool) {
	end := h.first + len(h.columns)
	if len(cells) < end || slices.ContainsFunc(cells[:h.first], filled) || slices.ContainsFunc(cells[end:], filled) {
		return nil, false
	}
	cells = cells[h.first:end]
	for i, column := range h.columns {
		if column.Kind != job.EnvColumn {
			cells[i] = strings.TrimSpace(cells[i])
		}
	}
	return cells, true
}

// findHeader returns the first row, unless that is a title above a row that can only be the header.
func findHeader(file *source.File) (header, error) {
	var rows []header
	line := 0
	for text := range strings.Lines(file.Text) {
		if line++; strings.Trim(text, " \t\r\n,;\"") != "" && !strings.HasPrefix(text, "sep=") {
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
			return row, row.err
		case row.flagged && i == 0:
			return row, source.Errorf(file.At(row.line, 1), "this row or the one above could be the header").
				WithRemedy("delete the title, or head the column --env " + first.columns[0].Name)
		}
	}
	return first, first.err
}

func readHeader(file *source.File, line int, text string) header {
	h := header{separator: '\t', line: line}
	if i := strings.IndexAny(text, ",;"); i >= 0 && !strings.Contains(text, "\t") {
		h.separator = rune(text[i])
	}
	r := newRows(file, h.separator, line)
	if !r.next() {
		h.err = cmp.Or[error](r.err, source.Errorf(file.At(line, 1), "the table needs a header"))
		return h
	}
	h.first = slices.IndexFunc(r.cells, filled)
	cells := r.cells[h.first:]
	for !filled(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	h.width = len(cells)
	h.flagged = slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(strings.TrimSpace(cell), "--") })
	var err error
	if h.columns, err = columns(cells, map[job.ColumnKind]int{}); err != nil {
		h.err = source.Errorf(r.at(), "%v", err).WithRemedy(`a column is headed NAME, or one of ` + strings.Join(flags, ", ") + ` and a name`)
	}
	return h
}

func columns(cells []string, unnamed map[job.ColumnKind]int) ([]job.Column, error) {
	var all []job.Column
	for _, cell := range cells {
		column, err := parseColumn(cell)
		if err != nil {
			return nil, err
		}
		if column.Name == "" {
			prefix := "INPUT_"
			if column.Kind == job.OutputColumn {
				prefix = "OUTPUT_"
			}
			column.Name = fmt.Sprint(prefix, unnamed[column.Kind])
			unnamed[column.Kind]++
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
		return job.Column{}, errors.New(strings.TrimSuffix(fmt.Sprintf("%q is no kind of column; %s", flag, suggest.Hint(flag, flags)), "; "))
	}
	column := job.Column{Name: strings.Join(words, " "), Recursive: strings.HasSuffix(flag, "-recursive")}
	switch strings.TrimSuffix(flag, "-recursive") {
	case "--label":
		column.Kind = job.LabelColumn
	case "--input":
		column.Kind = job.InputColumn
	case "--output":
		column.Kind = job.OutputColumn
	}
	isPath := column.Kind == job.InputColumn || column.Kind == job.OutputColumn
	if job.IsVariableName(column.Name) || isPath && column.Name == "" || column.Kind == job.LabelColumn && len(words) == 1 {
		return column, nil
	}
	return column, fmt.Errorf("the column %q does not name a variable", strings.TrimSpace(cell))
}
