package tasktable

import (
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

type header struct {
	columns   []job.Column
	separator rune
	line      int
	first     int // empty columns to the left of the table
	flagged   bool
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

// findHeader prefers the first row with one of dsub's flags, and then the first of plain names that the next row fits.
func findHeader(file *source.File) (header, error) {
	var plain []header
	var firstErr error
	line, seen := 0, 0
	for text := range strings.Lines(file.Text) {
		if line++; strings.Trim(text, " \t\r\n,;") == "" || strings.HasPrefix(text, "sep=") {
			continue
		}
		if seen++; seen > maxPreamble {
			break
		}
		h, fits, err := readHeader(file, line, text)
		switch {
		case h.flagged && (err == nil || len(plain) == 0):
			return h, err
		case err == nil && fits:
			plain = append(plain, h)
		case err == nil && firstErr == nil && len(h.columns) > 1:
			return h, nil // the fault is in its first row, which Read reports
		case firstErr == nil:
			firstErr = err
		}
		if len(plain) > 0 && len(plain[0].columns) > 1 {
			break
		}
	}
	// Below a row that is no header, a row of single words is more likely data than the header.
	if len(plain) > 0 && (firstErr == nil || len(plain[0].columns) > 1 || plain[0].line == 1) {
		return plain[0], nil
	}
	if firstErr == nil {
		firstErr = source.Errorf(file.Span(0, 0), "the table needs a header and a row for each task")
	}
	return header{}, firstErr
}

func readHeader(file *source.File, line int, text string) (h header, fitsNextRow bool, err error) {
	h = header{separator: '\t', line: line, flagged: strings.HasPrefix(strings.TrimLeft(text, "\t,;\" "), "--") || strings.Contains(text, "\t--")}
	if i := strings.IndexAny(text, ",;"); i >= 0 && !strings.Contains(text, "\t") {
		h.separator = rune(text[i])
		h.flagged = h.flagged || strings.Contains(text, text[i:i+1]+"--")
	}
	r := newRows(file, h.separator, line)
	if !r.next() {
		return h, false, r.err
	}
	h.first = slices.IndexFunc(r.cells, filled)
	cells := r.cells[h.first:]
	for !filled(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	if h.columns, err = columns(cells); err != nil {
		return h, false, source.Errorf(r.at(), "%v", err).WithRemedy(`a column is headed NAME, or one of ` + strings.Join(flags, ", ") + ` and a name`)
	}
	if r.next() {
		_, fitsNextRow = h.fit(r.cells)
	}
	return h, fitsNextRow, nil
}

func columns(cells []string) ([]job.Column, error) {
	var all []job.Column
	unnamed := map[job.ColumnKind]int{}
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
