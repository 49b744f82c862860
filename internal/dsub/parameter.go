package dsub

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

// DataRoot is where a task in a container has its files.
const DataRoot = "/mnt/data"

// ParameterKind is the flag that gives a parameter.
type ParameterKind string

// The kinds.
const (
	Env             ParameterKind = "env"
	Label           ParameterKind = "label"
	Input           ParameterKind = "input"
	InputRecursive  ParameterKind = "input-recursive"
	Output          ParameterKind = "output"
	OutputRecursive ParameterKind = "output-recursive"
	Mount           ParameterKind = "mount"
)

// IsPath reports whether the value names files.
func (k ParameterKind) IsPath() bool { return k != Env && k != Label }

// IsOutput reports whether a task writes the files.
func (k ParameterKind) IsOutput() bool { return k == Output || k == OutputRecursive }

// IsFolder reports whether the value names a whole tree.
func (k ParameterKind) IsFolder() bool {
	return k == InputRecursive || k == OutputRecursive || k == Mount
}

// Area returns input, output or mount: the folder of the data root that holds such files.
func (k ParameterKind) Area() string { return strings.TrimSuffix(string(k), "-recursive") }

// Parameter is one variable, label or path of a task, as it was written.
type Parameter struct {
	Kind  ParameterKind `json:"kind"`
	Name  string        `json:"name"`
	Value string        `json:"value"`
	// Namesake tells apart, from 1, those that share a name with a path. All are copied, and the variable has the last.
	Namesake int `json:"namesake,omitempty"`
}

// Clashes reports whether two have one name. Labels have names of their own.
func (p Parameter) Clashes(other Parameter) bool {
	return p.Name == other.Name && (p.Kind == Label) == (other.Kind == Label)
}

// Inside returns where a task finds a path, from the data root.
func (p Parameter) Inside() string {
	scheme, rest := "file", path.Clean(job.LocalPath(p.Value))
	if object, ok := strings.CutPrefix(p.Value, "gs://"); ok {
		scheme, rest = "gs", object
	} else if rest == "~" || strings.HasPrefix(rest, "~/") {
		rest = "_home_" + rest[1:]
	}
	parts := strings.Split(rest, "/")
	for i, part := range parts {
		if part == ".." {
			parts[i] = "_dotdot_"
		}
	}
	return path.Join(p.Kind.Area(), scheme, path.Join(parts...))
}

// Locate returns a gs:// URL as it is, and anything else as an absolute path.
func (j *JobOptions) Locate(uri string) string {
	if uri == "" || strings.HasPrefix(uri, "gs://") {
		return uri
	}
	switch name := job.LocalPath(uri); {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(j.Home, name[1:])
	case path.IsAbs(name):
		return path.Clean(name)
	default:
		return path.Join(j.Dir, name)
	}
}

// Carrier returns the variable in which an engine holds a parameter until the user's script starts.
// That is the parameter's own, unless it would upset the shells that come first.
func (p Parameter) Carrier() string {
	isSpecial := slices.Contains(strings.Fields("PATH TMPDIR IFS ENV BASH_ENV SHELLOPTS DATA_ROOT PWD UID RANDOM"), p.Name)
	isReserved := strings.HasPrefix(p.Name, "_") || strings.HasPrefix(p.Name, "LD_") || strings.HasPrefix(p.Name, "GONOGO_")
	if isSpecial || isReserved || p.Namesake > 0 {
		return fmt.Sprintf("GONOGO_DSUB_%d_%s", p.Namesake, p.Name)
	}
	return p.Name
}

// Task is one row of a table, or the only task of a job that has none.
type Task struct {
	// ID is the row's number from 1, or "" without a table.
	ID         string
	Parameters []Parameter
}

// TaskOf returns a task's own part from the ledger's copy of the table, which may be nil.
func TaskOf(table *job.Table, index int) Task {
	if table == nil {
		return Task{}
	}
	row := table.Row(index)
	t := Task{ID: row[0], Parameters: make([]Parameter, len(row)-1)}
	for i, column := range table.Columns[1:] {
		t.Parameters[i] = Parameter{Kind: ParameterKind(column.Flag()), Name: column.Name, Value: row[i+1]}
	}
	return t
}

// Parameters reads the values of a command line's flags, and counts the inputs and outputs that it had to name.
// Plain files come before folders, as that is how dsub numbers them.
func Parameters(values func(ParameterKind) []string) (all []Parameter, unnamed tasktable.Unnamed) {
	unnamed = tasktable.Unnamed{}
	for _, kind := range []ParameterKind{Env, Label, Input, InputRecursive, Output, OutputRecursive, Mount} {
		for _, text := range values(kind) {
			name, value, named := strings.Cut(text, "=")
			if kind.IsPath() && kind != Mount && (!named || name == "") {
				name, value = unnamed.Next(kind.Area()), strings.TrimPrefix(text, "=")
			}
			all = append(all, Parameter{Kind: kind, Name: name, Value: value})
		}
	}
	for i, p := range all {
		if slices.ContainsFunc(all, func(other Parameter) bool {
			return p.Clashes(other) && (p.Kind != other.Kind || p.Kind.IsPath() && p.Value != other.Value)
		}) {
			all[i].Namesake = i + 1
		}
	}
	return all, unnamed
}
