package check

import (
	"fmt"

	"github.com/gonogo-run/gonogo/internal/job"
)

func outputRules() []Rule {
	return []Rule{{
		ID: "input/same-output", Summary: "two tasks have one output file",
		Detail: "Only one result would stay. Tasks may share a folder, and a job may replace the output of one that it waits for. " +
			"It is a warning where only one of the tasks may write the file.",
		group: sameOutputs,
	}, {
		ID: "input/append", Summary: "a script appends to an output that exists, or that tasks share",
		Detail: "A task writes to a new, empty file, which then replaces the output. So >> and tee -a add only to what that task has written.",
		group:  appendedOutputs,
	}}
}

// sameOutputs reports the first clash for each job, which stands for the rest.
func sameOutputs(p *pass) {
	w := p.writers()
	clashes := tally{}
	for earlier, later := range w.pairs() {
		if !earlier.appends && !later.appends && w.overlap(earlier, later) {
			clashes.add(earlier, later, w.isCertain(earlier, later))
		}
	}
	for _, j := range p.group.Jobs {
		c, found := clashes[j]
		if p.job = j.Name; !found {
			continue
		}
		remedy := "give each its own file, or end the path with / if it is a folder that they share"
		if c.earlier.job != j {
			remedy = "give each its own file, or make one job wait for the other with after"
		}
		consequence := "so one result would replace the other"
		if !c.certain {
			consequence = "so if several write it, only the last is kept"
		}
		p.report(errorIf(c.certain), c.later.at(), "%s, %s%s", describeSharing(c.earlier, c.later), consequence, c.others()).remedy("%s", remedy)
	}
}

// appendedOutputs reports the first lost append of each job.
func appendedOutputs(p *pass) {
	const cause = "and each task starts with an empty file that then replaces it"
	w := p.writers()
	if !w.hasAppends() {
		return
	}
	clashes := tally{}
	for earlier, later := range w.pairs() {
		switch {
		case earlier.isFolder || later.isFolder:
		case later.appends && (!later.copied || w.overlap(earlier, later)):
			clashes.add(earlier, later, w.isCertain(earlier, later))
		case earlier.appends && w.overlap(earlier, later):
			clashes.add(later, earlier, w.isCertain(earlier, later))
		}
	}
	for _, j := range p.group.Jobs {
		p.job = j.Name
		if c, found := clashes[j]; found {
			p.report(errorIf(c.certain), c.later.at(), "the script appends to an output, but %s, %s", describeSharing(c.earlier, c.later), cause).
				remedy("write a file for each task, and join them in a later job")
		} else if existing, found := p.firstExisting(w, j); found {
			p.warn(existing.at(), "the script appends to %s, which exists, but the task starts with an empty file that then replaces it", existing.path).
				remedy("to add to it, name it as an input too and copy that first; to replace it, start with >")
		}
	}
}

// firstExisting returns an output that a job appends to, and that is there already.
func (p *pass) firstExisting(w *writers, j *job.Job) (writer, bool) {
	for candidate := range w.of(j) {
		switch {
		case !candidate.appends || candidate.copied:
		case job.IsURL(candidate.path):
			p.skip("input", "whether the outputs in buckets that the script appends to exist; a task replaces such a file")
		case w.paths.IsFile(candidate.location):
			return candidate, true
		}
	}
	return writer{}, false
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

func (c clash) others() string {
	if c.more == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", c.more)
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
