package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
)

// account finds whom the job is charged to, and the limits that follow from that and from its partition.
func (f *Fit) account(cluster *account.Cluster) {
	asked, p := f.Job.Cluster, cmp.Or(f.Partition, &account.Partition{})
	if asked.Account.Origin != job.Unknown {
		f.Association = cluster.Association(asked.Account.V, p.Name)
	}
	a, qos := cmp.Or(f.Association, &account.Association{}), asked.QOS.V
	if !asked.QOS.Given() && f.Association != nil {
		if qos = cmp.Or(a.DefaultQOS, "normal"); a.DefaultQOS == "" && len(a.QOS) == 1 {
			qos = a.QOS[0]
		}
	}
	f.QOS = cluster.FindQOS(qos)
	switch {
	case p.Closed:
		f.Bar = ClosedPartition
	case f.Association == nil && cluster.Associations != nil && asked.Account.Known() && f.Partition != nil:
		f.Bar = NoAssociation
	case f.Association != nil && (account.Among(p.DenyAccounts, a.Account) || p.Accounts != nil && !account.Among(p.Accounts, a.Account)):
		f.Bar = DeniedAccount
	case asked.QOS.Known() && a.QOS != nil && !account.Among(a.QOS, qos):
		f.Bar = UngrantedQOS
	case f.QOS != nil && (account.Among(p.DenyQOS, qos) || p.AllowQOS != nil && !account.Among(p.AllowQOS, qos)):
		f.Bar = DeniedQOS
	}
	f.partitionBounds(p)
	f.accountingBounds(cluster, p)
	if cluster.MaxArraySize != nil {
		f.Seat.Array = max(lowest(*cluster.MaxArraySize, cluster.MaxArrayTasks), 1)
	}
	f.Seat.Queued = lowest(f.Seat.Queued, cluster.MaxJobCount)
}

// lowest takes zero for no limit.
func lowest(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// minutes returns the least time that the job asks for, which is 0 if it leaves that to the cluster.
func (f *Fit) minutes() float64 {
	if script := f.Job.Cluster.Allocation; script != nil && script.LeastTime > 0 {
		return script.LeastTime
	}
	if timeout := f.Job.Timeout; timeout.Known() && timeout.V == 0 {
		return math.Inf(1)
	}
	return math.Ceil(f.Job.Timeout.V.Minutes())
}

func (f *Fit) bound(kind BoundKind, owner, per, resource string, limit, need float64) {
	res := f.Option
	at := res.Count.At.Or(res.Accelerator.At)
	switch resource {
	case "time":
		at = f.Job.Timeout.At
	case "cpu":
		at = res.CPUs.At
	case "mem":
		at = res.Memory.At
	case "node":
		at = f.Job.Pools[0].Nodes.At
	case "job":
		at = f.Job.Parallelism.At.Or(f.Job.Tasks.At)
	}
	f.Bounds = append(f.Bounds, Bound{Kind: kind, Owner: owner, Per: per, Resource: resource, Limit: limit, Need: need, At: at})
}

func (f *Fit) partitionBounds(p *account.Partition) {
	owner, d := "partition "+p.Name, f.Demand
	atMost := func(per, resource string, limit, need float64, liftedBy string) {
		if limit > 0 && !f.QOS.Has(liftedBy) {
			f.bound(Most, owner, per, resource, limit, need)
		}
	}
	atMost("", "time", float64(p.MaxTime), f.minutes(), "PartitionTimeLimit")
	atMost("", "node", float64(p.MaxNodes), float64(d.Nodes), "PartitionMaxNodes")
	atMost("node", "cpu", p.MaxCPUs, d.CPUs, "")
	atMost("node", "mem", float64(p.MaxMemory), d.MemoryGiB, "")
	most := d.Nodes
	if script := f.Job.Cluster.Allocation; script != nil {
		most = script.MostNodes
	}
	if most > 0 && p.MinNodes > 1 && !f.QOS.Has("PartitionMinNodes") {
		f.bound(Least, owner, "", "node", float64(p.MinNodes), float64(most))
	}
}

// tres returns the least that a task takes on each node, and in all.
func (f *Fit) tres() (each, all map[string]float64) {
	d := f.Demand
	each, all = map[string]float64{"cpu": max(d.CPUs, 1), "mem": d.MemoryGiB, "node": 1, "gres/gpu": d.GPUs}, map[string]float64{}
	for name, amount := range d.Devices {
		each["gres/"+name] = amount.V
	}
	for name, amount := range each {
		all[name] = amount * float64(d.Nodes)
	}
	if script := f.Job.Cluster.Allocation; script != nil {
		processes := float64(script.Processes.V)
		all["cpu"], all["mem"] = max(all["cpu"], processes*script.CPUs), max(all["mem"], processes*script.MemoryGiB)
		all["gres/gpu"] = max(all["gres/gpu"], processes*script.GPUs, script.TotalGPUs.V)
	}
	if f.Seat.GPU != "" {
		each["gres/gpu:"+f.Seat.GPU], all["gres/gpu:"+f.Seat.GPU] = each["gres/gpu"], all["gres/gpu"]
	}
	return each, all
}

// accountingBounds takes each limit from the first that sets it: the partition's QOS, the job's, and then the association.
func (f *Fit) accountingBounds(cluster *account.Cluster, p *account.Partition) {
	type holder struct {
		name string
		account.Limits
	}
	var holders []holder
	for _, q := range []*account.QOS{cluster.FindQOS(p.QOS), f.QOS} {
		if q != nil {
			holders = append(holders, holder{"QOS " + q.Name, q.Limits})
		}
	}
	if f.QOS.Has("OverPartQOS") {
		slices.Reverse(holders)
	}
	if a := f.Association; a != nil {
		holders = append(holders, holder{"account " + a.Account, a.Limits})
	}
	each, all := f.tres()
	all["time"], all["job"] = f.minutes(), 1
	type limit struct {
		kind          BoundKind
		per, resource string
	}
	taken := map[limit]bool{}
	for _, h := range holders {
		add := func(kind BoundKind, per string, limits, needs map[string]float64) {
			for _, name := range slices.Sorted(maps.Keys(limits)) {
				// A user's limit in a QOS also replaces the association's on each job.
				isReplaced := taken[limit{kind, per, name}] || kind == Most && per == "" && h.name[0] == 'a' && taken[limit{Shared, "user", name}]
				if taken[limit{kind, per, name}] = true; !isReplaced && (needs[name] > 0 || kind == Least && name == "gres/gpu") {
					f.bound(kind, h.name, per, name, limits[name], needs[name])
				}
			}
		}
		if h.MaxTime > 0 {
			add(Most, "", map[string]float64{"time": float64(h.MaxTime)}, all)
		}
		if h.MaxRunning > 0 {
			add(Shared, "user", map[string]float64{"job": float64(h.MaxRunning)}, all)
		}
		add(Most, "", h.PerJob, all)
		add(Most, "node", h.PerNode, each)
		add(Least, "", h.MinPerJob, all)
		add(Shared, "user", h.PerUser, all)
		add(Shared, "account", h.PerAccount, all)
		add(Shared, "", h.Total, all)
		f.Seat.Queued = cmp.Or(f.Seat.Queued, h.MaxQueued)
	}
}
