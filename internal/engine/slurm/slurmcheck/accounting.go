package slurmcheck

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// denial is why the user may not use a partition in the way that the job asks.
type denial struct {
	at              source.Span
	message, remedy string
	isDoubtful      bool
}

// charge finds whom the job is charged to, and the limits that follow from that and from its partition.
func (f *candidate) charge() {
	c, asked, p := f.facts, f.Job.Cluster, cmp.Or(f.partition, &Partition{})
	if asked.Account.Origin != job.Unknown {
		f.association = c.association(asked.Account.V, p.Name)
	}
	f.qos = c.qos(asked.QOS.V)
	if !asked.QOS.Given() && f.association != nil {
		f.qos = c.qos(f.association.defaultQOS())
	}
	f.denial = f.denied(p)
	f.Forbidden = f.denial.message != ""
	f.Bounds = f.partitionBounds()
	f.addAccountingBounds(c.qos(p.QOS))
	if c.MaxArraySize != nil {
		f.MaxArray = max(lowest(*c.MaxArraySize, c.MaxArrayTasks), 1)
	}
	f.MaxQueued = lowest(f.MaxQueued, c.MaxJobCount)
}

// denied returns one without a message where the user may use the partition.
func (f *candidate) denied(p *Partition) denial {
	asked, a := f.Job.Cluster, f.association
	d := denial{at: asked.Partition.At.Or(f.Job.At), remedy: "ask the cluster's administrator for access"}
	switch {
	case p.Closed:
		d.message = fmt.Sprintf("partition %s is closed to your groups, so the job is refused", p.Name)
	case a == nil && f.facts.Associations != nil && asked.Account.Known() && f.partition != nil:
		d.at, d.message = asked.Account.At, fmt.Sprintf("you may not charge %s in partition %s, so the job is refused", asked.Account.V, p.Name)
	case a != nil && !admits(p.Accounts, p.DenyAccounts, a.Account):
		const format = "partition %s does not list account %s among those that it admits, so the job probably never starts"
		d.message = fmt.Sprintf(format, p.Name, a.Account)
		d.isDoubtful = true // newer versions also admit the accounts below those that are listed
	case a != nil && asked.QOS.Known() && !admits(a.QOS, nil, asked.QOS.V):
		d.at, d.message = asked.QOS.At, fmt.Sprintf("your account %s may not use QOS %s, so the job is refused", a.Account, asked.QOS.V)
		d.remedy = "use " + prose.Or(a.QOS)
		for _, other := range f.facts.Associations {
			if among(other.QOS, asked.QOS.V) {
				d.remedy = "use " + prose.Or(a.QOS) + ", or charge account " + other.Account
			}
		}
	case f.qos != nil && !admits(p.AllowQOS, p.DenyQOS, f.qos.Name):
		d.at, d.message = asked.QOS.At.Or(d.at), fmt.Sprintf("partition %s does not admit QOS %s, so the job never starts", p.Name, f.qos.Name)
		if len(p.AllowQOS) > 0 {
			d.remedy = "use QOS " + prose.Or(p.AllowQOS)
		}
	}
	return d
}

func (a *Association) defaultQOS() string {
	if a.DefaultQOS == "" && len(a.QOS) == 1 {
		return a.QOS[0]
	}
	return cmp.Or(a.DefaultQOS, "normal")
}

// admits takes an allow list of nil for all.
func admits(allow, deny []string, name string) bool {
	return !among(deny, name) && (allow == nil || among(allow, name))
}

