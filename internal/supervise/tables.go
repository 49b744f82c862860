package supervise

import (
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/format/tasktable"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/source"
)

// tables holds each job's task table, or nil for a job that only has a count.
type tables []*job.Table

func readTables(specs []ledger.Spec) (tables, error) {
	all := make(tables, len(specs))
	for i, spec := range specs {
		if spec.TablePath == "" {
			continue
		}
		var err error
		if all[i], err = tasktable.Read(&source.File{Name: spec.TablePath, Text: spec.TableText}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// attempt gives a task its row.
func (t tables) attempt(key engine.Key) engine.Attempt {
	a, table := engine.Attempt{Key: key, Env: map[string]string{}}, t[key.Job]
	if table == nil {
		return a
	}
	for i, cell := range table.Row(key.Task) {
		switch column := table.Columns[i]; column.Kind {
		case job.EnvColumn:
			a.Env[column.Name] = cell
		case job.InputColumn, job.OutputColumn:
			file := File(table.File, column.Name, cell, column.Kind == job.OutputColumn)
			file.Folder = file.Folder || column.Recursive
			a.Files = append(a.Files, file)
		case job.LabelColumn:
		}
	}
	return a
}

// File resolves an input or an output that was written in a file. A path that ends in a slash is a folder.
func File(writtenIn *source.File, variable, path string, output bool) engine.File {
	return engine.File{Variable: variable, Path: job.PathFrom(writtenIn, path), Output: output, Folder: strings.HasSuffix(filepath.ToSlash(path), "/")}
}
