package slurmcheck

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Rules returns those of the engine.
func Rules() []check.Rule {
	return check.ClusterTests[pass]{
		Start: newPass, Names: pass.names, Nodes: pass.nodes, Limits: pass.limits,
		Quota: pass.CheckQuota, Access: pass.access, NotHonoured: pass.notHonoured,
	}.Rules()
}

// pass is the check of one job against a cluster.
type pass struct {
	check.ClusterPass
	facts *Facts
	asked job.ClusterOptions
}

func newPass(checked *check.Pass, j *job.Job) pass {
	c := checked.ClusterOf(j).(*Facts)
	p := pass{checked.OnCluster(j, "so the job is refused or stays pending for ever"), c, j.Cluster}
	// A plugin may choose what the job leaves open.
	p.Doubtful = len(c.Plugins) > 0 && (!p.asked.Partition.Known() || !p.asked.QOS.Known() && c.QOS != nil)
	p.Suggest = p.suggest
	return p
}

// suggest offers the cluster's name for a script's GPU, and the partitions that would take the job as it is.
func (p pass) suggest(f *check.Finding) {
	if fit := p.Primary(); f.Rule == cluster.FitRule && fit.Mismatch != nil && fit.Mismatch.OfModel && p.asked.Allocation != nil {
		f.Change(fit.Option.Accelerator, suggest.Closest(fit.Request.Model, p.facts.Models()))
	}
	var names []string
	named, at := p.asked.Partition, p.Job.At
	for _, partition := range p.facts.Partitions {
		name, moved := partition.Name, *p.Job
		moved.Cluster.Partition = job.Write(name, named.At)
		if partition.State != "" || !cluster.FitJob(p.facts, p.Catalog, &moved).Fits() {
			continue
		}
		names = append(names, name)
		switch {
		case named.Known():
			f.Change(named, name)
		case at.Text() == "#SBATCH":
			f.AddFix("add --partition="+name, at.Append(" --partition="+name+"\n#SBATCH"))
		case p.asked.Allocation != nil:
			f.AddFix("add --partition="+name, at.Append(" --partition="+name))
		}
	}
	if len(names) > 0 {
		f.WithRemedy("use partition %s, or %s", prose.Or(names[:min(len(names), 3)]), f.Remedy)
	}
}

func (p pass) names() {
	c, asked := p.facts, p.asked
	certain := len(c.Plugins) == 0
	partitions := namesOf(c.Partitions, func(p Partition) []string { return []string{p.Name} })
	for name := range strings.SplitSeq(asked.Partition.V, ",") {
		p.MustExist(job.Convert(asked.Partition, func(string) string { return name }), "partition", partitions, certain)
	}
	namesNone := asked.Allocation != nil && !asked.Allocation.Open && !asked.Partition.Given()
	if namesNone && c.Partitions != nil && c.partition("") == nil && certain {
		f := p.Fail(p.Job.At, "the script names no partition, and %s has no default one, so it is refused", c.Title())
		f.WithRemedy("pass one to sbatch")
		p.suggest(f)
	}
	accounts := namesOf(c.Associations, func(a Association) []string { return []string{strings.ToLower(a.Account)} })
	p.MustExist(job.Convert(asked.Account, strings.ToLower), "account of yours called", accounts, certain)
	qos := namesOf(c.QOS, func(q QOS) []string { return []string{strings.ToLower(q.Name)} })
	p.MustExist(job.Convert(asked.QOS, strings.ToLower), "QOS", qos, certain)
	known := namesOf(c.Nodes, func(n cluster.Node) []string { return n.Features })
	for _, feature := range features(asked.Constraint.V) {
		p.MustExist(job.Write(feature, asked.Constraint.At), "node with the feature", known, certain)
	}
}

