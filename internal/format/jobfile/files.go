package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

func (r reader) table(j *job.Job, n *source.Node) {
	j.Tasks = job.Value[int]{At: n.At, Origin: job.Unknown}
	if job.IsURL(n.Text) {
		r.Doubt(job.Placeholder, n.At, "the task table is in a bucket, so its tasks were not checked", "copy it beside the job file")
		return
	}
	var table *job.Table
	file, err := r.Open(job.PathFrom(r.File, n.Text), source.MaxTableBytes)
	if err == nil {
		table, err = tasktable.Read(file)
	}
	switch placed, isPlaced := errors.AsType[*source.Error](err); {
	case isPlaced:
		r.Fail(job.BadValue, placed.At, placed.Message, placed.Remedy)
	case errors.Is(err, fs.ErrNotExist):
		r.missing(n.At, "the task table "+n.Text, 1)
	case err != nil:
		r.Fail(job.BadValue, n.At, "the task table cannot be read: "+err.Error(), "")
	default:
		j.Table, j.Tasks = table, job.Imply(table.Len(), n.At, "the task table")
		r.Add(tasktable.Review(table)...)
	}
}

// files looks for the folders and inputs that the jobs name on this machine.
func (r reader) files(g *job.Group) {
	folders := listings{}
	for _, j := range g.Jobs {
		r.Job = j.Name
		if j.Workdir.Known() && !r.exists(job.PathFrom(r.File, j.Workdir.V)) {
			r.missing(j.Workdir.At, "the workdir "+j.Workdir.V, 1)
		}
		r.unexpanded(j, j.Inputs, job.InputColumn)
		r.unexpanded(j, j.Outputs, job.OutputColumn)
		written := r.writtenBefore(g, j)
		var first job.Variable
		count := 0
		r.eachPath(j, j.Inputs, job.InputColumn, func(input job.Variable, path string) {
			if !folders.has(r.Files, path) && !r.exists(path) && !written.hold(path) && !strings.Contains(input.Value, "${") {
				first = cmp.Or(first, input)
				count++
			}
		})
		switch {
		case count == 0:
		case len(j.After) > 0:
			r.Doubt(job.MissingInput, first.At, "the input "+first.Value+" does not exist, and is no output of an earlier job",
				"name it under the outputs of the job that writes it")
		default:
			r.missing(first.At, "the input "+first.Value, count)
		}
	}
}

// unexpanded remarks on the paths that a shell would change. In a table, the first stands for the rest.
func (r reader) unexpanded(j *job.Job, own []job.Variable, kind job.ColumnKind) {
	for i := 0; j.Table != nil && i < len(j.Table.Cells); i++ {
		width := len(j.Table.Columns)
		if cell := j.Table.Cells[i]; j.Table.Columns[i%width].Kind == kind && isForShell(cell) {
			own = append(slices.Clip(own), job.Variable{Value: cell, At: j.Table.At(i / width)})
			break
		}
	}
	const rule = "a path is taken as it is written, "
	for _, v := range own {
		if kind == job.OutputColumn && strings.HasPrefix(v.Value, "~/") {
			r.Fail(job.BadPath, v.At, rule+"so "+v.Value+" would go to a folder named ~", "write the home folder's path out")
		} else if isForShell(v.Value) {
			r.Doubt(job.Placeholder, v.At, rule+"and "+v.Value+" is not expanded", "write the path out, or use the variable in the script")
		}
	}
}

func isForShell(path string) bool {
	return strings.Contains(path, "${") || strings.HasPrefix(path, "$") || strings.HasPrefix(path, "~")
}

func (r reader) missing(at source.Span, what string, count int) {
	message := what + " does not exist"
	if count > 1 {
		message += fmt.Sprintf(" (and %s)", prose.Count(count-1, "more input"))
	}
	r.Fail(job.MissingInput, at, message, "create it, or correct the path, which is relative to the file that names it")
}

// eachPath visits the local paths among a job's own variables and in its table's columns of one kind.
func (r reader) eachPath(j *job.Job, own []job.Variable, kind job.ColumnKind, visit func(v job.Variable, path string)) {
	local := func(v job.Variable, from *source.File) {
		if v.Value != "" && !job.IsURL(v.Value) {
			visit(v, job.PathFrom(from, v.Value))
		}
	}
	for _, v := range own {
		local(v, r.File)
	}
	if j.Table == nil {
		return
	}
	for i, column := range j.Table.Columns {
		for task := 0; column.Kind == kind && task < j.Table.Len(); task++ {
			local(job.Variable{Value: j.Table.Row(task)[i], At: j.Table.At(task)}, j.Table.File)
		}
	}
}

// listings saves a table of many inputs a system call for each.
type listings map[string]*listing

type listing struct {
	asked int
	names map[string]bool
}

// has reports whether a path is known to exist. A folder is listed once it has been asked about often.
func (l listings) has(files fs.FS, path string) bool {
	const often = 100
	dir, name := filepath.Split(path)
	folder := l[dir]
	if folder == nil {
		folder = &listing{}
		l[dir] = folder
	}
	folder.asked++
	if folder.asked == often {
		entries, _ := fs.ReadDir(files, filepath.Clean(dir)) // without a listing, each path is looked for
		folder.names = make(map[string]bool, len(entries))
		for _, entry := range entries {
			folder.names[entry.Name()] = entry.Type()&fs.ModeSymlink == 0
		}
	}
	return folder.names[name]
}

// outputs is what earlier jobs write: true for a path that one names, false for a folder above such a path.
type outputs map[string]bool

func (r reader) writtenBefore(g *job.Group, j *job.Job) outputs {
	written := outputs{}
	for earlier := range g.Before(j) {
		r.eachPath(earlier, earlier.Outputs, job.OutputColumn, func(_ job.Variable, path string) {
			written[path] = true
			for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
				if _, ok := written[dir]; !ok {
					written[dir] = false
				}
			}
		})
	}
	return written
}

func (o outputs) hold(path string) bool {
	if isPattern(path) {
		path = filepath.Dir(path)
	}
	if _, ok := o[path]; ok {
		return true
	}
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if o[dir] {
			return true
		}
	}
	return false
}

// exists gives a path the benefit of any doubt, such as a folder that cannot be read.
func (r reader) exists(path string) bool {
	if _, err := fs.Stat(r.Files, path); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	if !isPattern(path) {
		return false
	}
	matches, _ := fs.Glob(r.Files, filepath.ToSlash(path))
	return len(matches) > 0
}

func isPattern(path string) bool { return strings.ContainsAny(filepath.Base(path), "*?") }
