package check

import (
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
)

// sameOutputs reports the first clash for each job, which stands for the rest.
func sameOutputs(p *Pass) {
	w := p.writers()
	clashes := tally{}
	for earlier, later := range w.pairs() {
		if !earlier.appends && !later.appends && w.overlap(earlier, later) {
			clashes.add(earlier, later, w.isCertain(earlier, later))
		}
	}
	for _, j := range p.Group.Jobs {
		c, found := clashes[j]
		if !found {
			continue
		}
		p.job = j.Name
		remedy := "give each its own file, or end the path with / if it is a folder that they share"
		if c.earlier.job != j {
			remedy = "give each its own file, or make one job wait for the other with after"
		}
		consequence := "so one result would replace the other"
		if !c.certain {
			consequence = "so if several write it, only the last is kept"
		}
		if c.more > 0 {
			consequence += fmt.Sprintf(" (and %d more like it)", c.more)
		}
		p.Report(ErrorIf(c.certain), c.later.at(), "%s, %s", describeSharing(c.earlier, c.later), consequence).WithRemedy("%s", remedy)
	}
}

func describeSharing(earlier, later writer) string {
	switch {
	case earlier == later:
		return fmt.Sprintf("every task has the same file for %s (%s)", later.variable, later.path)
	case earlier.job != later.job:
		return fmt.Sprintf("%s is also an output of the job %s", later.path, earlier.job.Name)
	case earlier.task == everyTask:
		return fmt.Sprintf("%s is also every task's output %s", later.path, earlier.variable)
	}
	return fmt.Sprintf("%s is also the output of the row on line %d", later.path, earlier.at().Position().Line)
}

// clash is two writers of one file, and how many more such pairs the later one's job has.
type clash struct {
	earlier, later writer
	certain        bool
	more           int
}

// tally keeps for each job its first certain clash, or else its first.
type tally map[*job.Job]clash

func (t tally) add(earlier, later writer, certain bool) {
	old, found := t[later.job]
	isFirst := !found || certain && !old.certain || certain == old.certain && later.task < old.later.task
	if isFirst {
		old.earlier, old.later, old.certain = earlier, later, certain
	}
	if found {
		old.more++
	}
	t[later.job] = old
}

// appendedOutputs reports each job's first append to a file that is not its task's alone.
func appendedOutputs(p *Pass) {
	w := p.writers()
	if !slices.ContainsFunc(w.outputs, func(o *output) bool { return o.appends }) {
		return
	}
	clashes := tally{}
	for earlier, later := range w.pairs() {
		switch {
		case earlier.isFolder || later.isFolder:
		case later.appends && (!later.copied || w.overlap(earlier, later)):
			clashes.add(earlier, later, w.losesAppend(earlier, later))
		case earlier.appends && w.overlap(earlier, later):
			clashes.add(later, earlier, w.losesAppend(later, earlier))
		}
	}
	for _, j := range p.Group.Jobs {
		p.job = j.Name
		if c, found := clashes[j]; found {
			p.Report(ErrorIf(c.certain), c.later.at(), "the script appends to an output, and %s; %s",
				describeSharing(c.earlier, c.later), w.sharedAppend(c)).
				WithRemedy("write a file for each task, and join them in a later job")
		} else {
			w.existingAppend(j)
		}
	}
}

// startsWithCopy reports whether a task that appends to an output finds there what the file held. Any other finds it empty.
func startsWithCopy(j *job.Job) bool { return j.Supports.SharesFiles && !j.CopiesFiles }

// losesAppend reports whether it is certain that one of two writers' work is lost.
func (w *writers) losesAppend(other, appender writer) bool {
	mayKeepBoth := startsWithCopy(appender.job) && (other.appends || !w.overlap(other, appender))
	return !mayKeepBoth && w.isCertain(other, appender)
}

func (w *writers) sharedAppend(c clash) string {
	switch overlap := w.overlap(c.earlier, c.later); {
	case !startsWithCopy(c.later.job):
		return "each task starts with an empty file that then replaces it, so only the last is kept"
	case overlap && !c.earlier.appends:
		return "that one replaces the file, with whatever has been added to it"
	case overlap && job.IsURL(c.later.path):
		return "in a bucket, tasks that run at once replace each other's lines"
	}
	return "here each task's lines are added when it succeeds, but on a cloud or Kubernetes only the last task's would be kept"
}

// existingAppend reports the first output that a job appends to, and that is there already.
func (w *writers) existingAppend(j *job.Job) {
	consequence := "the task starts with an empty file that then replaces it"
	if startsWithCopy(j) {
		consequence = "here the task adds to what it holds, but on a cloud or Kubernetes it would replace that"
	}
	for file := range w.of(j, func(o *output) bool { return o.appends && !o.copied }) {
		if job.IsURL(file.path) {
			w.NotChecked("input", "whether the outputs in buckets that the script appends to exist already")
		} else if w.files.IsFile(file.location) {
			w.Warn(file.at(), "the script appends to %s, which exists; %s", file.path, consequence).
				WithRemedy("to add to it, name it as an input too and copy that first; to replace it, start with >")
			return
		}
	}
}

// staleOutputs reports each job's first folder output whose old files would outlast the script's rm.
func staleOutputs(p *Pass) {
	w := p.writers()
	for _, j := range p.Group.Jobs {
		p.job = j.Name
		for folder := range w.of(j, func(o *output) bool { return len(o.removed) > 0 }) {
			if folder.isFolder && slices.ContainsFunc(folder.removed, func(pattern string) bool { return w.leavesStale(folder, pattern) }) {
				const consequence = "those of an earlier run stay beside the new ones"
				p.Warn(folder.at(), "the script removes files from %s/, but works in an empty draft; %s", folder.path, consequence).
					WithRemedy("remove them before the run, or write each run to a folder of its own")
				break
			}
		}
	}
}

// leavesStale takes a removal's pattern. Any but the whole folder may be the task's own temporary files.
func (w *writers) leavesStale(folder writer, pattern string) bool {
	if pattern == "." {
		pattern = "*"
	}
	isWhole := pattern == "*"
	switch {
	case !job.IsURL(folder.path):
		return !startsWithCopy(folder.job) && w.files.HasMatch(folder.location, pattern)
	case !isWhole:
		w.NotChecked("input", "whether buckets hold old files that the script means to remove, which would stay")
	}
	return isWhole
}
