package local

import (
	"maps"
	"slices"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/job"
)

// effects are the things that a script does to files which exist, and which an empty draft would hide from it.
type effects struct {
	appended []string // paths that it may append to
	removals []shell.Removal
}

// readEffects reads the task's scripts once its variables are set.
func (r *runner) readEffects() {
	own := append(slices.Collect(maps.Keys(r.Attempt.Env)), job.TaskIndexVariable)
	for _, step := range r.Job.AllSteps() {
		task := shell.Task{Variables: r.variables(step), Own: own, Dir: r.Job.Workdir, ReadFile: files.ReadScript}
		usage, _ := shell.UsageOf(step.Script, task) // one that cannot be read has no effects
		r.effects.removals = append(r.effects.removals, usage.Removals...)
		for _, write := range usage.Writes {
			if write.Appends && !slices.Contains(r.effects.appended, write.Path) {
				r.effects.appended = append(r.effects.appended, write.Path)
			}
		}
	}
}
