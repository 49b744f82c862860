package job

import (
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Variable is a named value. A secret's value is a reference, never the secret.
type Variable struct {
	Name, Value string
	At          source.Span
}

// ByName returns the variables' values.
func ByName(variables []Variable) map[string]string {
	values := map[string]string{}
	for _, v := range variables {
		values[v.Name] = v.Value
	}
	return values
}

// SecretFromEnv starts a reference to a variable of the launcher's environment.
const SecretFromEnv = "env:"

// The variables that every task sees, on every engine.
const (
	TaskIndexVariable     = "GONOGO_TASK_INDEX"
	TaskCountVariable     = "GONOGO_TASK_COUNT"
	AttemptVariable       = "GONOGO_ATTEMPT"
	CheckpointDirVariable = "GONOGO_CHECKPOINT_DIR"
	SharedDirVariable     = "GONOGO_SHARED_DIR"
)

// TaskVariables returns the names above.
func TaskVariables() []string {
	return []string{TaskIndexVariable, TaskCountVariable, AttemptVariable, CheckpointDirVariable, SharedDirVariable}
}

// IsURL tells gs://bucket/file from a path on this machine.
func IsURL(path string) bool { return strings.Contains(path, "://") }

// PathFrom resolves a path that was written in a file.
func PathFrom(file *source.File, path string) string {
	if path == "" || IsURL(path) || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file.Name), path)
}

// LocalPath returns a path without file:// or file: in front, and any other URL as it is.
func LocalPath(uri string) string {
	if strings.HasPrefix(uri, "file:/") {
		return strings.TrimPrefix(uri[len("file:"):], "//")
	}
	return uri
}

// IsVariableName reports whether a shell can read a variable of that name.
func IsVariableName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// IsSecretReference reports whether a secret's text says where its value is kept.
func IsSecretReference(text string) bool {
	if variable, ok := strings.CutPrefix(text, SecretFromEnv); ok {
		return IsVariableName(variable)
	}
	return strings.HasPrefix(text, "k8s:") && strings.Count(text, "/") == 1 ||
		strings.HasPrefix(text, "projects/") && strings.Contains(text, "/secrets/")
}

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