// lowest takes zero for no limit.
func lowest(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// minutes returns the least time that the job asks for, which is 0 if it leaves that to the cluster.
func (f *candidate) minutes() float64 {
	if f.script != nil && f.script.LeastTime > 0 {
		return f.script.LeastTime
	}
	if timeout := f.Job.Timeout; timeout.Known() && timeout.V == 0 {
		return math.Inf(1)
	}
	return math.Ceil(f.Job.Timeout.V.Minutes())
}

// bound places a limit on a TRES, on time or on the number of jobs.
func (f *candidate) bound(kind cluster.BoundKind, owner, per, key string, limit, need float64) cluster.Bound {
	res := f.Option
	b := cluster.Bound{Kind: kind, Owner: owner, Per: per, Key: key, Resource: cluster.BoundResource(key), Limit: limit, Need: need}
	b.At = res.Count.At.Or(res.Accelerator.At)
	// Slurm may round a job up to whole cores or nodes, and so to a minimum.
	b.Doubtful = kind == cluster.Least && key != "node" && need > 0
	switch key {
	case "gres/gpu":
		b.Resource = cluster.WholeGPU
	case "cpu":
		b.Resource, b.At = cluster.CPU, res.CPUs.At
	case "mem":
		b.Resource, b.At = cluster.Memory, res.Memory.At
	case "time":
		b.At = f.Job.Timeout.At
	case "node":
		b.At = f.Pool.Nodes.At
	case "job":
		b.At = f.Job.Parallelism.At.Or(f.Job.Tasks.At)
	}
	return b
}

func (f *candidate) partitionBounds() (all []cluster.Bound) {
	p, r := cmp.Or(f.partition, &Partition{}), f.Request
	owner := "partition " + p.Name
	atMost := func(per, key string, limit, need float64, liftedBy string) {
		if limit > 0 && !f.qos.has(liftedBy) {
			all = append(all, f.bound(cluster.Most, owner, per, key, limit, need))
		}
	}
	atMost("", "time", float64(p.MaxTime), f.minutes(), "PartitionTimeLimit")
	atMost("", "node", float64(p.MaxNodes), float64(r.Nodes), "PartitionMaxNodes")
	atMost("node", "cpu", p.MaxCPUs, r.CPUs, "")
	atMost("node", "mem", float64(p.MaxMemory), r.MemoryGiB, "")
	most := r.Nodes
	if f.script != nil {
		most = f.script.MostNodes
	}
	if most > 0 && p.MinNodes > 1 && !f.qos.has("PartitionMinNodes") {
		all = append(all, f.bound(cluster.Least, owner, "", "node", float64(p.MinNodes), float64(most)))
	}
	return all
}

// tres returns the least that a task takes on each node, and in all.
func (f *candidate) tres() (each, all map[string]float64) {
	r := f.Request
	each = map[string]float64{"cpu": max(r.CPUs, 1), "mem": r.MemoryGiB, "node": 1, "gres/gpu": r.GPUs}
	for name, amount := range r.Devices {
		each["gres/"+name] = amount.V
	}
	all = map[string]float64{"time": f.minutes(), "job": 1}
	for name, amount := range each {
		all[name] = amount * float64(r.Nodes)
	}
	if script := f.script; script != nil {
		processes := float64(script.Processes.V)
		all["cpu"] = max(all["cpu"], processes*script.CPUs)
		all["mem"] = max(all["mem"], processes*script.MemoryGiB)
		all["gres/gpu"] = max(all["gres/gpu"], processes*script.GPUs, script.TotalGPUs.V)
	}
	if typed := "gres/gpu:" + f.GPUType; f.GPUType != "" {
		each[typed], all[typed] = each["gres/gpu"], all["gres/gpu"]
	}
	return each, all
}

// owner is a QOS or an association.
type owner struct {
	name      string
	isAccount bool
	TRESLimits
}

// owners are in the order in which they count: the partition's QOS, the job's, and then the association.
func (f *candidate) owners(partitionQOS *QOS) (all []owner) {
	for _, q := range []*QOS{partitionQOS, f.qos} {
		if q != nil {
			all = append(all, owner{name: "QOS " + q.Name, TRESLimits: q.TRESLimits})
		}
	}
	if f.qos.has("OverPartQOS") {
		slices.Reverse(all)
	}
	if a := f.association; a != nil {
		all = append(all, owner{name: "account " + a.Account, isAccount: true, TRESLimits: a.TRESLimits})
	}
	return all
}

// addAccountingBounds takes each limit from the first owner that sets it.
func (f *candidate) addAccountingBounds(partitionQOS *QOS) {
	type limit struct {
		kind     cluster.BoundKind
		per, key string
	}
	taken := map[limit]bool{}
	each, all := f.tres()
	for _, o := range f.owners(partitionQOS) {
		add := func(kind cluster.BoundKind, per string, limits, needs map[string]float64) {
			for _, key := range slices.Sorted(maps.Keys(limits)) {
				// A user's limit in a QOS also replaces the association's on each job.
				isReplaced := o.isAccount && kind == cluster.Most && per == "" && taken[limit{cluster.Shared, "user", key}]
				applies := needs[key] > 0 || kind == cluster.Least && key == "gres/gpu"
				if applies && !isReplaced && !taken[limit{kind, per, key}] {
					f.Bounds = append(f.Bounds, f.bound(kind, o.name, per, key, limits[key], needs[key]))
				}
				taken[limit{kind, per, key}] = true
			}
		}
		if o.MaxTime > 0 {
			add(cluster.Most, "", map[string]float64{"time": float64(o.MaxTime)}, all)
		}
		if o.MaxRunning > 0 {
			add(cluster.Shared, "user", map[string]float64{"job": float64(o.MaxRunning)}, all)
		}
		add(cluster.Most, "", o.PerJob, all)
		add(cluster.Most, "node", o.PerNode, each)
		add(cluster.Least, "", o.MinPerJob, all)
		add(cluster.Shared, "user", o.PerUser, all)
		add(cluster.Shared, "account", o.PerAccount, all)
		add(cluster.Shared, "", o.Total, all)
		f.MaxQueued = cmp.Or(f.MaxQueued, o.MaxQueued)
	}
}

var symptoms = []cluster.Symptom{
	{Rule: cluster.QuotaRule, Phrases: []string{"quota", "accounting/qos policy"}},
	{Rule: cluster.LimitRule, Phrases: []string{"time limit", "job array"}},
	{Rule: cluster.FitRule, Phrases: []string{
		"node configuration", "memory required", "memory specification", "more processors", "node count",
	}},
	{Rule: cluster.NameRule, Phrases: []string{"not found", "invalid partition", "invalid feature", "invalid node name"}},
	{Rule: cluster.AccessRule, Phrases: []string{"invalid account", "invalid qos", "not permitted", "denied"}},
}

// Diagnose implements cluster.Cluster.
func (*Facts) Diagnose(refusal string, fit cluster.JobFit, _ bool) cluster.RefusalCause {
	d := cluster.Diagnose(refusal, symptoms)
	isDown := d.Rule == cluster.FitRule && fit.Primary().Down() || strings.Contains(refusal, "(down, drained")
	d.Temporary = isDown || strings.Contains(refusal, "nodes are busy") || IsOnlyUsedUp(refusal)
	return d
}

// IsOnlyUsedUp reports whether a refusal would end with the jobs that are queued now.
func IsOnlyUsedUp(refusal string) bool {
	return strings.Contains(refusal, "MaxSubmitJob") || strings.Contains(refusal, "GrpSubmitJob")
}
