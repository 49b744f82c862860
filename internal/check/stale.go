package check

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// staleOutputs reports each job's first folder output whose old files would outlast the script's rm.
func staleOutputs(p *Pass) {
	w := p.writers()
	for _, j := range p.Group.Jobs {
		p.job = j.Name
		if stale, found := p.firstStale(w, j); found {
			const consequence = "those of an earlier run stay beside the new ones"
			p.Warn(stale.at(), "the script removes files from %s/, but works in an empty draft; %s", stale.path, consequence).
				WithRemedy("remove them before the run, or write each run to a folder of its own")
		}
	}
}

func (p *Pass) firstStale(w *writers, j *job.Job) (writer, bool) {
	if !slices.ContainsFunc(w.outputs, func(o *output) bool { return o.job == j }) {
		return writer{}, false
	}
	script, _ := p.usage(j) // one that cannot be read shows no removals
	if len(script.Removals) == 0 {
		return writer{}, false
	}
	for folder := range w.of(j) {
		for _, removal := range script.Removals {
			isInFolder := folder.isFolder && removal.Folder == shell.StandIn(folder.variable)
			if isInFolder && removal.Certain && p.leavesStale(w, folder, removal.Pattern) {
				return folder, true
			}
		}
	}
	return writer{}, false
}

// leavesStale takes a removal's pattern. Any but the whole folder may be the task's own temporary files.
func (p *Pass) leavesStale(w *writers, folder writer, pattern string) bool {
	if pattern == "." {
		pattern = "*"
	}
	isWhole := pattern == "*"
	switch {
	case !job.IsURL(folder.path):
		return !p.startsWithCopy(folder.job) && w.paths.HasMatch(folder.location, pattern)
	case !isWhole:
		p.NotChecked("input", "whether buckets hold old files that the script means to remove, which would stay")
	}
	return isWhole
}
