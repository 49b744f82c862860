package job

import "github.com/gonogo-run/gonogo/internal/source"

// ColumnKind is what a column of a task table gives its task.
type ColumnKind uint8

// The kinds of column.
const (
	EnvColumn ColumnKind = iota
	InputColumn
	OutputColumn
	LabelColumn
)

// Column is the head of a column.
type Column struct {
	Kind      ColumnKind
	Name      string
	Recursive bool // its paths are folders
}

// Table gives each task its own variables, one row a task.
type Table struct {
	File    *source.File
	Columns []Column
	Cells   []string // row after row
	Lines   []int    // where each row starts in the file
	Numbers []int    // of each row among all of the file's, where dsub picked some
}

// Len returns the number of tasks.
func (t *Table) Len() int { return len(t.Lines) }

// Row returns one task's cells.
func (t *Table) Row(task int) []string { return t.Cells[task*len(t.Columns):][:len(t.Columns)] }