// namesOf returns nil only for a list that is nil, and so not known.
func namesOf[T any](items []T, name func(T) []string) (names []string) {
	if items != nil {
		names = []string{}
	}
	for _, item := range items {
		names = append(names, name(item)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p pass) nodes() {
	if p.Failed(p.Job, cluster.NameRule) {
		return
	}
	p.CheckNodes()
	for _, role := range p.Roles {
		switch s, at := SubmissionOf(&role), role.Option.Span(); {
		case !role.Fits():
		case role.Paused:
			// A partition that is down takes jobs and holds them; one that is drained or inactive refuses them.
			severity := check.ErrorIf(p.DryRun != nil && s.partition.State != "DOWN")
			f := p.Report(severity, p.asked.Partition.At.Or(at),
				"partition %s is %s, so no new job starts there for now", s.partition.Name, s.partition.State)
			f.WithRemedy("wait until it is up")
			p.suggest(f)
		case role.Down() || role.Busy():
		case s.Partition != "" && !p.asked.Partition.Given() && p.asked.Allocation == nil:
			p.Report(check.Note, at, "the default partition does not take this job, so it goes to %s", s.Partition).
				WithRemedy("name a partition under slurm to choose another")
		}
	}
}

func (p pass) limits() {
	p.CheckLimits()
	script, s := p.asked.Allocation, SubmissionOf(p.Primary())
	if script == nil {
		return // gonogo splits its own arrays
	}
	if s.partition != nil && s.partition.DefaultTime > 0 && !p.Job.Timeout.Given() && !script.Open {
		p.Report(check.Note, p.Job.At, "with no --time, partition %s ends the job after %s", s.partition.Name, s.partition.DefaultTime.text()).
			WithRemedy("set --time")
	}
	switch c, tasks, last := p.facts, p.Job.TaskCount(), script.LastIndex; {
	case !last.Known():
	case c.MaxArraySize != nil && *c.MaxArraySize == 0:
		p.Fail(last.At, "arrays are switched off on %s, so the job is refused", c.Title()).
			WithRemedy("submit each task by itself; `gonogo convert` makes a job file that does")
	case c.MaxArraySize != nil && last.V >= *c.MaxArraySize:
		p.Fail(last.At, "the array reaches index %d, and MaxArraySize is %d, so the job is refused", last.V, *c.MaxArraySize).
			WithRemedy("keep the indexes within 0-%d, or `gonogo convert` it to a job file, whose arrays are split", *c.MaxArraySize-1)
	case c.MaxArrayTasks > 0 && tasks > c.MaxArrayTasks:
		p.Fail(last.At, "the array has %d tasks, and max_array_tasks is %d, so the job is refused", tasks, c.MaxArrayTasks).
			WithRemedy("split it, or `gonogo convert` it to a job file, whose arrays are split")
	case s.MaxQueued > 0 && tasks > s.MaxQueued:
		p.Report(check.ErrorIf(!p.Doubtful), last.At,
			"the array has %d tasks, and you may have %d jobs submitted at once, so it is refused", tasks, s.MaxQueued).
			WithRemedy("submit it in parts, or `gonogo convert` it to a job file, which does")
	}
}

func (p pass) access() {
	for _, role := range p.Roles {
		if role.Forbidden && !p.Failed(p.Job, cluster.NameRule) {
			d := SubmissionOf(&role).denial
			f := p.Report(check.ErrorIf(len(p.facts.Plugins) == 0 && !d.isDoubtful), d.at, "%s", d.message)
			f.Remedy = d.remedy
			p.suggest(f)
		}
	}
}

// notHonoured holds another tool's request to the engine only when gonogo is to run it.
func (p pass) notHonoured() {
	if p.asked.Allocation != nil || !p.RunsOwnWork() {
		return
	}
	if image := p.Job.Image; image.Given() && !p.NoContainer && p.facts.Containers == NoContainers {
		p.Report(check.ErrorIf(p.Launching), image.At.Or(p.Job.At),
			"the job names an image, and neither Apptainer nor Singularity is on the PATH").
			WithRemedy("load one, as with `module load apptainer`, or pass --no-container to use the nodes' own programs")
	}
	p.NoteUnused(nil)
}
