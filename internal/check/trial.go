package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
)

// refusals gives the rule for the first of these words that a refusal has.
var refusals = [][2]string{
	{"quota", "quota/cluster"}, {"accounting/qos policy", "quota/cluster"},
	{"usage per", "limit/cluster"}, {"ratio per", "limit/cluster"}, {"time limit", "limit/cluster"}, {"job array", "limit/cluster"},
	{"node configuration", "fit/cluster"}, {"memory required", "fit/cluster"}, {"memory specification", "fit/cluster"}, {"more processors", "fit/cluster"}, {"node count", "fit/cluster"},
	{"not found", "spec/cluster-name"}, {"invalid partition", "spec/cluster-name"}, {"invalid feature", "spec/cluster-name"}, {"invalid node name", "spec/cluster-name"},
	{"cannot create", "access/cluster"}, {"invalid account", "access/cluster"}, {"invalid qos", "access/cluster"}, {"not permitted", "access/cluster"}, {"denied", "access/cluster"}, {"podsecurity", "access/cluster"},
}

// trials leaves a group with an error alone, as the cluster would only say the same again.
func (p *Pass) trials() {
	if p.Try == nil {
		return
	}
	if slices.ContainsFunc(p.Group.Jobs, func(j *job.Job) bool { return p.Failed(j) }) {
		p.NotChecked("spec", "the cluster's own dry run, which is made once the errors are mended")
		return
	}
	if slices.ContainsFunc(p.Group.Jobs, func(j *job.Job) bool { return !p.canBeTried(j) }) {
		p.NotChecked("spec", "the cluster's own dry run, as gonogo cannot make this request as it is written")
		return
	}
	answers := p.Try(func(j *job.Job) plan.NodeRequest { return p.fittings(j)[0].Seat })
	for _, j := range p.Group.Jobs {
		if trial := answers[j]; trial.Err != nil {
			p.NotChecked("spec", "the cluster's own dry run: %v", trial.Err)
		} else if trial.Refusal != "" {
			p.refused(j, trial.Refusal)
		}
	}
}

// canBeTried keeps the refusal of a request that nobody would send from passing for a verdict.
func (p *Pass) canBeTried(j *job.Job) bool {
	g := p.Group
	switch {
	case g.Partial || slices.ContainsFunc(g.Remarks, func(r job.Remark) bool { return r.Kind == job.Placeholder }):
		return false
	case g.Format == job.SlurmFormat:
		return j.Engine == job.Slurm
	case g.Format == job.KubernetesFormat:
		return j.Engine == job.Kubernetes && j.Native.Get("kind").String() == "Job"
	}
	return (g.Format == job.GonogoFormat || g.Format == job.SkyPilotFormat) && (j.Engine == job.Slurm || j.Image.Known())
}

func (p *Pass) refused(j *job.Job, words string) {
	// Someone who applies a manifest needs no right but that to its Job.
	if j.Cluster.Pod != nil && !p.Launching && strings.Contains(words, "cannot create resource") && !strings.Contains(words, `"jobs"`) {
		p.NotChecked("spec", "a dry run of the pod: %s", words)
		return
	}
	p.job, p.rule = j.Name, string(job.BadValue)
	if i := slices.IndexFunc(refusals, func(r [2]string) bool { return strings.Contains(strings.ToLower(words), r[0]) }); i >= 0 {
		p.rule = refusals[i][1]
	}
	said := func(f Finding) bool { return f.Job == j.Name && f.Rule == p.rule }
	// A manifest's namespace or service account may come with it, and its name is free again once the last such Job is deleted.
	mayCome := j.Cluster.Pod != nil && !p.Launching && (p.rule == "spec/cluster-name" && len(j.Cluster.Pod.Neighbours) > 0 || strings.Contains(words, "already exists"))
	isDown := p.rule == "fit/cluster" && p.fittings(j)[0].Down() || strings.Contains(words, "(down, drained") || strings.Contains(words, "nodes are busy")
	if mayCome || isDown || account.IsOnlyUsedUp(words) {
		if !slices.ContainsFunc(p.findings, said) {
			p.Warn(j.At, "the cluster would not take the job just now: %s", words).WithRemedy("wait, or check again once that has changed")
		}
		return
	}
	remedy := "change what it names"
	if strings.Contains(words, `PodSecurity "restricted`) && j.Cluster.Pod == nil {
		remedy = "set run_as under kubernetes to a user id that is not root's, such as 1000, which also drops the pod's privileges"
	}
	p.findings = slices.DeleteFunc(p.findings, said)
	p.Fail(j.At, "the cluster refuses the job in a dry run: %s", words).WithRemedy("%s", remedy)
}
