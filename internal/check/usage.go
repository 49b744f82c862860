package check

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// usage reads a job's script, and those in its workdir that it calls. Each output has a stand-in for its path.
func (p *Pass) usage(j *job.Job) (shell.Usage, bool) {
	task := shell.Invocation{Variables: map[string]string{}}
	for _, v := range j.Outputs {
		task.Variables[v.Name] = shell.StandIn(v.Name)
	}
	for i := 0; j.Table != nil && i < len(j.Table.Columns); i++ {
		if column := j.Table.Columns[i]; column.Kind == job.OutputColumn {
			task.Variables[column.Name] = shell.StandIn(column.Name)
		}
	}
	task.Folders, task.StopsOnError = slices.Collect(maps.Values(task.Variables)), true
	if p.Group.Traits.Own {
		task.Dir, task.ReadFile = ".", func(path string) (string, bool) { return p.readInWorkdir(j, path) }
	}
	return shell.UsageOf(j.Script.V, task)
}

// readInWorkdir reads no other file, as the task may see its image's or another machine's there.
func (p *Pass) readInWorkdir(j *job.Job, path string) (string, bool) {
	if !filepath.IsLocal(path) {
		return "", false
	}
	workdir := job.PathFrom(p.Group.File, cmp.Or(j.Workdir.V, "."))
	return p.paths().ReadScript(filepath.Join(workdir, path))
}

// programText returns a job's command, and the source of the programs in its workdir that its script names.
func (p *Pass) programText(j *job.Job, script shell.Usage) string {
	texts := append([]string{j.Script.V}, j.Args...)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(script.Programs))) {
		if text, ok := p.readInWorkdir(j, path); ok {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// mentions reports whether a text has one of the variables' names as a word, and not as a part of a path.
func mentions(text string, names []string) bool {
	return regexp.MustCompile(`(^|[^\w/-])(` + strings.Join(names, "|") + `)($|[^\w./-])`).MatchString(text)
}
