package reader

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

func isLabelValue(text string) bool {
	return len(text) <= 63 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

func isLabelKey(text string) bool { return text != "" && 'a' <= text[0] && isLabelValue(text) }

// readParameters reads the variables, labels and paths of the command line and of the task table.
func (l *launch) readParameters(j *job.Job) {
	var words []shell.Word
	parameters, unnamed := dsub.Parameters(func(kind dsub.ParameterKind) []string {
		words = append(words, l.Words[string(kind)]...)
		return shell.Texts(l.Words[string(kind)])
	})
	for i, parameter := range parameters {
		word := words[i]
		value := word.Slice(len(word.Text)-len(parameter.Value), len(word.Text))
		l.checkName(parameter, word)
		l.checkValue(parameter, value.At)
		if parameter.Kind == dsub.Mount && l.literal && !j.Image.Given() && l.provider.Mounts(parameter.Value) {
			message := "without a container the mount " + parameter.Name + " cannot be kept read-only, so a task could change its files"
			l.Fail(job.BadPath, value.At, message, "name an --image, or copy the folder in with --input-recursive")
		}
		l.checkRepeat(parameters[:i], parameter, word.At)
		v := job.Variable{Name: parameter.Name, Value: parameter.Value, At: value.At}
		if parameter.Kind.IsFolder() && v.Value != "" {
			v.Value = strings.TrimSuffix(v.Value, "/") + "/"
		}
		switch parameter.Kind.Area() {
		case "input":
			j.Inputs = append(j.Inputs, v)
		case "output":
			j.Outputs = append(j.Outputs, v)
		}
	}
	j.Table = l.readTable(unnamed)
	if j.Table != nil {
		j.Tasks = job.Imply(j.Table.Len(), l.Flags.Get("tasks").At, "the task table")
		l.checkColumns(j.Table, parameters, words)
	}
}

// checkColumns holds a table against the parameters of the command line, each with its word.
func (l *launch) checkColumns(table *job.Table, parameters []dsub.Parameter, words []shell.Word) {
	for i, column := range table.Columns {
		kind := dsub.ParameterKind(column.Flag())
		if kind == dsub.Label {
			l.checkLabelKey(column.Name, table.File.At(1, 1))
		}
		if k := slices.IndexFunc(parameters, dsub.Parameter{Kind: kind, Name: column.Name}.Clashes); k >= 0 {
			what := "envs, inputs, and outputs"
			if kind == dsub.Label {
				what = "labels"
			}
			name := words[k].Slice(0, min(len(column.Name), len(words[k].Text)))
			l.refuse(job.Contradiction, name.At, column.Name+" is set here and in the task table, so dsub refuses the job",
				"Names for "+what+" on the command-line and in the --tasks file must not be repeated: "+column.Name, "keep one of them")
		}
		// A column's first fault stands for the rest.
		before := len(l.Remarks())
		for task := 0; kind != dsub.Env && task < table.Len() && len(l.Remarks()) == before; task++ {
			l.checkValue(dsub.Parameter{Kind: kind, Name: column.Name, Value: table.Row(task)[i]}, table.At(task))
		}
	}
}

// checkRepeat remarks on a name that the command line gives two values.
func (l *launch) checkRepeat(earlier []dsub.Parameter, p dsub.Parameter, at source.Span) {
	differs := func(e dsub.Parameter) bool { return e.Clashes(p) && (e.Kind != p.Kind || e.Value != p.Value) }
	if l.literal && slices.ContainsFunc(earlier, differs) {
		l.Doubt(job.RepeatedKey, at, p.Name+" is set twice, and has only this value", "give each a name of its own")
	}
}

// mayExpand reports whether a script's shell may still change a text.
func (l *launch) mayExpand(text string) bool { return !l.literal && strings.Contains(text, "$") }

func (l *launch) checkName(p dsub.Parameter, word shell.Word) {
	lacksValue := p.Kind == dsub.Mount && p.Value == "" || p.Kind == dsub.Env && l.provider == dsub.Batch && !l.literal && p.Name == word.Text
	switch {
	case l.mayExpand(p.Name):
	case p.Kind == dsub.Label:
		l.checkLabelKey(p.Name, word.Slice(0, len(p.Name)).At)
	case !job.IsVariableName(p.Name), lacksValue:
		l.Fail(job.BadValue, word.At, "--"+string(p.Kind)+" takes NAME=VALUE, not "+strconv.Quote(p.Name),
			"use letters, digits and underscores in a name, and no digit first")
	}
}

func (l *launch) checkLabelKey(key string, at source.Span) {
	if slices.Contains(strings.Fields("job-name job-id user-id task-id task-attempt dsub-version"), key) {
		l.Fail(job.BadValue, at, "dsub sets the label "+key+" itself, and refuses yours", "choose another key")
	} else if l.literal && !isLabelKey(key) {
		l.Fail(job.BadValue, at, "Invalid name for label: "+strconv.Quote(key)+".",
			"use up to 63 lower-case letters, digits, - and _, with a letter first")
	}
}

func (l *launch) checkValue(p dsub.Parameter, at source.Span) {
	switch {
	case p.Value == "" || p.Kind == dsub.Env || l.mayExpand(p.Value):
	case p.Kind == dsub.Label:
		if l.literal && !isLabelValue(p.Value) {
			l.Fail(job.BadValue, at, "Invalid value for label: "+strconv.Quote(p.Value)+".", "use up to 63 lower-case letters, digits, - and _")
		}
	case p.Kind == dsub.Mount:
		l.checkMount(p, at)
	default:
		l.checkPath(p, at)
	}
}

func (l *launch) checkPath(p dsub.Parameter, at source.Span) {
	switch fault, dsubSays := l.pathFault(p); {
	case dsubSays != "":
		l.refuse(job.BadPath, at, fault+", so dsub refuses "+p.Value, dsubSays+": "+p.Value, "")
	case fault != "":
		l.Fail(job.BadPath, at, fault+", so dsub refuses "+p.Value, "")
	case !p.Kind.IsOutput() && !strings.Contains(p.Value, "*") && l.isAbsent(p.Value):
		l.Doubt(job.MissingInput, at, "the input "+p.Value+" does not exist, so its task fails unless it does by then", "correct the path")
	}
}

func (l *launch) pathFault(p dsub.Parameter) (fault, dsubSays string) {
	dir, last := path.Split(p.Value)
	switch inBucket := strings.HasPrefix(p.Value, "gs://"); {
	case l.provider == dsub.Batch && !inBucket:
		return "a job on Batch takes only gs:// paths", ""
	case !inBucket && job.IsURL(p.Value) && !strings.HasPrefix(p.Value, "file://"):
		return "a path is local or starts with gs://", ""
	case strings.Contains(dir, "*"):
		return "the only wildcard is a * in the file's name", "Path wildcard (*) are only supported for files"
	case strings.Contains(last, "**"):
		return "the only wildcard is a * in the file's name", `Recursive wildcards ("**") not supported`
	case strings.ContainsAny(p.Value, "?[]") || p.Kind.IsFolder() && strings.Contains(last, "*"):
		return "the only wildcard is a * in a file's name", ""
	case (last == "" || dir == "gs://") && !p.Kind.IsFolder():
		return "a folder needs the -recursive flag", "Input or output values that are not recursive must reference a filename or wildcard"
	case (last == "." || last == "..") && !p.Kind.IsFolder():
		return "a path cannot end in a dot", ""
	}
	return "", ""
}

func (l *launch) checkMount(p dsub.Parameter, at source.Span) {
	folder, isLocal := strings.CutPrefix(p.Value, "file://")
	switch {
	case !isLocal && !strings.HasPrefix(p.Value, "gs://") && !strings.HasPrefix(p.Value, "https://"):
		l.Fail(job.BadPath, at, "a mount is gs://BUCKET or file://FOLDER, so dsub refuses "+p.Value, "")
	case !l.provider.Mounts(p.Value):
		l.Doubt(job.BadPath, at, "the provider "+string(l.provider)+" cannot mount "+p.Value+", so $"+p.Name+" is not set",
			"copy it in with --input-recursive")
	case l.isAbsent(p.Value):
		l.Doubt(job.MissingInput, at, "the folder "+folder+" does not exist, so the tasks fail unless it does by then", "correct the path")
	}
}

// isAbsent reports whether a local path of a command that is being launched leads nowhere.
func (l *launch) isAbsent(uri string) bool {
	name := job.LocalPath(uri)
	if !l.literal || job.IsURL(name) || strings.HasPrefix(name, "~") {
		return false
	}
	_, err := fs.Stat(l.In.Files, name)
	return errors.Is(err, fs.ErrNotExist)
}

func (l *launch) checkLogging() {
	logging := l.Flags.Get("logging")
	if logging == nil || l.mayExpand(logging.Text) {
		return
	}
	inBucket := strings.HasPrefix(logging.Text, "gs://")
	unknown := dsub.UnknownLogField(logging.Text)
	switch {
	case !l.literal && (unknown != "" || !inBucket && field.IsPlaceholder(logging)):
	case !inBucket && l.provider == dsub.Batch:
		l.Fail(job.BadPath, logging.At, "a job on Batch logs only to gs://, so dsub refuses "+logging.Text, "")
	case !inBucket && job.IsURL(logging.Text) && !strings.HasPrefix(logging.Text, "file://"):
		l.Fail(job.BadPath, logging.At, "a path is local or starts with gs://, so dsub refuses "+logging.Text, "")
	case unknown != "":
		l.Fail(job.BadPath, logging.At, "the name of a log has no field "+unknown, suggest.OneOf(unknown, dsub.LogFields))
	case inBucket && strings.Contains(strings.Split(logging.Text, "/")[2], "{") && l.literal:
		l.Fail(job.BadPath, logging.At, "the bucket of the logs cannot have a field in its name", "write the name out")
	case l.provider == dsub.Batch && strings.Contains(logging.Text, "{") && !strings.HasSuffix(logging.Text, dsub.WholeLog):
		l.Fail(job.BadPath, logging.At, "on Batch a template for the logs must end in .log", "end it in {job-id}.{task-id}.log")
	}
}

// file reads the script or the table. At a launch they were read already, as they may be in a bucket or a pipe.
func (l *launch) file(name *source.Node, what string, limit int64) *source.File {
	switch {
	case name.String() == "":
		return nil
	case !l.literal:
		return l.Follow(name, what, job.MissingInput, limit)
	}
	file, err := l.In.Open(name.Text, limit)
	if _, placed := errors.AsType[*source.Error](err); placed {
		l.Unreadable(name, err)
	} else if errors.Is(err, fs.ErrNotExist) {
		l.Fail(job.MissingInput, name.At, what+" "+name.Text+" does not exist", "correct the path")
	} else if err != nil {
		l.Fail(job.MissingInput, name.At, what+" cannot be read: "+err.Error(), "")
	}
	return file
}

const rangeRemedy = "write M, M- or M-N, counting from 1"

func (l *launch) readRange(word shell.Word) dsub.Rows {
	rows, err := dsub.ParseRows(word.Text)
	switch {
	case errors.Is(err, dsub.ErrOpenStart):
		l.refuse(job.BadValue, word.At, err.Error(), "Task range minimum must be set", rangeRemedy)
	case err != nil:
		l.Fail(job.BadValue, word.At, err.Error(), rangeRemedy)
	case word.Text == "0" || strings.HasSuffix(word.Text, "-0"):
		l.Doubt(job.BadValue, word.At, "a range that ends at 0 runs to the end of the table", rangeRemedy)
	}
	return rows
}

func (l *launch) readTable(unnamed tasktable.Unnamed) *job.Table {
	words, name := l.Words["tasks"], l.Flags.Get("tasks").First()
	var rows dsub.Rows
	if len(words) > 2 {
		l.Fail(job.BadValue, words[2].At, "--tasks takes a file and at most one range", rangeRemedy)
	} else if len(words) == 2 && (l.literal || !field.IsPlaceholder(words[1].Node())) {
		rows = l.readRange(words[1])
	}
	file := l.file(name, "the task table", source.MaxTableBytes)
	if file == nil {
		return nil
	}
	table, err := dsub.ReadTable(file, rows, unnamed)
	if err != nil {
		l.Unreadable(name, err)
		return nil
	}
	if table.Len() == 0 {
		l.Fail(job.BadValue, words[1].At, "this selects none of the table's tasks", rangeRemedy)
		return nil
	}
	l.Add(dsub.ReviewTable(table)...)
	for task, line := range table.Lines {
		if !slices.ContainsFunc(table.Row(task), func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			l.Doubt(job.BadValue, file.At(line, 1), "this row has only empty cells, and is a task all the same", "delete it")
			break
		}
	}
	return table
}
