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

// Flag returns the word that heads such a column, without its dashes, such as input-recursive.
func (c Column) Flag() string {
	flag := [...]string{EnvColumn: "env", InputColumn: "input", OutputColumn: "output", LabelColumn: "label"}[c.Kind]
	if c.Recursive {
		return flag + "-recursive"
	}
	return flag
}

// Table gives each task its own variables, one row a task.
type Table struct {
	File    *source.File
	Header  source.Span
	Flagged bool // the header has a flag such as --env, and so cannot be a row of values
	Columns []Column
	Cells   []string // row after row
	Lines   []int    // where each row starts in the file
	Numbers []int    // of each row among all of the file's, where only some were picked
}

// Len returns the number of tasks.
func (t *Table) Len() int { return len(t.Lines) }

// Variables returns the names of the columns that are no labels. A nil table has none.
func (t *Table) Variables() (names []string) {
	if t == nil {
		return nil
	}
	for _, column := range t.Columns {
		if column.Kind != LabelColumn {
			names = append(names, column.Name)
		}
	}
	return names
}

// At returns where a task's row starts.
func (t *Table) At(task int) source.Span { return t.File.At(t.Lines[task], 1) }

// Row returns one task's cells.
func (t *Table) Row(task int) []string { return t.Cells[task*len(t.Columns):][:len(t.Columns)] }
