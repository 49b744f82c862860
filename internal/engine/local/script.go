package local

import (
	"maps"
	"slices"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// effects are the things that a script does to files which exist, and which an empty draft would hide from it.
type effects struct {
	appended  []string // paths whose contents it may keep or add to
	removals  []shell.Removal
	consulted map[string]bool // see shell.Usage
}

// readEffects reads the task's scripts once its variables are set.
func (r *runner) readEffects() {
	task := shell.Task{Dir: r.Job.Workdir, ReadFile: files.ReadScript}
	task.Own = append(slices.Collect(maps.Keys(r.Attempt.Env)), job.TaskIndexVariable)
	for _, d := range r.drafts {
		task.Folders = append(task.Folders, d.Dir)
	}
	r.effects.consulted = map[string]bool{}
	for _, step := range r.Job.AllSteps() {
		task.Variables, task.StopsOnError = r.variables(step), step.Shell == nil
		usage, _ := shell.UsageOf(step.Script, task) // one that cannot be read has no effects
		maps.Copy(r.effects.consulted, usage.Consulted)
		if !step.MayFail && !step.Background {
			r.effects.removals = append(r.effects.removals, usage.Removals...)
		}
		r.effects.appended = append(r.effects.appended, usage.Touched...)
		for _, write := range usage.Writes {
			if write.Appends {
				r.effects.appended = append(r.effects.appended, write.Path)
			}
		}
	}
	slices.Sort(r.effects.appended)
	r.effects.appended = slices.Compact(r.effects.appended)
}
