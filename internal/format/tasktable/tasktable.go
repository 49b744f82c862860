// Package tasktable reads a table of tasks, with dsub's grammar for its header.
package tasktable

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Read parses a table as dsub or a spreadsheet saves it: with tabs, commas or semicolons, blank rows and titles.
func Read(file *source.File) (*job.Table, error) {
	mendLineEnds(file)
	head, err := findHeader(file)
	if err != nil {
		return nil, err
	}
	most := min(strings.Count(file.Text, "\n"), job.MaxTasks)
	table := &job.Table{File: file, Columns: head.columns, Cells: make([]string, 0, min(most*len(head.columns), len(file.Text))), Lines: make([]int, 0, most)}
	rows := newRows(file, head.separator, head.line)
	rows.next() // the header
	for rows.next() {
		if table.Len() == job.MaxTasks {
			return nil, source.Errorf(rows.at(), "the table has more than the limit of %d tasks", job.MaxTasks)
		}
		cells, ok := head.fit(rows.cells)
		if !ok {
			return nil, source.Errorf(rows.at(), "this row has %s, and the header has %d", prose.Count(len(rows.cells), "cell"), head.first+len(head.columns)).
				WithRemedy("give every column a cell, even an empty one, and quote a cell that holds the separator")
		}
		table.Cells = append(table.Cells, cells...)
		table.Lines = append(table.Lines, rows.line)
	}
	if rows.err == nil && table.Len() == 0 {
		return nil, source.Errorf(file.At(head.line, 1), "the table has a header but no tasks")
	}
	return table, rows.err
}
