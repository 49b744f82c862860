package check

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func clusterRules() []Rule {
	return []Rule{{
		ID: "spec/cluster-name", Summary: "the cluster has no such namespace, queue, claim, partition, account, QOS or feature",
		Detail: "It is a warning where a submit plugin may give the name a meaning, or where a manifest's claim may be created with it.",
		Job:    onCluster(clusterNames),
	}, {
		ID: "fit/cluster", Summary: "no node of the cluster can hold a task",
		Detail: "GPUs, labels, features, sizes and taints all count. It is a warning where an autoscaler may add such a node, or the nodes are only down or full for now.",
		Job:    onCluster(clusterFit),
	}, {
		ID: "limit/cluster", Summary: "a task is outside a limit of its namespace, partition, QOS or account",
		Detail: "Slurm may take such a job, which then stays pending for ever. An array must also be within MaxArraySize, and the number of jobs that may be queued.",
		Job:    onCluster(clusterLimits),
	}, {
		ID: "quota/cluster", Summary: "a job needs more than a ResourceQuota, a QOS or an account allows at once",
		Detail: "One task with all its nodes, and with the companions, must fit. Less than the parallelism, or a quota that is in use for now, is a warning.",
		Job:    onCluster(clusterQuota),
	}, {
		ID: "access/cluster", Summary: "the user may not do this on the cluster",
		Detail: "That is a verb that Kubernetes denies, or a partition that is closed to the user's groups, account or QOS.",
		Job:    onCluster(clusterAccess),
	}}
}

// seating is the best way in which a job goes to its cluster.
type seating struct {
	*Pass
	plan.Fit
}

func onCluster(rule func(seating)) func(*Pass, *job.Job) {
	return func(p *Pass, j *job.Job) {
		if p.knowsCluster(j) {
			rule(seating{p, p.fittings(j)[0]})
		}
	}
}

func (p *Pass) knowsCluster(j *job.Job) bool {
	return p.On == nil && p.Cluster != nil && p.Cluster.Engine == j.Engine
}

func (p *Pass) fittings(j *job.Job) []plan.Fit {
	if p.fitted[j] == nil {
		var cluster *account.Cluster
		if p.knowsCluster(j) {
			cluster = p.Cluster
		}
		p.fitted[j] = plan.Fits(catalog.In(p.Catalog), cluster, j)
	}
	return p.fitted[j]
}

// KnowsCluster reports whether a job was checked against its cluster.
func (r Result) KnowsCluster(j *job.Job) bool { return r.pass.knowsCluster(j) }

// NodeRequest returns what a job asks its cluster for, as it was checked.
func (r Result) NodeRequest(j *job.Job) plan.NodeRequest { return r.pass.fittings(j)[0].Seat }

// Fits returns the ways in which a job could go to its cluster. The first is the one that was checked.
func (r Result) Fits(j *job.Job) []plan.Fit { return r.pass.fittings(j) }

// never is the severity of what keeps the job from ever starting, unless a plugin sends it elsewhere.
func (s seating) never() Severity {
	return ErrorIf(len(s.Cluster.Plugins) == 0 || s.Job.Cluster.Partition.Known() && (s.Job.Cluster.QOS.Known() || s.Cluster.QOS == nil))
}

// Failed reports whether the job has an error from one of some rules, or from any.
func (p *Pass) Failed(j *job.Job, rules ...string) bool {
	return slices.ContainsFunc(p.findings, func(f Finding) bool {
		return f.Severity == Error && (f.Job == j.Name || f.Job == "") && !p.Ignores(f.Rule) && (len(rules) == 0 || slices.Contains(rules, f.Rule))
	})
}

// offerPartitions names those that would take the job as it is.
func (s seating) offerPartitions(f *Finding) {
	var names []string
	named := s.Job.Cluster.Partition
	for _, partition := range s.Cluster.Partitions {
		moved := *s.Job
		moved.Cluster.Partition = job.Write(partition.Name, named.At)
		if plan.Fits(catalog.In(s.Catalog), s.Cluster, &moved)[0].Fits() && partition.State == "" {
			names = append(names, partition.Name)
		}
	}
	for _, name := range names {
		if named.Known() {
			f.Change(named, name)
		} else if at := s.Job.At; at.Text() == "#SBATCH" {
			f.AddFix("add --partition="+name, at.Append(" --partition="+name+"\n#SBATCH"))
		} else if s.Job.Cluster.Allocation != nil {
			f.AddFix("add --partition="+name, at.Append(" --partition="+name))
		}
	}
	if len(names) > 0 {
		f.WithRemedy("use partition %s, or %s", prose.Or(names[:min(len(names), 3)]), f.Remedy)
	}
}

func (p *Pass) uncheckedCluster(j *job.Job) {
	if script := j.Cluster.Allocation; script != nil && script.Mixed {
		p.NotChecked("fit", "the later parts of a heterogeneous job; `gonogo check --live` asks sbatch about them")
	}
	if !p.knowsCluster(j) {
		p.NotChecked("fit", "the nodes of the %s cluster, its limits and your rights; `gonogo account pull --engine %[1]s` reads them", j.Engine)
		return
	}
	c := p.Cluster
	gap := func(area, what string, isUnknown bool) {
		if isUnknown {
			p.NotChecked(area, "%s, which are not known of %s; `gonogo account show --engine %s` says why", what, c.Title(), c.Engine)
		}
	}
	gap("fit", "the nodes", c.Nodes == nil)
	if j.Engine == job.Slurm {
		gap("limit", "the partitions", c.Partitions == nil)
		gap("quota", "the limits of accounts and QOS", c.Associations == nil && len(c.Unknown) > 0)
	} else {
		gap("quota", "the resource quotas", c.Quotas == nil)
		gap("limit", "the limit ranges", c.LimitRanges == nil)
		gap("access", "your rights", c.Denied == nil)
	}
	if quotas := p.fittings(j)[0].Unsettled; len(quotas) > 0 {
		p.NotChecked("quota", "whether the scopes of %s take in these pods; `gonogo check --live` tries one", prose.And(quotas))
	}
	if j.Cluster.Queue.Given() && !c.NoKueue {
		p.NotChecked("quota", "that of Kueue's queue; see `kubectl describe localqueue`")
	}
	if p.Try == nil {
		p.NotChecked("spec", "the cluster's own dry run; `gonogo check --live` asks for it")
	}
}
