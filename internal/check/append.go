package check

import "github.com/gonogo-run/gonogo/internal/job"

// appendedOutputs reports each job's first append to a file that is not its task's alone.
func appendedOutputs(p *Pass) {
	w := p.writers()
	if !w.hasAppends() {
		return
	}
	clashes := tally{}
	for earlier, later := range w.pairs() {
		switch {
		case earlier.isFolder || later.isFolder:
		case later.appends && (!later.copied || w.overlap(earlier, later)):
			clashes.add(earlier, later, p.losesAppend(w, earlier, later))
		case earlier.appends && w.overlap(earlier, later):
			clashes.add(later, earlier, p.losesAppend(w, later, earlier))
		}
	}
	for _, j := range p.Group.Jobs {
		p.job = j.Name
		if c, found := clashes[j]; found {
			p.Report(ErrorIf(c.certain), c.later.at(), "the script appends to an output, and %s; %s",
				describeSharing(c.earlier, c.later), p.sharedAppend(w, c)).
				WithRemedy("write a file for each task, and join them in a later job")
		} else if existing, found := p.firstExisting(w, j); found {
			p.existingAppend(existing)
		}
	}
}

// startsWithCopy reports whether a task that appends to an output finds there what the file held. Any other finds it empty.
func (p *Pass) startsWithCopy(j *job.Job) bool {
	return j.Supports.SharesFiles && !j.CopiesFiles
}

// losesAppend reports whether it is certain that one of two writers' work is lost.
func (p *Pass) losesAppend(w *writers, other, appender writer) bool {
	mayKeepBoth := p.startsWithCopy(appender.job) && (other.appends || !w.overlap(other, appender))
	return !mayKeepBoth && w.isCertain(other, appender)
}

func (p *Pass) sharedAppend(w *writers, c clash) string {
	switch overlap := w.overlap(c.earlier, c.later); {
	case !p.startsWithCopy(c.later.job):
		return "each task starts with an empty file that then replaces it, so only the last is kept"
	case overlap && !c.earlier.appends:
		return "that one replaces the file, with whatever has been added to it"
	case overlap && job.IsURL(c.later.path):
		return "in a bucket, tasks that run at once replace each other's lines"
	}
	return "here each task's lines are added when it succeeds, but on a cloud or Kubernetes only the last task's would be kept"
}

func (p *Pass) existingAppend(existing writer) {
	consequence := "the task starts with an empty file that then replaces it"
	if p.startsWithCopy(existing.job) {
		consequence = "here the task adds to what it holds, but on a cloud or Kubernetes it would replace that"
	}
	p.Warn(existing.at(), "the script appends to %s, which exists; %s", existing.path, consequence).
		WithRemedy("to add to it, name it as an input too and copy that first; to replace it, start with >")
}

// firstExisting returns an output that a job appends to, and that is there already.
func (p *Pass) firstExisting(w *writers, j *job.Job) (writer, bool) {
	for candidate := range w.of(j) {
		switch {
		case !candidate.appends || candidate.copied:
		case job.IsURL(candidate.path):
			p.NotChecked("input", "whether the outputs in buckets that the script appends to exist already")
		case w.paths.IsFile(candidate.location):
			return candidate, true
		}
	}
	return writer{}, false
}
