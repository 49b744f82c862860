// Package tasktable reads a table of tasks, with dsub's grammar for its header.
package tasktable

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Read parses a table as dsub, a spreadsheet, pandas or R saves it: with tabs, commas or semicolons, blank rows, titles and row names.
func Read(file *source.File) (*job.Table, error) {
	file.Text = WithLineFeeds(file.Text)
	return ReadStored(file, TrimSpaces)
}

// Spacing is what becomes of the spaces around a comma or a semicolon.
type Spacing uint8

// The spacings. The tables of the first release have the zero one.
const (
	KeepSpaces Spacing = iota
	TrimSpaces
)

// ReadStored reads a table as it was read when its run was launched. Its tasks are known by their places,
// so a table that was ever taken must keep its rows, and what is wrong with one of those is for Review to say.
func ReadStored(file *source.File, spacing Spacing) (*job.Table, error) {
	head, err := findHeader(file, spacing)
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
		case table.Len() == job.MaxTasks:
			return nil, source.Errorf(rows.at(), "the table has more than the limit of %d tasks", job.MaxTasks)
		}
		table.Cells = append(table.Cells, cells...)
		table.Lines = append(table.Lines, rows.line)
	}
	if rows.err == nil && table.Len() == 0 {
		return nil, source.Errorf(table.Header, "the table has a header but no tasks").WithRemedy("if this is a task, put a header above it")
	}
	return table, rows.err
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
