package supervise

import (
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

// Tasks is what a job's tasks have of their own.
type Tasks struct {
	// Table is nil for a job without one.
	Table *job.Table
	env   []map[string]string
	owner engine.Owner
}

// ReadTasks reads the task table that a job was launched with, if it has one.
func ReadTasks(spec engine.JobSpec) (t Tasks, err error) {
	t = Tasks{env: spec.TaskEnv, owner: spec.Owner}
	if spec.TableText != "" {
		spacing := tasktable.KeepSpaces
		if spec.TrimsCells {
			spacing = tasktable.TrimSpaces
		}
		t.Table, err = tasktable.ReadStored(&source.File{Name: spec.TablePath, Text: spec.TableText}, spacing)
	}
	return t, err
}

// Attempt gives a task its row.
func (t Tasks) Attempt(key engine.Key) engine.Attempt {
	if t.owner != nil {
		return t.owner.Attempt(key, t.Table)
	}
	a := engine.Attempt{Key: key}
	if t.env != nil {
		a.Env = t.env[key.Task]
	}
	if t.Table == nil {
		return a
	}
	a.Env = map[string]string{}
	for i, cell := range t.Table.Row(key.Task) {
		switch column := t.Table.Columns[i]; column.Kind {
		case job.EnvColumn:
			a.Env[column.Name] = cell
		case job.InputColumn, job.OutputColumn:
			file := engine.NewFile(t.Table.File, column.Name, cell, column.Kind == job.OutputColumn)
			file.Folder = file.Folder || column.Recursive
			a.Files = append(a.Files, file)
		case job.LabelColumn:
		}
	}
	return a
}
