package check

import (
	"cmp"
	"hash/maphash"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Paths looks at the files of the machine that a group's paths are on.
type Paths interface {
	// Real returns the one name that all spellings of a path have, whether or not it exists.
	Real(path string) string
	IsFile(path string) bool
	// HasMatch reports whether a folder has anything that a shell pattern matches.
	HasMatch(folder, pattern string) bool
	ReadScript(path string) (text string, ok bool)
}

// everyTask stands for the task of an output that is the job's own, and not a row's.
const everyTask = -1

// output is an output variable of a job, or a file that its script is seen to write through one.
type output struct {
	job      *job.Job
	variable string
	own      job.Variable // if it is the job's
	column   int          // of the table, or -1
	suffix   string
	// appends means that the script only adds to the file, and copied that it may have put an input there first.
	appends, copied bool
	// optional means that a task may succeed without writing it.
	optional bool
	// removed are the patterns of the files that the script is sure to remove from it.
	removed []string
}

// writer is an output as one task, or every task, has it.
type writer struct {
	*output
	task     int
	path     string // as it is written
	location string // the same for every spelling
	isFolder bool
}

func (w writer) at() source.Span {
	if w.task == everyTask {
		return w.own.At
	}
	return w.job.Table.At(w.task)
}

// writers finds the tasks of a group that write to one place.
type writers struct {
	*Pass
	files   Paths
	outputs []*output // those of earlier jobs first
	before  map[*job.Job]map[*job.Job]bool
}

func (p *Pass) writers() *writers {
	w := &writers{Pass: p, files: p.paths(), before: map[*job.Job]map[*job.Job]bool{}}
	for _, j := range p.Group.Jobs {
		declared := declaredOutputs(j)
		if len(declared) == 0 {
			continue
		}
		script := p.usage(j)
		w.before[j] = p.Group.Before(j)
		for _, o := range declared {
			w.outputs = append(w.outputs, o.withWrites(script)...)
		}
	}
	slices.SortStableFunc(w.outputs, func(a, b *output) int { return len(w.before[a.job]) - len(w.before[b.job]) })
	return w
}

// spelling stands in for a machine whose files cannot be seen.
type spelling struct{}

func (spelling) Real(name string) string          { return path.Clean(name) }
func (spelling) IsFile(string) bool               { return false }
func (spelling) HasMatch(_, _ string) bool        { return false }
func (spelling) ReadScript(string) (string, bool) { return "", false }

func (p *Pass) paths() Paths {
	if p.NewPaths == nil {
		return spelling{}
	}
	return p.NewPaths()
}

func declaredOutputs(j *job.Job) (declared []output) {
	for _, v := range j.Outputs {
		// Any one of its tasks may write an output of the whole job.
		optional := j.TaskCount() > 1 && !j.CopiesFiles
		declared = append(declared, output{job: j, variable: v.Name, own: v, column: -1, optional: optional})
	}
	for i := 0; j.Table != nil && i < len(j.Table.Columns); i++ {
		if column := j.Table.Columns[i]; column.Kind == job.OutputColumn {
			declared = append(declared, output{job: j, variable: column.Name, column: i})
		}
	}
	return declared
}

// withWrites returns an output, and one more for each file that the script writes in it or beside it.
func (o output) withWrites(script shell.Usage) []*output {
	declared := o
	for _, removal := range script.Removals {
		if removal.Certain && removal.Folder == shell.StandIn(o.variable) {
			declared.removed = append(declared.removed, removal.Pattern)
		}
	}
	all := []*output{&declared}
	seen := map[string]*output{}
	otherUses := script.Uses[o.variable]
	for _, write := range script.Writes {
		suffix, ok := write.Below(o.variable)
		if !ok {
			continue
		}
		otherUses--
		file := seen[suffix]
		if file == nil {
			file = &declared
			if suffix != "" {
				file = new(o)
				file.suffix, file.optional = suffix, true
				all = append(all, file)
			}
			file.appends = write.Appends
			seen[suffix] = file
		}
		file.optional = file.optional && !write.Always
	}
	declared.copied = declared.appends && otherUses > 0
	return all
}

// writer fails for a value that names no one file or folder.
func (w *writers) writer(o *output, task int) (writer, bool) {
	file, value, isFolder := w.Group.File, o.own.Value, false
	if task != everyTask {
		t := o.job.Table
		file, value, isFolder = t.File, t.Row(task)[o.column], t.Columns[o.column].Recursive
	}
	if value == "" || strings.ContainsAny(value, "*$") {
		return writer{}, false
	}
	isFolder = isFolder || strings.HasSuffix(value, "/")
	found := writer{output: o, task: task, path: strings.TrimRight(value, "/") + o.suffix, isFolder: isFolder && o.suffix == ""}
	found.location = job.PathFrom(file, found.path)
	if o.job.CopiesFiles {
		found.location = job.LocalPath(found.path)
	}
	if device, ok := strings.CutPrefix(found.location, "/dev/"); ok && !strings.Contains(device, "/") {
		return writer{}, false
	}
	if !job.IsURL(found.location) {
		found.location = w.files.Real(found.location)
	}
	return found, true
}

// tasks returns the range of tasks for which an output has a value of its own.
func (o *output) tasks() (from, to int) {
	if o.column < 0 {
		return everyTask, everyTask + 1
	}
	return 0, o.job.Table.Len()
}

// of returns the writers of those of a job's outputs that pass a test.
func (w *writers) of(j *job.Job, test func(*output) bool) iter.Seq[writer] {
	return func(yield func(writer) bool) {
		for _, o := range w.outputs {
			for task, end := o.tasks(); o.job == j && test(o) && task < end; task++ {
				if found, ok := w.writer(o, task); ok && !yield(found) {
					return
				}
			}
		}
	}
}

// hashed is a writer in 16 bytes, as a table may have millions.
type hashed struct {
	location     uint64
	output, task int32
}

func (w *writers) sortedByLocation() []hashed {
	count := 0
	for _, o := range w.outputs {
		from, to := o.tasks()
		count += to - from
	}
	all, seed := make([]hashed, 0, count), maphash.MakeSeed()
	for i, o := range w.outputs {
		for task, end := o.tasks(); task < end; task++ {
			if found, ok := w.writer(o, task); ok {
				all = append(all, hashed{maphash.String(seed, found.location), int32(i), int32(task)})
			}
		}
	}
	slices.SortFunc(all, func(a, b hashed) int {
		if a.location != b.location {
			return cmp.Compare(a.location, b.location)
		}
		return cmp.Or(cmp.Compare(a.output, b.output), cmp.Compare(a.task, b.task))
	})
	return all
}

// pairs returns writers of different tasks with one location, of which at least one is a file.
// A writer is paired with the first task of each output before it, and with itself if several tasks have it.
func (w *writers) pairs() iter.Seq2[writer, writer] {
	return func(yield func(earlier, later writer) bool) {
		all := w.sortedByLocation()
		var firsts []writer
		for i, h := range all {
			if i == 0 || all[i-1].location != h.location {
				firsts = firsts[:0]
			}
			isAlone := len(firsts) == 0 && (i+1 == len(all) || all[i+1].location != h.location)
			if isAlone && h.task != everyTask {
				continue
			}
			later, _ := w.writer(w.outputs[h.output], int(h.task)) // it was found before
			if !slices.ContainsFunc(firsts, func(first writer) bool { return first.output == later.output && first.isFolder == later.isFolder }) {
				firsts = append(firsts, later)
			}
			for _, earlier := range firsts {
				if sharesFile(earlier, later) && !yield(earlier, later) {
					return
				}
			}
		}
	}
}

func sharesFile(a, b writer) bool {
	isOneTask := a.job == b.job && (a.job.TaskCount() == 1 || a.task == b.task && a.task != everyTask)
	return !isOneTask && a.location == b.location && (!a.isFolder || !b.isFolder)
}

// overlap reports whether neither writer's job waits for the other's.
func (w *writers) overlap(a, b writer) bool {
	return !w.before[a.job][b.job] && !w.before[b.job][a.job]
}

// isCertain reports whether two writers of one file will both write it. Two jobs that name one file both mean to.
func (w *writers) isCertain(a, b writer) bool {
	areDeclared := a.suffix == "" && b.suffix == ""
	return !a.optional && !b.optional || areDeclared && a.job != b.job
}
