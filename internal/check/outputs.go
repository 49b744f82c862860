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
		Group: sameOutputs,
	}, {
		ID: "input/append", Summary: "a script appends to an output that exists, or that tasks share",
		Detail: "On a cloud, on Kubernetes and under dsub, a task starts with an empty file that then replaces the output, " +
			"so >> and tee -a lose what it held. The local engine and Slurm add to the file, and there it is a warning.",
		Group: appendedOutputs,
	}, {
		ID: "input/stale-files", Summary: "a script removes an output folder's old files, which will stay",
		Detail: "A task writes to an empty draft, whose files are then added to the folder. Only the local engine and Slurm " +
			"carry out its rm there, and only in a local folder. Elsewhere, old and new shards would be mixed.",
		Group: staleOutputs,
	}}
}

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
		p.Report(ErrorIf(c.certain), c.later.at(), "%s, %s%s", describeSharing(c.earlier, c.later), consequence, c.others()).
			WithRemedy("%s", remedy)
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
